"""RobustCovariance beside MinCovDet: the worst relative Frobenius error over the samples, and CPU time."""

import numpy as np
from comparison import compare, options
from scipy.linalg import eigvalsh
from sklearn.covariance import EmpiricalCovariance, MinCovDet

from sosproof.algorithms import RobustCovariance
from sosproof.algorithms.common.validation import Array

ROWS = 2000
# Columns, the fraction of outliers, their distance in deviations, and their own deviation.
CASES = [(5, 0.1, 6, 1), (5, 0.1, 1000, 1), (5, 0.25, 5, 0.3), (5, 0.25, 4, 0.3), (12, 0.1, 8, 0.3)]
CASES += [(5, 0.25, 5, 1), (12, 0.4, 6, 0.3)]
LARGE = [(8, 0.1, 8, 0.3), (30, 0.1, 12, 0.3)]
METHODS = {
    "sosproof": lambda X, fraction: RobustCovariance(fraction).fit(X),
    "Unpolished": lambda X, fraction: RobustCovariance(fraction, polish=False).fit(X),
    "MinCovDet": lambda X, _: MinCovDet(random_state=0).fit(X),
    "Sample covariance": lambda X, _: EmpiricalCovariance().fit(X),
}


def contaminated(seed: int, d: int, fraction: float, distance: float, width: float) -> tuple[Array, Array]:
    """A Gaussian's covariance, and its rows with two clumps of outliers on opposite sides."""
    rng, bad = np.random.default_rng(seed), int(fraction * ROWS)
    X, mixing = rng.normal(size=(ROWS, d)), rng.normal(size=(d, d))
    X[:bad] *= width
    X[:bad, 0] += np.resize([distance, -distance], bad)
    return mixing.T @ mixing, X @ mixing


def error(model: EmpiricalCovariance, truth: Array) -> float:
    return float(np.linalg.norm(eigvalsh(model.covariance_, truth) - 1))


if __name__ == "__main__":
    (seeds, large), cases = options(__doc__, 3), []
    for d, fraction, distance, width in CASES + LARGE * large:
        samples = [(*contaminated(seed, d, fraction, distance, width), fraction) for seed in seeds]
        cases.append(([d, f"{fraction:.0%} at {distance}, of width {width}"], samples))
    compare(["Columns", "Outliers"], cases, METHODS, error, "{:.3g} ({:.1f} s)", np.max)
