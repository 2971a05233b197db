"""What the worker does for `pseudo_distribution`: solvers and scalings in turn, until an answer stands up."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from sosproof import sdp
from sosproof.algebra import FALSE, Polynomial
from sosproof.moments import (
    BeyondDegree,
    CompiledProgram,
    Infeasible,
    MomentProgram,
    PseudoDistribution,
    SolverFailure,
    Unbounded,
)
from sosproof.moments.hierarchy import in_frame, rescaled
from sosproof.proof import Proof
from sosproof.sdp.choice import LAST_RESORT_ITERATIONS
from sosproof.search.certificate.bound import prove_infeasible
from sosproof.search.certificate.faces_at_infinity import on_smaller_face
from sosproof.search.exact.dominance import dyadic_unit
from sosproof.search.pseudo.verdicts import exact_refutation, is_sound_ray, shown_unbounded
from sosproof.search.run.budget import Budget

_LARGE_MOMENT = 1e7  # beyond it a scaling was wrong, and hides the objective
_TOLERABLE_SCALE = 2
_ZOOM, _MOST_ZOOMS, _MOST_ROWS_FOR_MORE_DIGITS = 2e-3, 3, 1000
_VISIBLE_ERROR = 1e-8
_SHARE = 0.8  # of the remaining time that one solve may take
_USABLE_ERROR = 1e-4  # of a solution that missed the solver's own tolerance

Outcome = PseudoDistribution | Infeasible | Unbounded | SolverFailure


def solve(
    program: MomentProgram, tolerance: float | None, memory_limit: float | None, budget: Budget
) -> Outcome:
    """A solver cannot see a variable that is far from size 1, so then the automatic scaling goes first."""
    frames = [program]
    if may_rescale(program) and not (scaled := rescaled(program)).frame.is_mild():
        frames.insert(scaled.frame.is_mild(_TOLERABLE_SCALE), scaled)
    best: Outcome | None = None
    estimate: PseudoDistribution | None = None
    for number in range(len(frames) + _MOST_ZOOMS * may_rescale(program)):
        framed = frames[number] if number < len(frames) else _zoomed(program, estimate)
        if framed is None or (best and budget.remaining <= 0):
            break
        # In the user's own variables a solver can be wrong without a sign of it, so that binds no other.
        expected = estimate if estimate and estimate.program.frame.scaling else None
        attempts = _Attempts(framed.compile(memory_limit), tolerance, budget, expected)
        best = min(filter(None, [best, attempts.outcome()]), key=_rank)
        if _is_settled(best, tolerance):
            break
        budget.offer(best)
        previous, estimate = (
            estimate,
            min(filter(None, [estimate, attempts.estimate]), key=_doubt, default=None),
        )
        if number >= len(frames) and estimate is previous:
            break
    assert best
    return best


def _zoomed(program: MomentProgram, rough: PseudoDistribution | None) -> MomentProgram | None:
    """In coordinates around a rough solution, where the digits that cancelled are kept."""
    if rough is None or rough.solution is None or rough.solution.solver == "scs":
        return None
    frame = rough.program.frame
    own = [frame.outward(Polynomial.of(v)) for v in program.variables]
    try:
        means, squares = rough.mean(own), rough.mean([u * u for u in own])
    except BeyondDegree:
        return None
    radii = [dyadic_unit(r) for r in np.sqrt(4 * (squares - means**2).clip(min=0)).clip(_ZOOM, 1).tolist()]
    pairs = ((round(16 * mean / float(r)) * r / 16, r) for mean, r in zip(means.tolist(), radii, strict=True))
    return in_frame(program, frame.zoomed(dict(zip(program.variables, pairs, strict=True))))


def _rank(outcome: Outcome) -> tuple[int, float]:
    """Exact verdicts are best, then solutions, then numerical verdicts."""
    if isinstance(outcome, PseudoDistribution):
        return 1, _doubt(outcome)
    return 3 if isinstance(outcome, SolverFailure) else 2 * outcome.numerical, 0


def may_rescale(program: MomentProgram) -> bool:
    return program.frame.scaling is None and program.is_standard


def _is_settled(outcome: Outcome, tolerance: float | None) -> bool:
    if isinstance(outcome, PseudoDistribution):
        assert outcome.solution is not None
        if outcome.solution.solver == "scs" or outcome.compiled.size.rows > _MOST_ROWS_FOR_MORE_DIGITS:
            return _errors(outcome)[1] <= max(_USABLE_ERROR, 100 * (tolerance or 0))
        size = abs(outcome.value) + unit_near_zero(outcome) / 10
        return _doubt(outcome) <= max(1e-6, 100 * (tolerance or 0)) * size
    return _rank(outcome)[0] == 0


def refuted(program: MomentProgram, proof: Proof) -> Infeasible:
    reason = (
        "a checked refutation of them"
        if proof.claim == FALSE
        else "a checked proof of p <= -1, for a p whose pseudo-expectation they make nonnegative"
    )
    return Infeasible(f"{_none_exists(program)}, and .proof is {reason}", proof=proof)


def _none_exists(program: MomentProgram) -> str:
    return f"no pseudo-distribution{program.of_degree} satisfies the constraints"


class _Attempts:
    """An answer must agree with `expected`, the `estimate` from another scaling, however rough that is."""

    def __init__(
        self,
        compiled: CompiledProgram,
        tolerance: float | None,
        budget: Budget,
        expected: PseudoDistribution | None = None,
    ) -> None:
        self.compiled, self.tolerance, self.budget, self.expected = compiled, tolerance, budget, expected
        self.estimate: PseudoDistribution | None = None
        self.notes: dict[str, str] = {}  # what was wrong with each solver's answer

    def outcome(self) -> Outcome:
        compiled, budget = self.compiled, self.budget
        # A solver sees unboundedness only along a ray. Along a curve (min x), it shows without the idle rows.
        if compiled.conic.c.any() and (pruned := compiled.pruned()) is not compiled:
            first = sdp.solve(pruned.conic, budget.solver, self.tolerance, budget.remaining / 3)
            if first.status is sdp.Status.UNBOUNDED and self._unbounded:
                return self._unbounded
        names = self._solvers(compiled)
        for name in names:
            limit = LAST_RESORT_ITERATIONS if name == "scs" != names[0] else None
            solution = sdp.solve(
                compiled.conic, name, self.tolerance, _SHARE * budget.remaining, max_iterations=limit
            )
            if solution.has_point:
                found = compiled.read(solution)
                agrees = self.expected is None or _agree(found, self.expected)
                widest = max(compiled.conic.objective_size, unit_near_zero(found))
                if agrees and _is_usable(found, self.tolerance, widest):
                    self.estimate = min(self.estimate or found, found, key=_doubt)
                if not _is_usable(found, self.tolerance):
                    self.notes[name] = f"was off by {max(_errors(found)):.1g}"
                elif not agrees:
                    self.notes[name] = "disagreed with the solution in another scaling"
                else:
                    return self._unless_disproved(found)
            elif solution.status is sdp.Status.FAILED:
                self.notes[name] = f"failed ({solution.message})"
            else:
                self.notes[name] = f"called the program {solution.status}, which no check confirmed"
            if solution.status is sdp.Status.INFEASIBLE:
                if proof := prove_infeasible(compiled, compiled.dual(solution)):
                    return refuted(compiled.program, proof)
                if self._infeasible:
                    return self._infeasible
            elif (name in names[-2:] or solution.status is sdp.Status.UNBOUNDED) and self._unbounded:
                return self._unbounded
        notes = "; ".join(f"{name} {note}" for name, note in self.notes.items())
        return SolverFailure(
            f"no solver found an accurate pseudo-distribution: {notes}. "
            "Try a larger time_limit or tolerance, bounds on the variables, scaling=, or another degree"
        )

    def _unless_disproved(self, found: PseudoDistribution) -> Outcome:
        """A program that is only just infeasible, or unbounded along a thin valley, can look solved."""
        if _errors(found)[0] > _VISIBLE_ERROR and self._refuted_exactly:
            return self._refuted_exactly
        cost = np.abs(self.compiled.conic.c).max(initial=0) / (1 + abs(found.value))
        return (max(np.abs(found.moments).max(), cost) > _LARGE_MOMENT and self._unbounded) or found

    def _solvers(self, compiled: CompiledProgram) -> list[str]:
        budget = self.budget
        return [budget.solver] if budget.solver else sdp.suitable_solvers(compiled.conic, budget.remaining)

    @cached_property
    def _unbounded(self) -> Unbounded | None:
        return shown_unbounded(self.compiled, self.budget.share(0.5)) if self.compiled.conic.c.any() else None

    @cached_property
    def _infeasible(self) -> Infeasible | None:
        """One solver's ray may be inside the cone where another's is not, or be so on a smaller face."""
        program, budget, numerical = self.compiled.program, self.budget.share(0.5), None
        face: CompiledProgram | None = self.compiled.minimizing(0).pruned()
        while face is not None and budget.remaining > 0:
            for name in self._solvers(face):
                limit = LAST_RESORT_ITERATIONS if name == "scs" else None
                solution = sdp.solve(face.conic, name, time_limit=budget.remaining / 4, max_iterations=limit)
                if solution.status is not sdp.Status.INFEASIBLE or not np.isfinite(solution.y).all():
                    continue
                if proof := prove_infeasible(face, ray := face.dual(solution)):
                    return refuted(program, proof)
                if numerical is None and is_sound_ray(face, ray):
                    how = "numerical: a refutation holds to rounding error, but was not made exact"
                    numerical = Infeasible(f"{_none_exists(program)} ({how})", face, ray)
            face = on_smaller_face(face, budget.remaining)
        return self._refuted_exactly or numerical

    @cached_property
    def _refuted_exactly(self) -> Infeasible | None:
        proof = exact_refutation(self.compiled.minimizing(0).pruned(), self.budget.share(0.5))
        return None if proof is None else refuted(self.compiled.program, proof)


def _doubt(found: PseudoDistribution) -> float:
    """How far the solver's errors could move the optimum."""
    solution, residuals = found.solution, found.residuals
    assert solution is not None
    # Beside huge multipliers, a small violation buys much of the objective. This bounds that loosely.
    bought = residuals.primal * np.abs(solution.y).max(initial=0) / 100
    cancelled = 1e-12 * solution.program.objective_size
    return float(residuals.gap + np.abs(solution.dual_error) @ np.abs(solution.x) + bought + cancelled)


