"""NumPy's stable sorts, by way of its vectorised one, which is several times as quick."""

import numpy as np

from sosproof.algorithms.common.validation import Array, Rows

_FEW = 256  # values, for which looking for ties takes longer than it saves


def stable_order(values: Array) -> Rows:
    """`argsort` along the last axis, with ties in their own order."""
    if values.size > _FEW:
        order = np.argsort(values)
        ordered = np.take_along_axis(values, order, axis=-1)
        if (ordered[..., :-1] < ordered[..., 1:]).all():
            return order
    return np.argsort(values, kind="stable")


def distinct_rows(table: Array) -> tuple[Rows, Rows]:
    """The first of each distinct row in lexicographic order, and each row's place among those."""
    order = np.argsort(table[:, 0])
    if (table[order[:-1], 0] < table[order[1:], 0]).all():
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return order, places
    first, places = np.unique(table, axis=0, return_index=True, return_inverse=True)[1:]
    return first, places.ravel()
