"""SCS, the first-order route for large programs."""

from __future__ import annotations

from typing import Any

import numpy as np
import scs
from scipy import sparse

from sosproof.sdp.program import ConicProgram, Solution, Status

DEFAULT_TOLERANCE = 1e-6
_MAX_ITERATIONS = 100_000

_STATUS = {
    scs.SOLVED: Status.OPTIMAL,
    scs.SOLVED_INACCURATE: Status.INACCURATE,
    # A limit stopped it while it leant towards a verdict.
    scs.INFEASIBLE_INACCURATE: Status.INACCURATE,
    scs.UNBOUNDED_INACCURATE: Status.INACCURATE,
    scs.INFEASIBLE: Status.INFEASIBLE,
    scs.UNBOUNDED: Status.UNBOUNDED,
}


def solve_with_scs(
    program: ConicProgram,
    tolerance: float | None,
    time_limit: float | None,
    warm_start: Solution | None,
    options: dict[str, Any],
) -> Solution:
    cones = program.cones
    data = {"A": sparse.csc_matrix(program.A), "b": program.b, "c": program.c}
    if program.P is not None:
        data["P"] = sparse.csc_matrix(program.P)
    tolerance = tolerance or DEFAULT_TOLERANCE
    settings = {
        "verbose": False,
        "eps_abs": tolerance,
        "eps_rel": tolerance,
        "time_limit_secs": time_limit or 0,
    }
    if time_limit is None:
        settings["max_iters"] = _MAX_ITERATIONS
    start = {}
    if warm_start is not None:
        start = {"x": warm_start.x, "y": warm_start.y, "s": warm_start.slack}
        if warm_start.step_scale:
            settings["scale"] = warm_start.step_scale
    cone = {"z": cones.zero, "l": cones.nonnegative, "q": list(cones.second_order), "s": list(cones.psd)}
    result = scs.SCS(data, cone, **settings | options).solve(warm_start=bool(start), **start)
    info = result["info"]
    if info["status_val"] == scs.SIGINT:  # SCS takes the signal for itself, so Python never saw it
        raise KeyboardInterrupt
    status = _STATUS.get(info["status_val"], Status.FAILED)
    x, y = result["x"], result["y"]
    if info["status_val"] in (scs.INFEASIBLE_INACCURATE, scs.UNBOUNDED_INACCURATE):  # it blanks one of them
        x, y = np.nan_to_num(x), np.nan_to_num(y)
    return Solution(program, status, x, y, "scs", info["iter"], info["status"], info["scale"])
