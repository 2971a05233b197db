"""A denominator that is a sum of nonnegative summands, and what holds where it vanishes."""

from dataclasses import dataclass
from functools import cached_property

from sosproof import kernel
from sosproof.algebra import Polynomial, Relation
from sosproof.algebra.gram import Square
from sosproof.algebra.polynomial import ONE
from sosproof.kernel import Step
from sosproof.rules.derived import product_of, root, suppose

Summand = tuple[tuple[Step, ...], Square]  # a product of facts, times a weighted square
_ONE: Square = ONE, Polynomial.of(1)


@dataclass(frozen=True, eq=False)
class Denominator:
    summands: tuple[Summand, ...]

    @cached_property
    def steps(self) -> list[Step]:
        return [
            product_of(facts if facts and square == _ONE else [*facts, kernel.squares([square])])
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
