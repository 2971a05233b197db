"""ADMM for moment programs: the first-order method that uses their structure.

It is Douglas-Rachford splitting on one vector, the slack less the dual over the penalty. A step projects it
on the cones, which parts the two, and then on the affine space, which for a moment matrix is an average
over equal monomials. The penalty and the rows' scaling adapt, and Anderson's method extrapolates.
"""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from sosproof.cores import all_cores, allowed_cores, one_core
from sosproof.sdp.anderson import Anderson
from sosproof.sdp.cone_projection import ConeProjection
from sosproof.sdp.equilibration import RowScaling
from sosproof.sdp.normal_equations import NormalEquations
from sosproof.sdp.program import STALLED, Cones, ConicProgram, Floats, Solution, Status

DEFAULT_TOLERANCE = 1e-6
_CHECK_EVERY = 5  # steps
_PATIENCE = 1000  # steps without halving the error, beyond those that it took to get that far
_FAR, _RAY_TOLERANCE = 100, 1e-8  # an x this many times b, or a y this many times c, may be near a ray
_CANCELLING = 50  # the terms of a sum of errors have both signs, so their sizes may add up to this much more
_FIRST_REBALANCING, _REBALANCING_GROWTH = 20, 2  # at this step, and at each such multiple of the last
_ORDER_FOR_ALL_CORES, _ENTRIES_FOR_ALL_CORES = 600, 30_000  # of one block, and of all the blocks

# The penalty. All of these were chosen on random programs of a dozen shapes, where the optimum is flat.
_FIRST_SHARE = 0.1  # of the ratio of cost to constant, since a slack of low rank outgrows the constant
_TARGET, _DAMPING = 1.1, 0.7  # it is multiplied by (target * primal residual / dual residual) ** damping
_LEAST_CHANGE, _MOST_CHANGE = 1.7, 5.0  # a change costs the extrapolation its memory
_FIRST_WINDOW, _WINDOW_GROWTH = 2.0, 1.5  # checks to average; more after each reversal, so that it settles
_PENALTY_RANGE = 1e6  # either way from the first


def solve_with_admm(
    program: ConicProgram,
    tolerance: float | None,
    time_limit: float | None,
    warm_start: Solution | None,
    options: dict[str, Any],
) -> Solution:
    if unknown := options.keys() - {"max_iterations"}:
        raise ValueError(f"it has no option {min(unknown)!r}")
    deadline, most = time.monotonic() + (time_limit or math.inf), options.get("max_iterations", math.inf)
    with _cores_for(program.cones) as threads, np.errstate(all="ignore"):
        state = _Splitting(program, ConeProjection(program.cones, threads), warm_start)
        return _run(state, tolerance or DEFAULT_TOLERANCE, deadline, most)


@contextmanager
def _cores_for(cones: Cones) -> Iterator[Executor | None]:
    """BLAS's threads for a large block, and a pool for many small ones."""
    with one_core():
        if (cores := allowed_cores()) > 1 and max(cones.psd, default=0) >= _ORDER_FOR_ALL_CORES:
            with all_cores():
                yield None
        elif cores > 1 and sum(order**2 for order in cones.psd) >= _ENTRIES_FOR_ALL_CORES:
            with ThreadPoolExecutor(cores) as threads:
                yield threads
        else:
            yield None


def _run(state: _Splitting, tolerance: float, deadline: float, most: float) -> Solution:
    steps, record, record_step, rebalancing = 0, math.inf, 0, _FIRST_REBALANCING
    while True:
        steps += 1
        limit = "iteration limit" if steps >= most else "time limit" if time.monotonic() > deadline else ""
        if most == math.inf and steps > 2 * record_step + _PATIENCE:
            limit = limit or STALLED
        state.split(tracking=not limit)
        if steps % _CHECK_EVERY and not limit:
            state.advance()
            continue
        if (error := _error(state)) <= tolerance and not limit and state.projection.can_track:
            state.split(tracking=False)  # tracking leaves one side a little outside its cone
            error = _error(state)
        if error <= tolerance and _is_in_cones(state, tolerance):
            return state.solution(Status.OPTIMAL, steps, "solved")
        if not math.isfinite(error):
            return Solution.without_point(state.program, Status.FAILED, "admm", "its iterates overflowed")
        if limit:
            return state.solution(Status.INACCURATE, steps, limit)
        if error < record / 2:
            record, record_step = error, steps
        if steps >= rebalancing:
            if state.is_escaping and (verdict := _ray_near(state, steps, deadline)):
                return verdict
            rebalancing *= _REBALANCING_GROWTH
            state.rebalance()
        elif not state.adapt_penalty():
            state.advance()


