"""SubspaceRecovery beside PCA and RANSAC: the Frobenius error of the best projector, and seconds of CPU.

RANSAC is told the noise level, and makes 5000 draws.
"""

from typing import Any

import numpy as np
from comparison import compare, options

from sosproof.algorithms import SubspaceRecovery

NOISE = 0.01
# Rows, columns, rank, the inliers' share, and what the other rows are.
CASES = [
    (200, 8, 2, 0.25, "scattered"),
    (200, 6, 3, 0.3, "a rival subspace"),
    (200, 10, 3, 0.25, "a clump"),
    (20_000, 10, 3, 0.25, "a clump"),
    (2000, 12, 8, 0.25, "scattered"),
    (2000, 20, 5, 0.1, "scattered"),
]


def principal(X: Any, rank: int) -> Any:
    return np.linalg.svd(X, full_matrices=False)[2][:rank]


def draw(seed: int, n: int, d: int, rank: int, share: float, others: str) -> tuple[Any, Any]:
    rng, size = np.random.default_rng(seed), int(share * n)
    basis, rival = (principal(rng.normal(size=(rank, d)), rank) for _ in range(2))
    second = {
        "scattered": rng.normal(size=(size, d)),
        "a rival subspace": rng.normal(size=(size, rank)) @ rival,
        "a clump": rng.normal(1, 0.25, (size, d)),
    }[others]
    X = np.r_[rng.normal(size=(size, rank)) @ basis, second, rng.normal(size=(n - 2 * size, d))]
    return X + rng.normal(0, NOISE, X.shape), basis


def ransac(X: Any, rank: int, share: float) -> list[Any]:
    """The draws with the most rows within the noise, each refitted and its rows then set aside."""
    rng, X = np.random.default_rng(0), X[:: max(1, len(X) // 2000)]
    lengths, cutoff = (X**2).sum(axis=1), (5 * NOISE) ** 2 * (X.shape[1] - rank)
    draws = (principal(X[rng.choice(len(X), rank, replace=False)], rank) for _ in range(5000))
    near = np.array([lengths - ((X @ basis.T) ** 2).sum(axis=1) < cutoff for basis in draws])
    found = []
    while len(found) < 2 / share and (best := near[near.sum(axis=1).argmax()]).sum() >= rank:
        found.append(principal(X[best], rank))
        near = near & ~best
    return found


METHODS = {
    "SubspaceRecovery": lambda X, *given: SubspaceRecovery(*given, random_state=0).fit(X).bases_,
    "without polish": lambda X, *given: SubspaceRecovery(*given, polish=False, random_state=0).fit(X).bases_,
    "RANSAC": ransac,
    "PCA": lambda X, rank, _: [principal(X, rank)],
}


def least_error(bases: Any, basis: Any) -> float:
    return min(float(np.linalg.norm(B.T @ B - basis.T @ basis)) for B in bases)


if __name__ == "__main__":
    seeds, cases = options(__doc__, 2)[0], []
    for n, d, rank, share, others in CASES:
        samples = [draw(seed, n, d, rank, share, others) for seed in seeds]
        cases.append(
            ([f"{n} x {d}", rank, f"{share:.0%}", others], [(B, X, rank, share) for X, B in samples])
        )
    compare(["Size", "Rank", "Inliers", "Others"], cases, METHODS, least_error, "{:.3f}, {:.2f} s")
