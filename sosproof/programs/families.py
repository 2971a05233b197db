"""The conditions that a proof's pieces ask of a pseudo-expectation: each for every place of its indices."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from math import comb, prod
from typing import NamedTuple

from sosproof.algebra import Hypothesis, Polynomial, Variable, rename
from sosproof.algebra.indices import sort_of
from sosproof.kernel import Step
from sosproof.moments import ProgramSize
from sosproof.programs.spans import Roles, Span, open_indices, opened_averages, places
from sosproof.sdp import triangle_size

Sizes = Mapping[str, int]
Switches = dict[Variable, bool]  # True for a factor w, and False for 1 - w


class Factor(NamedTuple):
    """A constraint at some indices. With `for_all` it is a sum of squares in those variables, or zero."""

    polynomial: Polynomial
    for_all: frozenset[Variable]
    hypothesis: Hypothesis

    def half_degrees(self) -> range:
        """Those of the monomials beside its Gram matrix."""
        degrees = degrees_in(self.polynomial, self.for_all)
        return range(min(degrees) // 2, (max(degrees) + 1) // 2 + 1)


@lru_cache(maxsize=4096)
def degrees_in(p: Polynomial, symbols: frozenset[Variable]) -> frozenset[int]:
    opened = (opened_averages(m, symbols)[0] for m in p.terms)
    return frozenset([sum(e for v, e in own if not v.symbols.isdisjoint(symbols)) for own in opened] or [0])


@dataclass(frozen=True)
class Family:
    """With g the product of its factors and switches, E[g * b b^T] is PSD; for `multiples`, E[g*b] is 0."""

    factors: tuple[Factor, ...]
    switches: tuple[tuple[Variable, bool], ...]
    basis: Span
    multiples: bool
    origin: Step | None = field(default=None, compare=False)

    @cached_property
    def indices(self) -> list[str]:
        polynomials = [
            *(f.polynomial for f in self.factors),
            *(Polynomial.of(w) for w, _ in self.switches),
            *self.basis,
        ]
        own = (sorted(p.free_indices.difference(open_indices(p))) for p in polynomials)
        return list(dict.fromkeys(index for indices in own for index in indices))

    def renamed(self, names: Mapping[str, str]) -> Family:
        return replace(
            self,
            factors=tuple(f._replace(polynomial=rename(f.polynomial, names)) for f in self.factors),
            switches=tuple(sorted((w.renamed(names), on) for w, on in self.switches)),
            basis=tuple(rename(g, names) for g in self.basis),
        )

    @cached_property
    def symbols(self) -> frozenset[Variable]:
        return frozenset().union(*(p.symbols for p in (*self.multipliers, *self.basis)))

    @cached_property
    def multipliers(self) -> list[Polynomial]:
        switches = [Polynomial.of(w) if on else 1 - Polynomial.of(w) for w, on in self.switches]
        return [*switches, *(f.polynomial for f in self.factors)]

    def side(self, sizes: Sizes) -> int:
        """The order of the Gram matrix of its "for all" factors."""
        entries = sum(_entries(v, sizes) for f in self.factors for v in f.for_all)
        ranges = [f.half_degrees() for f in self.factors if f.for_all]
        degrees = range(sum(r[0] for r in ranges), sum(r[-1] for r in ranges) + 1)
        return sum(comb(entries + k - 1, k) for k in degrees) if entries else 1

    def size(self, roles: Roles, sizes: Sizes) -> ProgramSize:
        number, order, side = places(self.indices, sizes), roles.order(self.basis, sizes), self.side(sizes)
        with_bound = replace(roles, unknowns=roles.unknowns.union(*(f.for_all for f in self.factors)))
        length = prod(with_bound.length(g, sizes) for g in self.multipliers)
        terms = roles.terms(self.basis, sizes)
        if self.multiples:
            rows = number * order * (triangle_size(side) if side > 1 else 1)
            return ProgramSize(equalities=rows, terms=number * length * terms)
        moments, terms = number * triangle_size(order * side), number * length * triangle_size(terms)
        if order * side == 1:
            return ProgramSize(moments, inequalities=number, terms=terms)
        return ProgramSize(moments, {order * side: number}, terms=terms)


def _entries(v: Variable, sizes: Sizes) -> int:
    whole = places(v.indices, sizes)
    side = sizes[sort_of(v.indices[-1])] if v.form == "symmetric" else 1
    return whole // side * (side + 1) // 2
