"""A Gaussian's location and covariance, and the rows that it accounts for."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.stats import chi2

from sosproof.algorithms.common.rows import (
    isotropic_map,
    moment_peaks,
    neighbour_distances,
    shrink_rows,
    spread_evenly,
)
from sosproof.algorithms.common.validation import Array

TAIL = 0.005  # the share of a Gaussian that counts as outlying
_ENTROPY_ROWS = 1500  # the estimate takes the distances of all pairs
_VOLUME_WEIGHT = 0.25  # beside the entropy; tuned on the benchmarks
_SLAB = 3.0  # deviations
_BEYOND_SLAB = float(chi2.sf(_SLAB**2, 1))


@dataclass(frozen=True)
class Ellipsoid:
    """A location, and a covariance as a matrix that whitens it.

    In many columns a clump can lie far out along one direction and still inside the ellipsoid. Each of
    `slabs` measures the deviations along such a direction. No refit takes a column's deviation below
    its `floor`.
    """

    location: Array
    matrix: Array
    floor: Array
    slabs: tuple[Array, ...] = ()

    def whiten(self, X: Array) -> Array:
        return np.asarray((X - self.location) @ self.matrix)

    def distances(self, X: Array) -> Array:
        """Squared Mahalanobis distances."""
        return np.asarray(np.sum(self.whiten(X).clip(-1e150, 1e150) ** 2, axis=1))

    def merit(self, X: Array, keep: int) -> float:
        """The entropy of its whitened inliers, which a Gaussian maximises, less a share of its log-volume.

        Entropy alone hardly tells a wide clump from a tail, and volume alone prefers a tight clump. The
        entropy is Kozachenko and Leonenko's estimate (1987), from the distances to near neighbours.
        """
        rows = X[self.inliers(X, keep)]
        white = self.whiten(rows[spread_evenly(self.distances(rows), min(keep, _ENTROPY_ROWS))])
        white = white @ (matrix := isotropic_map(white - white.mean(axis=0), 1e-5))
        entropy = X.shape[1] * np.log(neighbour_distances(white, 5) + 1e-6).mean()
        return float(entropy + _VOLUME_WEIGHT * np.linalg.slogdet(self.matrix @ matrix)[1])

    def gap(self, other: Ellipsoid) -> float:
        """The largest logarithm of a ratio of the two's deviations along a direction."""
        return float(np.abs(np.log(np.linalg.svdvals(np.linalg.solve(other.matrix, self.matrix)))).max())

    def outlyingness(self, X: Array) -> Array:
        """Above 1 for the rows in a Gaussian's tail, or outside a slab."""
        across = [np.abs((X - self.location) @ slab) / _SLAB for slab in self.slabs]
        return np.asarray(np.max([np.sqrt(self.distances(X) / chi2.isf(TAIL, X.shape[1])), *across], axis=0))

    def inliers(self, X: Array, keep: int) -> NDArray[np.bool_]:
        """The rows that are not outlying, and at least `keep` of them."""
        sizes = self.outlyingness(X)
        return np.asarray(sizes <= max(1, np.partition(sizes, keep - 1)[keep - 1]))

    def refitted(self, white: Array, weights: Array) -> Ellipsoid:
        """The weighted mean and covariance of rows that are given in this one's coordinates."""
        mean = weights @ white / weights.sum()
        spread = (white - mean) * np.sqrt(weights / weights.mean())[:, None]
        root = np.linalg.inv(self.matrix)
        lacking = np.sqrt(np.maximum(self.floor**2 - np.mean((spread @ root) ** 2, axis=0), 0))
        padded = np.r_[spread / np.sqrt(len(spread)), lacking[:, None] * self.matrix]
        matrix = self.matrix @ isotropic_map(padded * np.sqrt(len(padded)), 1e-5)
        return replace(self, location=self.location + mean @ root, matrix=matrix)

    def calibrated(self, X: Array, keep: int) -> Ellipsoid:
        """With new slabs, and rescaled so that its inliers' median distance is a Gaussian's.

        That undoes the trimming.
        """
        estimate, typical = self, chi2.ppf((1 - TAIL) / 2, X.shape[1])
        for step in range(6):
            if step % 2 == 0:
                estimate = replace(estimate, slabs=estimate._clump_directions(X))
            inside = estimate.distances(X[estimate.inliers(X, keep)])
            scale = float(np.median(inside) or inside.mean() or typical) / typical
            estimate = replace(estimate, matrix=estimate.matrix / np.sqrt(scale))
        return estimate

    def _clump_directions(self, X: Array) -> tuple[Array, ...]:
        """The directions in which far more rows are outlying than by chance, of those near the ellipsoid."""
        white, d = self.whiten(X[replace(self, slabs=()).outlyingness(X) <= 1.5]), X.shape[1]
        slabs: list[Array] = []
        while len(white) > d and len(slabs) < d:
            (direction,) = moment_peaks(white, np.linalg.eigh(white.T @ white)[1].T[-1:], 4, 10)
            beyond = np.abs(white @ direction) > _SLAB
            # A direction can be fitted to about d rows by chance.
            if beyond.sum() <= 4 * _BEYOND_SLAB * len(white) + d + 2:
                break
            slabs.append(self.matrix @ direction)
            white = white[~beyond]
        return tuple(slabs)

    def turned(self, X: Array, radius: float) -> Ellipsoid:
        """The same, with axes in order of fourth moment, so that the least Gaussian are at the ends."""
        white = shrink_rows(self.whiten(X), radius)
        axes = np.linalg.eigh(white.T * np.sum(white**2, axis=1) @ white)[1]
        return replace(self, matrix=self.matrix @ axes)

    def polished(self, X: Array, keep: int) -> Ellipsoid:
        """The reweighting step of the minimum covariance determinant, repeated until the inliers settle."""
        d, estimate, before = X.shape[1], self, None
        truncation = chi2.cdf(chi2.isf(TAIL, d), d + 2) / (1 - TAIL)
        for _ in range(30):
            inliers = estimate.inliers(X, keep)
            if before is not None and np.array_equal(inliers, before):
                break
            estimate, before = estimate.refitted(estimate.whiten(X[inliers]), np.ones(inliers.sum())), inliers
            estimate = replace(estimate, matrix=estimate.matrix * np.sqrt(truncation))
        return estimate
