"""RobustClustering beside k-means and EM: the share of inliers misclustered, and seconds of CPU.

Every sample is seen through a random affine map.
"""

from typing import Any

import numpy as np
from comparison import compare, options
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics.cluster import contingency_matrix
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

from sosproof.algorithms import RobustClustering

# The rows of a component, and the means and standard deviations of its first coordinates.
Component = tuple[int, list[float], list[float]]
CASES: dict[str, tuple[int, float, list[Component]]] = {
    "two parallel slabs": (8, 0.05, [(120, [0], [0.08]), (120, [1.5], [0.08])]),
    "three parallel slabs": (4, 0.05, [(80, [c], [0.08]) for c in (0, 1.5, 3)]),
    "slabs, weights 1:4": (5, 0.05, [(60, [0], [0.08]), (240, [1.5], [0.08])]),
    "five round clusters": (5, 0, [(60, [0] * c + [9], []) for c in range(5)]),
    "overlapping round clusters": (10, 0, [(100, [0], []), (100, [3], [])]),
    "crossing slabs": (4, 0.05, [(120, [], [0.02]), (120, [], [1, 0.02])]),
    "one thin, one round": (4, 0.05, [(150, [], [0.01]), (150, [], [])]),
    "nested, scale 1:3": (12, 0, [(200, [], []), (200, [], [3] * 12)]),
    "swapped axes": (8, 0.05, [(200, [], [3] * 4), (200, [], [1] * 4 + [3] * 4)]),
    "two slabs, many rows": (5, 0.05, [(10_000, [0], [0.08]), (10_000, [1.5], [0.08])]),
}
LIMITS: dict[str, tuple[int, float, list[Component]]] = {
    "six round clusters": (20, 0.05, [(300, [0] * c + [9], []) for c in range(6)]),
    "four nested": (20, 0, [(400, [], [3.0**c] * 20) for c in range(4)]),
}
METHODS = {
    "RobustClustering": lambda X, k, eps: RobustClustering(k, eps, random_state=0).fit_predict(X),
    "without polish": lambda X, k, eps: RobustClustering(k, eps, polish=False, random_state=0).fit_predict(X),
    "EM, 10 starts": lambda X, k, _: GaussianMixture(k, n_init=10, random_state=0).fit_predict(scale(X)),
    "k-means, 10 starts": lambda X, k, _: KMeans(k, n_init=10, random_state=0).fit_predict(scale(X)),
}


def draw(seed: int, d: int, share: float, components: list[Component]) -> tuple[Any, Any]:
    rng = np.random.default_rng(seed)
    parts = [
        rng.normal(mean + [0] * (d - len(mean)), spread + [1] * (d - len(spread)), (rows, d))
        for rows, mean, spread in components
    ]
    clean = np.vstack(parts)
    far = rng.normal(7 / np.sqrt(d), 1, (int(share * len(clean)), d)) * clean.std(axis=0) + clean.mean(axis=0)
    labels = np.repeat([*range(len(parts)), -1], [*map(len, parts), len(far)])
    return np.r_[clean, far] @ rng.normal(size=(d, d)), labels


def misclustered(found: Any, truth: Any) -> float:
    both = (truth >= 0) & (found >= 0)
    counts = contingency_matrix(truth[both], found[both])
    return float(1 - counts[linear_sum_assignment(-counts)].sum() / (truth >= 0).sum())


if __name__ == "__main__":
    seeds, large = options(__doc__, 3)
    drawn = [(name, case[1], [draw(seed, *case) for seed in seeds]) for name, case in CASES.items()]
    drawn += [
        ("Fisher's iris", 0, [load_iris(return_X_y=True)]),
        ("UCI wine", 0, [load_wine(return_X_y=True)]),
    ]
    drawn += [(name, case[1], [draw(0, *case)]) for name, case in LIMITS.items() if large]
    cases = []
    for name, share, samples in drawn:
        n, d = samples[0][0].shape
        cases.append(([name, f"{n} x {d}", f"{share:.0%}"], [(y, X, y.max() + 1, share) for X, y in samples]))
    compare(["Mixture", "Size", "Outliers"], cases, METHODS, misclustered, "{:.1%}, {:.2f} s")
