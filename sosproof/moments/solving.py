"""Solvers and frames in turn, until an answer stands up to a check."""

from __future__ import annotations

import math
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sosproof.algebra import Polynomial
from sosproof.moments.distribution import PseudoDistribution
from sosproof.moments.errors import BeyondDegree, Infeasible, SolverFailure, Unbounded
from sosproof.moments.frame import Frame, yardstick
from sosproof.moments.scaling import own_frame
from sosproof.sdp import Solution, Status
from sosproof.sdp.choice import is_first_order, solutions, solve

if TYPE_CHECKING:
    from sosproof.moments.compiled import CompiledProgram

# Estimated relative errors: that at which no more digits are sought, and the most that an answer may have.
_SETTLED, _ACCEPTABLE = 1e-6, 1e-4
_LARGE_MOMENT = 1e7  # solvers measure errors beside the moments, so beyond it "optimal" means little
# A solver that is good to 1e-8 places a minimiser to 1e-4, so a closer zoom could lose it.
_CLOSEST_ZOOM, _MOST_ZOOMS = 2e-3, 8
_MORE_DIGITS, _MORE_STEPS = 30, 300  # how many times closer ADMM may be asked to go, and in how many steps
_OUTSIDE = 10  # radii from a frame's centre
_MOST_ROWS_FOR_MORE_DIGITS = 1000  # a larger program is solved again only if its answer is not acceptable


def well_scaled(compiled: CompiledProgram) -> CompiledProgram:
    """In the guessed frame, unless it has a scaling already or is nearly in that frame."""
    program = compiled.program
    if program.frame.scaling is not None:
        return compiled
    # Whoever chooses the blocks has usually chosen the units too.
    frame, tolerable = program.guessed_frame(), 2 if program.is_standard else 16
    return compiled if frame.is_mild(tolerable) else compiled.in_frame(frame)


def doubt(found: PseudoDistribution) -> float:
    """How far the solver's errors could move the optimum."""
    solution, residuals = found.solution, found.residuals
    assert solution is not None
    # Beside huge multipliers, a small violation buys much of the objective. This bounds that loosely.
    bought = residuals.primal * np.abs(solution.y).max(initial=0) / 100
    cancelled = 1e-12 * solution.program.objective_size
    return float(residuals.gap + np.abs(solution.dual_error) @ np.abs(solution.x) + bought + cancelled)


def scale_of(found: PseudoDistribution, first: CompiledProgram) -> float:
    """The yardstick for its value, by the objective's terms in the frame that was tried first."""
    sizes = np.abs(first.objective_rows[:, first.index.degrees > 0].data)
    conic = first.conic
    varying = abs(found.value - (-1) ** first.program.maximizes * first.offset)
    spread = np.abs(conic.c).sum() + (0 if conic.P is None else abs(conic.P).sum())
    spread = float(max(spread, varying))
    # A few steep terms can make up the spread, and the finest must not be lost beside them.
    return (
        yardstick(found.value, spread, min(spread / 10, max(1.0, 100 * float(sizes.min(initial=varying)))))
        or 1.0
    )