def _error(state: _Splitting) -> float:
    """The worst relative residual, in the program as it was given.

    None is measured beside x or y, which grow without end where there is no optimum.
    """
    program, x, y, gradient = state.program, state.x, state.y, state.gradient
    primal, dual = state.residual / state.scaling.factors, gradient + y @ program.A
    # What each residual buys of the value. These two make up the gap, in which they can cancel.
    bought = [max(abs(terms.sum()), np.abs(terms).sum() / _CANCELLING) for terms in (primal * y, dual * x)]
    gap = np.max([abs(gradient @ x + program.b @ y), *bought])
    errors = [
        _largest(primal) / (1 + _largest(program.b)),
        _largest(dual) / (1 + max(_largest(program.c), _largest(gradient))),
        gap / (1 + abs(program.c @ x + gradient @ x) / 2),
    ]
    return float(np.max(errors))


def _is_in_cones(state: _Splitting, tolerance: float) -> bool:
    """The slack and the dual are differences, so where one is far the smaller it may be rounding error."""
    program, y = state.program, state.y
    if program.cones.violation(state.slack / state.scaling.factors) > tolerance * (1 + _largest(program.b)):
        return False
    return _dual_violation(program, y) <= tolerance * (1 + _largest(y))


def _dual_violation(program: ConicProgram, y: Floats) -> float:
    return program.cones.violation(np.r_[np.zeros(program.cones.zero), y[program.cones.zero :]])


def _ray_near(escaping: _Splitting, steps: int, deadline: float) -> Solution | None:
    """Without b and c, the steps end at a nearby pair of rays, far sooner than the iterates line up."""
    state = escaping.homogeneous()
    for _ in range(steps):
        state.split(tracking=True)
        if verdict := _verdict(state):
            return replace(verdict, iterations=steps)
        if time.monotonic() > deadline:
            break
        state.advance()
    return None


def _verdict(state: _Splitting) -> Solution | None:
    """That of a homogeneous iterate whose x or y is a ray."""
    program, x, y = state.program, state.x, state.y
    level, descent = -program.b @ y, -program.c @ x
    allowed = _RAY_TOLERANCE * level / (1 + _largest(program.b))
    if _largest(y @ program.A) < allowed and _dual_violation(program, y) < allowed:
        return replace(Solution.without_point(program, Status.INFEASIBLE, "admm", "infeasible"), y=y / level)
    allowed = _RAY_TOLERANCE * descent / (1 + _largest(program.c))
    miss = max(_largest(state.residual / state.scaling.factors), _largest(state.gradient))
    if miss < allowed and program.cones.violation(-(program.A @ x)) < allowed:
        return replace(Solution.without_point(program, Status.UNBOUNDED, "admm", "unbounded"), x=x / descent)
    return None


