"""A program whose arrays enter only its objective and some single rows: the rest is compiled once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import inf

import numpy as np
from scipy import sparse

from sosproof.algebra import Polynomial, Size, Variable
from sosproof.algebra.indices import sort_of
from sosproof.algebra.notation.pseudo import is_hidden
from sosproof.moments import BeyondDegree, CompiledProgram, ProgramSize, PseudoDistribution
from sosproof.moments.assembly import Assembly
from sosproof.moments.batch import Batch, Monomials, distinct, keys_of
from sosproof.moments.space import Ring
from sosproof.programs.binding import Values
from sosproof.programs.building import Builder
from sosproof.programs.families import Family
from sosproof.programs.running import Run
from sosproof.programs.solving import Settings
from sosproof.programs.spans import Factors, Roles
from sosproof.programs.tensors import indices_of
from sosproof.programs.writing import Writer, cancels
from sosproof.sdp import ConicProgram, Solution, solve
from sosproof.sdp.program import Floats, Integers

_KEPT, _KEPT_TERMS = 16, 50_000  # the most skeletons that stay in memory, and the most terms of each
_LOOKUPS = 32  # products of unknowns, for each


def solved_on_skeleton(run: Run, settings: Settings) -> tuple[Skeleton, Solution] | None:
    """A check may rescale by the data, and a failure is told of the whole program, so those give None."""
    skeleton = None if settings.checked else Skeleton.of(run, settings.memory_limit)
    if skeleton is None or (conic := skeleton.conic(run)) is None:
        return None
    start = settings.warm_start.solution if settings.warm_start else None
    found = solve(
        conic,
        settings.solver,
        settings.tolerance,
        settings.time_limit,
        start,
        settings.options,
        settings.max_iterations,
    )
    return (skeleton, found) if found.has_point else None


class Skeleton:
    """The compiled `families`, in which each parameter that is `left_out` has a moment too."""

    def __init__(
        self, roles: Roles, families: Sequence[Family], left_out: frozenset[Variable], values: Values
    ) -> None:
        self.writer = Writer(values, roles.unknowns | left_out)
        self.compiled = Builder(self.writer, roles.indicators).program(families).compile(inf)
        self._lookups: dict[object, tuple[Integers, sparse.csr_array]] = {}
        if left_out:
            ring, parts = self.compiled.index.ring, self.compiled.assembly.parts
            extra = ring.batch(Polynomial.of(self.writer.entries(v)[0]) for v in left_out).monomials
            self.compiled = CompiledProgram(self.compiled.program, Assembly(ring, parts, extra=[extra]))

    @staticmethod
    def of(run: Run, memory_limit: float | None) -> Skeleton | None:
        """None if arrays enter a block, if the numbers are exact, or if the program is not a plain one."""
        roles, values = run.system.roles, run.values
        fixed = tuple(family for family in run.families if not run.is_data_row(family))
        is_plain = not (
            values.exact or roles.indicators or run.tangled or any(map(is_hidden, run.objective.symbols))
        )
        if not is_plain or not fixed or any(map(run.has_arrays, fixed)):
            return None
        run.require_fixed_numbers()
        symbols = frozenset(run.writer.numbers).union(*(family.symbols for family in fixed))
        sorts = {sort_of(i) for v in symbols for i in v.indices} | {
            v.name for v in symbols if isinstance(v, Size)
        }
        sorts |= {
            sort_of(i)
            for family in fixed
            for p in (*family.basis, *family.multipliers)
            for i in p.free_indices
        }
        sizes = tuple((sort, values.sizes[sort]) for sort in sorted(sorts & values.sizes.keys()))
        numbers = tuple(
            (v, float(values.arrays[v])) for v in sorted(symbols & run.system.observed - run.left_out)
        )
        size = _size(roles, fixed, sizes)
        run.require_within(size.bytes, memory_limit)
        build = _built if size.terms <= _KEPT_TERMS else _built.__wrapped__
        return build(roles, fixed, run.left_out, sizes, numbers)

    def conic(self, run: Run) -> ConicProgram | None:
        """As compiling the whole would give it. None if floats cancel, or the data need further moments."""
        base, own = self.compiled.conic, list(filter(run.is_data_row, run.families))
        found = [
            self._row(run.writer, p) for p in (run.minimized, *(family.multipliers[0] for family in own))
        ]
        if len(rows := np.array([row for row in found if row is not None])) < len(found):
            return None
        constants, rows = np.split(rows, [rows.shape[1] - len(base.c)], axis=1)  # E[1], if it is no variable
        if not own:
            return replace(base, c=rows[0])
        equal, cones = np.array([family.multiples for family in own]), base.cones
        order = np.argsort(
            np.concatenate([2 * ~equal, 1 + 2 * (np.arange(cones.rows) >= cones.zero)]), kind="stable"
        )
        return replace(
            base,
            c=rows[0],
            A=sparse.vstack([sparse.csr_array(-rows[1:]), base.A.tocsr()], format="csr")[order].tocsc(),
            b=np.append(constants[1:].sum(axis=1), base.b)[order],
            cones=replace(
                cones, zero=cones.zero + int(equal.sum()), nonnegative=cones.nonnegative + int((~equal).sum())
            ),
        )

    def moments(self, x: Floats, factors: Factors, axes: Sequence[str]) -> Floats:
        kinds, rows = self._lookup(factors, axes)
        return np.reshape((rows @ self.compiled.moments_in(x))[kinds], self.writer.values.shape(axes))

    def distribution(self, run: Run, solution: Solution) -> PseudoDistribution:
        """On the whole program, compiled. It has the solver's dual, unless the data made a row vanish."""
        whole = run.relaxed(inf, None).compile(inf)
        rows = self._rows(whole.index.ring, whole.index.monomials)
        is_same = whole.conic.A.shape == solution.program.A.shape
        return PseudoDistribution(
            whole, rows @ self.compiled.moments_in(solution.x), solution if is_same else None
        )

    def _row(self, writer: Writer, p: Polynomial) -> Floats | None:
        """The vector that takes the moments to pE[p]."""
        total, parts = np.zeros(len(self.compiled.index)), []
        for term in writer.contraction.terms(p):
            axes = indices_of(term.unknowns)
            try:
                kinds, rows = self._lookup(term.unknowns, axes)
            except BeyondDegree:
                return None
            parts.append(writer.coefficients(term, axes))
            total += np.bincount(kinds, parts[-1]) @ rows
        return None if cancels(parts, total) else total

    def _lookup(self, factors: Factors, axes: Sequence[str]) -> tuple[Integers, sparse.csr_array]:
        """Which distinct monomial the product is at each place, and the rows that give those."""
        key = tuple((v.symbol, tuple(map(axes.index, v.indices)), e) for v, e in factors), len(axes)
        if (found := self._lookups.get(key)) is None:
            monomials = self.writer.monomials(factors, axes)
            examples, kinds = distinct(keys_of(monomials))
            found = kinds, self._rows(self.writer.ring, monomials[examples])
            if len(self._lookups) < _LOOKUPS:
                self._lookups[key] = found
        return found

    def _rows(self, ring: Ring, monomials: Monomials) -> sparse.csr_array:
        index = self.compiled.index
        numbers = np.array([0, *map(index.ring.numbers.get, ring.variables)], dtype=np.int32)
        return index.rows(index.ring.reduced(Batch.of_monomials(numbers[monomials])))


@lru_cache(maxsize=256)
def _size(roles: Roles, families: tuple[Family, ...], sizes: tuple[tuple[str, int], ...]) -> ProgramSize:
    return ProgramSize.total(family.size(roles, dict(sizes)) for family in families)


@lru_cache(maxsize=_KEPT)
def _built(
    roles: Roles,
    families: tuple[Family, ...],
    left_out: frozenset[Variable],
    sizes: tuple[tuple[str, int], ...],
    numbers: tuple[tuple[Variable, float], ...],
) -> Skeleton:
    return Skeleton(roles, families, left_out, Values(dict(sizes), {v: np.array(x) for v, x in numbers}))
