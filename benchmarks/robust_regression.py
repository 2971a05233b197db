"""The regressions beside Huber and RANSAC: the worst error of the coefficients, and CPU time."""

import warnings
from operator import truediv

import numpy as np
from comparison import compare, options
from sklearn.linear_model import HuberRegressor, RANSACRegressor

from sosproof.algorithms import ListRegression, RobustRegression
from sosproof.algorithms.common.validation import Array

NOISE, CELL = 0.1, "{:.3f} ({:.2f} s)"
CASES = [("clump", 150, 3, 0.2), ("clump", 150, 2, 0.35), ("rival", 150, 3, 0.2), ("spikes", 150, 3, 0.2)]
CASES += [("clump", 400, 12, 0.2), ("clump", 400, 12, 0.35), ("rival", 100_000, 3, 0.2)]
LARGE = [("clump", 300, 4, 0.35), ("clump", 400, 20, 0.15), ("clump", 2000, 30, 0.3)]


def contaminated(seed: int, kind: str, n: int, d: int, fraction: float) -> tuple[Array, Array, Array]:
    """The coefficients, X and y. The outliers clump far out in X, follow a rival plane, or have a huge y."""
    rng, bad = np.random.default_rng(seed), int(fraction * n)
    X, coef = rng.normal(size=(n, d)), rng.uniform(-2, 2, d)
    if kind == "clump":
        X[:bad] = 0.5 * X[:bad] + 4 / np.sqrt(d)
    y = 1 + X @ coef + NOISE * rng.normal(size=n)
    y[:bad] += 3 * X[:bad, 0] if kind == "rival" else 1e6 if kind == "spikes" else 8
    return coef, X, y


def planes(seed: int, count: int, d: int) -> tuple[Array, Array, Array]:
    rng = np.random.default_rng(seed)
    X, coefs = rng.normal(size=(60 * count, d)), rng.uniform(-3, 3, (count, d))
    return coefs, X, np.sum(X * coefs.repeat(60, axis=0), axis=1) + 0.02 * rng.normal(size=len(X))


def ransac(X: Array, y: Array, threshold: float | None, count: int = 1) -> list[Array]:
    """Up to `count` fits, each without the inliers of those before."""
    found: list[Array] = []
    while len(found) < count and len(y) > X.shape[1] + 1:
        model = RANSACRegressor(residual_threshold=threshold, max_trials=1000, random_state=0).fit(X, y)
        found.append(model.estimator_.coef_)
        X, y = X[~model.inlier_mask_], y[~model.inlier_mask_]
    return found


def worst_miss(found: Array, coefs: Array) -> float:
    return max(np.linalg.norm(np.atleast_2d(found) - coef, axis=1).min() for coef in np.atleast_2d(coefs))


SINGLE = {
    "sosproof": lambda X, y, share: RobustRegression(share, random_state=0).fit(X, y).coef_,
    "Unpolished": lambda X, y, share: RobustRegression(share, polish=False, random_state=0).fit(X, y).coef_,
    "Huber": lambda X, y, _: HuberRegressor().fit(X, y).coef_,
    "RANSAC": lambda X, y, _: ransac(X, y, None),
    "RANSAC, told the noise": lambda X, y, _: ransac(X, y, 3 * NOISE),
}
LISTS = {
    "ListRegression": lambda X, y, count: ListRegression(1 / count).fit(X, y).coefs_,
    "RANSAC in turn, told the noise": lambda X, y, count: ransac(X, y, 0.06, count),
}
PROOFS = {"Proved / achieved trimmed loss": lambda model: model.certificate_.bound}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    (seeds, large), cases = options(__doc__, 3), []
    for kind, n, d, share in CASES + LARGE * large:
        samples = [(*contaminated(seed, kind, n, d, share), share) for seed in seeds]
        cases.append(([f"{share:.0%} {kind}", f"{n:,}", d], samples))
    compare(["Outliers", "Rows", "Columns"], cases, SINGLE, worst_miss, CELL, np.max)

    cases = [([k, d], [(*planes(seed, k, d), k) for seed in seeds]) for k, d in ((2, 3), (3, 2), (4, 1))]
    compare(["Planes", "Columns"], cases, LISTS, worst_miss, CELL, np.max)

    kinds = "clump", "rival", "spikes"
    fits = {kind: RobustRegression(0.2).fit(*contaminated(0, kind, 150, 3, 0.2)[1:]) for kind in kinds}
    cases = [([kind], [(model.trimmed_loss_, model)]) for kind, model in fits.items()]
    compare(["Outliers (150 rows, 3 columns, 20%)"], cases, PROOFS, truediv, CELL)
