"""What the worker does for `minimize`: better points and better proved bounds, until they meet."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sosproof import kernel
from sosproof.algebra import Expression, InputError, Polynomial, ProofError, Relation
from sosproof.algebra.system import Reading
from sosproof.kernel import Step
from sosproof.search.exact.numbers import simple_near
from sosproof.search.given_squares import written_squares
from sosproof.search.minimize_result import Reply
from sosproof.search.optimize.aiming import Aim, Provers, advance, aims
from sosproof.search.optimize.bracket import Bracket
from sosproof.search.optimize.climbing import Climbed, certify_best_point, climb
from sosproof.search.optimize.from_points import FromPoints
from sosproof.search.optimize.relaxations import Hierarchy
from sosproof.search.optimize.scaling import ScaledProblem, around_box
from sosproof.search.points.curves import escaping_curve
from sosproof.search.prover.chain import FIRST_EFFORT, Options
from sosproof.search.prover.context import Context
from sosproof.search.prover.strategy import efforts
from sosproof.search.run.budget import Budget, OutOfTime

_EFFORT_FOR_EXACTNESS, _SECONDS_FOR_EXACTNESS = 0.6, 8.0  # once the bound is within the tolerance
_HEAD_START = 10  # of relaxations over the general prover, on a finite set, where they end up tight
_CHEAP = 0.05  # the estimate in seconds of a relaxation that the prover can match in its first turn
_EFFORT_FOR_RUNAWAY, _RUNAWAY = 0.15, 1e9  # by then every cheap relaxation has failed to bound it


def search(reading: Reading, sign: int, max_degree: int | None, tolerance: float, budget: Budget) -> Reply:
    """Minimise `sign` times the objective."""
    written = reading.terms[0] if sign > 0 else Expression("-", reading.terms)
    stated = Relation.between(written, ">=", Polynomial.of(0))
    if max_degree is not None and stated.polynomial.total_degree > max_degree:
        raise InputError(
            f"the objective has degree {stated.polynomial.total_degree}, above degree={max_degree}"
        )
    context = Context(reading.system.hypotheses, Options(max_degree is not None, max_degree))
    if not context.define([stated, *reading.system.relations], budget):
        return Reply(reason="the problem was not shown to be defined wherever the hypotheses hold")
    with np.errstate(all="ignore"):
        budget.report("a search for feasible points")
        bracket = Bracket(reading.variables, sign, stated, context, tolerance, budget)
        try:
            _use_written_squares(bracket, written)
            return _narrowed(bracket, budget)
        except OutOfTime as error:
            return replace(bracket.findings(), reason=str(error))


def _use_written_squares(bracket: Bracket, written: Expression) -> None:
    """An objective written as a number plus squares, as a least-squares loss is, has that bound."""
    with suppress(InputError, ProofError):
        step = kernel.squares(
            [(w, q) for w, q in written_squares(written, "the objective") if not q.is_constant]
        )
        bracket.raise_to((bracket.objective - step.polynomial).constant_term, step)


def _narrowed(bracket: Bracket, budget: Budget) -> Reply:
    """Curves, relaxations, the prover and descents take turns, each time with more effort."""
    candidates, cap = bracket.candidates, bracket.context.options.max_degree
    hierarchy, below = _hierarchy(bracket, bracket.facts), None
    from_points = FromPoints(bracket, hierarchy)
    climbed: list[Climbed] = []
    provers: Provers = {}
    reason = ""
    for turn, effort in enumerate(efforts(budget)):
        is_proved = not _runs_away(bracket) and from_points.advance(effort, budget)
        if bracket.bound is None and (curve := escaping_curve(candidates, budget, turn == 1)):
            return replace(bracket.findings(), curve=bracket.named(curve, "0"))
        if not is_proved:
            climbed += climb(bracket, hierarchy, effort, budget)
        if all(candidates.is_discrete) and not bracket.is_closed:
            climbed += climb(bracket, hierarchy, _HEAD_START * effort, budget)
        if not bracket.is_closed and not _runs_away(bracket):
            advance(bracket, provers, aims(bracket), effort, budget)
            if turn and not bracket.is_closed and (below := below or _below_ceiling(bracket)):
                climbed += climb(bracket, below, effort, budget)
        if bracket.is_closed:
            reason = "the bound is reached only where a strict hypothesis fails, so it may be an infimum"
        elif effort > _EFFORT_FOR_RUNAWAY and bracket.bound is None and _runs_away(bracket):
            reason = "the objective seems to have no bound (numerical): a descent runs off to infinity"
        if reason:
            break
        candidates.explore(min(100, int(10 * effort**0.5)) * bracket.is_small, budget)
    if not from_points.is_final:
        _make_exact(bracket, climbed, provers, budget)
    limit = "within the time limit" if cap is None else f"at degree {cap}; allow a higher one"
    obstacles = [c.obstacle for c in climbed if c.obstacle] or [
        f"nothing is left that could be tried {limit}"
    ]
    return replace(bracket.findings(with_exact_point=True), reason=reason or obstacles[-1])


def _hierarchy(bracket: Bracket, facts: Sequence[Step]) -> Hierarchy:
    scaled = ScaledProblem(bracket.candidates, bracket.objective, facts, around_box(bracket.candidates))
    return Hierarchy(scaled, bracket.context.options.max_degree)


def _below_ceiling(bracket: Bracket) -> Hierarchy | None:
    """The relaxations of the points that are nearly as good as the best, where there is no box."""
    is_open = not (bracket.candidates.is_closed | bracket.candidates.is_discrete).all()
    if is_open and bracket.is_small and not bracket.context.options.sos_only and bracket.best:
        return _hierarchy(bracket, [*bracket.facts, bracket.suppose_ceiling(bracket.best)])
    return None


def _runs_away(bracket: Bracket) -> bool:
    best = bracket.best
    return best is not None and np.abs(best.x).max(initial=0) > _RUNAWAY and bracket.has_feasible_point


def _make_exact(bracket: Bracket, climbed: Sequence[Climbed], provers: Provers, budget: Budget) -> None:
    """Try for the simple rational that the optimum, or else the relaxation's, seems to be."""
    if bracket.is_closed:
        exact = bracket.simple_value()
        exact = bracket.simple_in_gap() if exact is None else exact
    else:
        level = max((c.level for c in climbed if c.level is not None), default=None)
        exact = None if level is None else simple_near(level, bracket.slack_at(level) / 10)
    wanted: list[Aim] = [] if exact is None or not bracket.improves(exact) else [(exact, 1.0)]
    if bracket.is_closed and not bracket.has_feasible_point:  # only the closure may have points
        wanted.append((None, 1.0))
    if not wanted or bracket.bound is None:
        return
    budget.offer(bracket.findings())
    tight = next((c.rung for c in reversed(climbed) if c.is_tight), None)
    if not tight or tight.cost < _CHEAP:  # the prover's proofs are shorter, so it goes first
        with suppress(OutOfTime):
            advance(bracket, provers, wanted, FIRST_EFFORT, budget)
    if tight:
        certify_best_point(bracket, tight, budget)
    budget = replace(budget, deadline=min(budget.deadline, time.monotonic() + _SECONDS_FOR_EXACTNESS))
    with suppress(OutOfTime):
        for effort in efforts(budget):
            if effort <= _EFFORT_FOR_EXACTNESS and bracket.bound is not None:
                advance(bracket, provers, wanted, effort, budget)
