"""Degree-4 max-cut on a random graph with 20 vertices: CPU seconds to compile, to solve and to prove."""

import time
from itertools import combinations

import numpy as np

from sosproof import Polynomial, vector
from sosproof.moments import relaxation
from sosproof.search.certificate.bound import prove_bound

VERTICES = 20


def largest_cut(edges: list[tuple[int, int]]) -> int:
    sides = np.arange(2 ** (VERTICES - 1))
    return int(sum((sides >> a ^ sides >> b) & 1 for a, b in edges).max())


def main() -> None:
    print("| Edges | Moments | Compile | Solve | Compile / solve | Prove | Proved bound | Largest cut |")
    print("| --- " * 8 + "|")
    for seed in range(2):
        rng = np.random.default_rng(seed)
        edges = [pair for pair in combinations(range(VERTICES), 2) if rng.random() < 0.5]
        marks = [time.process_time()]
        x = vector("x", VERTICES)
        cut = Polynomial.sum((1 - x[a] * x[b]) / 2 for a, b in edges)
        compiled = relaxation([(v * v).equals(1) for v in x], 4, maximize=cut).compile()
        marks.append(time.process_time())
        solved = compiled.solve()
        marks.append(time.process_time())
        proved = prove_bound(solved)
        compiling, solving, proving = np.diff([*marks, time.process_time()])
        bound = "none" if proved is None else f"{float(proved.bound):.5f}"
        print(
            f"| {len(edges)} | {compiled.size.moments:,} | {compiling:.3f} | {solving:.2f} "
            f"| {compiling / solving:.1%} | {proving:.2f} | {bound} | {largest_cut(edges)} |"
        )


if __name__ == "__main__":
    main()
