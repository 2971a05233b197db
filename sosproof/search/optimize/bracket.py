"""The state of a minimisation: the best proved bound below, and the best points above."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from math import floor, log10, prod
from typing import Any

import numpy as np
from flint import fmpq

from sosproof import kernel
from sosproof.algebra import FALSE, Atom, Relation, Variable, fraction, rational
from sosproof.algebra.expression import natural_order
from sosproof.algebra.polynomial import ONE
from sosproof.algebra.system import Reading
from sosproof.kernel import Step
from sosproof.proof import Proof
from sosproof.rules.derived import constant, suppose
from sosproof.search.exact.points import Point, simplest_between
from sosproof.search.minimize_result import Findings
from sosproof.search.points.candidates import Candidate, Candidates, as_float
from sosproof.search.points.exact_solutions import exact_floats
from sosproof.search.points.explorer import Explorer
from sosproof.search.prover.context import Context

MOST_ATOMS_FOR_EXACT_ALGEBRA = 30
_MOST_OPTIMIZERS = 64


class Bracket:
    """`objective` is the user's times `sign`. Each function call in the problem is an atom of its own."""

    def __init__(
        self, reading: Reading, sign: int, stated: Relation, context: Context, tolerance: float
    ) -> None:
        self.reading, self.sign, self.context, self.tolerance = reading, sign, context, rational(tolerance)
        self.objective = stated.polynomial
        self.facts: Sequence[Step] = [
            fact for fact in context.facts(stated) if fact.polynomial.atoms or fact.conclusion.is_false
        ]
        polynomials = [self.objective, *(fact.polynomial for fact in self.facts)]
        atoms = {atom for p in polynomials for atom in p.atoms} or {Variable("a placeholder")}
        self.atoms: list[Atom] = sorted(atoms, key=natural_order)
        self.candidates = Candidates(self.objective, [fact.conclusion for fact in self.facts], self.atoms)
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

    @cached_property
    def _unit(self) -> fmpq:
        """The size of the objective's largest term over the box, where that is less than 1."""
        reach = np.maximum(-self.candidates.low, self.candidates.high)
        sizes = dict(
            zip(self.atoms, exact_floats(np.where((reach > 0) & (reach < 1), reach, 1)), strict=True)
        )
        terms = (
            prod([sizes[a] ** e for a, e in m], start=abs(c)) for m, c in self.objective.terms.items() if m
        )
        return min(ONE, max(terms, default=ONE))

    def slack_at(self, value: fmpq) -> fmpq:
        """The tolerance is relative to the value, or near zero to the objective's unit."""
        return self.tolerance * max(abs(value), self._unit)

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

    def raise_to(self, bound: fmpq, step: Step) -> bool:
        if (ceiling := self._ceiling) is not None and self._uses_ceiling(step):
            lower = min(bound, ceiling)
            below = kernel.add([step, constant(bound - lower)])
            above = kernel.add([suppose(Relation(self.objective - ceiling, ">")), constant(ceiling - lower)])
            bound, step = lower, kernel.cases(below, above, ceiling - self.objective)
        if improved := self.improves(bound):
            self.bound, self.step = bound, step
        return improved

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
        if (best := self.best) is None:
            return None
        return (
            best.value
            if best.is_simple
            else simple_near(best.value, max(abs(best.value), self._unit) / 10**10)
        )

    def simple_in_gap(self) -> fmpq | None:
        """An infimum that is not attained lies between the bound and the best value, and is neither."""
        if self.bound is None or (best := self.best) is None:
            return None
        return simple_near((best.value + self.bound) / 2, abs(best.value - self.bound) / 2)

    def findings(self, with_exact_point: bool = False) -> Findings:
        if self.step is not None and self.bound is None:
            return Findings(proof=self._proof(self.step, FALSE))
        inside = sorted(filter(None, map(self.candidates.moved_inside, self.points)), key=lambda c: c.value)
        optimal = [c for c in inside if self.attains(c)][:_MOST_OPTIMIZERS]
        proof = None
        if self.step is not None and self.bound is not None:
            proof = self._proof(self.step, Relation(self.objective - self.bound, ">="))
        return Findings(
            bound=None if self.bound is None else fraction(self.sign * self.bound),
            proof=proof,
            optimizers=[
                dict(items)
                for items in sorted({tuple(self.named(c.x.tolist(), 0.0).items()) for c in optimal})
            ],
            exact_point=self._exact_point(optimal) if with_exact_point else None,
            best_point=self.named(inside[0].x.tolist(), 0.0) if inside else None,
            best_value=as_float(self.sign * inside[0].value) if inside else None,
        )

    def _proof(self, step: Step, claim: Relation) -> Proof:
        step = step if step.conclusion.implies(claim) else kernel.absurd(step, claim)
        return Proof(step, claim, self.reading.system, self.context.domains)

    def named(self, values: Sequence[Any], zero: Any) -> dict[str, Any]:
        """A value for each of the user's variables, also those that play no part."""
        known = dict(zip(self.atoms, values, strict=True))
        return {v.name: known.get(v, zero) for v in self.reading.variables}

    def _exact_point(self, optimal: Sequence[Candidate]) -> dict[str, Any] | None:
        if self.bound is None:
            return None
        gap, relations = self.objective - self.bound, self.candidates.relations
        points = [
            Point(dict(zip(self.atoms, c.point, strict=True)))
            for c in optimal
            if c.is_simple and c.value == self.bound
        ]
        if optimal and not points and self.bound == self.simple_value() and len(self.atoms) <= 12:
            with suppress(np.linalg.LinAlgError, OverflowError):
                points = list(filter(None, [Explorer(gap, relations, self.atoms).zero_near(optimal[0].x)]))
        for point in points:
            if point.sign(gap) == 0 and all(map(point.decides, relations)):
                numbers = [point.number(a) if isinstance(a, Variable) else None for a in self.atoms]
                return self.named(numbers, fraction(fmpq(0)))
        return None


def decimal_below(value: fmpq, error: fmpq) -> fmpq:
    unit = fmpq(10) ** floor(log10(int(error.p)) - log10(int(error.q)) + 1e-9)
    return (value / unit).floor() * unit


def simple_near(value: fmpq, error: fmpq) -> fmpq | None:
    """A rational within the error whose denominator is too small for that to be chance.

    2,000,000 is as simple as 2, so a power of ten is free.
    """
    digits = round(log10(int(abs(value.p))) - log10(int(value.q))) if value else 0
    for power in (ONE, fmpq(10) ** digits) if abs(digits) > 2 else (ONE,):
        simplest = simplest_between((value - error) / power, (value + error) / power)
        if 300 * error / power * simplest.q**2 < 1:
            return simplest * power
    return None
