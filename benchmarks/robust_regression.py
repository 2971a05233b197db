"""RobustRegression and ListRegression beside Huber and RANSAC. `--large` adds the largest sizes."""

import resource
import sys
import time
import warnings

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import HuberRegressor, RANSACRegressor

from sosproof.algorithms import ListRegression, RobustRegression
from sosproof.algorithms.common.validation import Array

NOISE, SEEDS = 0.1, range(3)
CASES = [("clump", 150, 3, 0.2), ("clump", 150, 2, 0.35), ("rival", 150, 3, 0.2), ("spikes", 150, 3, 0.2)]
CASES += [("clump", 400, 12, 0.2), ("clump", 400, 12, 0.35), ("rival", 100_000, 3, 0.2)]
LARGE = [("clump", 300, 4, 0.35), ("clump", 400, 20, 0.15), ("clump", 2000, 30, 0.3)]


def contaminated(seed: int, kind: str, n: int, d: int, fraction: float) -> tuple[Array, Array, Array]:
    """Outliers that form a clump far out in X, follow a rival plane, or have a huge y."""
    rng, bad = np.random.default_rng(seed), int(fraction * n)
    X, coef = rng.normal(size=(n, d)), rng.uniform(-2, 2, d)
    if kind == "clump":
        X[:bad] = 0.5 * X[:bad] + 4 / np.sqrt(d)
    y = 1 + X @ coef + NOISE * rng.normal(size=n)
    y[:bad] += 3 * X[:bad, 0] if kind == "rival" else 1e6 if kind == "spikes" else 8
    return X, y, coef


def fitted(model: BaseEstimator, X: Array, y: Array) -> tuple[Array, float]:
    start = time.process_time()
    model.fit(X, y)
    return getattr(model, "estimator_", model).coef_, time.process_time() - start


def ransac(threshold: float | None) -> RANSACRegressor:
    return RANSACRegressor(residual_threshold=threshold, max_trials=1000, random_state=0)


def cell(runs: list[tuple[float, float]]) -> str:
    return f"{max(error for error, _ in runs):.3f} ({max(seconds for _, seconds in runs):.2f} s)"


def single_fits() -> None:
    print("Worst error of the coefficients over three samples, and CPU time.\n")
    print("| Outliers | Rows | Columns | sosproof | Unpolished | Huber | RANSAC | RANSAC, told the noise |")
    print("| --- " * 8 + "|")
    for kind, n, d, fraction in CASES + LARGE * ("--large" in sys.argv):
        ours = [RobustRegression(fraction, polish=polish, random_state=0) for polish in (True, False)]
        cells = []
        for model in [*ours, HuberRegressor(), ransac(None), ransac(3 * NOISE)]:
            runs = []
            for seed in SEEDS:
                X, y, coef = contaminated(seed, kind, n, d, fraction)
                found, seconds = fitted(model, X, y)
                runs.append((float(np.linalg.norm(found - coef)), seconds))
            cells.append(cell(runs))
        print(f"| {fraction:.0%} {kind} | {n:,} | {d} | {' | '.join(cells)} |", flush=True)


def lists() -> None:
    print("\n| Planes | Columns | ListRegression | RANSAC in turn, told the noise |\n" + "| --- " * 4 + "|")
    for count, d in ((2, 3), (3, 2), (4, 1)):
        ours, theirs = [], []
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            X, coefs = rng.normal(size=(60 * count, d)), rng.uniform(-3, 3, (count, d))
            y = np.sum(X * coefs.repeat(60, axis=0), axis=1) + 0.02 * rng.normal(size=len(X))
            start = time.process_time()
            found = ListRegression(1 / count).fit(X, y).coefs_
            ours.append((worst_miss(found, coefs), time.process_time() - start))
            start, peeled = time.process_time(), []
            for _ in range(count):
                model = ransac(0.06).fit(X, y)
                peeled.append(model.estimator_.coef_)
                X, y = X[~model.inlier_mask_], y[~model.inlier_mask_]
                if len(y) <= d + 1:
                    break
            theirs.append((worst_miss(np.array(peeled), coefs), time.process_time() - start))
        print(f"| {count} | {d} | {cell(ours)} | {cell(theirs)} |", flush=True)


def worst_miss(found: Array, coefs: Array) -> float:
    return max(float(np.linalg.norm(found - coef, axis=1).min()) for coef in coefs)


def certificates() -> None:
    print("\n| Outliers (150 rows, 3 columns, 20%) | Proved / achieved trimmed loss | CPU time |")
    print("| --- " * 3 + "|")
    for kind in ("clump", "rival", "spikes"):
        model = RobustRegression(0.2).fit(*contaminated(0, kind, 150, 3, 0.2)[:2])
        start = time.process_time()
        ratio = model.certificate_.bound / model.trimmed_loss_
        print(f"| {kind} | {ratio:.3f} | {time.process_time() - start:.1f} s |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    single_fits()
    lists()
    certificates()
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")
