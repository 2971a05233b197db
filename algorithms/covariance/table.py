"""A table as its distinct rows with their masses, so that a weight and a copy are the same thing."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sosproof.algorithms.common.copies import reaching, systematic
from sosproof.algorithms.common.sorting import distinct_rows, stable_order
from sosproof.algorithms.common.validation import Array, Rows

Mask = NDArray[np.bool_]

_LARGEST = 1e100  # deviations; squares of these still fit in a float
_ROUNDING = 1e-9  # of a sum of masses
_REPEATS = 3  # rows with one value, from which it is a level of a discrete column
_ON_LEVELS = 0.85  # of the mass; less could be zeros and a code for missing values in a continuous column


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` are in robust standard units, their `masses` sum to 1, and `numbers` are their places in X.

    `blur` is half of the step between a discrete column's levels. Rows are judged as if it had at least that
    deviation, since a rare category is no outlier.
    """

    rows: Array
    masses: Array
    numbers: Rows
    center: Array
    spread: Array
    blur: Array

    @staticmethod
    def of(X: Array, weights: Array) -> tuple[Table, Rows]:
        """The table of the rows that have weight, and the place of each of those in it."""
        present = np.flatnonzero(weights)
        first, places = distinct_rows(X[present])
        distinct = X[present[first]]
        masses = totals(places, weights[present] / weights.max(), len(distinct))
        masses /= masses.sum()
        center = np.array([quantile(column, masses, 0.5) for column in distinct.T])
        spread = np.array([_spread(column, masses) for column in np.abs(distinct - center).T])
        rows = _standard(distinct, center, spread)
        blur = np.array([_step(column, masses) / 2 for column in rows.T])
        return Table(rows, masses, present[first], center, spread, blur), places

    def standard(self, X: Array) -> Array:
        return _standard(X, self.center, self.spread)

    def thinned(self, order: Array, size: int) -> tuple[Table, Rows]:
        """At most `size` rows that stand for all of them, evenly spread over `order`, and their places."""
        if len(self.rows) <= size:
            return self, np.arange(len(self.rows))
        chosen, counts = np.unique(systematic_sample(order, self.masses, size), return_counts=True)
        return replace(
            self, rows=self.rows[chosen], masses=counts / size, numbers=self.numbers[chosen]
        ), chosen


def totals(places: Rows, masses: Array, count: int) -> Array:
    """The mass at each of `count` places."""
    return np.bincount(places, masses, count).astype(float)


def all_but_the_largest(values: Array, masses: Array, share: float) -> Mask:
    """The rows that are left when a mass of at most `share` is dropped, the largest values first."""
    order = stable_order(-values)
    kept = np.empty(len(values), dtype=bool)
    kept[order] = np.cumsum(masses[order]) > share * (1 + _ROUNDING)
    return kept


def quantile(values: Array, masses: Array, level: float) -> float:
    return float(reaching(values, masses, (level - _ROUNDING) * masses.sum()))


def systematic_sample(values: Array, masses: Array, size: int) -> Rows:
    """The rows at `size` evenly spaced quantiles of `values`. A heavy row comes up several times."""
    return systematic(masses, size, stable_order(values))


def _standard(X: Array, center: Array, spread: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(((X - center) / spread).clip(-_LARGEST, _LARGEST))


def _spread(deviations: Array, masses: Array) -> float:
    """The median deviation, as a Gaussian's standard one; over the other values, if most are tied."""
    others = masses * (deviations > 0)
    return 1.4826 * (quantile(deviations, masses, 0.5) or quantile(deviations, others, 0.5))


def _step(column: Array, masses: Array) -> float:
    """The least gap between the values that repeat; or 0, if the column is not discrete."""
    values, places, counts = np.unique(column, return_inverse=True, return_counts=True)
    shares = totals(places, masses, len(values))
    is_level = (counts >= _REPEATS) | (shares >= _REPEATS * masses.min()) | (len(values) == 2 < len(column))
    is_discrete = is_level.sum() > 1 and shares[is_level].sum() >= _ON_LEVELS
    return float(np.diff(values[is_level]).min()) if is_discrete else 0.0
