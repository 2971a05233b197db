"""`sosproof.minimize`, from text to a checked proof, on dense problems and on long chains.

    python benchmarks/proved_minimum.py [--sizes 20 30 50] [--chains 2000 20000] [--seed N] [--cores N]

Each row runs in a new process, after a small problem has paid for the imports. Seconds are CPU time of the
caller and the worker together, and memory is the sum of their peaks. "Replay" checks the saved file. Up to
n = 30, bare SCS gets the relaxation ready made and gives a float, at its default tolerance of 1e-4. Up to
n = 10, SumOfSquares.py does the same for the quartic, if it is installed. Exits with 1 if a bound is missing.
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from families import CHAINS, FAMILIES, Problem
from threadpoolctl import threadpool_limits
from usage import usage

import sosproof

_LARGEST_FOR_SCS, _LARGEST_FOR_PEER = 30, 10
COLUMNS = ["Problem", "Status", "Proved bound", "Gap", "Seconds", "Wall", "MB", "Replay"]


def peer_seconds(problem: Problem) -> float:
    import sympy
    from SumOfSquares import SOSProblem

    p, level = sympy.sympify(problem.text), sympy.Symbol("level")
    start = time.process_time()
    program = SOSProblem()
    program.add_sos_constraint(p - level, sorted(p.free_symbols, key=str))
    program.set_objective("max", program.sym_to_var(level))
    program.solve(solver="cvxopt")
    return time.process_time() - start


def row(name: str, n: int, seed: int, cores: int) -> list[str]:
    problem = (FAMILIES | CHAINS)[name](n, seed)
    text = problem.text
    with threadpool_limits(cores):
        sosproof.minimize(FAMILIES["quartic"](12).text)
        before, start = usage(), time.monotonic()
        found = sosproof.minimize(text, problem.constraints, time_limit=300)
        wall, after = time.monotonic() - start, usage()
        if found.lower_bound is None:
            return [f"{name} {n:,}", found.status]
        with tempfile.TemporaryDirectory() as folder:
            found.save(path := Path(folder, "proof.json"))
            start = time.process_time()
            sosproof.check(path)
            replay = time.process_time() - start
        seconds = after.seconds - before.seconds
        cells = [f"{name} {n:,}", found.status, f"{float(found.lower_bound):.9g}", f"{found.gap:.0e}"]
        cells += [f"{seconds:.2f}", f"{wall:.2f}", f"{after.megabytes:.0f}", f"{replay:.2f}"]
        if name in CHAINS:
            return [*cells, f"{1000 * seconds / n:.2f}"]
        if name == "quartic" and n <= _LARGEST_FOR_PEER and find_spec("SumOfSquares"):
            print(f"SumOfSquares.py, n = {n}: {peer_seconds(problem):.1f} s", file=sys.stderr)
        bare = problem.bare_scs().seconds if n <= _LARGEST_FOR_SCS else None
        return [*cells, *([f"{bare:.2f}", f"{seconds / bare:.2f}"] if bare else ["", ""])]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[20, 30, 50])
    parser.add_argument("--chains", type=int, nargs="*", default=[2000, 20000])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cores", type=int, default=1)
    options, missing = parser.parse_args(), 0
    tables = [(FAMILIES, options.sizes, ["Bare SCS", "Ratio"]), (CHAINS, options.chains, ["ms a variable"])]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for names, sizes, more in (table for table in tables if table[1]):
            print(f"\n| {' | '.join(COLUMNS + more)} |\n|{' --- |' * len(COLUMNS + more)}")
            for name, n in ((name, n) for name in names for n in sizes):
                cells = pool.submit(row, name, n, options.seed, options.cores).result()
                missing += len(cells) < len(COLUMNS)
                print(f"| {' | '.join(cells)} |", flush=True)
    return int(missing > 0)


if __name__ == "__main__":
    sys.exit(main())
