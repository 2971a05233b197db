"""`sosproof.pseudo_distribution`, from text, beside one bare SCS solve of the same relaxation.

    python benchmarks/pseudo_speed.py [--sizes 20 30] [--vertices 100 300 500] [--seed N]

Seconds are CPU time on one thread, after the imports: ours of the caller and the worker together, and SCS's
on a ready-made program. An answer's error is measured here, in the same way for both. It is the worst of

- the distance of its value, and of its dual's, from a reference value, beside that value;
- the violation of the constraints by its moments (a negative eigenvalue), beside the largest entry;
- the largest wrong coefficient of its dual, beside the objective's largest.

Each runs at its default tolerance, and then at a tenth of it, and so on, until its error is at most 1e-6.
Only the last run counts as its time at equal accuracy. The reference is our answer at a tolerance of 1e-9,
which SCS confirms by coming within 1e-6 of it. Exits with 1 unless we take at most half of SCS's time at
equal accuracy at degree 4, and at most the whole of it on max-cut at degree 2.
"""

import argparse
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from families import FAMILIES, Problem, max_cut
from scipy import sparse
from threadpoolctl import threadpool_limits
from usage import usage

import sosproof
from sosproof import sdp

ACCURACY, OUR_DEFAULT, SCS_DEFAULT, MOST_RUNS = 1e-6, 1e-6, 1e-4, 5


class Run(NamedTuple):
    seconds: float
    error: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} ({self.error:.0e})"


def error(solution: sdp.Solution, offset: float, reference: float) -> float:
    values = np.array([solution.value, solution.dual_value]) + offset
    return max(
        abs(values - reference).max() / abs(reference),
        solution.residuals.primal / abs(solution.slack).max(),
        solution.residuals.dual / abs(solution.program.c).max(),
    )


def solved(problem: Problem, tolerance: float | None) -> sosproof.PseudoDistribution:
    return sosproof.pseudo_distribution(
        problem.constraints, problem.degree, problem.text, tolerance=tolerance, time_limit=900
    )


def ours(problem: Problem, tolerance: float, reference: float) -> Run:
    start = usage().seconds
    E = solved(problem, None if tolerance == OUR_DEFAULT else tolerance)
    return Run(usage().seconds - start, error(E.solution, E.compiled.offset, reference))


def theirs(problem: Problem, tolerance: float, reference: float) -> Run:
    (data, cone), run = problem.scs_input, problem.bare_scs(tolerance)
    cones = sdp.Cones(zero=cone["z"], psd=tuple(cone["s"]))
    program = sdp.ConicProgram(data["c"], sparse.csc_array(data["A"]), data["b"], cones)
    solution = sdp.Solution(program, sdp.Status.OPTIMAL, run.result["x"], run.result["y"], "scs")
    return Run(run.seconds, error(solution, 0, reference))


def first_and_accurate(
    method: Callable[[Problem, float, float], Run], problem: Problem, default: float, reference: float
) -> tuple[Run, Run]:
    runs = [method(problem, default, reference)]
    while runs[-1].error > ACCURACY and len(runs) < MOST_RUNS:
        runs.append(method(problem, default / 10 ** len(runs), reference))
    return runs[0], runs[-1]


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="*", default=[20, 30])
    parser.add_argument("--vertices", type=int, nargs="*", default=[100, 300, 500])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for family in FAMILIES.values():  # pays for the imports
        solved(family(12), None), family(4).bare_scs()
    cases = [(family, n, 0.5) for family in FAMILIES.values() for n in arguments.sizes]
    cases += [(max_cut, n, 1) for n in arguments.vertices]
    columns = [
        "Problem",
        "Rank",
        "Ours, default",
        "SCS, default",
        "Ratio",
        "Ours, 1e-6",
        "SCS, 1e-6",
        "Ratio",
    ]
    print(f"| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")
    misses = 0
    for family, n, needed in cases:
        problem = family(n, arguments.seed)
        best = solved(problem, 1e-9)
        spectrum = np.linalg.eigvalsh(best.solution.program.cones.blocks(best.solution.slack)[0])
        cells = [f"{family.__name__.replace('_', '-')} {n}", (spectrum > 1e-5 * spectrum[-1]).sum()]
        mine = first_and_accurate(ours, problem, OUR_DEFAULT, best.value)
        other = first_and_accurate(theirs, problem, SCS_DEFAULT, best.value)
        for one, two in zip(mine, other, strict=True):
            cells += [one, two, f"{one.seconds / two.seconds:.2f}"]
        misses += mine[1].error > ACCURACY or mine[1].seconds > needed * other[1].seconds
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    return misses > 0


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
