"""Exact squares from a numerical Gram matrix that is well inside the cone, at any size.

A Cholesky factor of the matrix less a margin is rounded to dyadic numbers. What that leaves of the target
is the margin plus a small error, which is diagonally dominant and so a sum of squares of binomials.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from math import floor, log2

import numpy as np
from flint import fmpq, fmpz_mat

from sosproof.algebra import Polynomial
from sosproof.algebra.gram import Square
from sosproof.algebra.polynomial import ONE, ZERO
from sosproof.moments.batch import distinct, keys_of
from sosproof.moments.reduction import Reduction
from sosproof.moments.space import Ring
from sosproof.sdp.program import Floats, triangle

WeightedVector = tuple[fmpq, dict[int, fmpq]]  # the matrix weight * v v^T, for a sparse vector v

_LEAST_MARGIN = 1e-13  # of a matrix with a unit diagonal; less is lost in floating point


def dyadic_unit(error: float) -> fmpq:
    """The largest power of two that is at most `error`."""
    return fmpq(2) ** floor(log2(error))


def in_units(values: Floats, unit: fmpq) -> list[list[int]]:
    """The rows of a matrix, each entry as the nearest whole number of units."""
    return [[int(entry) for entry in row] for row in np.rint(values / float(unit)).tolist()]


def dominant_vectors(
    diagonal: Sequence[fmpq], off_diagonal: Mapping[tuple[int, int], fmpq]
) -> list[WeightedVector] | None:
    """A symmetric matrix as vectors with one or two entries, or None if it is not diagonally dominant."""
    left, vectors = list(diagonal), []
    for (i, j), entry in off_diagonal.items():
        if entry:
            size = abs(entry)
            left[i] -= size
            left[j] -= size
            vectors.append((size, {i: ONE, j: ONE if entry > 0 else -ONE}))
    if min(left) < 0:
        return None
    return vectors + [(weight, {i: ONE}) for i, weight in enumerate(left) if weight]


def sparse_vectors(rows: Iterable[Sequence[int]], unit: fmpq) -> list[WeightedVector]:
    return [(unit**2, {k: fmpq(c) for k, c in enumerate(row) if c}) for row in rows if any(row)]


def squares_in(basis: Sequence[Polynomial], vectors: Iterable[WeightedVector]) -> list[Square]:
    monomials = [m for b in basis for m, c in b.terms.items() if c == 1 and len(b.terms) == 1]
    if len(set(monomials)) == len(basis):
        return [(w, Polynomial({monomials[k]: c for k, c in vector.items()})) for w, vector in vectors]
    return [(w, Polynomial.combination((c, basis[k]) for k, c in vector.items())) for w, vector in vectors]


def dominant_squares(target: Polynomial, basis: Sequence[Polynomial], gram: Floats) -> list[Square] | None:
    """Weighted squares that sum exactly to `target`, given that `basis^T gram basis` is close to it.

    The basis has distinct monomials, with any coefficients. The result is None unless the nearest Gram
    matrix of the target is positive definite.
    """
    order = len(basis)
    if not order or any(len(b.terms) != 1 for b in basis) or not np.diag(gram).min() > 0:
        return None
    powers = np.rint(np.log2(np.diag(gram)) / 2).astype(int)  # scaling by these makes the diagonal about 1
    basis = [b.scaled(fmpq(2) ** power) for b, power in zip(basis, powers.tolist(), strict=True)]
    gram = gram / np.outer(2.0**powers, 2.0**powers)

    ring = Ring(sorted(target.atoms.union(*(b.atoms for b in basis))), Reduction())
    rows, columns, _ = triangle(order)
    elements, wanted = ring.batch(basis), ring.batch([target])
    entries = elements.times(elements, rows, columns)
    examples, groups = distinct(np.concatenate([keys_of(entries.monomials), keys_of(wanted.monomials)]))
    count, (groups, wanted_groups) = len(examples), np.split(groups, [len(rows)])
    copies = np.where(rows == columns, 1, 2)
    shares = copies * entries.coefficients  # what a unit in each entry adds to its monomial's coefficient
    norms = np.bincount(groups, shares * entries.coefficients, count)
    if not norms.all():
        return None
    error = np.bincount(wanted_groups, wanted.coefficients, count)
    error = error - np.bincount(groups, shares * gram[rows, columns], count)
    gram[rows, columns] += (error / norms)[groups] * entries.coefficients
    gram[columns, rows] = gram[rows, columns]

    margin = np.linalg.eigvalsh(gram)[0] / 2
    if not margin > _LEAST_MARGIN:
        return None
    spare, unit = dyadic_unit(margin), dyadic_unit(margin / (4 * order * np.bincount(groups).max()))
    factor = in_units(np.linalg.cholesky(gram - float(spare) * np.eye(order)).T, unit)
    product = (fmpz_mat(factor).transpose() * fmpz_mat(factor)).table()

    scales, squared_unit = [c for b in basis for c in b.terms.values()], unit**2
    residual = [ZERO] * count
    for group, c in zip(wanted_groups.tolist(), target.terms.values(), strict=True):
        residual[group] = c / squared_unit
    for group, i, j in zip(*(a.tolist() for a in (groups, rows, columns)), strict=True):
        entry = product[i][j] + spare / squared_unit if i == j else 2 * product[i][j]
        residual[group] -= entry * scales[i] * scales[j]
    preferred = np.argsort(-np.abs(shares), kind="stable")  # a monomial's residual goes to its heaviest entry
    homes = preferred[np.unique(groups[preferred], return_index=True)[1]]
    diagonal, off_diagonal = [spare] * order, {}
    for left, i, j in zip(residual, rows[homes].tolist(), columns[homes].tolist(), strict=True):
        entry = left * squared_unit / (scales[i] * scales[j])
        if i == j:
            diagonal[i] += entry
        else:
            off_diagonal[i, j] = entry / 2
    rest = dominant_vectors(diagonal, off_diagonal)
    return None if rest is None else squares_in(basis, sparse_vectors(factor, unit) + rest)
