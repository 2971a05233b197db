"""Weighted rows of a regression. A fit is the slopes that predict each row's last entry from the rest."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sosproof.algorithms.common.bands import triangle_of
from sosproof.algorithms.common.copies import drawn, kept_nearest
from sosproof.algorithms.common.rows import isotropic_map
from sosproof.algorithms.common.validation import Array, Rows

ROUNDING_NOISE = 1e-11  # in standardised units: smaller residuals count as zero
_TALL = 4000  # rows, from which a table is first reduced to a triangle, band by band
_TIED_SPREAD = 0.2  # about what rounding to its one step adds to a standardised dummy's deviation


def least_squares(rows: Array, weights: Array) -> Array:
    weighted = rows[weights > 0] * np.sqrt(weights[weights > 0, None])
    cutoff = np.finfo(float).eps * max(weighted.shape)
    short = triangle_of(weighted) if len(weighted) > _TALL else weighted
    return np.asarray(np.linalg.lstsq(short[:, :-1], short[:, -1], cutoff)[0])


def tied_columns(design: Array) -> Any:
    """The columns, such as dummies, that have one value in half of the rows but are not constant."""
    commonest = np.array([np.unique(column, return_counts=True)[1].max() for column in design.T])
    return (2 * commonest >= len(design)) & (commonest < len(design))


@dataclass(frozen=True, eq=False)
class Sample:
    """Standardised rows (1, x, y), each of which counts `weights` times. A fit may drop `share` of that."""

    rows: Array
    weights: Array
    share: float
    tied: Any

    @property
    def design(self) -> Array:
        return self.rows[:, :-1]

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    @property
    def keep(self) -> float:
        return self.total * (1 - self.share)

    @cached_property
    def repeats(self) -> Array:
        """For each row, the weight of all rows that equal it."""
        groups = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(self.rows), index=False))[0]
        return np.asarray(np.bincount(groups, self.weights)[groups])

    def spare(self, weights: Array) -> Array:
        """Each weight, less the part that a fit under them uses up. Copies share one error, and add none."""
        if np.all(self.repeats == 1):
            return np.asarray(weights * max(weights.sum() - self.design.shape[1], 1) / weights.sum())
        inside, spare = weights > 0, np.zeros(len(weights))
        white = self.design[inside] @ self.whitening(weights, padded=False) / np.sqrt(weights.sum())
        spare[inside] = np.maximum(1 - self.repeats[inside] * np.sum(white**2, axis=1), 1e-9)
        return np.asarray(weights * spare)

    def thinned(self, size: int, random_state: Any) -> tuple[Sample, Rows]:
        """At most `size` rows and their numbers. They may hold more than their share of the outliers."""
        if len(self.rows) <= size:
            return self, np.arange(len(self.rows))
        numbers, copies = np.unique(drawn(self.weights, size, random_state), return_counts=True)
        deviation = np.sqrt(self.share * (1 - self.share) * (1 / size - 1 / self.total))
        share = min(self.share + 2 * deviation, 0.4999)
        return replace(self, rows=self.rows[numbers], weights=copies.astype(float), share=share), numbers

    def residuals(self, slopes: Array) -> Array:
        return np.asarray(self.rows[:, -1] - self.design @ slopes)

    def nearest(self, distances: Array) -> Array:
        """The weights without the `share` of them that is farthest."""
        return kept_nearest(np.abs(distances), self.weights, self.keep)

    def trimmed_loss(self, slopes: Array) -> float:
        residuals = self.residuals(slopes)
        return float(self.nearest(residuals) @ residuals**2)

    def least_squares(self, weights: Array) -> Array:
        return least_squares(self.rows, weights)

    def whitening(self, weights: Array, *, padded: bool = True) -> Array:
        """The map that makes the design isotropic under these weights.

        Padded, a tied column keeps some variance, so that a rare category does not look like far outliers.
        """
        rows = self.design * np.sqrt(weights / weights.sum())[:, None]
        rows = np.r_[rows, np.diag(_TIED_SPREAD * self.tied * padded)]
        return isotropic_map(rows * np.sqrt(len(rows)))
