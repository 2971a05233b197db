"""Small operations on the rows of a data set."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from sosproof.algorithms.common.validation import Array, Rows


def subsample(n: int, size: int, random_state: Any) -> Rows:
    """`size` of the row numbers below n, drawn uniformly and sorted; all of them if n <= size."""
    if n <= size:
        return np.arange(n)
    return np.sort(check_random_state(random_state).choice(n, size, replace=False))


def spread_evenly(values: Array, size: int) -> Rows:
    """The rows at `size` evenly spaced quantiles of `values`, in increasing order of value."""
    size = min(size, len(values))
    positions = (np.arange(size) + 0.5) * len(values) / size
    return np.take(np.argsort(values, kind="stable"), positions.astype(np.intp))


def trimmed_count(n: int, fraction: float) -> int:
    """The most rows that are no more than this fraction of n."""
    return int(fraction * n + 1e-9)


def rounding_variances(X: Array) -> Array:
    """The variance that recording each column to its finest step adds. Ties then look no thinner."""
    return np.array([np.diff(np.unique(column)).min() ** 2 / 12 + 1e-12 for column in X.T])


def quadratic_features(Z: Array) -> Array:
    """The coefficients of z'Qz in the upper triangle of Q, a row for each z."""
    a, b = np.triu_indices(Z.shape[1])
    return np.asarray(Z[:, a] * Z[:, b] * np.where(a == b, 1, 2))
