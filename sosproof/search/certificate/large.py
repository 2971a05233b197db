"""Gram programs too large for the dense method: SCS finds a point well inside the cone, if there is one."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from flint import fmpq
from scipy import sparse

from sosproof import sdp
from sosproof.algebra import Polynomial
from sosproof.algebra.gram import Square, expand_squares
from sosproof.algebra.polynomial import ONE
from sosproof.sdp.program import Floats
from sosproof.search.certificate.gram_program import GramProgram, Table
from sosproof.search.certificate.vertex import Exact
from sosproof.search.exact.dominance import (
    dominant_squares,
    dyadic_unit,
    in_units,
    sparse_vectors,
    squares_in,
)
from sosproof.search.run.budget import Budget

_TOLERANCES = (1e-3, 1e-5, 1e-7)
_ITERATIONS = 1500


def solve_large(program: GramProgram, target: Polynomial, budget: Budget) -> Iterator[Exact]:
    """Maximise the least eigenvalue of the plain sum of squares, which then absorbs every rounding error."""
    alive = {t: np.flatnonzero(mask) for t, mask in program.alive.items() if t.part and mask.any()}
    main = max(
        (t for t in alive if t.part and t.part.factor == 1 and not t.part.over),
        key=lambda t: len(alive[t]),
        default=None,
    )
    if main is None or program.target is None or not all(table.is_monomial for table in alive):
        return
    tables = [main, *(table for table in alive if table is not main)]
    free = [_columns(table, program.height).T for table in program.free]
    blocks = [_packed(table, alive[table], program.height) for table in tables]
    sizes = [abs(matrix).max() or 1 for matrix in (*free, *blocks)]
    costs = -_columns(program.target, program.height).toarray().ravel()
    scale = np.abs(costs).max()
    trace = sparse.csr_array(sdp.pack(np.eye(len(alive[main])))[None] @ blocks[0])
    A = sparse.vstack(
        [trace, *(-matrix / size for matrix, size in zip((*free, *blocks), sizes, strict=True))]
    )
    ends = np.cumsum([1, *(matrix.shape[0] for matrix in free)])
    cones = sdp.Cones(zero=int(ends[-1]), psd=tuple(len(alive[table]) for table in tables))
    conic = sdp.ConicProgram(
        costs / scale, sparse.csc_array(A), np.eye(1, cones.rows)[0] * len(alive[main]), cones
    )
    factors = [
        scale / size * float(t.unit / program.target.unit)
        for t, size in zip((*program.free, *tables), sizes, strict=True)
    ]
    solution = None
    for tolerance in _TOLERANCES:
        budget.check()
        solver = budget.solver or "scs"
        options = {"max_iters": _ITERATIONS} if solver == "scs" else None
        solution = sdp.solve(conic, solver, tolerance, budget.remaining, solution, options)
        if not solution.has_point or (margin := -solution.y[0]) < -10 * tolerance:
            return
        if margin > tolerance / 10:
            margin *= factors[len(free)] * sizes[len(free)]
            grams = [
                block * factor
                for block, factor in zip(solution.dual_blocks, factors[len(free) :], strict=True)
            ]
            grams[0] += margin * np.eye(len(grams[0]))
            weights = [
                solution.y[a:b] * factor for (a, b), factor in zip(pairwise(ends), factors, strict=False)
            ]
            bases = {table: [Polynomial({table.monomials[k]: ONE}) for k in alive[table]] for table in tables}
            if exact := _rounded(target, bases, grams, dict(zip(program.free, weights, strict=True)), margin):
                yield exact


def _columns(table: Table, height: int) -> sparse.csc_array:
    entries = (table.entry_values, (table.entry_rows, table.entry_columns))
    return sparse.csc_array(entries, shape=(height, len(table.columns)))


def _packed(table: Table, alive: np.ndarray, height: int) -> sparse.csr_array:
    """A row for each packed entry of the block."""
    rows, columns, scale = sdp.triangle(len(alive))
    return (
        sparse.diags_array(scale) @ _columns(table, height)[:, table.products[alive[rows], alive[columns]]].T
    )


def _rounded(
    target: Polynomial,
    bases: dict[Table, list[Polynomial]],
    grams: list[Floats],
    weights: dict[Table, Floats],
    margin: float,
) -> Exact | None:
    main, *others = bases
    squares: dict[Table, list[Square]] = {}
    multipliers: dict[Table, Polynomial] = {}

    def allowed_error(table: Table) -> float:
        assert table.part
        return margin / (1000 * len(bases) * float(sum(map(abs, table.part.factor.terms.values()))))

    for table, gram in zip(others, grams[1:], strict=True):
        values, vectors = np.linalg.eigh(gram)
        factor = (vectors * np.sqrt(np.maximum(values, 0))).T
        unit = dyadic_unit(allowed_error(table) / (len(gram) * np.abs(factor).max() + 1e-100) + 1e-100)
        if found := squares_in(bases[table], sparse_vectors(in_units(factor, unit), unit)):
            squares[table] = found
    for table, values in weights.items():
        unit = dyadic_unit(allowed_error(table))
        counts = map(fmpq, in_units(values[None], unit)[0])
        multipliers[table] = Polynomial.combination(zip(counts, table.basis, strict=True)).scaled(unit)
    used = {table: expand_squares(found) for table, found in squares.items()} | multipliers
    rest = target - Polynomial.sum(table.part.image(q) for table, q in used.items() if table.part)
    found_main = dominant_squares(rest, bases[main], grams[0])
    return None if found_main is None else Exact({main: found_main} | squares, multipliers)
