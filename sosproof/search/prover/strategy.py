"""The order of attempts: every route gets a small effort, then a larger one, until one succeeds.

Effort is an estimate of seconds made from sizes alone, so a search repeats itself on any machine.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from numpy.linalg import LinAlgError

from sosproof import kernel
from sosproof.algebra import Call, LimitError, Polynomial, Relation
from sosproof.kernel import Step
from sosproof.rules.derived import constant, restate
from sosproof.search.prover.am_gm import by_means, is_beyond_squares
from sosproof.search.prover.direct import (
    MANY_VARIABLES,
    as_quadratic_form,
    by_cliques,
    from_own_terms,
    in_one_variable,
)
from sosproof.search.prover.evident import evident
from sosproof.search.prover.ladder import CONTRADICTION, FIXED, LEAST_COST, PLAIN, UNKNOWN, Ladder
from sosproof.search.prover.survey import Survey
from sosproof.search.prover.termwise import TermwiseLadder
from sosproof.search.reductions.coordinates import straighten
from sosproof.search.reductions.eliminate import (
    clear_denominators,
    eliminate_definitions,
    eliminate_linear,
    eliminate_nonlinear,
    eliminate_piecewise,
    move_to_bound,
    solve_for_radicands,
)
from sosproof.search.reductions.even_powers import halve_exponents
from sosproof.search.reductions.factor import (
    drop_signed_factors,
    each_factor,
    split_equality,
    split_on_factor,
)
from sosproof.search.reductions.goal import NO_DEGREE, Goal, Reduction, is_square
from sosproof.search.reductions.homogenise import homogenise
from sosproof.search.reductions.minimum import lower_to_minimum
from sosproof.search.reductions.negate import as_contradiction
from sosproof.search.reductions.ordering import order_variables
from sosproof.search.reductions.radicals import square_away
from sosproof.search.reductions.relevance import drop_all, drop_foreign, drop_unrelated
from sosproof.search.reductions.split import split_domain
from sosproof.search.reductions.sum_of_terms import SumOfTerms
from sosproof.search.reductions.terms import drop_positive_terms, is_long_sum, is_sum_of_terms, name_terms
from sosproof.search.reductions.tighten import tighten
from sosproof.search.run.budget import Budget

FIRST_EFFORT, GROWTH = 0.02, 3.0
_ALLOWANCE = 12  # all the work on one goal, as a multiple of its effort
_CLIQUE_EFFORTS = ((0.05, 0), (10.0, 2))  # the effort at which each extra degree is tried
_EFFORT_BEFORE_MEANS = 0.1  # a proof by squares is shorter and has a degree, so it gets the first turns
_SECONDS_A_TERM = 5e-5  # for the reductions of one goal
_FEW_CALLS = 4
_MOST_VARIABLES_FOR_CASES = 20
_EFFORT_BEFORE_CASES, _EFFORT_BEFORE_NEW_COORDINATES = 0.0058, 0.007  # just the lowest rungs


@dataclass(frozen=True)
class Options:
    sos_only: bool = False  # only proofs that have a degree
    max_degree: int | None = None
    by_terms: bool = True  # false below a goal that is itself tried term by term


def efforts(budget: Budget) -> Iterator[float]:
    """They end where one attempt would be expected to take several times what is left."""
    effort = FIRST_EFFORT
    while effort <= max(FIRST_EFFORT, min(10 * budget.remaining, 1e6)):
        yield effort
        effort *= GROWTH


class Search:
    """One goal, and all that has been tried for it."""

    def __init__(self, goal: Goal, options: Options, context: str = "") -> None:
        self.goal, self.options, self.context = goal, options, context
        self.proof = _immediate(goal)
        self.is_hopeless = False  # a point was seen where it is false, so a reduction lost too much
        self._survey = Survey(goal)
        self._restarted = self._tried_own_terms = False
        many = len(goal.atoms) >= MANY_VARIABLES and options.max_degree is None
        self._clique_efforts = list(_CLIQUE_EFFORTS if many else ())
        self._divisions: list[_Route] = []
        self._setup = _SECONDS_A_TERM * sum(
            len(p.terms) for p in (goal.target, *(f.polynomial for f in goal.facts))
        )
        self._work = 0.0
        self._paused_at: float | None = None

    def advance(self, effort: float, budget: Budget) -> Step | None:
        if self.proof is None and not self.is_hopeless and effort >= max(LEAST_COST, self._setup):
            budget.check()
            before = budget.work
            budget.work, self._setup = before + self._setup, 0
            # If one attempt outgrows the limits, the floats or the stack, the next effort tries the rest.
            with suppress(LimitError, OverflowError, LinAlgError, RecursionError):
                self.proof = self._within(effort, before + _ALLOWANCE * effort - self._work, budget)
            self._work += budget.work - before
        return self.proof

    def _within(self, effort: float, most_work: float, budget: Budget) -> Step | None:
        """Routes branch, so a round can cost far more than its effort. It then waits for a larger one."""
        for level in dict.fromkeys([self._paused_at or effort, effort]):
            self._paused_at = None
            for outcome in chain([None], self._outcomes(level, budget)):
                if outcome or self.is_hopeless:
                    return outcome
                if budget.work > most_work:
                    self._paused_at = level
                    return None
        return None

    def _outcomes(self, effort: float, budget: Budget) -> Iterator[Step | None]:
        if effort > FIRST_EFFORT or is_long_sum(self.goal):  # else clearing and squaring give a shorter proof
            yield from (route.advance(effort, budget) for route in self._termwise)
        if effort > FIRST_EFFORT:
            yield from (route.advance(effort, budget) for route in self._weakened)
        if self._replacement:
            if len(self._replacement.children) > 1:  # one short proof is better than one for each case
                yield from self._climb(_EFFORT_BEFORE_CASES * max(1, len(self.goal.equalities) / 3), budget)
            yield self._replacement.advance(effort, budget)
            self.is_hopeless = self._replacement.is_hopeless
            return
        if effort > FIRST_EFFORT or len(self.goal.atoms) >= MANY_VARIABLES:  # a short proof has had its turn
            yield self._as_quadratic_form
        if (effort >= _EFFORT_BEFORE_MEANS or is_beyond_squares(self.goal)) and not self.options.sos_only:
            yield self._by_means
        while self._clique_efforts and effort >= self._clique_efforts[0][0]:
            yield by_cliques(self.goal, self._clique_efforts.pop(0)[1], budget)
        yield from (route.advance(effort, budget) for route in self._early)
        if (
            0 < sum(isinstance(atom, Call) for atom in self.goal.target.atoms) <= _FEW_CALLS
        ):  # as a textbook would
            yield from (route.advance(min(effort, FIRST_EFFORT / 2), budget) for route in self._squared)
        yield from (route.advance(effort, budget) for route in self._in_roots)
        if self._straightened:
            # A proof in the user's own variables reads better, if it is as cheap.
            yield from self._climb(min(effort, _EFFORT_BEFORE_NEW_COORDINATES), budget)
            yield self._straightened.advance(effort, budget)
            self.is_hopeless = self._straightened.is_hopeless
            return
        self._survey.look(effort, budget)
        self.is_hopeless = self._survey.is_false
        if self.is_hopeless:
            return
        if self._survey.has_irrational_zeros and not self._restarted:  # earlier attempts lacked them
            self._ladder, self._restarted = self._new_ladder(), True
        if self._survey.is_feasible:
            self._ladder.forget_refutations()
        yield from self._climb(effort, budget)
        if not self._tried_own_terms:
            self._tried_own_terms = True
            yield from_own_terms(self.goal, budget)
        if self._survey.is_thorough:
            yield self._exactly_in_one_variable
            yield from (route.advance(effort, budget) for route in self._lowered)
        yield from (route.advance(effort, budget) for route in (*self._squared, *self._late))

    def _climb(self, effort: float, budget: Budget) -> Iterator[Step | None]:
        yield from (route.advance(effort, budget) for route in self._divisions)
        for attempt in self._ladder.within(effort):
            budget.check()
            budget.report(f"{attempt}{self.context}")
            budget.work += attempt.seconds
            if reduction := attempt.run(budget, self._survey.zeros):
                self._divisions += self._routes(reduction)
                yield self._divisions[-1].advance(max(effort, FIRST_EFFORT), budget)

    def _routes(self, *reductions: Reduction | None) -> list[_Route]:
        return [_Route(reduction, self) for reduction in reductions if reduction]

    @cached_property
    def _termwise(self) -> list[_Route]:
        if self.options.sos_only or not self.options.by_terms:
            return []
        share = 3 if is_long_sum(self.goal) else 0.5
        return self._routes(*(replace(reduction, share=share) for reduction in name_terms(self.goal)))

    @cached_property
    def _weakened(self) -> list[_Route]:
        is_first = NO_DEGREE not in self.goal.stage and not self.options.sos_only
        return self._routes(drop_positive_terms(self.goal)) if is_first else []

    @cached_property
    def _replacement(self) -> _Route | None:
        goal, real_reasoning = self.goal, not self.options.sos_only
        makers: list[Callable[[], Reduction | None]] = [
            lambda: as_contradiction(goal) if goal.claim.is_false else None,
            lambda: tighten(goal, keep_degree=not real_reasoning),
            lambda: clear_denominators(goal) if real_reasoning else None,
            lambda: eliminate_linear(goal, homogeneous_only=True),
            lambda: eliminate_piecewise(goal),
            lambda: self._by_cases,
            lambda: self._homogenised,
            lambda: eliminate_linear(goal),
            lambda: self._factored if NO_DEGREE in goal.stage else None,
        ]
        return next((_Route(r, self) for make in makers if (r := make()) and r.replaces), None)

    @cached_property
    def _homogenised(self) -> Reduction | None:
        return homogenise(self.goal)

    @cached_property
    def _by_cases(self) -> Reduction | None:
        return None if self.options.sos_only else split_equality(self.goal)

    @cached_property
    def _early(self) -> list[_Route]:
        # The whole may have a degree where a factor has none, so at first the factors must have one too.
        factored = (
            [_Route(self._factored, self, replace(self.options, sos_only=True))] if self._factored else []
        )
        return self._routes(drop_unrelated(self.goal)) + factored + self._routes(self._homogenised)

    @cached_property
    def _factored(self) -> Reduction | None:
        return drop_signed_factors(self.goal) or each_factor(self.goal)

    @cached_property
    def _squared(self) -> list[_Route]:
        return [] if self.options.sos_only else self._routes(*square_away(self.goal))

    @cached_property
    def _in_roots(self) -> list[_Route]:
        is_first = not self.options.sos_only and "squared" not in self.goal.stage
        return self._routes(solve_for_radicands(self.goal)) if is_first else []

    @cached_property
    def _straightened(self) -> _Route | None:
        return next(iter(self._routes(straighten(self.goal))), None)

    @cached_property
    def _as_quadratic_form(self) -> Step | None:
        return as_quadratic_form(self.goal)

    @cached_property
    def _by_means(self) -> Step | None:
        with suppress(LimitError):
            return by_means(self.goal)
        return None

    @cached_property
    def _exactly_in_one_variable(self) -> Step | None:
        return in_one_variable(self.goal)

    @cached_property
    def _lowered(self) -> list[_Route]:
        return self._routes(lower_to_minimum(self.goal, self._survey.explorer, self._survey.near_misses))

    @cached_property
    def _late(self) -> list[_Route]:
        goal = self.goal
        if self.options.sos_only or len(goal.atoms) > _MOST_VARIABLES_FOR_CASES:
            return self._routes(drop_foreign(goal))
        first = [self._factored, as_contradiction(goal), drop_all(goal)]
        if halved := halve_exponents(goal):
            return self._routes(*first, halved)
        if len(goal.symmetry) == 1 and (smaller := move_to_bound(goal) or eliminate_definitions(goal)):
            return self._routes(smaller, *first)
        if self._by_cases and self._by_cases.share == 1:
            return self._routes(*first, self._by_cases)
        ordered = order_variables(goal)
        others = [self._by_cases, split_on_factor(goal), drop_foreign(goal), eliminate_nonlinear(goal)]
        return self._routes(*first, ordered, *others, None if ordered else split_domain(goal))

    @cached_property
    def _ladder(self) -> Ladder:
        return self._new_ladder()

    def _new_ladder(self) -> Ladder:
        goal, forms = self.goal, [PLAIN]
        if goal.claim.is_false:
            forms.append(CONTRADICTION)
        elif not self.options.sos_only:
            forms += [CONTRADICTION] if "denominator" in goal.stage else [FIXED, UNKNOWN, CONTRADICTION]
        return Ladder(goal, forms, self.options.max_degree)


class _TermwiseSearch(Search):
    goal: SumOfTerms

    def _outcomes(self, effort: float, budget: Budget) -> Iterator[Step | None]:
        return self._climb(effort, budget)

    def _new_ladder(self) -> Ladder:
        return TermwiseLadder(self.goal)


class _Route:
    def __init__(self, reduction: Reduction, parent: Search, options: Options | None = None) -> None:
        self.reduction = reduction
        name = reduction.name
        context = parent.context + (f", {name}" if name and name not in parent.context else "")
        options = options or parent.options
        if options.by_terms and is_sum_of_terms(parent.goal):
            options = replace(options, by_terms=False)
        self.children = [
            (_TermwiseSearch if isinstance(goal, SumOfTerms) else Search)(goal, options, context)
            for goal in reduction.goals
        ]

    @property
    def is_hopeless(self) -> bool:
        return any(child.is_hopeless for child in self.children)

    def advance(self, effort: float, budget: Budget) -> Step | None:
        proofs = []
        for child in self.children:
            if self.is_hopeless or not (proof := child.advance(effort * self.reduction.share, budget)):
                return None
            proofs.append(proof)
        return self.reduction.finish(*proofs)


def _immediate(goal: Goal) -> Step | None:
    claim, p = goal.claim, goal.target
    if p.is_constant and not claim.is_false:
        return constant(p) if p else kernel.add([])
    for fact in goal.facts:
        if fact.conclusion.is_false:
            return kernel.absurd(fact, claim)
        if step := restate(fact, claim):
            return step
    if all(c > 0 and is_square(m) for m, c in p.terms.items()):
        halves = [(c, Polynomial({tuple((a, e // 2) for a, e in m): c / c})) for m, c in p.terms.items()]
        return step if (step := kernel.squares(halves)).conclusion.implies(claim) else None
    return None


class Prover:
    """The search for a claim of any kind. An equality is two inequalities."""

    def __init__(self, claim: Relation, facts: Sequence[Step], options: Options) -> None:
        p = claim.polynomial
        self.claim, self.options = claim, options
        sides = [Relation(p, ">="), Relation(-p, ">=")] if claim.kind == "==" else [claim]
        self.searches = [Search(Goal(side, facts), options) for side in sides]
        self.searches[0].proof = self.searches[0].proof or evident(claim, facts)

    def advance(self, effort: float, budget: Budget) -> Step | None:
        proofs = []
        for search in self.searches:
            if (proof := search.advance(effort, budget)) is None:
                return None
            if proof.conclusion.implies(self.claim):
                return proof
            proofs.append(proof)
        return kernel.equate(*proofs)


def find_proof(
    claim: Relation,
    facts: Sequence[Step],
    budget: Budget,
    sos_only: bool = False,
    max_degree: int | None = None,
) -> Step | None:
    """A step that concludes the claim, or something stronger on its polynomial. Raises OutOfTime."""
    prover = Prover(claim, facts, Options(sos_only, max_degree))
    return next(filter(None, (prover.advance(effort, budget) for effort in efforts(budget))), None)
