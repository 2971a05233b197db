"""How far out a clean row can be, when the clean rows may have heavier tails than a Gaussian.

Squared Mahalanobis distances of a multivariate t are a multiple of an F variable. So are a Gaussian's, when
they are measured by the covariance of other rows.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtr, fdtri, xlogy

from sosproof.algorithms.common.rows import isotropic_map
from sosproof.algorithms.common.validation import Array

TAIL = 0.005  # the share of clean rows that counts as outlying
_DEGREES = np.geomspace(256, 2, 29)  # of freedom, from nearly Gaussian tails to where the variance ends
_LEVELS = np.array([0.2, 0.4, 0.6, 0.75, 0.85])  # the quantiles that divide the nearer rows into bins
_STRETCHES = np.array([3, 2, 1.4, 1])  # times a Gaussian's cutoff; farther rows have no say in the tails
_FARTHER = 4.0  # twice the radius
_LEEWAY = 1.3  # times that cutoff; with more, rows at 6 deviations start to pass for a small table's tail
_INTERVAL, _PLAIN = 2.0, 4.0  # in log-likelihood: a 95% interval, and a one-sided test at about 0.2%
_CHANCE = 0.005  # the level of the other tests
_MOST_ROWS = 2000  # that a test counts, so that it never rejects for a departure that does not matter
_STEPS, _STEADY = 20, 1e-4  # of a fixed-point iteration, and a change far below a median's own error


class _Law(NamedTuple):
    """`evidence` is the log-likelihood by which the best t beats a Gaussian."""

    cutoff: float
    evidence: float
    fits: bool


class Tails:
    """Of rows that span `rank` dimensions, whose squared distances would have `freedom` degrees if Gaussian.

    A mass of `clean` is surely clean. `is_gaussian` judges the rows within a Gaussian's cutoff, which are
    mostly clean.
    """

    def __init__(self, rows: Array, squares: Array, masses: Array, clean: float, rank: int, freedom: int):
        order, self.rank, self.freedom = np.argsort(squares), rank, freedom
        self.squares = squares[order]
        self.counts = np.cumsum(masses[order]) * min(len(masses), _MOST_ROWS) / masses.sum()
        upper, middle = fdtri(rank, freedom, [1 - TAIL, (1 - TAIL) / 2])
        self.gaussian, least = np.inf, float(self._quantiles(min(clean / masses.sum(), 1), np.inf))
        for _ in range(_STEPS):
            before = self.gaussian
            self.gaussian = float(upper / middle * self._quantiles(0.5, max(before, least)))
            if self.gaussian == before:
                break
        inner = squares <= self.gaussian
        self.is_gaussian = (
            self.gaussian > 0
            and self._law(np.array([self.gaussian])).evidence < _PLAIN
            and not _is_skewed(rows[inner], masses[inner])
        )

    @property
    def cutoff(self) -> float:
        """The squared distance that `TAIL` of the clean rows exceed.

        So that outliers cannot pass for a tail, Gaussian rows get a little more room at most, and only if one
        law fits both them and the rows beyond.
        """
        if not self.gaussian:
            return 0.0
        limits = self.gaussian * _STRETCHES
        if not self.is_gaussian:
            cutoff = max(self._law(limits).cutoff, self.gaussian)
            if cutoff > limits[0]:  # so heavy a tail shows its weight only farther out
                cutoff = max(self._law(np.r_[_FARTHER * cutoff, cutoff, limits]).cutoff, cutoff)
            return cutoff
        laws = (self._law(limits[first:]) for first in range(len(limits)))
        return min(next((law.cutoff for law in laws if law.fits), self.gaussian), _LEEWAY * self.gaussian)

    def _within(self, limits: Array | float) -> Array:
        return np.asarray(self.counts[np.searchsorted(self.squares, limits, "right") - 1])

    def _quantiles(self, levels: Array | float, limit: float) -> Array:
        """Those of the rows within the limit."""
        places = np.searchsorted(self.counts, levels * self._within(limit) * (1 - 1e-9))
        return np.asarray(self.squares[places])

    def _law(self, limits: Array) -> _Law:
        """The lightest tails that the rows within the first limit allow. The others are edges of bins."""
        rank, limit, degrees = self.rank, limits[0], np.r_[self.freedom, _DEGREES[self.freedom > _DEGREES]]
        edges = np.unique(np.r_[self._quantiles(_LEVELS, limits[-1]), limits])
        counts = np.diff(self._within(edges), prepend=0)
        median = max(float(self._quantiles(0.5, limit)), 1e-9 * limit)
        scales = median / fdtri(rank, degrees, 0.5)
        for _ in range(_STEPS):
            scales, before = median / fdtri(rank, degrees, fdtr(rank, degrees, limit / scales) / 2), scales
            if np.abs(scales / before - 1).max() < _STEADY:
                break
        shares = np.diff(fdtr(rank, degrees[:, None], edges / scales[:, None]), prepend=0).clip(1e-100)
        expected = counts.sum() * shares / shares.sum(axis=1, keepdims=True)
        losses = xlogy(counts, counts / expected).sum(axis=1)
        chosen = np.argmax(losses <= losses.min() + _INTERVAL)
        fits = chdtrc(max(len(edges) - 3, 1), 2 * losses.min()) > _CHANCE
        cutoff = scales[chosen] * fdtri(rank, degrees[chosen], 1 - TAIL)
        return _Law(float(cutoff), float(losses[0] - losses.min()), bool(fits))


def _is_skewed(rows: Array, masses: Array) -> bool:
    """In some column, or along the mean of |y|^2 y over the whitened rows y, which is normal if they are."""
    (n, d), masses = rows.shape, masses / masses.sum()
    centred, count = rows - masses @ rows, min(1 / (masses @ masses), _MOST_ROWS)
    columns = centred / (np.sqrt(masses @ centred**2) + 1e-8)
    white = columns @ isotropic_map(columns * np.sqrt(n * masses)[:, None], 1e-7)
    joint, worst = (masses * np.sum(white**2, axis=1)) @ white, np.abs(masses @ (columns * columns**2)).max()
    chances = chdtrc(d, count * (joint @ joint) / (2 * d + 4)), d * chdtrc(1, count * worst**2 / 6)
    return bool(min(chances) < _CHANCE)
