"""CPU seconds of each solver on moment programs of several shapes, beside the estimates that choose one.

python benchmarks/solver_choice.py [WORDS IN THE NAMES OF ROWS]
"""

import sys
import time
from functools import partial
from itertools import product

import numpy as np
from certified_programs import SOURCE
from families import Problem, cube, max_cut, sphere

from sosproof import Polynomial, certified, sdp, vector
from sosproof.moments import MomentProgram, relaxation
from sosproof.moments.reduction import monomials
from sosproof.sdp.cost import clarabel_seconds, cvxopt_seconds

LONGEST = 8  # seconds; a solver is stopped here, or skipped if it is expected to take longer


def dense_quartic(n: int) -> MomentProgram:
    x, rng = vector("x", n), np.random.default_rng(0)
    lower = [int(rng.integers(-10, 11)) * m for m in monomials([min(v.atoms) for v in x], 3, lowest=1)]
    return relaxation(minimize=Polynomial.sum([*lower, *(10 * n * x**4)]))


def box_quadratic(n: int) -> MomentProgram:
    x, form = vector("x", n), np.random.default_rng(0).integers(-5, 6, (n, n))
    return relaxation([bound for v in x for bound in (v >= 0, v <= 1)], 4, minimize=x @ form @ x)


def rosenbrock(n: int) -> MomentProgram:
    x = vector("x", n)
    chain = Polynomial.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[1:]) ** 2)
    return relaxation(minimize=chain, sparsity="correlative")


def of_family(problem: Problem) -> MomentProgram:
    return relaxation(problem.constraints, problem.degree, problem.text)


def spread(rows: int, columns: int, distance: float) -> MomentProgram:
    """A certified program: two small blocks a row. A tenth of the rows are in a clump at this distance."""
    X = np.random.default_rng(rows + columns).normal(size=(rows, columns))
    X[: rows // 10] += distance / np.sqrt(columns)
    return certified(SOURCE).relax(x=X, share=0.9, minimize="s")


PROGRAMS = {
    **{f"dense quartic, n = {n}": partial(dense_quartic, n) for n in (5, 8, 10, 12, 16)},
    **{f"box quadratic, n = {n}": partial(box_quadratic, n) for n in (4, 6, 8)},
    "sphere, n = 14": lambda: of_family(sphere(14)),
    "cube, n = 16": lambda: of_family(cube(16)),
    "max-cut, n = 150": lambda: of_family(max_cut(150)),
    **{f"rosenbrock, n = {n}": partial(rosenbrock, n) for n in (10, 50, 100, 1000)},
    **{
        "spread, {} x {}, clump at {}".format(*shape): partial(spread, *shape)
        for shape in product((200,), (4, 8, 10), (5, 30))
    },
}


def timed(program: sdp.ConicProgram, solver: str, tolerance: float | None, estimate: float | None) -> str:
    note = "" if estimate is None else f" (estimate {estimate:.2g})"
    if estimate is not None and estimate > LONGEST:
        return f"not run{note}"
    start = time.process_time()
    solution = sdp.solve(program, solver, tolerance, time_limit=LONGEST)
    outcome = "" if solution.status is sdp.Status.OPTIMAL else f", {solution.status}"
    return f"{time.process_time() - start:.2g}{outcome}{note}"


def main(words: list[str]) -> None:
    for solver in ("cvxopt", "clarabel", "scs", "admm"):  # so that no row pays for an import
        dense_quartic(2).solve(solver=solver)
    print("| Program | Moments | Blocks | Largest | CVXOPT | Clarabel | SCS | ADMM | Chosen |")
    print("| --- " * 9 + "|")
    for name, build in PROGRAMS.items():
        if words and not any(word in name for word in words):
            continue
        compiled = build().compile()
        conic, size = compiled.conic, compiled.size
        tolerance = 1e-6 if compiled.program.is_derived else None  # the default of each
        estimates = {
            "cvxopt": cvxopt_seconds(conic),
            "clarabel": clarabel_seconds(conic),
            "scs": None,
            "admm": None,
        }
        cells = [name, size.moments, len(conic.cones.psd), size.largest_block]
        cells += [timed(conic, solver, tolerance, estimate) for solver, estimate in estimates.items()]
        cells.append(sdp.suitable_solvers(conic, tolerance=tolerance)[0])
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
