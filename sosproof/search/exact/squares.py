"""Gram matrices as weighted squares with short numbers: a rounded factor, and a diagonally dominant rest."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.algebra import Polynomial
from sosproof.algebra.gram import Square
from sosproof.algebra.polynomial import ONE
from sosproof.search.exact.ldl import primitive_square, squares_of_gram
from sosproof.search.exact.numbers import in_units

_SHORT_BITS = 200  # some 60 digits, which a reader can still check
WeightedVector = tuple[fmpq, dict[int, fmpq]]  # the matrix weight * v v^T, for a sparse vector v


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


def short_squares(gram: fmpq_mat, basis: Sequence[Polynomial]) -> list[Square] | None:
    """Squares that sum to `basis^T gram basis`, or None if the matrix is not PSD."""
    integers, denominator = gram.numer_denom()
    bits = max(denominator.bit_length(), *(entry.bit_length() for entry in integers.entries()))
    if len(basis) > 4 and len(basis) * bits > _SHORT_BITS:  # elimination would multiply the digits so
        squares = _dominant(gram, basis)
        if squares is not None:
            return squares
    return squares_of_gram(gram, basis)


def _dominant(gram: fmpq_mat, basis: Sequence[Polynomial]) -> list[Square] | None:
    """A coarsely rounded Cholesky factor, and squares of two basis elements for what it leaves."""
    size = len(basis)
    floats = np.array(list(map(float, gram.entries()))).reshape(size, size)
    if not (floats.diagonal() > 0).all():
        return None
    # Powers of two level the diagonal, so that one margin suits every row.
    levels = [fmpq(2) ** int(-np.log2(entry) // 2) for entry in floats.diagonal()]
    sizes = np.array(levels, dtype=float)
    floats *= np.outer(sizes, sizes)
    margin = np.linalg.eigvalsh(floats)[0] * 0.9
    if margin < 1e-14:
        return None
    scale = 2 ** int(np.log2(4 * size / margin))
    integers = in_units(np.linalg.cholesky(floats - margin * np.eye(size)).T, fmpq(1, scale))
    factor = fmpq_mat(integers) / scale
    explained = (factor.transpose() * factor).table()
    rest = [[gram[i, j] * levels[i] * levels[j] - explained[i][j] for j in range(size)] for i in range(size)]
    vectors = dominant_vectors(
        [row[i] for i, row in enumerate(rest)], {(i, j): rest[i][j] for i in range(size) for j in range(i)}
    )
    if vectors is None:
        return None
    scaled = [b.scaled(1 / level) for b, level in zip(basis, levels, strict=True)]
    squares = squares_in(scaled, sparse_vectors(integers, fmpq(1, scale)) + vectors)
    return [primitive_square(weight, q) for weight, q in squares if q]
