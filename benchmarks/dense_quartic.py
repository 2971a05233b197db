"""A proved lower bound of a dense quartic, from text to checked proof, beside two ways to get a float.

    python benchmarks/dense_quartic.py [--sizes 10 20 30] [--seed N]

The quartic has a random integer from -10 to 10 on each monomial of degree 1 to 3, and 10n on each x_i^4.
"Bare SCS" is one solve of the compiled relaxation at SCS's default tolerance, 1e-4. SumOfSquares.py runs up
to n = 10, if it is installed. Seconds are CPU time on one thread, of the caller and the worker together,
after the imports; up to n = 10 they are the median of five runs, since one is too short to time well.
Memory is the sum of the two processes' peaks so far.
"""

import argparse
import random
import resource
import tempfile
import time
from importlib.util import find_spec
from itertools import combinations_with_replacement
from pathlib import Path
from statistics import median

from threadpoolctl import threadpool_limits

import sosproof
from sosproof.moments import relaxation
from sosproof.search.run import worker

_RUNS = 5


def quartic(n: int, seed: int) -> str:
    rng, names = random.Random(1000 * seed + n), [f"x{k}" for k in range(1, n + 1)]
    products = (pick for degree in (1, 2, 3) for pick in combinations_with_replacement(names, degree))
    terms = [f"{rng.randint(-10, 10)}*{'*'.join(pick)}" for pick in products]
    return " + ".join(terms + [f"{10 * n}*{name}**4" for name in names])


def own_usage(_: object = None) -> tuple[float, float]:
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def usage() -> tuple[float, float]:
    """Seconds of CPU and peak megabytes, of this process and its idle worker."""
    theirs, ours = worker.run("dense_quartic:own_usage", time_limit=60).value, own_usage()
    return ours[0] + theirs[0], ours[1] + theirs[1]


def peer_seconds(text: str) -> float:
    import sympy
    from SumOfSquares import SOSProblem

    p, level = sympy.sympify(text), sympy.Symbol("level")
    start = time.process_time()
    problem = SOSProblem()
    problem.add_sos_constraint(p - level, sorted(p.free_symbols, key=str))
    problem.set_objective("max", problem.sym_to_var(level))
    problem.solve(solver="cvxopt")
    return time.process_time() - start


def measured(n: int, text: str) -> tuple[float, list[str]]:
    runs = []
    for _ in range(_RUNS if n <= 10 else 1):
        start = usage()[0]
        found = sosproof.minimize(text, time_limit=1800)
        end, megabytes = usage()
        runs.append(end - start)
    seconds = median(runs)
    with tempfile.TemporaryDirectory() as folder:
        found.save(path := Path(folder, "proof.json"))
        start = time.process_time()
        sosproof.check(path)
        replay = time.process_time() - start
    compiled = relaxation([], 4, text).compile()
    start = time.process_time()
    compiled.solve("scs", tolerance=1e-4)
    bare = time.process_time() - start
    cells = [
        str(n),
        f"{float(found.lower_bound):.6f}",
        f"{found.gap:.0e}",
        f"{seconds:.2f}",
        f"{megabytes:.0f}",
    ]
    return seconds, [*cells, f"{replay:.2f}", f"{bare:.2f}", f"{seconds / bare:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 20])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    sosproof.minimize(quartic(4, 0), solver="scs")  # pays for the imports
    relaxation([], 2, "x^2").solve(solver="scs")
    columns = ["n", "Proved bound", "Gap", "Seconds", "MB", "Replay", "Bare SCS", "Over SCS"]
    columns += ["SumOfSquares.py", "Speed-up"]
    print(f"| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")
    with threadpool_limits(1):
        rows = {n: measured(n, quartic(n, arguments.seed)) for n in arguments.sizes}
        for n, (seconds, cells) in rows.items():  # the peer comes last, so that its memory is not counted
            peer = peer_seconds(quartic(n, arguments.seed)) if n <= 10 and find_spec("SumOfSquares") else None
            cells += [f"{peer:.1f}", f"{peer / seconds:.0f}"] if peer else ["", ""]
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
