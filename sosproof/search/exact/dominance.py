"""Weighted squares from rounded factors, and from diagonally dominant matrices."""

from collections.abc import Iterable, Mapping, Sequence
from math import floor, log2

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial
from sosproof.algebra.gram import Square
from sosproof.algebra.polynomial import ONE
from sosproof.sdp.program import Floats

WeightedVector = tuple[fmpq, dict[int, fmpq]]  # the matrix weight * v v^T, for a sparse vector v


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
