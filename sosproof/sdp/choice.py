"""Which solver a program goes to, and `solve`, which sends it there."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from sosproof.algebra import InputError
from sosproof.sdp.cost import clarabel_seconds, cvxopt_bytes, cvxopt_seconds
from sosproof.sdp.eigenvalue import pencil_of, solve_as_eigenvalue
from sosproof.sdp.program import STALLED, ConicProgram, Solution, Status

_CVXOPT_SECONDS = 1.0
# A first-order method may need thousands of steps where many small blocks overlap, so the wait is worth more.
_CLARABEL_SECONDS, _CLARABEL_SECONDS_FOR_SMALL_BLOCKS, _SMALL_BLOCK = 1.0, 30.0, 21
# CVXOPT is the more accurate, so Clarabel goes first only where that saves much.
_NOTICEABLE_SECONDS, _CLEAR_GAIN = 0.05, 4
# ADMM reaches the first tolerance in a few hundred steps. With no objective an interior point is the better
# answer, unless the caller asks for only the second.
_FEW_DIGITS, _FEWEST_DIGITS = 1e-6, 1e-3
# On small blocks ADMM gains only where each row of some data has its own, Clarabel would take this long, and
# the blocks have this order. A run of Clarabel costs about 90 steps of ADMM for each unit of the order.
_CLARABEL_SECONDS_ON_DATA, _ORDER_ON_DATA = 0.5, 9
_TRIAL_ITERATIONS = 500  # for ADMM, ahead of an interior-point method; a run that needs more has a slow tail
_LAST_RESORT_ITERATIONS = 10_000  # for SCS, on a program that an interior-point method gave up on
_ROUGH = 1e-6  # a tolerance at which CVXOPT stops before its matrices become singular
_ITERATION_OPTION = {"scs": "max_iters", "clarabel": "max_iter"}


def usable_memory() -> float:
    """Half of the machine's memory, in bytes."""
    import psutil

    return float(psutil.virtual_memory().total / 2)


def suitable_solvers(
    program: ConicProgram, time_limit: float | None = None, tolerance: float | None = None
) -> list[str]:
    """`eigh` where it is exact, the interior-point solvers that are quick enough or else ADMM, and SCS."""
    allowed = np.inf if time_limit is None else time_limit / 2
    largest = max(program.cones.psd, default=0)
    small = largest <= _SMALL_BLOCK
    patience = _CLARABEL_SECONDS_FOR_SMALL_BLOCKS if small else _CLARABEL_SECONDS
    dense, sparse = cvxopt_seconds(program), clarabel_seconds(program)
    quick = {"cvxopt": dense <= min(allowed, _CVXOPT_SECONDS), "clarabel": sparse <= min(allowed, patience)}
    is_sparse = dense > max(_NOTICEABLE_SECONDS, _CLEAR_GAIN * sparse)
    order = ("clarabel", "cvxopt") if is_sparse else ("cvxopt", "clarabel")
    names = [name for name in order if quick[name]]
    is_rough = (tolerance or 0) >= (_FEW_DIGITS if program.objective_size else _FEWEST_DIGITS)
    on_small_blocks = (
        _CLARABEL_SECONDS_ON_DATA if program.has_arbitrary_unit and largest >= _ORDER_ON_DATA else np.inf
    )
    worthwhile = on_small_blocks if small else _CLEAR_GAIN * _NOTICEABLE_SECONDS
    is_admm_first = is_rough and min(dense, sparse) > worthwhile
    general = ["admm", *names, "scs"] if is_admm_first else [*(names or ["admm"]), "scs"]
    return ["eigenvalue", *general] if pencil_of(program) else general


def choose_solver(program: ConicProgram, time_limit: float | None = None) -> str:
    return suitable_solvers(program, time_limit)[0]


def is_first_order(solver: str) -> bool:
    """Such a solver gives few digits, at a cost that grows with each, and no solution of the largest rank."""
    return solver in ("admm", "scs")


def require_solver(name: object) -> None:
    """Refuse a solver that is unknown or not installed."""
    if name in (None, "cvxopt", "clarabel", "scs", "admm", "eigenvalue"):
        return
    from sosproof.sdp.picos_solver import available_solvers

    if name not in (known := sorted({"admm", "clarabel", "scs", *available_solvers()})):
        raise InputError(f"no solver called {name!r} is installed; the solvers are {', '.join(known)}")


def solve(
    program: ConicProgram,
    solver: str | None = None,
    tolerance: float | None = None,
    time_limit: float | None = None,
    warm_start: Solution | None = None,
    options: dict[str, Any] | None = None,
    max_iterations: int | None = None,
) -> Solution:
    """Solve a program. A solver's failure comes back as a status.

    `solver` is "admm", "scs", "clarabel" or the name of a PICOS solver. Left out, it is that of `warm_start`
    or is chosen by size, and the next suitable one takes over if it fails or stalls. `options` go to the
    named solver as they are. Only ADMM and SCS start from `warm_start`. For CVXOPT a time limit becomes a
    limit on iterations.
    """
    stalled = None
    for solution in solutions(program, solver, tolerance, time_limit, warm_start, options, max_iterations):
        if solution.message == STALLED:
            stalled = solution
        elif solution.status is not Status.FAILED:
            return solution
    return stalled or solution


