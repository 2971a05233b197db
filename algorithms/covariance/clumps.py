"""Groups of rows that lie apart from the rest along some direction, and the fences that mark them.

The program sees four moments, and clumps can give the whole sample a Gaussian's four. It tells them apart
only in coordinates that their direction has not already flattened.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln
from scipy.stats import beta

from sosproof.algorithms.common.rows import clipped_variance, isotropic_map, unit_rows
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.covariance.ellipsoids import RIDGE, Ellipsoid
from sosproof.algorithms.covariance.pursuit import directions, shortest_run
from sosproof.algorithms.covariance.table import quantile, systematic_sample

_ROWS, _ROWS_A_COLUMN, _CLIMBS, _MOST_CLUMPS = 2000, 50, 8, 12  # limits on the time
_FEWEST = 6  # rows, beside two for each column
_TESTED_ROWS_A_COLUMN = 20  # with fewer, two cultivars of the wine data pass for one Gaussian
_FRINGE = 0.015  # three times a Gaussian's share outside the ellipsoid; more is a heavy tail
_HANDFUL = 3  # rows; fewer stand out by their distances alone
_CLIP = 2.5  # deviations; clipped at 3, the core can grow over a wide clump at 4
_CLIPPED = sqrt(clipped_variance(_CLIP))
_EVEN = 0.8  # the least ratio of the effective to the actual number of rows at which weights count as equal
_NEAR = 1.5  # times the ellipsoid's radius; farther rows need no fence
_CORE, _APART = (
    3.0,
    4.0,
)  # deviations: no row is apart within the first, and no valley counts within the second
_DENSER, _CHANCE = 2.5, 0.002  # the standard errors and the level at which a clump is no accident
# A large group may be a class of a clean table, so its valley must be deeper. The cultivars of the wine data
# have 0.24 and more, the malignant tumours 0.5, and clumps planted in those tables at most 0.2.
_LARGE, _DEEP, _EMPTY = 0.15, 0.22, 0.03


class _Clump(NamedTuple):
    """`valley` is the density before the clump over that in it. It is 1 for a tail, which only thins out."""

    fences: Array
    share: float
    valley: float


class _Split(NamedTuple):
    """A core along a direction, the heights in its deviations, and the mean of each row's group."""

    direction: Array
    centre: float
    deviation: float
    heights: Array
    means: Array
    gain: float


def fenced_off(frame: Ellipsoid, is_share_stated: bool) -> tuple[Ellipsoid, float]:
    """With fences for the clumps that its share has room for; and the mass of a plain one that has none."""
    for _ in range(_MOST_CLUMPS):
        # A fence also cuts off a few clean rows.
        room, excess = (
            1.1 * frame.share + 0.01 - frame.table.masses @ (frame.fenced(frame.table.rows) > 1),
            0.0,
        )
        for clump in _clumps(frame):
            if clump.share > room:
                excess = max(excess, clump.share * (clump.valley < _EMPTY))
                continue
            if _is_outlying(frame, clump, is_share_stated) and (clump.valley < 1 or not excess):
                frame = frame.with_fences(clump.fences)
                break
        else:
            break
    return frame, excess


def _is_outlying(frame: Ellipsoid, clump: _Clump, is_share_stated: bool) -> bool:
    """It is, behind a deep valley; or if the rest is Gaussian, so that it is no part of the table's shape."""
    is_large, (n, d) = clump.share > _LARGE, frame.table.rows.shape
    if clump.valley < ((_DEEP if is_share_stated else _EMPTY) if is_large else 1):
        return True
    if is_large and n < _TESTED_ROWS_A_COLUMN * d:
        return False
    fenced, masses = frame.with_fences(clump.fences), frame.table.masses
    beyond = fenced.fenced(frame.table.rows) > 1
    if masses @ (beyond & (frame.outlyingness <= 1)) < clump.share / 2:  # the ellipsoid sees most of it
        return False
    rest = fenced.refitted()
    fringe = masses @ (~beyond & (rest.outlyingness > 1) & (rest.outlyingness <= _NEAR))
    return bool(rest.tails.is_gaussian and fringe <= _FRINGE + 1 / n)


