"""The nearest point in a product of cones, for methods that need it at every step.

Blocks of one order share a stacked `eigh`. A large block follows the few eigenvectors on the small side of
its spectrum from one call to the next, which costs a few thin matrix products.
"""

from __future__ import annotations

from concurrent.futures import Executor
from math import sqrt

import numpy as np
from scipy.linalg import lapack

from sosproof.sdp.program import Cones, Floats, Integers, packed_places, rows_by_order, triangle

_LARGE_ORDER = 48  # below it, a whole decomposition costs less than the calls of a subspace step
_STACK_ENTRIES = 12_000  # about a millisecond of work, which repays handing it to a thread
_WIDEST_SHARE = 0.3  # of the order; a step on a wider subspace is no quicker than a whole decomposition
_SPARE_VECTORS, _SPARE_SHARE = 4, 0.15  # beyond the positive ones, to see the next eigenvalues coming
_STEPS_PER_DECOMPOSITION = 40  # then the preconditioner is stale; a whole one costs about ten steps
# Residuals vanish, or depend on each other, where the matrix has a symmetry. This much noise parts them.
_JITTER = 1e-6


class ConeProjection:
    """Call it on a vector in the layout of `cones`.

    With `tracking`, large blocks start from the eigenvectors of the call before. The result is then in the
    cones, but is the nearest point only in the limit of vectors that change slowly.
    The `threads` share the stacks of small blocks, which BLAS does not spread over the cores.
    """

    def __init__(self, cones: Cones, threads: Executor | None = None) -> None:
        self.cones, self.threads = cones, threads
        blocks = list(zip(cones.psd_slices, cones.psd, strict=True))
        self._large = [(rows, _LargeBlock(order)) for rows, order in blocks if order >= _LARGE_ORDER]
        self._stacks = [
            _Stack(order, some)
            for order, rows in rows_by_order(block for block in blocks if block[1] < _LARGE_ORDER).items()
            for some in np.array_split(rows, max(1, len(rows) * order**2 // _STACK_ENTRIES))
        ]

    @property
    def can_track(self) -> bool:
        return bool(self._large)

    def forget(self) -> None:
        """Start afresh, for a vector that is far from the last."""
        for _, block in self._large:
            block.steps_left = 0

    def __call__(self, vector: Floats, tracking: bool = False) -> Floats:
        cones, nearest = self.cones, np.empty_like(vector)
        nearest[: cones.zero] = 0
        nearest[cones.zero : cones.linear] = vector[cones.zero : cones.linear].clip(min=0)
        for rows in cones.second_order_slices:
            nearest[rows] = _in_second_order_cone(vector[rows])
        each = self.threads.map if self.threads and len(self._stacks) > 1 else map
        parts = each(lambda stack: stack.positive_parts(vector), self._stacks)
        for stack, part in zip(self._stacks, parts, strict=True):
            nearest[stack.rows] = part
        for rows, block in self._large:
            nearest[rows] = block.positive_part(vector[rows], tracking)
        return nearest


def _in_second_order_cone(vector: Floats) -> Floats:
    top, length = vector[0], float(np.linalg.norm(vector[1:]))
    if length <= abs(top):
        return vector * float(top > 0)
    return np.asarray((top + length) / 2 * np.r_[1, vector[1:] / length])


class _Stack:
    """The small blocks of one order."""

    def __init__(self, order: int, rows: Integers) -> None:
        (upper, lower, self._scales), places = triangle(order), packed_places(order)
        self.rows = rows
        self._square_rows, self._unscaling = rows[:, :1, None] + places, 1 / self._scales[places]
        self._packing = upper * order + lower

    def positive_parts(self, vector: Floats) -> Floats:
        values, vectors = np.linalg.eigh(vector[self._square_rows] * self._unscaling)
        parts = (vectors * values.clip(min=0)[:, None, :]) @ vectors.mT
        return np.asarray(parts.reshape(len(parts), -1)[:, self._packing] * self._scales)


class _LargeBlock:
    """The positive part of a packed matrix. It works on the matrix times the square root of 2.

    Every large product is NumPy's: SciPy may bring a BLAS of its own, whose threads would fight with those.
    """

    def __init__(self, order: int) -> None:
        self._order, self.steps_left = order, 0
        self._places = packed_places(order)
        self._diagonal = self._places.diagonal()
        self._noise = np.random.default_rng(0).uniform(-_JITTER, _JITTER, (order, int(_WIDEST_SHARE * order)))

    def positive_part(self, packed: Floats, tracking: bool) -> Floats:
        matrix = packed[self._places]
        matrix.flat[:: self._order + 1] = packed[self._diagonal] * sqrt(2)
        found = self._refined(matrix) if tracking and self.steps_left else None
        values, vectors = found or self._decomposed(matrix)
        rank = int(np.count_nonzero(values > 0))
        self._basis = np.ascontiguousarray(vectors[:, : _width(rank)])
        if _width(rank) > _WIDEST_SHARE * self._order:
            self.steps_left = 0
        root = vectors[:, :rank] * np.sqrt(values[:rank])
        part: Floats = lapack.dtrttp((root @ root.T).T, uplo="L")[0]
        part[self._diagonal] /= sqrt(2)
        return part if self._side > 0 else packed + part

    def _decomposed(self, matrix: Floats) -> tuple[Floats, Floats]:
        """All the eigenpairs of the matrix or its negative, whichever has fewer positive; largest first."""
        values, vectors = np.linalg.eigh(matrix)
        self._side = 1.0 if values[self._order // 2] <= 0 else -1.0
        values, vectors = (values[::-1], vectors[:, ::-1]) if self._side > 0 else (-values, vectors)
        self._old_values, self._old_vectors = values, vectors.astype(np.float32)
        self.steps_left = _STEPS_PER_DECOMPOSITION
        return values, vectors

    def _refined(self, matrix: Floats) -> tuple[Floats, Floats] | None:
        """A step of the block Davidson method from the last eigenvectors. None if it breaks down."""
        self.steps_left -= 1
        basis, width = self._basis, self._basis.shape[1]
        image = self._side * (matrix @ basis)
        inner = basis.T @ image
        fresh = self._preconditioned(image - basis @ inner, inner.diagonal())
        fresh += (np.abs(fresh).max() or 1) * self._noise[:, :width]
        for _ in range(2):  # Cholesky QR, twice, as one pass leaves it far from orthogonal
            fresh -= basis @ (basis.T @ fresh)
            factor, is_singular = lapack.dpotrf(fresh.T @ fresh)
            if is_singular:
                return None
            fresh = fresh @ lapack.dtrtri(factor)[0]
        small = np.zeros((2 * width, 2 * width))
        small[:width, :width], small[width:, :width] = inner, fresh.T @ image
        small[width:, width:] = self._side * (fresh.T @ (matrix @ fresh))
        values, vectors = np.linalg.eigh(small)
        kept = vectors[:, ::-1][:, : _width(int(np.count_nonzero(values > 0)))]
        return values[::-1], basis @ kept[:width] + fresh @ kept[width:]

    def _preconditioned(self, residuals: Floats, estimates: Floats) -> Floats:
        """Each times the inverse of (its eigenvalue - the matrix that was last decomposed), made definite."""
        edge = max(abs(self._old_values[len(estimates)]), abs(estimates[-1])) or 1.0
        gaps = estimates.clip(min=0) / edge + (-self._old_values / edge).clip(min=1)[:, None]
        spectral = self._old_vectors.T @ (residuals / edge).astype(np.float32)
        return np.asarray(self._old_vectors @ (spectral / gaps).astype(np.float32), dtype=float)


def _width(rank: int) -> int:
    return rank + _SPARE_VECTORS + int(_SPARE_SHARE * rank)
