"""From a multiple of the target to the target, with the points where the denominator vanishes dealt with."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from sosproof import kernel
from sosproof.algebra import Polynomial, Relation
from sosproof.algebra.gram import Square
from sosproof.algebra.polynomial import ONE
from sosproof.kernel import Step
from sosproof.rules.derived import product_of, root, suppose
from sosproof.search.certificate.bases import Shapes, exponents
from sosproof.search.certificate.parts import Part
from sosproof.search.reductions.goal import Goal, Reduction

Summand = tuple[tuple[Step, ...], Square]  # a product of facts, times a weighted square


@dataclass(frozen=True, eq=False)
class Denominator:
    summands: tuple[Summand, ...]

    @cached_property
    def steps(self) -> list[Step]:
        return [
            product_of(facts)
            if facts and square == (ONE, Polynomial.of(1))
            else Part(facts, ()).step([square])
            for facts, square in self.summands
        ]

    @cached_property
    def step(self) -> Step:
        return kernel.add(self.steps)

    @property
    def polynomial(self) -> Polynomial:
        return self.step.polynomial

    def where_it_vanishes(self) -> list[Step]:
        """If the sum is not positive then each summand is zero, and so is what it squares."""
        nonpositive, equalities = suppose(Relation(-self.polynomial, ">=")), []
        for k, (facts, (weight, q)) in enumerate(self.summands):
            others = [nonpositive, *self.steps[:k], *self.steps[k + 1 :]]
            negated = kernel.add(others, [1 / weight] * len(others))
            if q.is_constant:
                equalities.append(kernel.equate(kernel.add([self.steps[k]], [1 / weight]), negated))
            elif not facts:
                equalities.append(root(negated, q))
            elif (factor := product_of(facts)).kind == ">":
                equalities.append(root(kernel.divide(negated, factor, -q * q), q))
            else:
                equalities.append(root(negated * factor, factor.polynomial * q))
        return equalities


def standard_denominators(goal: Goal, shapes: Shapes) -> list[Denominator]:
    """For each grade, Polya's sum of linear facts if they bound its variables; else Reznick's of squares."""
    one, found = Polynomial.of(1), []
    unknowns = [Polynomial.of(atom) for atom in goal.atoms]
    linear = [fact for fact in goal.generators if fact.polynomial.total_degree == 1]
    for grade in dict.fromkeys(map(shapes.grade, unknowns)):
        constant: list[Summand] = [] if any(grade) else [((), (ONE, one))]
        own = [x for x in unknowns if shapes.grade(x) == grade]
        facts = [fact for fact in linear if shapes.grade(fact.polynomial) == grade]
        slopes = [
            np.array(
                [c / max(map(abs, f.polynomial.terms.values())) for c in f.polynomial.terms.values()],
                dtype=float,
            )
            @ exponents(f.polynomial, goal.atoms)
            for f in facts
        ]
        if facts and np.linalg.matrix_rank(np.array(slopes)) == len(own):
            found.append(Denominator((*constant, *(((fact,), (ONE, one)) for fact in facts))))
        if not found or found[-1].polynomial.is_constant or shapes.grade(found[-1].polynomial) != grade:
            found.append(Denominator((*constant, *(((), (ONE, x)) for x in own))))
    return [denominator for denominator in found if not denominator.polynomial.is_constant]


def divided(goal: Goal, denominators: Sequence[Denominator]) -> Reduction:
    """The first goal is the claim times the product of the denominators."""
    weak = [d for d in dict.fromkeys(denominators) if d.step.kind != ">"]
    positive = [suppose(Relation(d.polynomial, ">")) if d in weak else d.step for d in denominators]
    name = "where the denominator vanishes"

    def finish(multiple: Step, *at_zeros: Step) -> Step:
        step = kernel.divide(multiple, product_of(positive), goal.target)
        for denominator, at_zero in zip(weak, at_zeros, strict=True):
            step = kernel.cases(kernel.note(at_zero, name=name), step, -denominator.polynomial)
        return step

    goals = [goal.child(goal.claim, [*goal.facts, *d.where_it_vanishes()], "denominator") for d in weak]
    multiple = prod((d.polynomial for d in denominators), start=goal.target)
    return Reduction(name, [goal.child(Relation(multiple, goal.claim.kind), goal.facts), *goals], finish)