def unit_near_zero(found: PseudoDistribution) -> float:
    """The size beside which an error in a value near zero is measured."""
    return min(1.0, found.compiled.conic.objective_size or 1.0)


def _errors(found: PseudoDistribution, floor: float | None = None) -> tuple[float, float]:
    """The relative errors in the constraints and in the optimum."""
    compiled = found.compiled
    size = abs(found.value) + (floor or unit_near_zero(found))
    # Once the variables are rescaled, digits that cancel against the objective's constant are lost for good.
    size += 0 if compiled.program.frame.scaling is None else 1e-4 * abs(compiled.offset)
    return found.residuals.primal / (1 + np.abs(compiled.conic.b).max()), _doubt(found) / size


def _is_usable(found: PseudoDistribution, tolerance: float | None, floor: float | None = None) -> bool:
    """Solvers measure errors beside the moments, so with huge ones even "optimal" can mean little."""
    if found.program.frame.scaling is not None and np.abs(found.moments).max() > _LARGE_MOMENT:
        return False
    allowed = max(_USABLE_ERROR, tolerance or 0)
    return max(_errors(found, floor)) <= allowed * (100 if found.accurate else 1)


def has_sharp_value(found: PseudoDistribution) -> bool:
    return bool(_errors(found)[1] <= _USABLE_ERROR)


def _agree(found: PseudoDistribution, rough: PseudoDistribution) -> bool:
    unseen = 1e-6 * rough.compiled.conic.objective_size
    return abs(found.value - rough.value) <= 100 * _doubt(rough) + unseen + _doubt(found)
