"""Writing an exact PSD Gram matrix as squares with small numbers."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.algebra import Polynomial
from sosproof.algebra.gram import Square
from sosproof.search.exact.dominance import dominant_vectors, in_units, sparse_vectors, squares_in
from sosproof.search.exact.ldl import primitive_square, squares_of_gram

_SHORT_BITS = 200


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
