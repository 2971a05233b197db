"""A dual solution as symbolic data: the numerical certificate of a bound."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from sosproof.moments.assembly import Assembly
from sosproof.moments.objective import Convex
from sosproof.moments.parts import Block, Condition, Expectations, MatrixBlock, Multiples, Products
from sosproof.sdp.program import Floats, unpack

_Kind = TypeVar("_Kind", bound=Condition)


@dataclass(frozen=True, eq=False)
class Dual:
    """Up to the solver's error and multiples of the rewriting equalities,

        f - level * N == the sum over `terms` of the part's polynomials, weighted by its array.

    N is the normalisation. f is the polynomial that is minimised (the negative of one that is maximised),
    with `weight * slopes @ polynomials` in place of each convex term; for a refutation f is 0. A block's
    array is its Gram matrix. The terms are in the order in which the pieces were added.
    """

    assembly: Assembly
    level: float
    weights: Floats  # one for each row of the assembly
    slopes: list[tuple[Convex, Floats]]

    @cached_property
    def terms(self) -> list[tuple[Condition, Floats]]:
        return [
            (
                part,
                unpack(self.weights[rows], part.order)
                if isinstance(part, Block | MatrixBlock)
                else self.weights[rows],
            )
            for part, rows in zip(self.assembly.parts, self.assembly.rows, strict=True)
        ]

    def towards(self, other: Dual, share: float) -> Dual:
        """The point at this share of the way to another dual solution of the same program."""
        pairs = zip(self.slopes, other.slopes, strict=True)
        return Dual(
            self.assembly,
            self.level + share * (other.level - self.level),
            self.weights + share * (other.weights - self.weights),
            [(term, mine + share * (theirs - mine)) for (term, mine), (_, theirs) in pairs],
        )

    def _of_kind(self, kind: type[_Kind]) -> list[tuple[_Kind, Floats]]:
        return [(part, values) for part, values in self.terms if isinstance(part, kind)]

    @property
    def blocks(self) -> list[tuple[Block, Floats]]:
        return self._of_kind(Block)

    @property
    def products(self) -> list[tuple[Products, Floats]]:
        return self._of_kind(Products)

    @property
    def multiples(self) -> list[tuple[Multiples, Floats]]:
        return self._of_kind(Multiples)

    @property
    def expectations(self) -> list[tuple[Expectations, Floats]]:
        return self._of_kind(Expectations)

    @property
    def matrices(self) -> list[tuple[MatrixBlock, Floats]]:
        return self._of_kind(MatrixBlock)
