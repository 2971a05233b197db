"""Decoding a list: each round solves a relaxation, keeps the rows near its answer, and sets them aside.

`gaps` are squared distances from the rows to the entries, `copies` are the rows' weights, and a `mass` is a
mean of weights over all rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, sqrt
from typing import Any, NamedTuple

import numpy as np

from sosproof.algorithms.common.copies import drawn, kept_nearest
from sosproof.algorithms.common.sorting import distinct_rows
from sosproof.algorithms.common.validation import Array, Rows, check_rows
from sosproof.programs import CertifiedSolution, certified

MAX_COLUMNS = 64
ITERATIONS = 200  # of a rough solve, which usually ends within half as many
CONDITIONINGS = 150  # the most rows that each give a candidate, which bounds the rounding's time
# A sample may hold fewer inliers than their share. So a part of it judges an entry, and more is set aside.
CORE, COVERED = 0.65, 0.85
_INNER = 0.15  # of the share: rows so near to an entry that they are seldom a clump's
_MOST_STEPS = 40  # of re-centring, which on a wide table settles in about half as many
_FAR = (
    100  # times the last kept gap. Farther rows are not kept anyway, and less weight on them helps the solver
)
_RANGE = 1e30  # of a gap beside the last kept one, either way, which keeps the solver's squares finite
_NOTHING = 1e-9  # a weight that rounding alone has left
_SETTLED = 0.98  # the ratio of two losses in turn, above which re-centring stops


class Sample(NamedTuple):
    """Distinct rows by their numbers in the table, and their weights, which have a mean of 1."""

    rows: Rows
    copies: Array
    size: float  # how many rows they stand for

    @staticmethod
    def of(table: Array, weights: Array) -> "Sample":
        """Equal rows are merged and all are sorted, so neither order nor repetition affects a fit."""
        weighed = np.flatnonzero(weights)
        first, kinds = distinct_rows(table[weighed])
        totals = np.bincount(kinds, weights[weighed])
        return Sample(
            weighed[first], totals * len(totals) / (totals.sum() or 1), max(totals.sum(), len(totals))
        )

    @property
    def counts(self) -> Array:
        """The weights, as numbers of rows."""
        return self.copies * self.size / len(self.rows)

    def require(self, least: float, purpose: str) -> None:
        """Refuse too few rows; `purpose` completes "too few rows for"."""
        check_rows(np.empty((int(min(self.size, 2 * least) + 1e-9), 0)), ceil(least), purpose)

    def sure_share(self, share: float, whole: "Sample") -> float:
        """The share that inliers keep when this is drawn from the whole, but for three standard errors."""
        doubt = 3 * sqrt(share * (1 - share) / self.size)
        return share if self is whole else max(round(share - doubt, 3), 1 / self.size)

    def at_most(self, size: int, random_state: Any) -> "Sample":
        if len(self.rows) <= size:
            return self
        chosen, counts = np.unique(drawn(self.copies, size, random_state), return_counts=True)
        return Sample(self.rows[chosen], counts / counts.mean(), size)


def nearest(gaps: Array, copies: Array, mass: float) -> Array:
    """The weight that each row has among the nearest, for one entry or for each of a stack."""
    return kept_nearest(gaps, copies, mass * len(copies))


def trimmed_loss(gaps: Array, copies: Array, mass: Array | float) -> Array:
    """The mean gap of the nearest rows, times their mass. Ties do not matter here, so any sort will do.

    One of the two may be a stack: of entries, or of masses.
    """
    gaps, weights = gaps[..., copies > 0], copies[copies > 0] / len(copies)
    if weights.size and np.ptp(weights):
        order = np.argsort(gaps)
        gaps, weights = np.take_along_axis(gaps, order, axis=-1), weights[order]
    else:
        gaps = np.sort(gaps)
    limit = np.expand_dims(mass, -1) * (1 - _NOTHING)
    return np.asarray(np.vecdot(np.diff(np.minimum(np.cumsum(weights, axis=-1), limit), prepend=0), gaps))


def farthest_kept(gaps: Array, copies: Array, mass: float) -> Array:
    """The gap of the last row among the nearest."""
    return np.asarray(np.max(gaps * (nearest(gaps, copies, mass) > 0), axis=-1))


def solve_nearest(gaps: Array, copies: Array, mass: float) -> tuple[CertifiedSolution, float]:
    """The program `list_is_close` for a stack of entries, and the unit in which it measures the gaps."""
    least = gaps.min(axis=0)
    last = float(farthest_kept(least, copies, mass))
    unit = last or float(least[least > 0].min(initial=1))
    solution = certified("list_is_close").solve(
        gap=np.minimum(gaps * (gaps > unit / _RANGE), _RANGE * unit).T / unit,
        own=np.eye(len(gaps))[gaps.argmin(axis=0)],
        p=copies * (_FAR * unit / np.clip(least, _FAR * unit, _RANGE * unit)),
        mass=mass * (1 - 1e-7),  # an interior-point method needs some weight left over
        minimize="loss",
    )
    return solution, unit


def solve_peak(
    theorem: str, max_iterations: int = ITERATIONS, tolerance: float = 1e-3, *, solver: str, **data: Any
) -> CertifiedSolution:
    """The highest score. The rows have length 1 and a rounding needs few digits, so a rough solve will do."""
    settings = {"solver": solver, "checked": False, "tolerance": tolerance, "max_iterations": max_iterations}
    return certified(theorem).solve(**data, **settings, maximize="level")


class Round(NamedTuple):
    """An entry, the weights that were left for it, and the mass of those that judged it."""

    entry: Array
    left: Array
    core: float


@dataclass(frozen=True)
class Decoder:
    """`propose(weights, mass)` gives the gaps of a relaxation's answer, and `refit(weights)` an entry.

    A relaxation that sees only some directions of a wide table gives a rough start, so that `recentres`.
    """

    propose: Callable[[Array, float], Array]
    refit: Callable[[Array], Array]
    gaps: Callable[[Array], Array]
    recentres: bool

    def rounds(self, copies: Array, share: float, least: float) -> list[Round]:
        """It takes the mass `least` to determine an entry."""
        found, left = list[Round](), copies
        # Even a large majority gets a second round. Its entry replaces the first, if that went astray.
        while not found or left.mean() >= max(share / 2 * (len(found) > 1), least):
            # The last rounds expect only what earlier ones, which may have crossed the inliers, left of them.
            expected = min(share, left.mean())
            core, covered = (min(max(part * expected, least), left.mean()) for part in (CORE, COVERED))
            gaps = self.propose(left, core)
            if self.recentres:
                entry = self._settled(gaps, left, covered)
                # A clump can hold one direction of the entry. The very nearest rows leave it out.
                inner = self._step(self.gaps(entry), left, min(max(_INNER * share, least), core))
                again = self._settled(self.gaps(inner), left, covered)
                entry = min(entry, again, key=lambda e: float(trimmed_loss(self.gaps(e), left, covered)))
            else:
                entry = self._step(gaps, left, core)
            found.append(Round(entry, left, core))
            left = left - nearest(self.gaps(entry), left, covered)
            left[left < _NOTHING] = 0
        if found[-1].left.mean() < share / 2:
            losses = [trimmed_loss(self.gaps(each.entry), copies, COVERED * share) for each in found]
            return [found[0]._replace(entry=found[np.argmin(losses)].entry)]
        return found

    def _step(self, gaps: Array, left: Array, mass: float) -> Array:
        return self.refit(solve_nearest(gaps[None], left, mass)[0]("p[i]*w[i]"))

    def _settled(self, gaps: Array, left: Array, mass: float) -> Array:
        loss = np.inf
        for _ in range(_MOST_STEPS):
            gaps = self.gaps(entry := self._step(gaps, left, mass))
            loss, before = float(trimmed_loss(gaps, left, mass)), loss
            if loss >= _SETTLED * before:
                break
        return entry
