"""What the worker does for `minimize`: better points and better proved bounds, until they meet."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np
from flint import fmpq

from sosproof import kernel
from sosproof.algebra import (
    FALSE,
    Expression,
    InputError,
    Polynomial,
    ProofError,
    Relation,
    fraction,
    rational,
)
from sosproof.algebra.system import Reading
from sosproof.kernel import Step
from sosproof.moments import (
    BeyondDegree,
    Infeasible,
    ProgramTooLarge,
    PseudoDistribution,
    SolverFailure,
    Unbounded,
)
from sosproof.sdp.program import Floats
from sosproof.search.certificate.bound import prove_bound, prove_infeasible
from sosproof.search.certificate.zeros import prove_nonnegative
from sosproof.search.given_squares import written_squares
from sosproof.search.minimize_result import Findings, number_text
from sosproof.search.optimize.atoms import atoms_of, gaussian_points, pseudo_mean, simple_means
from sosproof.search.optimize.bracket import MOST_ATOMS_FOR_EXACT_ALGEBRA, Bracket, decimal_below, simple_near
from sosproof.search.optimize.relaxations import Hierarchy, Relaxation
from sosproof.search.optimize.scaling import ScaledProblem
from sosproof.search.points.curves import escaping_curve
from sosproof.search.prover.context import Context
from sosproof.search.prover.strategy import FIRST_EFFORT, Options, Prover, efforts
from sosproof.search.run.budget import Budget, OutOfTime

_EFFORT_FOR_EXACTNESS, _SECONDS_FOR_EXACTNESS = 0.6, 8.0  # once the bound is within the tolerance
_HEAD_START = 10  # of relaxations over the general prover, on a finite set, where they end up tight
_CHEAP, _MOST_STALLS = 0.05, 3
_COSTLY = 0.3  # the estimate from which a relaxation is worth preparing for
_EFFORT_FOR_RUNAWAY, _RUNAWAY = 0.15, 1e9

Target = tuple[
    fmpq | None, float
]  # a bound to prove, or None for a contradiction, and its share of the effort


def search(reading: Reading, sign: int, max_degree: int | None, tolerance: float, budget: Budget) -> Findings:
    """Minimise `sign` times the objective."""
    written = reading.terms[0] if sign > 0 else Expression("-", reading.terms)
    stated = Relation.between(written, ">=", Polynomial.of(0))
    if max_degree is not None and stated.polynomial.total_degree > max_degree:
        raise InputError(
            f"the objective has degree {stated.polynomial.total_degree}, above degree={max_degree}"
        )
    context = Context(reading.system.hypotheses, Options(max_degree is not None, max_degree))
    if not context.define([stated, *reading.system.relations], budget):
        return Findings(reason="the problem was not shown to be defined wherever the hypotheses hold")
    with np.errstate(all="ignore"):
        bracket = Bracket(reading, sign, stated, context, tolerance)
        try:
            return _Search(bracket, budget).run(written)
        except OutOfTime as error:
            return replace(bracket.findings(), reason=str(error))


class _Search:
    def __init__(self, bracket: Bracket, budget: Budget) -> None:
        self.bracket, self.candidates, self.budget = bracket, bracket.candidates, budget
        self.is_small = len(bracket.atoms) <= MOST_ATOMS_FOR_EXACT_ALGEBRA
        self.provers: dict[
            fmpq | None, Prover
        ] = {}  # by the bound that each aims at; None is a contradiction
        self.level: fmpq | None = None  # the highest numerical optimum of a relaxation
        self.tight: Relaxation | None = None  # one whose optimum is the best point's value
        self.below: Hierarchy | None = None
        self.obstacle = "nothing is left that could be tried within the time limit"
        if (cap := bracket.context.options.max_degree) is not None:
            self.obstacle = f"nothing is left that could be tried at degree {cap}; allow a higher one"

    def run(self, written: Expression) -> Findings:
        bracket, budget = self.bracket, self.budget
        budget.report("a search for feasible points")
        self.candidates.explore_grid()
        self.candidates.explore(10 if len(bracket.objective.terms) < 100 else 2, budget)
        self._use_written_squares(written)
        hierarchy = Hierarchy(
            ScaledProblem.around_box(self.candidates, bracket.facts), bracket.context.options.max_degree
        )
        for turn, effort in enumerate(efforts(budget)):
            if bracket.bound is None and (curve := escaping_curve(self.candidates, budget, turn == 1)):
                return replace(bracket.findings(), curve=bracket.named(curve, "0"))
            self._climb(hierarchy, effort)
            if all(self.candidates.is_discrete) and not bracket.is_closed:
                self._climb(hierarchy, _HEAD_START * effort)
            if not bracket.is_closed and not self._runs_away():
                self._prove(self._targets(), effort)
                if effort > FIRST_EFFORT and not bracket.is_closed and (below := self._below_ceiling()):
                    self._climb(below, effort)
            if bracket.is_closed:
                self.obstacle = (
                    "the bound is reached only where a strict hypothesis fails, so it may be an infimum"
                )
                break
            if effort > _EFFORT_FOR_RUNAWAY and bracket.bound is None and self._runs_away():
                self.obstacle = (
                    "the objective seems to have no bound (numerical): a descent runs off to infinity"
                )
                break
            if self.is_small:
                self.candidates.explore(min(100, int(10 * effort**0.5)), budget)
        self._make_exact()
        return replace(bracket.findings(with_exact_point=True), reason=self.obstacle)

    def _below_ceiling(self) -> Hierarchy | None:
        """The relaxations of the points that are nearly as good as the best, where there is no box."""
        bracket, candidates = self.bracket, self.candidates
        is_open = not (np.isfinite(candidates.high - candidates.low) | candidates.is_discrete).all()
        is_wanted = is_open and self.is_small and not bracket.context.options.sos_only
        if self.below is None and is_wanted and bracket.best:
            facts = [*bracket.facts, bracket.suppose_ceiling(bracket.best)]
            self.below = Hierarchy(ScaledProblem.around_box(candidates, facts), None)
        return self.below

    def _raise_to(self, bound: fmpq, step: Step) -> None:
        if self.bracket.raise_to(bound, step) and not self.bracket.is_closed:
            self.budget.offer(self.bracket.findings())

    def _use_written_squares(self, written: Expression) -> None:
        """An objective written as a number plus squares, as a least-squares loss is, has that bound."""
        with suppress(InputError, ProofError):
            squares = [(w, q) for w, q in written_squares(written, "the objective") if not q.is_constant]
            step = kernel.squares(squares)
            self._raise_to((self.bracket.objective - step.polynomial).constant_term, step)

    def _runs_away(self) -> bool:
        best = self.bracket.best
        is_far = best is not None and bool(np.abs(best.x).max(initial=0) > _RUNAWAY)
        return is_far and self.bracket.has_feasible_point

    def _climb(self, hierarchy: Hierarchy, effort: float) -> None:
        """After a few relaxations in a row that gain nothing, the other methods have their turn."""
        bracket, stalls = self.bracket, 0
        for relaxation in hierarchy.within(effort):
            before = bracket.bound
            # A cheap one is solved even so, since it can show optimal points that no descent found.
            if bracket.is_closed and relaxation.cost > _COSTLY:
                return
            if not bracket.facts and not self.is_small and self._certify_best_point(relaxation):
                return
            if not bracket.facts and (relaxation.cost > 3 * _COSTLY or not self.is_small):
                starts = int(min(30, 4 * relaxation.cost)) if self.is_small else 0
                self.candidates.explore(starts, self.budget)  # the better the centre, the quicker the solve
                relaxation = self._recentred(relaxation) or relaxation
            level = self._solve(relaxation)
            if not bracket.is_closed and (rescaled := relaxation.rescaled()):
                relaxation, level = rescaled, self._solve(rescaled)
            best = bracket.best
            if best and level is not None and best.value - level < relaxation.scaled.unit / 10**4:
                self.tight = relaxation
                if (
                    not bracket.is_closed
                    and not self._certify_best_point(relaxation)
                    and (recentred := self._recentred(relaxation))
                ):
                    self._solve(recentred)
                if not self.is_small:  # the relaxation is tight, so a larger one would only be less accurate
                    self.obstacle = "the rest of the gap is within the solver's error"
                    hierarchy.last = 0
            stalls = 0 if bracket.has_gained_on(before) else stalls + 1
            if bracket.is_closed or stalls == _MOST_STALLS:
                return

    def _recentred(self, relaxation: Relaxation) -> Relaxation | None:
        if self.bracket.best is None:
            return None
        old, new = relaxation.scaled, relaxation.scaled.around_best_point(self.candidates)
        return (
            None
            if (new.centres, new.scales) == (old.centres, old.scales)
            else replace(relaxation, scaled=new)
        )

    def _certify_best_point(self, relaxation: Relaxation) -> bool:
        """The exact bound at a rational minimiser, from a relaxation that is tight."""
        bracket, best, budget = self.bracket, self.bracket.best, self.budget.share(1 / 3)
        if (
            best is None
            or not best.is_simple
            or bracket.objective.is_constant
            or not bracket.improves(best.value)
        ):
            return False
        scaled = ScaledProblem(self.candidates, relaxation.scaled.given, best.point, relaxation.scaled.scales)
        if not bracket.facts and any(m[0][1] == 1 == len(m) for m in scaled.objective.terms):
            return False  # the point is not stationary
        budget.report(f"{relaxation}, exact at the best point")
        zeros = [scaled.evaluation(c.point) for c in bracket.points if c.is_simple and c.value == best.value]
        relaxation = replace(relaxation, scaled=scaled)
        relaxation = (relaxation.scaling and relaxation.rescaled()) or relaxation
        with suppress(ProgramTooLarge, BeyondDegree, OutOfTime):
            if step := prove_nonnegative(relaxation.program.compile(), zeros, budget):
                self._raise_to(best.value, relaxation.scaled.restored(step))
        return bracket.bound == best.value

    def _solve(self, relaxation: Relaxation) -> fmpq | None:
        """Take points and a proved bound from one relaxation, and return its numerical optimum."""
        bracket, budget, scaled = self.bracket, self.budget, relaxation.scaled
        budget.check()
        budget.report(str(relaxation))
        accuracy = float(
            min(
                max(
                    bracket.slack_at(bracket.best.value if bracket.best else scaled.unit) / scaled.unit / 100,
                    fmpq(1, 10**9),
                ),
                fmpq(1, 10**4),
            )
        )
        try:
            compiled = relaxation.program.compile().pruned()
            E = compiled.solve(budget.solver, accuracy, max(1e-3, 0.6 * budget.remaining))
        except Infeasible as error:
            if error.dual and (refutation := prove_infeasible(compiled, error.dual)):
                bracket.refute(scaled.restored(refutation.root))
            return None
        except ProgramTooLarge:
            self.obstacle = f"{relaxation} does not fit in memory: it has {relaxation.program.size}"
            return None
        except (Unbounded, SolverFailure, BeyondDegree):
            return None
        level = scaled.value(rational(E.dual_value))
        if E.accurate:
            self.level = level if self.level is None else max(level, self.level)
        self._round(E, relaxation, level)
        if bracket.improves(level - bracket.slack_at(level) / 2) and not bracket.is_closed:
            proved = prove_bound(E, budget.remaining, solver=budget.solver, tolerance=accuracy)
            if proved:
                self._raise_to(
                    *bracket.shortened(
                        scaled.value(rational(proved.bound)), scaled.restored(proved.proof.root)
                    )
                )
        return level

    def _round(self, E: PseudoDistribution, relaxation: Relaxation, level: fmpq) -> None:
        scaled = relaxation.scaled

        def refine(points: Iterable[Floats]) -> None:
            for u in points:
                self.candidates.refine(scaled.point(u), self.budget)

        mean = pseudo_mean(E, scaled.variables)
        refine([mean, *atoms_of(E, scaled.variables)])
        if relaxation.scaling:  # where large terms cancel, a descent in floats goes astray
            for point in simple_means(E, scaled.variables):
                self.candidates.admit(scaled.point(point))
        best = self.bracket.best
        is_spread = best and not np.allclose(best.x, scaled.point(mean), rtol=1e-2, atol=1e-2)
        if best is None or is_spread or best.value - level > self.bracket.slack_at(level):
            refine(gaussian_points(E, scaled.variables, relaxation.cliques, 12 if self.is_small else 4))

    def _targets(self) -> list[Target]:
        """Bounds for the general prover, which has denominators and cases."""
        bracket, best = self.bracket, self.bracket.best
        if best is None:
            return [(None, 1.0)]
        slack, exact = bracket.slack_at(best.value), bracket.simple_value()
        near = decimal_below(best.value - slack / 4, slack / 4)
        targets: list[Target] = [(near, 1.0)] if exact is None else [(exact, 1.0), (near, 0.3)]
        if not bracket.has_feasible_point:  # only the closure may have points
            targets.insert(0, (None, 1.0))
        if bracket.bound is None:
            size = slack / bracket.tolerance
            targets.append((decimal_below(best.value - size / 10, size / 10), 0.1))
        return targets

    def _prove(self, targets: Iterable[Target], effort: float) -> None:
        bracket = self.bracket
        for bound, share in targets if self.is_small else ():
            if bound is not None and not bracket.improves(bound):
                continue
            claim = FALSE if bound is None else Relation(bracket.objective - bound, ">=")
            if bound not in self.provers:
                self.provers[bound] = Prover(claim, bracket.facts, bracket.context.options)
            aim = (
                "a contradiction"
                if bound is None
                else f"the bound {number_text(fraction(bracket.sign * bound))}"
            )
            budget = replace(self.budget, report=lambda text, aim=aim: self.budget.report(f"{aim}: {text}"))  # type: ignore[misc]
            if step := self.provers[bound].advance(effort * share, budget):
                if bound is None:
                    bracket.refute(step)
                    return
                self._raise_to(bound, step)

    def _make_exact(self) -> None:
        """Try for the simple rational that the optimum, or else the relaxation's, seems to be."""
        bracket = self.bracket
        exact = bracket.simple_value()
        if exact is None and bracket.is_closed:
            exact = bracket.simple_in_gap()
        elif not bracket.is_closed:
            exact = None if self.level is None else simple_near(self.level, bracket.slack_at(self.level) / 10)
        targets: list[Target] = [] if exact is None or not bracket.improves(exact) else [(exact, 1.0)]
        if bracket.is_closed and not bracket.has_feasible_point:  # only the closure may have points
            targets.append((None, 1.0))
        if not targets or bracket.bound is None:
            return
        self.budget.offer(bracket.findings())
        if not self.tight or self.tight.cost < _CHEAP:  # the prover's proofs are shorter, so it goes first
            with suppress(OutOfTime):
                self._prove(targets, FIRST_EFFORT)
        if self.tight:
            self._certify_best_point(self.tight)
        self.budget = replace(
            self.budget, deadline=min(self.budget.deadline, time.monotonic() + _SECONDS_FOR_EXACTNESS)
        )
        with suppress(OutOfTime):
            for effort in efforts(self.budget):
                if effort <= _EFFORT_FOR_EXACTNESS and bracket.bound is not None:
                    self._prove(targets, effort)
