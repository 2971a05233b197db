"""Small integer vectors, by LLL. Integer matrices are NumPy arrays of Python ints, a vector to a row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat
from numpy.typing import NDArray

IntegerRows = NDArray[Any]


def as_array(matrix: fmpz_mat) -> IntegerRows:
    return np.array(list(map(int, matrix.entries())), dtype=object).reshape(matrix.nrows(), matrix.ncols())


def identity(size: int) -> IntegerRows:
    return np.eye(size, dtype=int).astype(object)


def reduced(rows: IntegerRows) -> IntegerRows:
    """A short basis of the lattice that independent rows span."""
    return as_array(fmpz_mat(rows.tolist()).lll()) if len(rows) > 1 else rows


def short_combinations(penalties: IntegerRows, unit: int = 1) -> tuple[IntegerRows, IntegerRows]:
    """A basis of vectors v for which `unit * v` and `v @ penalties` are short, with those products."""
    size = len(penalties)
    rows = reduced(np.hstack([identity(size) * unit, penalties]))
    return rows[:, :size] // unit, rows[:, size:]


def rounded(values: NDArray[np.float64]) -> IntegerRows:
    return np.array(list(map(int, np.rint(values).ravel())), dtype=object).reshape(values.shape)


def orthogonal_lattice(vectors: Sequence[Sequence[int | fmpq]] | IntegerRows) -> IntegerRows:
    """A short basis of all integer vectors orthogonal to these, of which there is at least one."""
    echelon, rank = fmpq_mat([list(vector) for vector in vectors]).rref()
    size = echelon.ncols()
    if rank in (0, size):
        return identity(size)[rank:]
    normals = as_array(echelon.numer_denom()[0])[:rank].T
    weight = 2**16
    while True:
        combinations, products = short_combinations(normals * weight)
        if not (products[: size - rank] != 0).any():
            return combinations[: size - rank]
        weight *= weight


def null_space(matrix: fmpq_mat) -> list[list[fmpq]]:
    vectors = sparse_null_space(matrix).values()
    return [[vector.get(k, fmpq(0)) for k in range(matrix.ncols())] for vector in vectors]


def sparse_null_space(matrix: fmpq_mat) -> dict[int, dict[int, fmpq]]:
    """A basis in echelon form: each vector under the place where it is 1, and the others are 0."""
    echelon, rank = matrix.rref()
    rows = {next(k for k, c in enumerate(row) if c): row for row in echelon.table()[:rank]}
    free = (j for j in range(matrix.ncols()) if j not in rows)
    return {j: {k: -row[j] for k, row in rows.items() if row[j]} | {j: fmpq(1)} for j in free}
