"""Recursive partial clustering: split a group in two, put each half in isotropic position, repeat."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sosproof.algebra import InputError
from sosproof.algorithms.clustering import views
from sosproof.algorithms.clustering.effort import Effort
from sosproof.algorithms.clustering.membership import Membership
from sosproof.algorithms.clustering.mixtures import Mixture
from sosproof.algorithms.clustering.views import View
from sosproof.algorithms.common.estimator import Progress
from sosproof.algorithms.common.validation import Array, Rows

_STAGES = 1 + len(views.COSTLY_VIEWS)
_FINALISTS = 3  # each costs a fit of the whole mixture
# A split ends the search if so few rows are in doubt, and it gains this much. Tuned on the benchmarks.
_CLEAR_OVERLAP, _CLEAR_GAIN_A_ROW, _CLEAR_GAIN = 0.002, 0.5, 20


@dataclass(frozen=True)
class Split:
    """A division of `rows` into two `sides`, with the view and the program that made it.

    `gain` is the evidence for two Gaussians over that for one, and `overlap` is the share of the
    rows that those two would confuse.
    """

    rows: Rows
    sides: tuple[Rows, Rows]
    view: View
    membership: Membership
    gain: float
    overlap: float

    @property
    def decisive(self) -> bool:
        """So clean that no other view needs to be tried."""
        return self.overlap < _CLEAR_OVERLAP and self.gain > _CLEAR_GAIN_A_ROW * len(self.rows) + _CLEAR_GAIN

    def __repr__(self) -> str:
        sizes = " + ".join(str(len(side)) for side in self.sides)
        return f"<Split of {sizes} rows by the {self.view.name} view, gain {self.gain:.1f}>"


class _Group:
    """Rows that are still together, and the best split of them found so far."""

    def __init__(
        self, X: Array, rows: Rows, floor: Array, polish: bool, effort: Effort, progress: Progress
    ) -> None:
        self.rows, self._effort = rows, effort
        self.best: Split | None = None
        self._X, self._floor, self._polish, self._progress = X[rows], floor, polish, progress
        self._whole = Mixture.single(self._X, floor)
        self._baseline = Mixture.best(self._X, np.ones((len(rows), 1)), floor).evidence(self._X)
        self._stages = self._views()
        self._leader: Split | None = None
        self.stage = 0

    def _views(self) -> Iterator[list[View | None]]:
        """The views in batches, the cheap and commonest first."""
        Z = self._whole.isotropic(self._X)
        columns, axes = Z.shape[1], self._effort.start_group()
        seen = Z
        if axes < columns:
            seen = views.main_axes(self._X, axes)
            seen /= seen.std(axis=0) + 1e-12
        mean = views.mean_view(seen)
        self._effort.charge(mean, axes)
        principal = [View("principal", views.main_axes(self._X, count)) for count in (2, 1)[columns == 1 :]]
        yield [mean, *principal, views.radius_view(Z)]
        for find in views.COSTLY_VIEWS:
            if columns == 1 or not self._effort.allows_costly_view():
                return
            view = find(Z)
            self._effort.charge(view, columns)
            yield [view]

    def search(self) -> None:
        """Try the next batch of views."""
        self.stage += 1
        self._progress(f"{len(self.rows)} rows: views {self.stage} of {_STAGES}")
        for view in next(self._stages, []) if len(self.rows) > 1 else []:
            if view is None:
                continue
            membership = Membership(view.coordinates)
            side = membership.extended(view.coordinates)
            if side is not None and 0 < side.sum() < len(side):
                self._consider(view, membership, side)

    def _consider(self, view: View, membership: Membership, side: NDArray[np.bool_]) -> None:
        """Views compete unpolished, so that the polish only refines what a program found."""

        def split(halves: Mixture, side: NDArray[np.bool_]) -> Split:
            gain = halves.evidence(self._X) - self._baseline
            overlap = float(halves.shares(self._X).min(axis=1).mean())
            sides = self.rows[side], self.rows[~side]
            return Split(self.rows, sides, view, membership, -np.inf if np.isnan(gain) else gain, overlap)

        halves = Mixture.best(self._X, np.c_[side, ~side].astype(float), self._floor)
        found = split(halves, side)
        # Views that agree tie up to rounding error, and the earlier one stays.
        if self._leader is not None and found.gain <= self._leader.gain + 1e-6:
            return
        self._leader = self.best = found
        if self._polish:
            halves = halves.polished(self._X)
            side = halves.shares(self._X)[:, 0] > 0.5
            if min(side.sum(), (~side).sum()) > self._X.shape[1]:
                self.best = split(halves, side)


def _joint_evidence(X: Array, groups: list[_Group], split: Split, floor: Array) -> float:
    """For all the groups, after this split. A small group alone can always be split so as to look good."""
    parts = [*(group.rows for group in groups if group.best is not split), *split.sides]
    rows = X[np.concatenate(parts)]
    shares = np.repeat(np.eye(len(parts)), list(map(len, parts)), axis=0)
    return Mixture.best(rows, shares, floor).evidence(rows)


def split_into(
    X: Array, rows: Rows, count: int, floor: Array, polish: bool, effort: Effort, progress: Progress
) -> tuple[list[Rows], list[Split]]:
    """Divide the rows into `count` groups, each time by the split that gains most."""
    groups, splits = [_Group(X, rows, floor, polish, effort, progress)], []
    while len(groups) < count:
        for stage in range(_STAGES):
            for group in groups:
                if group.stage == stage:
                    group.search()
            if any(group.best and group.best.decisive for group in groups):
                break
        found = [group.best for group in groups if group.best]
        if not found:
            raise InputError(
                f"n_clusters={count} is too many: the rows divide into only {len(groups)} group(s)"
            )
        split, *rivals = sorted(found, key=lambda split: (-split.gain, -len(split.rows)))[:_FINALISTS]
        if rivals and not split.decisive:
            split = max([split, *rivals], key=lambda split: _joint_evidence(X, groups, split, floor))
        splits.append(split)
        groups = [group for group in groups if group.best is not split]
        groups += [_Group(X, side, floor, polish, effort, progress) for side in split.sides]
    return [group.rows for group in groups], splits