def solutions(
    program: ConicProgram,
    solver: str | None,
    tolerance: float | None,
    time_limit: float | None,
    warm_start: Solution | None,
    options: dict[str, Any] | None,
    max_iterations: int | None,
) -> Iterator[Solution]:
    """What each suitable solver finds in turn, for a caller that judges the answers itself."""
    require_solver(solver)
    if solver is None and options:
        raise InputError("options belong to one solver; name it with solver=")
    unit, started = _objective_unit(program, tolerance), time.monotonic()
    scaled = replace(program, c=program.c * unit, P=None if program.P is None else program.P * unit)
    start = None
    if warm_start is not None and warm_start.has_point and warm_start.program.A.shape == program.A.shape:
        start = replace(warm_start, y=warm_start.y * unit)
    names = suitable_solvers(program, time_limit, tolerance) if solver is None else [solver]

    def run(name: str, tolerance: float | None) -> Solution:
        left = None if time_limit is None else time_limit - (time.monotonic() - started)
        most = max_iterations or _own_limit(name, names)
        limit = {} if most is None else {_ITERATION_OPTION.get(name, "max_iterations"): int(most)}
        try:
            found = _solve_with(name, scaled, tolerance, left, start, limit | (options or {}))
        except Exception as error:  # solvers raise all kinds, from ZeroDivisionError to MemoryError
            return Solution.without_point(program, Status.FAILED, name, f"{type(error).__name__}: {error}")
        if found.has_point and not (np.isfinite(found.x).all() and np.isfinite(found.y).all()):
            found = replace(found, status=Status.FAILED)
        is_trial = name == "admm" and not (max_iterations or options)
        if is_trial and found.iterations == most and found.status is Status.INACCURATE:
            found = replace(found, status=Status.FAILED)  # so that the interior-point method takes over
        # With no objective, a feasible point is optimal and 0 is its dual, wherever the solver stalled.
        is_idle = (
            found.status is Status.INACCURATE and program.has_arbitrary_unit and not program.objective_size
        )
        if is_idle and found.residuals.primal <= (tolerance or _ROUGH):
            found = replace(found, status=Status.OPTIMAL, y=np.zeros_like(found.y))
        return replace(found, program=program, y=found.y / unit if found.has_point else found.y)

    for name in sorted(names, key=lambda name: start is None or name != start.solver):
        found = run(name, tolerance)
        if solver == "cvxopt" and found.message.startswith("ZeroDivisionError") and (tolerance or 0) < _ROUGH:
            # Without an interior, its last steps can end on a singular matrix, as the rounding falls.
            found = run(name, _ROUGH)
            found = replace(found, status=Status.INACCURATE) if found.has_point else found
        yield found


def _own_limit(name: str, names: list[str]) -> int | None:
    """On the steps of a first-order method that stands in line with an interior-point one."""
    limits = {"admm": _TRIAL_ITERATIONS, "scs": _LAST_RESORT_ITERATIONS}
    return limits.get(name) if {"cvxopt", "clarabel"}.intersection(names) else None


def _objective_unit(program: ConicProgram, tolerance: float | None) -> float:
    """Tolerances are partly absolute, so a tiny objective would be ignored and a huge one look unbounded."""
    size = program.objective_size
    if program.has_arbitrary_unit and 1e-300 < size < np.inf:
        return 1 / size
    tiny = 1e-4 if tolerance else 0.1  # a caller's tolerance suits its objective
    return 1 / size if 1e-300 < size < tiny else 1e4 / size if 1e7 < size < np.inf else 1


def _solve_with(
    name: str,
    program: ConicProgram,
    tolerance: float | None,
    time_limit: float | None,
    warm_start: Solution | None,
    options: dict[str, Any],
) -> Solution:
    if warm_start is not None and warm_start.solver != name:
        warm_start = replace(warm_start, step_scale=None)  # each solver has its own meaning for it
    if time_limit is not None and time_limit <= 0:
        raise TimeoutError("no time is left")
    if not all(np.isfinite(numbers).all() for numbers in (program.A.data, program.b, program.c)):
        raise OverflowError("the program has a number that is not finite")
    if name == "eigenvalue":
        return solve_as_eigenvalue(program)
    if name == "admm":
        from sosproof.sdp.admm_solver import solve_with_admm

        return solve_with_admm(program, tolerance, time_limit, warm_start, options)
    if name == "scs":
        from sosproof.sdp.scs_solver import solve_with_scs

        return solve_with_scs(program, tolerance, time_limit, warm_start, options)
    # A PSD block makes a dense matrix with a row for each of its entries.
    dense = cvxopt_bytes(program) if name == "cvxopt" else 10 * sum(k**4 for k in program.cones.psd)
    if name in ("cvxopt", "clarabel") and dense > usable_memory():
        raise MemoryError(f'it would need about {dense / 1e9:,.0f} GB; use solver="admm"')
    if name == "clarabel":
        from sosproof.sdp.clarabel_solver import solve_with_clarabel

        return solve_with_clarabel(program, tolerance, time_limit, options)
    from sosproof.sdp.picos_solver import solve_with_picos

    return solve_with_picos(program, name, tolerance, time_limit, options)
