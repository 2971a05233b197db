"""The coordinates in which the first variance program is solved.

That program sees four moments, and clumps of outliers can give the whole sample a Gaussian's four. It
tells them apart only in coordinates that their direction has not already flattened.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtri
from scipy.stats import truncnorm

from sosproof.algorithms.common.rows import (
    balancing_map,
    isotropic_map,
    moment_peaks,
    rounding_variances,
    shrink_rows,
    spread_evenly,
    unit_rows,
)
from sosproof.algorithms.common.validation import Array, Rows, robust_scale
from sosproof.algorithms.covariance.ellipsoids import Ellipsoid

_MOMENT_ROWS, _PAIRED_ROWS = 20_000, 1000  # limits on the time
_THIN = 0.9  # of a Gaussian slab's deviation; tuned on the benchmarks


def starting_estimates(X: Array, keep: int) -> list[Ellipsoid]:
    """One for all the rows, and one for a slab if it holds `keep` rows and is thinner than a Gaussian's."""
    (n, d), (center, spread) = X.shape, robust_scale(X)
    standard = (X - center) / spread
    # Without a floor, dropping the rows of a rare category would leave its column no variance at all.
    bounded = np.clip(standard, -1e50, 1e50)
    floor = spread * np.sqrt(np.minimum(rounding_variances(bounded), bounded.var(axis=0)))
    plain = Ellipsoid(center, balancing_map(standard, 5) / spread[:, None], floor)
    X = X[spread_evenly(plain.distances(X), _MOMENT_ROWS)]
    n, keep, plain = len(X), keep * len(X) // n, plain.calibrated(X, len(X))
    if keep == n or n < 10 * d:
        return [plain]
    Z = shrink_rows(plain.whiten(X), 3 + np.sqrt(9 * d))
    whole = plain.refitted(Z, np.ones(len(Z))).calibrated(X, n)
    Y = (Z - Z.mean(axis=0)) @ isotropic_map(Z - Z.mean(axis=0))
    slabs = (_thinnest_slab(Y, direction, keep) for direction in _directions(Y))
    thickness, rows = min(slabs, key=lambda slab: slab[0])
    edge = ndtri((1 + keep / n) / 2)
    if thickness > _THIN * truncnorm.std(-edge, edge):
        return [whole]
    return [whole, plain.refitted(Z[rows], np.ones(len(rows))).calibrated(X, keep)]


def _directions(Y: Array) -> Iterator[Array]:
    """Projection pursuit on isotropic rows: most skew, least kurtosis, and least gaps in near pairs."""
    lengths, d = np.sum(Y**2, axis=1), Y.shape[1]
    (skew,), flat = moment_peaks(Y, (lengths @ Y)[None], 3, 30), np.linalg.eigh(Y.T * lengths @ Y)[1].T[:1]
    for _ in range(30):
        flat = unit_rows(4 * flat - (flat @ Y.T) ** 3 @ Y / len(Y))
    few, matrix = Y[spread_evenly(lengths, _PAIRED_ROWS)], np.eye(d)
    for _ in range(8):
        P = few @ matrix
        gaps = cdist(P, P, "sqeuclidean")
        near = np.exp(-min(d, 8) / gaps.mean() * gaps)
        scatter = P.T * near.sum(axis=1) @ P - P.T @ near @ P
        root = np.linalg.cholesky(d * scatter / scatter.trace() + 1e-3 * np.eye(d))
        matrix = matrix @ np.linalg.inv(root).T
    yield from (skew, flat[0], np.linalg.svd(matrix)[0][:, 0])


def _thinnest_slab(Y: Array, direction: Array, size: int) -> tuple[float, Rows]:
    """The deviation across a thin slab of `size` rows, with a normal near this direction, and its rows."""
    for _ in range(20):
        order = np.argsort(Y @ direction, kind="stable")
        heights = Y[order] @ direction
        first = int(np.argmin(heights[size - 1 :] - heights[: len(Y) - size + 1]))
        rows = order[first : first + size]
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(Y[rows].T)))
        direction = axes[:, 0]
    return float(np.sqrt(max(variances[0], 0))), rows
