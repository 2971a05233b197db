"""The mean and covariance of a table under some weights, and the rows that they account for."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.stats import chi2

from sosproof.algorithms.common.bands import in_bands, triangle_of
from sosproof.algorithms.common.rows import isotropic_map
from sosproof.algorithms.common.validation import Array
from sosproof.algorithms.covariance.table import Mask, Table, all_but_the_largest, quantile
from sosproof.algorithms.covariance.tails import TAIL, Tails

RIDGE = 1e-8  # deviations, which stand for none where the rows are tied
_HUBER_STEPS = 5  # with more, a far clump stretches the ellipsoid until it is inside
_MOST_REFITS = 30


def whitening(root: Array) -> Array:
    """The matrix that whitens the covariance `root.T @ root`."""
    return isotropic_map(root * np.sqrt(len(root)), RIDGE)


class Ellipsoid:
    """The covariance is `root.T @ root`, and `matrix` whitens it with the blur, in the table's units.

    `share` is the most mass that may be outlying. Each of `fences` is an affine function (b, a) that is above
    1 on outliers, since in many columns they can lie far out along one direction and still be inside.
    """

    def __init__(self, table: Table, weights: Array, share: float, fences: Array) -> None:
        self.table, self.weights, self.share, self.fences = table, weights / weights.sum(), share, fences
        used = np.flatnonzero(weights)
        self.location = self.weights @ table.rows
        spread = (table.rows[used] - self.location) * np.sqrt(self.weights[used, None])
        self.root = triangle_of(spread)
        deviations = np.linalg.norm(self.root, axis=0)
        self.root[:, deviations < 10 * RIDGE] = 0
        self._lacking = np.sqrt(np.maximum(table.blur**2 - deviations**2, 0))
        self.matrix = whitening(np.r_[self.root, np.diag(self._lacking)])

    @staticmethod
    def start(table: Table, share: float) -> Ellipsoid:
        """A few steps of Huber's M-estimator, which no far row can sway."""
        squares, none = np.sum(table.rows**2, axis=1), np.zeros((0, table.rows.shape[1] + 1))
        for _ in range(_HUBER_STEPS):
            typical = quantile(squares, table.masses, 0.5) + RIDGE**2
            found = Ellipsoid(table, table.masses * typical / np.maximum(squares, typical), share, none)
            squares = found.squares
        return found

    def whiten(self, rows: Array) -> Array:
        return np.asarray((rows - self.location) @ self.matrix)

    @cached_property
    def squares(self) -> Array:
        """The table's squared Mahalanobis distances."""
        return np.concatenate(in_bands(lambda rows: np.sum(self.whiten(rows) ** 2, axis=1), self.table.rows))

    @cached_property
    def rank(self) -> int:
        """The dimension of the weighted rows' span."""
        return round(float(self.weights @ self.squares))

    @cached_property
    def _held_out(self) -> Array:
        """Each row's squared distance from the others, since a row pulls the ellipsoid towards itself."""
        usual = 1 / np.count_nonzero(self.weights)
        leverage = np.minimum(self.weights, usual) * (1 + self.squares)
        return np.asarray(self.squares / np.maximum(1 - leverage, usual))

    @cached_property
    def tails(self) -> Tails:
        table, inside = self.table, self.fenced(self.table.rows) <= 1
        rank, freedom = max(self.rank, 1), max(int(np.count_nonzero(self.weights)) - self.rank, 1)
        return Tails(
            table.rows[inside], self._held_out[inside], table.masses[inside], 1 - self.share, rank, freedom
        )

    @cached_property
    def reach(self) -> float:
        """The squared distance beyond which a row is outlying. Ties can make the typical one 0."""
        fitted = self.tails.cutoff if self.rank else 0
        gaussian = float(chi2.isf(TAIL, len(self.matrix)))
        return max(fitted, gaussian) if self._lacking.any() or not fitted else fitted

    def fenced(self, rows: Array) -> Array:
        return np.asarray((self.fences[:, 0] + rows @ self.fences[:, 1:].T).max(axis=1, initial=0))

    @cached_property
    def outlyingness(self) -> Array:
        """Above 1 for the rows in the tail, or beyond a fence."""
        return np.asarray(np.maximum(np.sqrt(self._held_out / self.reach), self.fenced(self.table.rows)))

    @cached_property
    def inliers(self) -> Mask:
        sizes = self.outlyingness
        return (sizes <= 1) | all_but_the_largest(sizes, self.table.masses, self.share)

    def accepts(self, rows: Array) -> Mask:
        """Whether other rows are no more outlying than the inliers."""
        sizes = np.maximum(np.linalg.norm(self.whiten(rows), axis=1) / np.sqrt(self.reach), self.fenced(rows))
        return np.asarray(sizes <= self.outlyingness[self.inliers].max(initial=1))

    def with_fences(self, more: Array) -> Ellipsoid:
        return Ellipsoid(self.table, self.weights, self.share, np.r_[self.fences, more])

    def refitted(self) -> Ellipsoid:
        return Ellipsoid(self.table, self.table.masses * self.inliers, self.share, self.fences)

    def polished(self) -> Ellipsoid:
        """The reweighting step of the minimum covariance determinant, repeated until the inliers settle."""
        estimate, seen = self, set[bytes]()
        while len(seen) < _MOST_REFITS and (key := estimate.inliers.tobytes()) not in seen:
            seen.add(key)
            estimate = estimate.refitted()
        return estimate

    def inflation(self, masses: Array) -> float:
        """The multiple of the covariance that undoes the trimming, if rows with these masses are Gaussian."""
        if not self.rank or not self.share:
            return 1.0
        # Where the allowance runs out, the clean rows were not trimmed.
        trimmed = self.outlyingness[self.inliers].max() <= 1
        kept = chi2.cdf(self.reach, self.rank + 2) / chi2.cdf(self.reach, self.rank) if trimmed else 1
        wanted = np.average(self.squares, weights=masses * self.inliers)
        return float(wanted / (self.weights @ self.squares) / kept)