@dataclass
class Solving:
    solver: str | None
    tolerance: float | None
    deadline: float  # on the clock of time.monotonic
    warm_start: PseudoDistribution | None = None
    max_iterations: int | None = None
    options: dict[str, Any] | None = None
    must_finish: bool = False  # otherwise a run that a limit stops is an answer
    notes: dict[str, str] = field(default_factory=dict)  # what was wrong with each solver's answer
    best: PseudoDistribution | None = None  # the answer with the least doubt, which may still be too much
    far_out: list[PseudoDistribution] = field(default_factory=list)  # feasible, but too large to trust
    is_disputed: bool = False  # a solver has said that there is no optimum
    own_sizes: list[float] | None = None  # of the objective, found when they are first needed

    def of(self, stated: CompiledProgram) -> PseudoDistribution:
        is_known = self.warm_start and self.warm_start.compiled.assembly is stated.assembly
        first = stated if is_known else well_scaled(stated)
        is_whole = is_known or self.max_iterations or stated.program.is_derived or not first.conic.c.any()
        if is_whole or (pruned := first.pruned()) is first:
            return self._refined(stated, first)
        # An optimum that is approached only as some moments grow, or not at all, shows only without them.
        bare, answer = replace(self), None
        try:
            with suppress(SolverFailure):
                answer = bare._refined(stated.pruned(), pruned)
        except Unbounded:
            with suppress(SolverFailure):
                self._refined(stated.minimizing(0), first.minimizing(0))  # it may be infeasible too
            raise
        try:
            return self._refined(stated, first, bare.best)
        except (SolverFailure, Infeasible, Unbounded):
            if answer is None:
                raise
            return answer

    def _refined(
        self, stated: CompiledProgram, first: CompiledProgram, reference: PseudoDistribution | None = None
    ) -> PseudoDistribution:
        """After the first frame, those around the best answer, and as a last resort the user's own."""
        may_zoom, zooms = stated.program.frame.scaling is None, 0
        waiting = [first, *[stated] * (may_zoom and first.program.frame.scaling is not None)]
        if reference and reference.program.frame is not first.program.frame and may_zoom:
            waiting.insert(0, stated.in_frame(reference.program.frame))
        while waiting:
            compiled, before = waiting.pop(0), self.best
            if stopped := self._run(compiled, first, reference):
                return before if before and self._is_acceptable(before, first) else stopped
            if self.best is None or self.best is before:
                continue
            if wider := before or reference:
                self.best = replace(self.best, coarser=(*wider.coarser, wider))
            if self._is_settled(self.best, first):
                break
            if may_zoom and zooms < _MOST_ZOOMS and (frame := _around(self.best)):
                waiting, zooms = [stated.in_frame(frame), *waiting], zooms + 1
            elif self._is_acceptable(self.best, first):
                break
        if self.best and self._is_acceptable(self.best, first):
            return self.best
        notes = "; ".join(f"{name} {note}" for name, note in self.notes.items())
        raise SolverFailure(
            f"no solver found an accurate pseudo-distribution: {notes}. "
            "Try a larger time_limit or tolerance, bounds on the variables, scaling=, or another degree",
            self.best,
        )

    def _run(
        self, compiled: CompiledProgram, first: CompiledProgram, reference: PseudoDistribution | None
    ) -> PseudoDistribution | None:
        """Improve on `best` with the solvers in turn. Returns the last iterate if a limit stops one."""
        start, most = self.warm_start.solution if self.warm_start else None, self.max_iterations
        for solution in solutions(
            compiled.conic, self.solver, self.tolerance, self._time_left, start, self.options, most
        ):
            is_over = solution.iterations >= (most or math.inf) or time.monotonic() > self.deadline
            is_stopped = solution.status is Status.INACCURATE and (is_over or self.options)
            is_verdict = solution.status in (Status.INFEASIBLE, Status.UNBOUNDED)
            if (is_stopped and not self.must_finish) or (is_verdict and compiled is first and not self.best):
                return compiled.read(solution)  # which raises a verdict
            self.is_disputed |= is_verdict
            if found := self._plausible(compiled, solution, [self.best, reference]):
                found = self._continued(found, first, reference)
                self.best = min(self.best or found, found, key=doubt)
                if found.accurate or self._is_acceptable(found, first):
                    break
        return None

    def _continued(
        self, found: PseudoDistribution, first: CompiledProgram, reference: PseudoDistribution | None
    ) -> PseudoDistribution:
        """ADMM's last digits are its cheapest, so it is asked for more before another frame is compiled."""
        solution, compiled = found.solution, found.compiled
        assert solution is not None
        if solution.solver != "admm" or not found.accurate or self.max_iterations or self.options:
            return found
        if self._is_settled(found, first):
            return found
        tolerance = (self.tolerance or _SETTLED) / _MORE_DIGITS
        closer = solve(
            compiled.conic, "admm", tolerance, self._time_left, solution, max_iterations=_MORE_STEPS
        )
        is_done = closer.status is Status.OPTIMAL
        return (is_done and self._plausible(compiled, closer, [self.best, reference])) or found

    @property
    def _time_left(self) -> float | None:
        return None if self.deadline == math.inf else self.deadline - time.monotonic()

    def _plausible(
        self, compiled: CompiledProgram, solution: Solution, others: list[PseudoDistribution | None]
    ) -> PseudoDistribution | None:
        """In a frame that does not suit the problem, a solver can be wrong without a sign of it."""
        if not solution.has_point:
            self.notes[solution.solver] = f"ended as {solution.status} ({solution.message})"
            return None
        found = compiled.read(solution)
        self.notes[solution.solver] = f"could be off by {doubt(found):.1g}"
        if found.residuals.primal > 100 * self._allowed * (1 + np.abs(compiled.conic.b).max()):
            self.notes[solution.solver] = f"missed the constraints by {found.residuals.primal:.1g}"
        elif compiled.program.frame.scaling and np.abs(found.moments).max() > _LARGE_MOMENT:
            self.notes[solution.solver] = "gave huge moments"
            self.far_out.append(found)
        elif not all(_agree(found, other) for other in others if other):
            self.notes[solution.solver] = "disagreed with the solution of an equivalent program"
        else:
            return found
        return None

    @property
    def _allowed(self) -> float:
        return max(_ACCEPTABLE, 100 * (self.tolerance or 0))

    def _is_acceptable(self, found: PseudoDistribution, first: CompiledProgram) -> bool:
        means = found.moments[found.compiled.index.degrees == 1]
        if found.compiled is not first and np.abs(means).max(initial=0) > _OUTSIDE:
            return False  # it was on its way out of the frame, where small errors count for much
        # A narrow frame can hold a local optimum, when a wider one has shown far better values.
        sign, scale = (-1) ** first.program.maximizes, scale_of(found, first)
        is_beaten = any(sign * (found.value - other.value) > scale for other in self.far_out)
        if is_beaten or (self.is_disputed and not found.accurate):
            return False
        is_feasible = found.residuals.primal <= self._allowed * (1 + np.abs(found.compiled.conic.b).max())
        return is_feasible and doubt(found) <= self._allowed * scale

    def _is_settled(self, found: PseudoDistribution, first: CompiledProgram) -> bool:
        assert found.solution is not None
        if not self._is_acceptable(found, first):
            return False
        if not first.conic.objective_size:
            return True
        if self.own_sizes is None:  # loose bounds make the yardstick too long
            self.own_sizes = _own_sizes(first)
        scale, own = scale_of(found, first), self.own_sizes
        if is_first_order(found.solution.solver) or first.size.rows > _MOST_ROWS_FOR_MORE_DIGITS:
            return doubt(found) <= self._allowed * (sum(own) or scale)
        size = min(scale, abs(found.value), max(own, default=scale))
        return doubt(found) <= max(_SETTLED, 100 * (self.tolerance or 0)) * size


