"""A dual solution with a margin, rounded to an exact certificate of any size.

Each Gram matrix less the margin becomes a rounded Cholesky factor. What that leaves of the target is the
margin plus a small error, which is diagonally dominant and so a sum of squares of binomials.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import floor, log10, sqrt

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial
from sosproof.algebra.polynomial import ONE, ZERO
from sosproof.moments import Dual
from sosproof.moments.parts import Block, Condition, MatrixBlock
from sosproof.search.certificate.interior import Interior
from sosproof.search.certificate.parts import Piece
from sosproof.search.certificate.pivots import Pivots
from sosproof.search.certificate.relaxation import Certificate, Relaxation
from sosproof.search.exact.numbers import dyadic_unit, in_units
from sosproof.search.exact.squares import dominant_vectors, sparse_vectors, squares_in

_SAFETIES = (1e2, 1e5)  # how much finer than the margin the weights are rounded; short numbers come first


def rounded(relaxation: Relaxation, interior: Interior, dual: Dual) -> Certificate | None:
    level, margin, normalization = ZERO, interior.margin(dual), relaxation.normalization
    if relaxation.seeks_level:  # a short one, which costs a quarter of the margin at most
        reach = float(np.abs(interior.compiled.normalization.data).max(initial=1))
        decimal = fmpq(10) ** floor(log10(margin / (4 * reach)))
        level = floor(dual.level / float(decimal)) * decimal
        dual = interior.projected(replace(dual, level=float(level)))
        margin = interior.margin(dual)
    for safety in _SAFETIES if margin > 0 else ():
        error = margin / (safety * interior.largest_order * sqrt(len(dual.assembly.parts)))
        minorants = [
            t.minorant(slopes, dyadic_unit(error / (1 + float(t.weight)))) for t, slopes in dual.slopes
        ]
        tangent, constant = Polynomial.sum(p for p, _ in minorants), sum((c for _, c in minorants), ZERO)
        target = relaxation.target + tangent - normalization.scaled(level)
        pieces = _pieces(relaxation, target, dual, interior.pivots, margin, error)
        if pieces is not None and relaxation.accepts(pieces):
            return Certificate(pieces, level + constant, tangent + normalization.scaled(constant))
    return None


def _pieces(
    relaxation: Relaxation, target: Polynomial, dual: Dual, pivots: Pivots, margin: float, error: float
) -> list[Piece] | None:
    """Round each weight to within `error`, and let the pivots make the sum equal to `target`."""
    unit, spare, weights = dyadic_unit(error), dyadic_unit(0.75 * margin), dual.weights.copy()
    weights[pivots.rows] = 0  # the exact solve below gives a scalar pivot all of its weight
    pieces: list[Piece] = []
    set_aside = []
    for number, (condition, values) in enumerate(dual.terms):
        if not isinstance(condition, Block | MatrixBlock):
            (units,) = in_units(weights[None, dual.assembly.rows[number]], unit)
            pieces += _weighted(relaxation, condition, {row: n * unit for row, n in enumerate(units) if n})
            continue
        if number in pivots.blocks:
            try:
                factor = np.linalg.cholesky(values - float(spare) * np.eye(condition.order)).T.astype(float)
            except np.linalg.LinAlgError:  # the margin was only rounding error
                return None
            set_aside += [(-spare, condition.entry(k, k)) for k in range(condition.order)]
        else:
            eigenvalues, eigenvectors = np.linalg.eigh(values)
            factor = (eigenvectors * np.sqrt(eigenvalues.clip(min=0))).T[eigenvalues > error]
        finer = dyadic_unit(error / np.sqrt(max(error, np.diag(values).max())))
        if vectors := sparse_vectors(in_units(factor, finer), finer):
            pieces += [
                Piece(part, squares_in(part.basis, vectors)) for part in relaxation.parts_of(condition)
            ]
    left = Polynomial.combination(
        [(ONE, target), *set_aside, *((-ONE, piece.polynomial) for piece in pieces)]
    )
    if (corrections := pivots.combination(left)) is None:
        return None
    by_part: dict[int, dict[tuple[int, ...], fmpq]] = defaultdict(dict, {k: {} for k in pivots.blocks})
    for row, weight in corrections.items():
        number, position = pivots.place(row)
        by_part[number][position] = weight
    for number, entries in by_part.items():
        condition = dual.assembly.parts[number]
        if isinstance(condition, Block | MatrixBlock):
            diagonal = [spare + entries.get((k, k), ZERO) for k in range(condition.order)]
            rest = dominant_vectors(diagonal, {(i, j): c / 2 for (i, j), c in entries.items() if i != j})
            if rest is None:
                return None
            pieces += [Piece(part, squares_in(part.basis, rest)) for part in relaxation.parts_of(condition)]
        elif dual.assembly.rows[number].start >= dual.assembly.cones.zero and min(entries.values()) < 0:
            return None
        else:
            pieces += _weighted(relaxation, condition, {row: w for (row,), w in entries.items() if w})
    return pieces


def _weighted(relaxation: Relaxation, condition: Condition, weights: Mapping[int, fmpq]) -> Iterator[Piece]:
    first = 0
    for part in relaxation.parts_of(condition) if weights else ():
        if own := [(weights[row], b) for row, b in enumerate(part.basis, first) if row in weights]:
            yield Piece(part, Polynomial.combination(own) if part.is_free else own)
        first += len(part.basis)
