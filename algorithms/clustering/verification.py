"""Does a purported cluster look like one Gaussian? One constant answers for each kind of separation."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array

from sosproof.algorithms.clustering import views
from sosproof.algorithms.clustering.mixtures import Mixture
from sosproof.algorithms.common.rows import quadratic_features, subsample
from sosproof.algorithms.common.validation import Array, check_dimension, robust_scale

MOST_ROWS = 5000
_REFERENCE_SAMPLES = 4


class Constants(NamedTuple):
    """The worst cases over all directions or quadratic forms. A large Gaussian sample has 2, 3 and 2.

    `spread` is the least variance of a squared projection around its best affine fit. It is near 0 for
    two components with distant means. `hypercontractivity` is the largest kurtosis, which a thin
    component raises. `variance` is the largest variance of a quadratic form of norm 1.
    """

    spread: float
    hypercontractivity: float
    variance: float


@dataclass(frozen=True)
class Verification:
    """A cluster's constants, the limits that they are held to, and the names of those that fail.

    A cluster with too few rows to tell has no constants, and fails on "rows".
    """

    constants: Constants | None
    limits: Constants | None
    failures: tuple[str, ...]

    @property
    def accepted(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.accepted


def _constants(X: Array) -> Constants:
    d = X.shape[1]
    Z = Mixture.single(X, np.full(d, 1e-12)).isotropic(X)
    features = quadratic_features(Z)
    return Constants(
        views.best_direction(views.unexplained_variance(Z, damped=False)[0], d)[1].value,
        -views.best_direction(-features.T @ features / len(Z), d)[1].value,
        -views.best_quadric(-np.atleast_2d(np.cov(features.T, bias=True)), d)[1].value,
    )


def verify_cluster(X: Any) -> Verification:
    """Accept rows whose constants are not much worse than those of Gaussian samples of their size.

    The verdict is numerical. `RobustClustering.certificate_` proves the constants.
    """
    rows = check_array(X, dtype=np.float64, ensure_min_samples=0)
    check_dimension(rows, views.MAX_COLUMNS, "verifying a cluster")
    rows = rows[subsample(len(rows), MOST_ROWS, 0)]
    if len(rows) < 3 * (rows.shape[1] + 1):
        return Verification(None, None, ("rows",))
    center, scale = robust_scale(rows)
    found = _constants((rows - center) / scale)
    samples = np.random.default_rng(0).normal(size=(_REFERENCE_SAMPLES, *rows.shape))
    typical = np.median([_constants(sample) for sample in samples], axis=0)
    # The constants of small samples vary more. The slack and the limits are tuned, not a test's levels.
    slack = 1.1 + 4 / np.sqrt(len(rows))
    limits = Constants(*(typical * [0.5 / slack, slack, slack**1.5]).tolist())
    failed = found[0] < limits[0], found[1] > limits[1], found[2] > limits[2]
    return Verification(found, limits, tuple(np.array(Constants._fields)[list(failed)].tolist()))