def _own_sizes(compiled: CompiledProgram) -> list[float]:
    """Those of the objective's terms in the frame where they balance, if there is one."""
    frame = own_frame(objective := compiled.minimized.linear)
    return [float(abs(c)) for m, c in frame.inward(objective).terms.items() if m] if frame else []


def _agree(found: PseudoDistribution, rough: PseudoDistribution) -> bool:
    unseen = _SETTLED * rough.compiled.conic.objective_size + 4 * math.ulp(rough.value)
    return abs(found.value - rough.value) <= 100 * doubt(rough) + unseen + doubt(found)


def _around(rough: PseudoDistribution) -> Frame | None:
    """Coordinates around a rough solution, which keep the digits that cancelled, unless it has them."""
    frame, variables = rough.program.frame, rough.variables
    own = [frame.outward(Polynomial.of(v)) for v in variables]
    try:
        means, squares = rough.mean(own), rough.mean([u * u for u in own])
    except BeyondDegree:
        return None
    spreads = 2 * np.sqrt((squares - means**2).clip(min=0))
    radii = np.maximum(spreads, np.where(abs(means) > _OUTSIDE, abs(means), _CLOSEST_ZOOM))
    is_same = Frame().zoomed(variables, means, radii).is_mild()
    return None if is_same else frame.zoomed(variables, means, radii)