class _Splitting:
    """The iterate. `A`, `b`, `point`, `slack`, `dual` and `residual` have scaled rows."""

    def __init__(self, program: ConicProgram, projection: ConeProjection, start: Solution | None) -> None:
        self.program, self._rows = program, sparse.csr_array(program.A)
        self.scaling, self.projection = RowScaling(program), projection
        self._anderson = Anderson(len(program.b))
        self.c, self.x = program.c, np.zeros(len(program.c)) if start is None else start.x
        self.point = np.zeros(len(program.b))
        if start is not None:
            self.scaling.rebalance(start.slack * self.scaling.factors, start.y / self.scaling.factors)
        self.penalty = _Penalty(1.0)
        self._scale_rows()
        cost = _length(self.A @ self._normal.solve(program.c))
        constant = _length(self.b - self.A @ self._normal.solve(self._transposed @ self.b))
        self.penalty = _Penalty(_FIRST_SHARE * cost / (constant or 1) or 1.0)
        if start is not None:
            slack, dual = start.slack * self.scaling.factors, start.y / self.scaling.factors
            if start.step_scale and slack.any() and dual.any():
                self.penalty.value = start.step_scale * _length(dual) / _length(slack)
            self.point = slack - dual / self.penalty.value
        if program.P is not None:
            self._factor()

    def _scale_rows(self) -> None:
        self.A = sparse.csr_array(sparse.diags_array(self.scaling.factors) @ self._rows)
        self._transposed, self.b = self.A.T, self.program.b * self.scaling.factors
        self._affine = self.b - self.A @ self.x
        self._factor()

    def _factor(self) -> None:
        P = self.program.P
        self._normal = NormalEquations(self.A, quadratic=None if P is None else P / self.penalty.value)

    def split(self, tracking: bool) -> None:
        """Part `point` into slack and dual, and find the x for the reflected point, and their `residual`."""
        self.slack = self.projection(self.point, tracking)
        self.dual = self.slack - self.point  # over the penalty
        # Solving for the change in x refines it from step to step, whatever the factor's ridge and rounding.
        excess = self._affine - self.slack
        excess -= self.dual
        self.x = self.x + self._normal.solve(self._transposed @ excess - self.gradient / self.penalty.value)
        self._affine = self.b - self.A @ self.x
        self.residual = self._affine - self.slack

    @property
    def gradient(self) -> Floats:
        return self.c if self.program.P is None else self.c + self.program.P @ self.x

    @property
    def y(self) -> Floats:
        return self.penalty.value * self.scaling.factors * self.dual

    @property
    def is_escaping(self) -> bool:
        b_size, c_size = 1 + _largest(self.program.b), 1 + _largest(self.program.c)
        return max(_largest(self.x) / b_size, _largest(self.y) / c_size) > _FAR

    def homogeneous(self) -> _Splitting:
        twin = copy(self)
        twin.b, twin.c, twin._affine = np.zeros_like(self.b), np.zeros_like(self.c), self._affine - self.b
        twin.projection, twin._anderson = (
            ConeProjection(self.program.cones, self.projection.threads),
            Anderson(len(self.b)),
        )
        return twin

    def solution(self, status: Status, steps: int, message: str) -> Solution:
        """Its step scale is free of the rows' scaling, which a warm start does not inherit."""
        proportion = _length(self.slack) / _length(self.dual) if self.dual.any() else None
        return Solution(self.program, status, self.x, self.y, "admm", steps, message, proportion)

    def advance(self) -> None:
        self.point = self._anderson.next_point(self.point, self.residual)

    def rebalance(self) -> None:
        change = self.scaling.rebalance(self.slack, self.dual)
        self.point = self.slack * change - self.dual / change
        self._scale_rows()
        self.projection.forget()
        self._anderson.forget()

    def adapt_penalty(self) -> bool:
        """The residual's part along the affine space is the dual's error, and the rest the primal's."""
        moved = self._transposed @ self.residual
        along = float(moved @ self._normal.solve(moved))
        change = self.penalty.adapt(float(self.residual @ self.residual) - along, along)
        if change != 1:
            self.point = self.slack - self.dual / change
            self._anderson.forget()
            if self.program.P is not None:
                self._factor()
        return change != 1


class _Penalty:
    """Residual balancing, after He, Yang and Wang."""

    def __init__(self, value: float) -> None:
        self.value, self._least, self._most = value, value / _PENALTY_RANGE, value * _PENALTY_RANGE
        self._imbalances: list[float] = []
        self._window, self._last_change = _FIRST_WINDOW, 1.0

    def adapt(self, primal: float, dual: float) -> float:
        """Take in the squared residuals. Returns the factor by which the value changed."""
        self._imbalances.append(math.log(max(primal, 1e-300)) / 2 - math.log(max(dual, 1e-300)) / 2)
        if len(self._imbalances) < (window := int(self._window)):
            return 1.0
        wanted = (_TARGET * math.exp(sum(self._imbalances[-window:]) / window)) ** _DAMPING
        change = min(
            max(wanted, 1 / _MOST_CHANGE, self._least / self.value), _MOST_CHANGE, self._most / self.value
        )
        if 1 / _LEAST_CHANGE < change < _LEAST_CHANGE:
            return 1.0
        if (change - 1) * (self._last_change - 1) < 0:
            self._window *= _WINDOW_GROWTH
        self.value, self._last_change, self._imbalances = self.value * change, change, []
        return change


def _largest(vector: Floats) -> float:
    return float(np.abs(vector).max(initial=0))


def _length(vector: Floats) -> float:
    return float(np.linalg.norm(vector))
