"""Weights on rows, which count as so many copies of them."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from sosproof.algorithms.common.sorting import stable_order
from sosproof.algorithms.common.validation import Array, Rows

_ROUNDING = 1e-12  # of the whole weight


def systematic(weights: Array, size: int, order: Rows, offset: float = 0.5) -> Rows:
    """Madow's systematic sample along this order: each row as often as its weight says, to within one."""
    ends = np.cumsum(weights[order])
    marks = (np.arange(size) + offset) * ends[-1] / size
    return np.asarray(order[np.searchsorted(ends[:-1], marks)])


def drawn(weights: Array, size: int, random_state: Any) -> Rows:
    """The sorted numbers of a systematic sample in random order, in which a heavy row is sure to be."""
    random = check_random_state(random_state)
    return np.sort(systematic(weights, size, random.permutation(len(weights)), random.uniform()))


def repeated(weights: Array, most: int, random_state: Any) -> Rows:
    """Each row's number as often as its weight says, or a sample of `most` if those are more."""
    if (size := round(weights.sum())) > most:
        return drawn(weights, most, random_state)
    return systematic(weights, size, np.arange(len(weights)))


def reaching(values: Any, weights: Any, total: Any) -> Any:
    """The least value at which the weights, summed from below, reach this total. They may be fractions."""
    order = np.argsort(values)
    return values[order[np.searchsorted(np.cumsum(weights[order]), total)]]


def kept_nearest(distances: Array, weights: Array, total: float) -> Array:
    """The weight that each row has when the nearest make up this total. The distances may be a stack."""
    order = stable_order(distances)
    ordered, kept = weights[order], np.empty(distances.shape)
    missing = total - (np.cumsum(ordered, axis=-1) - ordered)
    parts = np.where(missing > _ROUNDING * weights.sum(), np.minimum(missing, ordered), 0)
    np.put_along_axis(kept, order, parts, axis=-1)
    return kept


def trimmed(distances: Array, weights: Array, share: float) -> Array:
    """The weights that are left when this share of them is taken from the farthest rows."""
    return kept_nearest(distances, weights, (1 - share) * weights.sum()) if share else weights
