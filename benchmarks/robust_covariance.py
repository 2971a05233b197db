"""RobustCovariance beside MinCovDet and the sample covariance. `--large` adds the largest sizes."""

import resource
import sys
import time

import numpy as np
from scipy.linalg import eigvalsh
from sklearn.covariance import EmpiricalCovariance, MinCovDet

from sosproof.algorithms import RobustCovariance
from sosproof.algorithms.common.validation import Array

ROWS = 2000
# Columns, the fraction of outliers, their distance in deviations, and their own deviation.
CASES = [(5, 0.1, 6, 1), (5, 0.1, 1000, 1), (5, 0.25, 5, 0.3), (5, 0.25, 4, 0.3), (12, 0.1, 8, 0.3)]
CASES += [(5, 0.25, 5, 1), (12, 0.4, 6, 0.3)]
LARGE = [(8, 0.1, 8, 0.3), (30, 0.1, 12, 0.3)]


def contaminated(seed: int, d: int, fraction: float, distance: float, width: float) -> tuple[Array, Array]:
    """Two clumps of outliers on opposite sides of a Gaussian, and its covariance."""
    rng, bad = np.random.default_rng(seed), int(fraction * ROWS)
    X, mixing = rng.normal(size=(ROWS, d)), rng.normal(size=(d, d))
    X[:bad] *= width
    X[:bad, 0] += np.resize([distance, -distance], bad)
    return X @ mixing, mixing.T @ mixing


if __name__ == "__main__":
    print(f"Worst relative Frobenius error over three samples of {ROWS:,} rows, and CPU time.\n")
    print(
        "| Columns | Outliers | sosproof | Unpolished | MinCovDet | Sample covariance |\n"
        + "| --- " * 6
        + "|"
    )
    for case in CASES + LARGE * ("--large" in sys.argv):
        d, fraction, distance, width = case
        ours = [RobustCovariance(fraction, polish=polish) for polish in (True, False)]
        cells = []
        for model in [*ours, MinCovDet(random_state=0), EmpiricalCovariance()]:
            errors, times = [], []
            for seed in range(3):
                X, truth = contaminated(seed, *case)
                start = time.process_time()
                errors.append(np.linalg.norm(eigvalsh(model.fit(X).covariance_, truth) - 1))
                times.append(time.process_time() - start)
            cells.append(f"{max(errors):.3g} ({max(times):.1f} s)")
        print(f"| {d} | {fraction:.0%} at {distance}, of width {width} | {' | '.join(cells)} |", flush=True)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")
