"""The state of a minimisation: the best proved bound below, and the best points above."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from flint import fmpq

from sosproof import kernel
from sosproof.algebra import FALSE, Atom, Polynomial, Relation, Variable, fraction, rational
from sosproof.algebra.expression import natural_order
from sosproof.algebra.polynomial import ZERO
from sosproof.kernel import Step
from sosproof.moments.frame import yardstick
from sosproof.moments.scaling import likely_frames
from sosproof.proof import Derivation
from sosproof.rules.derived import constant, suppose
from sosproof.search.exact.numbers import as_float, as_floats, decimal_below, simple_near
from sosproof.search.exact.points import Point
from sosproof.search.minimize_result import Reply
from sosproof.search.points.candidates import Candidate, Candidates
from sosproof.search.points.explorer import Explorer
from sosproof.search.prover.context import Context
from sosproof.search.run.budget import Budget

_MOST_ATOMS_FOR_THE_PROVER, _MOST_ATOMS_FOR_NUMBER_FIELDS = 30, 12
_MOST_OPTIMIZERS = 64
_DIGITS = 10**10  # that a descent gives of the optimal value
_NEARBY = 30  # radii from a frame's centre


class Bracket:
    """`objective` is the user's times `sign`. Each function call in the problem is an atom of its own."""

    def __init__(
        self,
        variables: Sequence[Variable],
        sign: int,
        stated: Relation,
        context: Context,
        tolerance: float,
        budget: Budget,
    ) -> None:
        self.variables, self.sign, self.context, self.tolerance = (
            variables,
            sign,
            context,
            rational(tolerance),
        )
        self.objective = stated.polynomial
        self.facts: Sequence[Step] = [
            fact for fact in context.facts(stated) if fact.polynomial.atoms or fact.conclusion.is_false
        ]
        polynomials = [self.objective, *(fact.polynomial for fact in self.facts)]
        atoms = {atom for p in polynomials for atom in p.atoms} or {Variable("a placeholder")}
        self.atoms: list[Atom] = sorted(atoms, key=natural_order)
        self.is_small, self._offer = len(self.atoms) <= _MOST_ATOMS_FOR_THE_PROVER, budget.offer
        self.candidates = _explored(
            self.objective, [fact.conclusion for fact in self.facts], self.atoms, budget
        )
        self.bound: fmpq | None = None
        self.step: Step | None = None  # concludes `objective >= bound` or, with no bound, a contradiction
        self._ceiling: fmpq | None = None

    @property
    def points(self) -> list[Candidate]:
        """Without those that the bound exposes: they were feasible only to rounding error."""
        least = None if self.bound is None else self.bound - self.slack_at(self.bound)
        return [c for c in self.candidates.found if least is None or c.value >= least]

    @property
    def best(self) -> Candidate | None:
        return next(iter(self.points), None)

    @property
    def lowest(self) -> list[Candidate]:
        """The best point, and those that tie with it."""
        if (best := self.best) is None:
            return []
        error = self._scale_at(best.value) / _DIGITS
        return [c for c in self.points if c.value <= best.value + error]

    def _scale_at(self, value: fmpq) -> fmpq:
        candidates = self.candidates
        return yardstick(
            value, max(candidates.spread, abs(value - candidates.offset)), candidates.spread_at_best()
        )

    def slack_at(self, value: fmpq) -> fmpq:
        return self.tolerance * self._scale_at(value)

    def attains(self, candidate: Candidate) -> bool:
        return self.bound is not None and candidate.value - self.bound <= self.slack_at(self.bound)

    @property
    def is_closed(self) -> bool:
        return (self.step is not None and self.bound is None) or bool(self.best and self.attains(self.best))

    @property
    def has_feasible_point(self) -> bool:
        return any(map(self.candidates.moved_inside, self.points))

    def improves(self, bound: fmpq) -> bool:
        return self.bound is None or bound > self.bound

    def has_gained_on(self, earlier: fmpq | None) -> bool:
        return self.bound is not None and (earlier is None or self.bound > earlier + self.slack_at(earlier))

    def suppose_ceiling(self, best: Candidate) -> Step:
        """Only points below the best value matter. To suppose so often bounds the variables, as SoS needs."""
        room = self.slack_at(best.value) / self.tolerance / 10
        self._ceiling = decimal_below(best.value + 2 * room, room)
        return suppose(Relation(self._ceiling - self.objective, ">="))

    def raise_to(self, bound: fmpq, step: Step) -> None:
        if (ceiling := self._ceiling) is not None and self._uses_ceiling(step):
            lower = min(bound, ceiling)
            below = kernel.add([step, constant(bound - lower)])
            above = kernel.add([suppose(Relation(self.objective - ceiling, ">")), constant(ceiling - lower)])
            bound, step = lower, kernel.cases(below, above, ceiling - self.objective)
        if self.improves(bound):
            self.bound, self.step = bound, step
            if not self.is_closed:
                self._offer(self.findings())

    def refute(self, contradiction: Step) -> None:
        if self._ceiling is not None and self._uses_ceiling(contradiction):
            self.raise_to(self._ceiling, kernel.absurd(contradiction, self.objective >= self._ceiling))
        else:
            self.bound, self.step = None, contradiction

    def _uses_ceiling(self, step: Step) -> bool:
        return any((h.relation.polynomial + self.objective) == self._ceiling for h in step.hypotheses)

    def shortened(self, bound: fmpq, step: Step) -> tuple[fmpq, Step]:
        """The bound rounded down to a decimal, at a hundredth of the tolerance."""
        lower = decimal_below(bound, self.slack_at(bound) / 100)
        return lower, step if lower == bound else kernel.add([step, constant(bound - lower)])

    def simple_value(self) -> fmpq | None:
        """The best value, if it looks like a rational with a small denominator."""
        if (best := self.best) is None or best.is_simple:
            return best and best.value
        error = self._scale_at(best.value) / _DIGITS
        guesses = (
            (origin, simple_near(best.value - origin, error)) for origin in (ZERO, self.candidates.offset)
        )
        return next((origin + rest for origin, rest in guesses if rest is not None), None)

    def simple_in_gap(self) -> fmpq | None:
        """An infimum that is not attained lies between the bound and the best value, and is neither."""
        if self.bound is None or (best := self.best) is None:
            return None
        return simple_near((best.value + self.bound) / 2, abs(best.value - self.bound) / 2)

    def findings(self, with_exact_point: bool = False) -> Reply:
        if self.step is not None and self.bound is None:
            return Reply(derivation=self._derivation(self.step, FALSE))
        inside = sorted(filter(None, map(self.candidates.moved_inside, self.points)), key=lambda c: c.value)
        if inside:  # values that differ by rounding error are a tie, which the coordinates break
            least, error = inside[0].value, self._scale_at(inside[0].value) / _DIGITS
            inside.sort(key=lambda c: (((c.value - least) / error).floor(), c.x.round(6).tolist()))
        optimal = [c for c in inside if self.attains(c)][:_MOST_OPTIMIZERS]
        points = [self.named(self.candidates.in_floats(c), 0.0) for c in optimal or inside[:1]]
        derivation = None
        if self.step is not None and self.bound is not None:
            derivation = self._derivation(self.step, Relation(self.objective - self.bound, ">="))
        return Reply(
            bound=None if self.bound is None else fraction(self.sign * self.bound),
            derivation=derivation,
            optimizers=list({tuple(point.items()): point for point in points[: len(optimal)]}.values()),
            exact_point=self._exact_point(optimal) if with_exact_point else None,
            best_point=points[0] if points else None,
            best_value=as_float(self.sign * inside[0].value) if inside else None,
        )

    def _derivation(self, step: Step, claim: Relation) -> Derivation:
        step = step if step.conclusion.implies(claim) else kernel.absurd(step, claim)
        return Derivation((step,), tuple(self.context.domains))

    def named(self, values: Sequence[Any], zero: Any) -> dict[str, Any]:
        """A value for each of the user's variables, also those that play no part."""
        known = dict(zip(self.atoms, values, strict=True))
        return {v.name: known.get(v, zero) for v in self.variables}

    def _exact_point(self, optimal: Sequence[Candidate]) -> dict[str, Any] | None:
        if self.bound is None:
            return None
        candidates = self.candidates
        gap, relations = candidates.objective + candidates.offset - self.bound, candidates.relations
        exact = (c.point for c in optimal if c.is_simple and c.value == self.bound)
        points = [Point(dict(zip(self.atoms, point, strict=True))) for point in exact]
        if (
            optimal
            and not points
            and self.bound == self.simple_value()
            and len(self.atoms) <= _MOST_ATOMS_FOR_NUMBER_FIELDS
        ):
            with suppress(np.linalg.LinAlgError, OverflowError):
                points = list(filter(None, [Explorer(gap, relations, self.atoms).zero_near(optimal[0].x)]))
        for point in points:
            if point.sign(gap) == 0 and all(map(point.decides, relations)):
                stated = point.moved(
                    {a: point.value(candidates.frame.inward(Polynomial.of(a))) for a in self.atoms}
                )
                numbers = [stated.number(a) if isinstance(a, Variable) else None for a in self.atoms]
                return self.named(numbers, fraction(ZERO))
        return None


def _explored(
    objective: Polynomial, relations: Sequence[Relation], atoms: Sequence[Atom], budget: Budget
) -> Candidates:
    """The first points, in the narrowest frame that holds the best of them."""
    chosen = None
    for frame in likely_frames(atoms, relations, objective):
        candidates = Candidates(objective, relations, atoms, frame)
        candidates.explore_grid()
        candidates.explore(10 if len(objective.terms) < 100 else 2 if len(atoms) < 1000 else 1, budget)
        if chosen is not None:
            for own, other in ((candidates, chosen), (chosen, candidates)):
                for c in other.found[:4]:
                    own.refine(as_floats(own.inward(other.outward(c.point))), budget)
        if chosen is None or (candidates.found and np.abs(candidates.found[0].x).max() <= _NEARBY):
            chosen = candidates
    assert chosen
    return chosen
