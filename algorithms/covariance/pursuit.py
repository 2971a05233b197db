"""Projection pursuit: directions along which isotropic rows may fall into groups."""

import numpy as np

from sosproof.algorithms.common.rows import moment_peaks, raised, unit_rows
from sosproof.algorithms.common.validation import Array

_PAIRED_ROWS, _KNOTS = 500, 12  # limits on the time
_NEIGHBOURS = 8  # about the fewest rows whose clump can be told from chance
_SAME_KNOT, _SHARPNESS = 0.8, 8  # a cosine; and the power of the cosine, which weighs one of 0.8 as a sixth


def directions(Y: Array) -> Array:
    """Those of most skew, of extreme kurtosis, of the least gaps in near pairs, and of the densest knots."""
    lengths = np.sum(Y**2, axis=1)
    axes = np.linalg.eigh(Y.T * lengths @ Y)[1].T
    skew, peaked = moment_peaks(Y, (lengths @ Y)[None], 3, 30), moment_peaks(Y, axes[-2:], 4, 10)
    flat = axes[:1]
    for _ in range(30):
        heights = flat @ Y.T
        flat = unit_rows(4 * flat - (heights * heights**2) @ Y / len(Y))
    paired = _least_in_near_pairs(Y[:: -(-len(Y) // _PAIRED_ROWS)])
    thin = [_thinnest(Y, start) for start in (skew[0], flat[0], paired)]
    return np.vstack([skew, peaked, flat, *thin, _knots(Y)])


def peaked_axes(Y: Array, count: int) -> Array:
    """Orthonormal columns, along each of which in turn the fourth moment is as large as was found."""
    leading = np.linalg.eigh(Y.T * np.sum(Y**2, axis=1) @ Y)[1].T[-count:]
    found, axes = np.r_[moment_peaks(Y, np.r_[leading, _knots(Y)], 4, 10), leading], []
    for _ in range(count):
        axes.append(found[np.square(np.square(found @ Y.T)).sum(axis=1).argmax()])
        found = found - np.outer(found @ axes[-1], axes[-1])
        found = unit_rows(found[np.linalg.norm(found, axis=1) > 1e-6])
    return np.transpose(axes)


def shortest_run(ordered: Array, size: int) -> slice:
    """The `size` consecutive values that span the least."""
    first = int(np.argmin(ordered[size - 1 :] - ordered[: len(ordered) - size + 1]))
    return slice(first, first + size)


def _least_in_near_pairs(Y: Array) -> Array:
    """Near pairs are mostly of one group, so their differences are short across the gap."""
    d, matrix = Y.shape[1], np.eye(Y.shape[1])
    for _ in range(8):
        P = Y @ matrix
        lengths, ones = np.sum(P**2, axis=1), np.ones(len(P))
        rate = min(d, 8) / (2 * P.var(axis=0).sum() + 1e-12)  # over the mean squared gap
        near = np.c_[P, lengths, ones] @ (rate * np.c_[2 * P, -ones, -lengths]).T
        np.exp(near, out=near)
        variances, axes = np.linalg.eigh(P.T * near.sum(axis=1) @ P - P.T @ near @ P)
        variances = variances.clip(1e-12)
        matrix = matrix @ axes / np.sqrt(variances / variances.mean() + 1e-3)
    return np.asarray(np.linalg.svd(matrix)[0][:, 0])


def _knots(Y: Array) -> Array:
    """Directions in which the rows crowd: those with the nearest neighbours, moved by mean shift."""
    few = unit_rows(Y[:: -(-len(Y) // (2 * _PAIRED_ROWS))])
    cosines, count, rows = few @ few.T.copy(), min(_NEIGHBOURS, len(few)), []
    density = np.partition(cosines, -count, axis=1)[:, -count].copy()
    for _ in range(_KNOTS):
        rows.append(row := density.argmax())
        density[cosines[row] >= min(density[row], _SAME_KNOT)] = -1
    knots = unit_rows(few[np.argpartition(cosines[rows], -count, axis=1)[:, -count:]].mean(axis=1))
    for _ in range(3):
        knots = unit_rows(raised((knots @ few.T).clip(0), _SHARPNESS) @ few)
    return knots


def _thinnest(Y: Array, direction: Array) -> Array:
    """C-steps towards the thinnest slab that holds two thirds of the rows."""
    for _ in range(10):
        order = np.argsort(heights := Y @ direction)
        slab = Y[order[shortest_run(heights[order], 2 * len(Y) // 3)]]
        slab -= np.ones(len(slab)) @ slab / len(slab)
        direction = np.linalg.eigh(slab.T @ slab)[1][:, 0]
    return direction
