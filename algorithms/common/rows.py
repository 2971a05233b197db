"""Small operations on the rows of a data set."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from scipy.special import chdtr
from sklearn.utils import check_random_state

from sosproof.algorithms.common.bands import triangle_of
from sosproof.algorithms.common.sorting import stable_order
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
    return np.take(stable_order(values), positions.astype(np.intp))


def smallest(values: Array, count: int) -> Rows:
    """The rows with the `count` least values, in their own order. Ties go to the earlier row."""
    return np.sort(stable_order(values)[:count])


def c_steps(distances: Callable[[Rows], Array], kept: Rows, sizes: Sequence[int]) -> Rows:
    """Rousseeuw and Van Driessen's C-steps (Technometrics, 1999), one for each size, until the rows repeat.

    `distances` fits a model to the kept rows, and measures every row against it. The nearest are kept next.
    """
    for size in sizes:
        kept, before = smallest(distances(kept), size), kept
        if size == sizes[-1] and np.array_equal(kept, before):
            break
    return kept


def trimmed_count(n: int, fraction: float) -> int:
    """The most rows that are no more than this fraction of n."""
    return int(fraction * n + 1e-9)


def rounding_variances(X: Array) -> Array:
    """The variance that recording each column to its finest step adds. Ties then look no thinner."""
    return np.array([np.diff(np.unique(column)).min() ** 2 / 12 + 1e-12 for column in X.T])


def clipped_variance(edge: float) -> float:
    """Of a standard Gaussian between -edge and edge."""
    return float(chdtr(3, edge**2) / chdtr(1, edge**2))


def quadratic_features(Z: Array) -> Array:
    """The coefficients of z'Qz in the upper triangle of Q, a row for each z."""
    a, b = np.triu_indices(Z.shape[1])
    return np.asarray(Z[:, a] * Z[:, b] * np.where(a == b, 1, 2))


def symmetric(entries: Any, size: int) -> Any:
    """The symmetric matrix with this upper triangle, or a stack of them."""
    a, b = np.triu_indices(size)
    places = np.zeros((size, size), dtype=np.intp)
    places[a, b] = places[b, a] = np.arange(len(a))
    return entries[..., places]


def unit_rows(rows: Array) -> Array:
    """Each row scaled to length 1; a zero row stays."""
    squares = np.einsum("ij,ij->i", rows, rows)
    if len(rows) and squares.min() > 1e-280 and squares.max() < np.inf:
        return np.asarray(rows / np.sqrt(squares)[:, None])
    rows = rows / np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-300)
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1))


def shrink_rows(rows: Array, radius: float) -> Array:
    """Each row scaled down to at most this length."""
    directions = unit_rows(rows)
    return np.asarray(directions * np.minimum(np.sum(rows * directions, axis=1, keepdims=True), radius))


def isotropic_map(rows: Array, ridge: float = 1e-9) -> Array:
    """The upper triangular A for which `rows @ A` has the identity as second moment."""
    size = rows.shape[1]
    padded = np.r_[rows / np.sqrt(len(rows)), ridge * np.eye(size)]
    triangle = triangle_of(padded)
    return np.asarray(np.linalg.inv(triangle * np.sign(np.diag(triangle))[:, None]))


def balancing_map(rows: Array, rounds: int) -> Array:
    """An upper triangular map that spreads the rows' directions evenly, whatever their lengths.

    Each round is a step towards Tyler's M-estimator of scatter (Annals of Statistics, 1987).
    """
    matrix = np.eye(rows.shape[1])
    for _ in range(rounds):
        matrix = matrix @ isotropic_map(unit_rows(rows @ matrix) * np.sqrt(len(matrix)), 1e-3)
    return matrix


def inverse_root(covariance: Array) -> tuple[Array, float]:
    """The symmetric inverse square root, and the logarithm of the determinant."""
    variances, directions = np.linalg.eigh(covariance)
    variances = np.maximum(variances, 1e-15 * variances[-1])
    return directions / np.sqrt(variances) @ directions.T, float(np.log(variances).sum())


def raised(values: Array, power: int) -> Array:
    """By multiplying, since `**` takes thirty times as long beyond a square."""
    return reduce(np.multiply, [values] * power)


def moment_peaks(rows: Array, directions: Array, power: int, steps: int) -> Array:
    """The tensor power method: from each direction, climb the mean of <row, v>^power over unit vectors v."""
    for _ in range(steps):
        uphill = unit_rows(raised(directions @ rows.T, power - 1) @ rows)
        directions = np.where(uphill.any(axis=1, keepdims=True), uphill, directions)
    return directions
