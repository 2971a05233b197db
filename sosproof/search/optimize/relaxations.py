"""The relaxations of an optimisation problem, the cheapest first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from sosproof.algebra import Variable
from sosproof.moments import MomentProgram, Objective, ProgramSize, relaxation
from sosproof.moments.hierarchy import MOST_SHEARED
from sosproof.moments.sparsity import chordal_cliques
from sosproof.search.optimize.scaling import ScaledProblem

_MOST_EXTRA_DEGREE = 12
_FEWEST_VARIABLES_FOR_CLIQUES = 8


class Shape(NamedTuple):
    degree: int
    products: int  # the most inequalities in one product
    is_dense: bool

    def covers(self, other: Shape) -> bool:
        return all(mine >= theirs for mine, theirs in zip(self, other, strict=True))


@dataclass(frozen=True, eq=False)
class Relaxation:
    shape: Shape
    cliques: Sequence[Sequence[Variable]]
    scaled: ScaledProblem
    scaling: str | None = None  # on top of the problem's own

    @cached_property
    def program(self) -> MomentProgram:
        scaled, (degree, products, _) = self.scaled, self.shape
        return relaxation(
            scaled.relations,
            degree,
            Objective(scaled.objective),
            products=products,
            cliques=self.cliques,
            variables=scaled.variables,
            scaling=self.scaling,
        )

    def rescaled(self) -> Relaxation | None:
        """The same in the frame that its coefficients suggest, if that differs much."""
        if len(self.scaled.variables) > MOST_SHEARED:
            return None
        other = replace(self, scaling="auto")
        frame = other.program.frame
        return None if frame.is_mild(100) else replace(other, scaled=self.scaled.with_unit_for(frame))

    @cached_property
    def cost(self) -> float:
        return seconds_for(self.program.size)

    def __str__(self) -> str:
        products = f", products of up to {self.shape.products} hypotheses" * (self.shape.products > 1)
        cliques = f", on {len(self.cliques)} cliques" * (len(self.cliques) > 1)
        return f"the relaxation of degree {self.shape.degree}{products}{cliques}"


def seconds_for(size: ProgramSize) -> float:
    """An estimate from the size alone, so that a search repeats itself on any machine."""
    if size.rows > 1e12:
        return inf
    return 0.01 + 1e-4 * size.rows + 2e-5 * size.terms + 2e-7 * sum(n * k**3 for k, n in size.blocks.items())


class Hierarchy:
    """Relaxations by rising cost. Each one that is taken brings in the next degree and more products."""

    def __init__(self, scaled: ScaledProblem, max_degree: int | None) -> None:
        self.scaled, polynomials = scaled, [relation.polynomial for relation in scaled.relations]
        self.inequalities = [r.polynomial.total_degree for r in scaled.relations if r.kind != "=="]
        self.step = 1 if any(degree % 2 for degree in self.inequalities) else 2
        needed = max(2, *(p.total_degree for p in (scaled.objective, *polynomials)))
        first = needed + needed % self.step
        self.last = first + _MOST_EXTRA_DEGREE if max_degree is None else max_degree
        self.cliques: Sequence[Sequence[Variable]] = [scaled.variables]
        if len(scaled.variables) >= _FEWEST_VARIABLES_FOR_CLIQUES:
            links = {frozenset(v for v, _ in m) for m in scaled.objective.terms}
            self.cliques = chordal_cliques(scaled.variables, [*links, *(p.atoms for p in polynomials)])
        is_dense = max(map(len, self.cliques)) > 0.7 * len(scaled.variables)
        self.waiting: dict[Shape, Relaxation] = {}
        self.taken: list[Shape] = []
        self._next = [Shape(first, min(2, len(self.inequalities)), is_dense), Shape(first, 1, is_dense)]

    def within(self, effort: float) -> Iterator[Relaxation]:
        """Those not yet taken that cost no more than this; the first whatever it costs."""
        while True:
            for shape in map(self._tightened, self._next):
                if shape.degree <= self.last and shape not in self.waiting:
                    cliques = [self.scaled.variables] if shape.is_dense else self.cliques
                    self.waiting[shape] = Relaxation(shape, cliques, self.scaled)
            self._next = []
            self.waiting = {
                s: r
                for s, r in self.waiting.items()
                if s.degree <= self.last and not any(t.covers(s) for t in self.taken)
            }
            cheapest = min(self.waiting.values(), key=lambda r: r.cost, default=None)
            if cheapest is None or (self.taken and cheapest.cost > effort):
                return
            # A stronger one that costs little more spares a solve.
            affordable = [
                r
                for r in self.waiting.values()
                if r.shape.covers(cheapest.shape) and r.cost <= 1.5 * cheapest.cost
            ]
            chosen = max(affordable, key=lambda r: r.shape)
            degree, products, is_dense = chosen.shape
            self.taken.append(chosen.shape)
            self._next = [
                Shape(degree + self.step, products, is_dense),
                Shape(degree, products + 1, is_dense),
                Shape(degree, products, True),
            ]
            yield chosen

    def _tightened(self, shape: Shape) -> Shape:
        """With no more products than fit in its degree."""
        fitting = int((np.cumsum(sorted(self.inequalities)) <= shape.degree).sum())
        return shape._replace(products=max(1, min(shape.products, fitting)))
