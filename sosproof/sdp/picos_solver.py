"""PICOS, the route to CVXOPT and to any other solver that it knows."""

from __future__ import annotations

from typing import Any

import cvxopt
import numpy as np
import picos
from scipy import sparse

from sosproof.sdp.cost import cvxopt_seconds
from sosproof.sdp.presolve import independent_rows, keep_rows, without_quadratic
from sosproof.sdp.program import ConicProgram, Floats, Solution, Status, pack, triangle

DEFAULT_TOLERANCE = 1e-8
_MAX_ITERATIONS = 80  # PICOS's own limit for CVXOPT is a million, and a stalled run uses them
_USUAL_ITERATIONS = 12
_LARGEST_RETRY = 600  # left to itself, PICOS repeats an inaccurate run with a dense matrix of this order


def available_solvers() -> list[str]:
    return list(picos.available_solvers())


def affine_expression(
    variable: Any, matrix: sparse.csr_array, constant: Floats, shape: tuple[int, int]
) -> Any:
    """`matrix @ variable + constant`, reshaped by columns, handed to PICOS as one sparse map."""
    entries = matrix.tocoo()
    linear = cvxopt.spmatrix(
        entries.data.tolist(), entries.row.tolist(), entries.col.tolist(), matrix.shape, "d"
    )
    return picos.expressions.AffineExpression(
        f"A·{variable.name} + b", shape, {(variable,): linear, (): cvxopt.matrix(np.asarray(constant, float))}
    )


def to_picos(program: ConicProgram, name: str = "x") -> tuple[Any, Any, list[Any]]:
    """For a linear objective: the `picos.Problem`, its variable, and its constraints in row order."""
    cones, rows = program.cones, -sparse.csr_array(program.A)
    variable = picos.RealVariable(name, len(program.c))

    def slack(part: slice) -> Any:
        return affine_expression(variable, rows[part], program.b[part], (part.stop - part.start, 1))

    constraints = []
    if cones.zero:
        constraints.append(slack(slice(0, cones.zero)) == 0)
    if cones.nonnegative:
        constraints.append(slack(slice(cones.zero, cones.linear)) >= 0)
    for part in cones.second_order_slices:
        head = slack(slice(part.start, part.start + 1))
        if part.stop == part.start + 1:  # PICOS has no empty vectors
            constraints.append(head >= 0)
        else:
            constraints.append(picos.constraints.SOCConstraint(slack(slice(part.start + 1, part.stop)), head))
    for part, order in zip(cones.psd_slices, cones.psd, strict=True):
        upper, lower, scale = triangle(order)
        packed = np.empty((order, order), dtype=int)
        packed[upper, lower] = packed[lower, upper] = np.arange(len(scale))
        unscale = 1 / scale[packed.ravel()]
        taken = packed.ravel() + part.start
        matrix = rows[taken].multiply(unscale[:, None])
        constraints.append(
            affine_expression(variable, matrix, program.b[taken] * unscale, (order, order)) >> 0
        )
    problem = picos.Problem()
    problem.set_objective(
        "min", affine_expression(variable, sparse.csr_array(program.c[None]), np.zeros(1), (1, 1))
    )
    return problem, variable, [problem.add_constraint(constraint) for constraint in constraints]


def solve_with_picos(
    program: ConicProgram,
    solver: str,
    tolerance: float | None,
    time_limit: float | None,
    options: dict[str, Any],
) -> Solution:
    linear, original_rows = without_quadratic(program)
    kept, ray = independent_rows(linear)  # interior-point methods need independent equalities
    x = np.full(len(program.c), np.nan)
    if ray is not None:
        return Solution(
            program, Status.INFEASIBLE, x, ray[original_rows], solver, message="equalities conflict"
        )
    reduced = keep_rows(linear, kept)
    problem, variable, constraints = to_picos(reduced)
    tolerance = tolerance or DEFAULT_TOLERANCE
    settings: dict[str, Any] = {"solver": solver, "primals": None, "duals": None, "apply_solution": False}
    settings |= {"*_fsb_tol": tolerance, "*_ipm_opt_tol": tolerance, "verbosity": -1}
    if solver == "cvxopt":
        affordable = _USUAL_ITERATIONS * (time_limit or np.inf) / cvxopt_seconds(reduced)  # it has no clock
        settings["max_iterations"] = int(np.clip(affordable, 1, _MAX_ITERATIONS))
        if len(reduced.b) + len(reduced.c) > _LARGEST_RETRY:
            settings["cvxopt_kktsolver"] = "chol"
    elif time_limit is not None:
        settings["timelimit"] = max(1, int(time_limit))
    found = problem.solve(**settings | options)

    if found.primals.get(variable) is not None:
        x = np.array(found.primals[variable], dtype=float).ravel()[: len(x)]
    y = np.full(len(linear.b), np.nan)
    if all(found.duals.get(constraint) is not None for constraint in constraints):
        y[:] = 0
        y[kept] = _dual_vector(reduced, [found.duals[constraint] for constraint in constraints])
    status = {"infeasible": Status.INFEASIBLE, "unbounded": Status.UNBOUNDED}.get(found.problemStatus)
    if status is None:
        status = Status.OPTIMAL if found.claimedStatus == "optimal" else Status.INACCURATE
    iterations = (found.info.get("cvxopt_sol") or {}).get("iterations", 0)
    return Solution(program, status, x, y[original_rows], solver, iterations, found.claimedStatus)


def _dual_vector(program: ConicProgram, duals: list[Any]) -> Floats:
    arrays = [np.array(cvxopt.matrix(dual), dtype=float) for dual in duals]
    first_block = len(arrays) - len(program.cones.psd)
    return np.concatenate(
        [array.ravel() for array in arrays[:first_block]] + list(map(pack, arrays[first_block:]))
    )
