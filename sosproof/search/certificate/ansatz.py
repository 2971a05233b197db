"""The shape of a certificate: which facts it may multiply, and by what."""

from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod

from sosproof import kernel
from sosproof.algebra import Polynomial, average
from sosproof.kernel import Step


@dataclass(frozen=True)
class Part:
    """One summand of a certificate: `outside * E_over[facts * multiplier]`.

    If the first fact is an equality, the multiplier is any combination of the basis; otherwise it is a
    sum of squares of such combinations. `facts` and `outside` stand for their products.
    """

    facts: tuple[Step, ...]
    basis: tuple[Polynomial, ...]
    over: tuple[str, ...] = ()
    outside: tuple[Step, ...] = ()
    reducible: bool = False  # other parts hold every multiple of the equalities that these squares can reach

    @property
    def is_free(self) -> bool:
        return bool(self.facts) and self.facts[0].kind == "=="

    @property
    def is_plain(self) -> bool:
        """Whether the summand is just the factor times the multiplier."""
        return not self.over and not self.outside

    @cached_property
    def factor(self) -> Polynomial:
        return prod((fact.polynomial for fact in self.facts), start=Polynomial.of(1))

    def image(self, multiplier: Polynomial) -> Polynomial:
        """The summand for this multiplier."""
        inner = reduce(average, self.over, self.factor * multiplier if self.facts else multiplier)
        return prod((fact.polynomial for fact in self.outside), start=inner)

    def step(self, multiplier: Step | Polynomial) -> Step:
        """The summand as a proved fact, from a sum of squares or, for an equality, a polynomial."""
        if isinstance(multiplier, Polynomial):
            inner = kernel.multiply(reduce(kernel.product, self.facts), multiplier)
        else:
            inner = (
                kernel.product(reduce(kernel.product, self.facts), multiplier) if self.facts else multiplier
            )
        return reduce(kernel.product, self.outside, reduce(kernel.average, self.over, inner))