def _clumps(frame: Ellipsoid) -> Iterator[_Clump]:
    """Those among the rows in or near the ellipsoid and inside its fences, the clearest first."""
    table, d = frame.table, len(frame.matrix)
    edge = max(1, quantile(frame.outlyingness, table.masses, 1 - frame.share))
    near = (frame.outlyingness <= _NEAR * edge) & (frame.fenced(table.rows) <= 1)
    size = min(int(near.sum()), max(_ROWS, _ROWS_A_COLUMN * d))
    if size < 2 * d + _FEWEST:
        return
    chosen = systematic_sample(frame.squares, table.masses * near, size)
    X, copies = table.rows[chosen], np.bincount(chosen)[chosen]
    mean = X.mean(axis=0)
    matrix = isotropic_map(X - mean, RIDGE * max(1, 1e-4 * np.abs(X).max()))
    Y, blur = (X - mean) @ matrix, (table.blur * (np.ptp(X, axis=0) > 0))[:, None] * matrix
    # Whitening hides how far out a clump is, but the columns and their principal axes may still show it.
    given = np.r_[np.eye(d), np.linalg.eigh((X - mean).T @ (X - mean))[1].T[-3:]] @ np.linalg.inv(matrix).T
    splits = [_split(Y, blur, v) for v in unit_rows(np.r_[given, directions(Y)]) if v.any()]
    best = sorted((split for split in splits if split.gain > -np.inf), key=lambda s: -s.gain)[:_CLIMBS]
    climbed = {round(found.gain, 6): found for found in (_climbed(Y, blur, split) for split in best)}
    for split in sorted(climbed.values(), key=lambda s: -s.gain):
        worth = 1 / copies[np.abs(split.heights) <= _CORE].mean()
        if not _is_beyond_chance(Y, split, worth):
            continue
        # Copies make a clump, unless the weights vary so much that the core is full of them too.
        heights = split.heights if worth > _EVEN else np.unique(split.heights)
        sides = {sign: _valley(sign * heights) for sign in (1, -1)}
        sides = {sign: found for sign, found in sides.items() if found[0] < 1} or sides
        slope = matrix @ split.direction
        height = np.r_[-split.centre - mean @ slope, slope] / split.deviation
        fences = np.array([sign * height / edge for sign, (_, edge) in sides.items()])
        beyond = (fences[:, 0] + table.rows @ fences[:, 1:].T).max(axis=1) > 1
        yield _Clump(fences, float(table.masses @ (beyond & near)), max(depth for depth, _ in sides.values()))


def _split(Y: Array, blur: Array, direction: Array) -> _Split:
    """The core grows from the shortest half, by sigma clipping. `gain` is a classification likelihood.

    `blur` makes it at least half a step wide, since neighbouring levels of a discrete column are not apart.
    """
    values, least = Y @ direction, np.linalg.norm(blur @ direction) + RIDGE
    ordered = np.sort(values)
    run = shortest_run(ordered, len(Y) // 2 + 1)
    for _ in range(20):
        core = ordered[run]
        apart = core - (centre := core.sum() / len(core))
        deviation = max(sqrt(apart @ apart / len(core)) / _CLIPPED, least)
        before, run = (
            run,
            slice(*ordered.searchsorted([centre - _CLIP * deviation, centre + _CLIP * deviation])),
        )
        if before == run:
            break
    heights = (values - centre) / deviation
    groups = 1 + (heights > _CORE) - 1 * (heights < -_CORE)
    counts = np.bincount(groups, minlength=3)
    means = (np.bincount(groups, values, 3) / np.maximum(counts, 1))[groups]
    gain = -len(Y) / 2 * np.log(max(np.mean((values - means) ** 2), least**2)) - _log_choices(counts)
    return _Split(direction, centre, deviation, heights, means, gain if counts[1] < len(Y) else -np.inf)


def _climbed(Y: Array, blur: Array, split: _Split) -> _Split:
    """On isotropic rows, Fisher's discriminant of some groups is the direction of their means."""
    for _ in range(10):
        better = _split(Y, blur, unit_rows(split.means[None] @ Y)[0])
        if better.gain <= split.gain:
            break
        split = better
    return split


def _log_choices(counts: Rows) -> float:
    return float(gammaln(counts.sum() + 1) - gammaln(counts + 1).sum())


def _is_beyond_chance(Y: Array, split: _Split, worth: float) -> bool:
    """Hotelling's test, with Bonferroni's correction for every other way to choose the groups.

    Each row counts as `worth` of one, which gives Kish's effective number where rows are repeated.
    """
    (n, d), means = Y.shape, split.means
    if n * worth <= d + 1:
        return False
    law = min(np.sum((means @ Y) ** 2) / (n * means @ means), 1), d / 2, (n * worth - d - 1) / 2
    chance = beta.logsf(*law)
    chance = beta.logpdf(*law) if chance == -np.inf else chance  # a bound, where the tail underflows
    return bool(chance + worth * _log_choices(np.unique(means, return_counts=True)[1]) < np.log(_CHANCE))


def _valley(heights: Array) -> tuple[float, float]:
    """The depth of the valley before the rows above the core, and the height for a fence."""
    beyond, depth = heights[heights > _CORE], 1.0
    if not len(beyond) or (middle := float(np.median(beyond))) < _APART:
        return depth, _CORE
    if len(beyond) >= _HANDFUL and beyond.min() > 2 * _CORE:  # too few to count, perhaps, but far apart
        depth = 0.0
    for width in middle / np.array([16, 8, 5]):
        before, within = np.histogram(heights, middle + width * np.array([-3, -1, 1]))[0]
        if within - before > _DENSER * np.sqrt(within + before):
            depth = min(depth, before / within)
    return depth, max(_CORE, middle / 2) if depth < 1 else _CORE
