"""Curves that follow equations: some coordinates are polynomials in t, and the others are solved for.

Each equation that is linear in an unknown eliminates it. One unknown s may remain, as a real root of a
polynomial P(t, s). Beyond the last real root of P's discriminant and of its resultant with a constraint,
that constraint keeps its sign along each root, so one exact point decides it for all larger t.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from sosproof.algebra import Atom, Polynomial, Relation, Variable
from sosproof.search.exact.roots import cauchy_bound
from sosproof.search.points.exact_solutions import points_on_line

_MOST_TERMS, _MOST_DEGREE = 300, 12  # of an equation; its resultants grow quickly with both
_ROOT = Variable("s")


class Quotient(NamedTuple):
    top: fmpq_mpoly
    bottom: fmpq_mpoly

    def of(self, p: fmpq_mpoly, place: int, degree: int) -> fmpq_mpoly:
        """p with this in one variable's place, times the bottom to the given degree."""
        terms = enumerate(_coefficients(p, place))
        return sum((c * self.top**k * self.bottom ** (degree - k) for k, c in terms), 0 * p)

    def put(self, place: int, value: Quotient) -> Quotient:
        degree = max(self.top.degrees()[place], self.bottom.degrees()[place])
        return Quotient(value.of(self.top, place, degree), value.of(self.bottom, place, degree))


class Branches:
    """The ring's variables are the atoms, then t, then one for a level of the objective."""

    def __init__(self, objective: Polynomial, relations: Sequence[Relation], atoms: Sequence[Atom]) -> None:
        self.time, self.level = len(atoms), len(atoms) + 1
        self.ring = fmpq_mpoly_ctx.get([f"x{k}" for k in range(len(atoms) + 2)])
        self.t, self.one = self.ring.gen(self.time), self.ring.constant(1)
        self.objective, *self.constraints = (
            p.to_flint(atoms).compose(*self.ring.gens()[: len(atoms)])
            for p in (objective, *(r.polynomial for r in relations))
        )
        self.relations = relations

    def escape(
        self,
        given: Sequence[fmpq_poly | None],
        equations: Sequence[fmpq_mpoly],
        scaling: Sequence[tuple[fmpq, fmpq]],
    ) -> list[str] | None:
        """A feasible curve with the given coordinates, on which the objective falls without bound.

        It is written with these centres and radii.
        """
        powers = ([] if p is None else enumerate(p.coeffs()) for p in given)
        images = [sum((c * self.t**k for k, c in terms), 0 * self.t) for terms in powers]
        unknowns = {k for k, p in enumerate(given) if p is None}
        images = [self.ring.gen(k) if k in unknowns else p for k, p in enumerate(images)]

        def along(p: fmpq_mpoly) -> Quotient:
            return Quotient(p.compose(*images, self.t, self.ring.gen(self.level)), self.one)

        stated = (
            Quotient(centre + radius * p, self.one)
            for p, (centre, radius) in zip(images, scaling, strict=True)
        )
        carried = [*map(along, [self.objective, *self.constraints]), *stated]
        for place, defining, values in self._solved([along(h).top for h in equations], unknowns, carried, []):
            root = self._escaping_root(place, defining, values[0], values[1:])
            if root is not None:
                return self._texts(place, defining, root, values[1 + len(self.constraints) :][: len(given)])
        return None

    def _solved(
        self,
        equations: list[fmpq_mpoly],
        unknowns: set[int],
        values: list[Quotient],
        divisors: list[Quotient],
        last: int = 0,
    ) -> Iterator[tuple[int, fmpq_mpoly, list[Quotient]]]:
        """The place of s, an irreducible P, and the values followed by all that was divided by."""
        equations = [h for h in equations if not h.is_zero()]
        if any(len(p) > _MOST_TERMS for p in (*equations, *(value.top for value in values))):
            return
        if not all(any(h.degrees()[k] for k in unknowns) for h in equations):
            return
        if not equations:
            if not unknowns:
                yield last, self.ring.gen(last), values + divisors
            return
        degree, _, number, place = min(
            (h.degrees()[k], len(h), n, k)
            for n, h in enumerate(equations)
            for k in unknowns
            if h.degrees()[k]
        )
        for factor, _ in equations[number].factor()[1] if degree <= _MOST_DEGREE else ():
            if factor.degrees()[place] == 1:
                constant, slope = _coefficients(factor, place)
                value = Quotient(-constant, slope)
                yield from self._solved(
                    [value.of(h, place, h.degrees()[place]) for h in equations],
                    unknowns - {place},
                    [other.put(place, value) for other in values],
                    [*(other.put(place, value) for other in divisors), Quotient(self.one, slope)],
                    place,
                )
            elif factor.degrees()[place] and len(unknowns) == 1:
                yield place, factor, values + divisors

    def _escaping_root(
        self, place: int, defining: fmpq_mpoly, objective: Quotient, others: Sequence[Quotient]
    ) -> int | None:
        """Which real root, from the left, meets the constraints and takes the objective to minus infinity."""
        bottoms = [value.bottom for value in (objective, *others)]
        if any(p.resultant(defining, place).is_zero() for p in bottoms):
            return None
        # The objective has a limit, and a finite one is a root of this polynomial's leading coefficient in t.
        levels = (objective.top - self.ring.gen(self.level) * objective.bottom).resultant(defining, place)
        floor = -cauchy_bound(_coefficients(levels, self.time)[-1])
        signed = [(floor * objective.bottom - objective.top) * objective.bottom]
        signed += [value.top * value.bottom for value in others[: len(self.relations)]]
        watched = [p.resultant(defining, place) for p in (defining.derivative(place), *bottoms, *signed)]
        far = max(map(cauchy_bound, [_coefficients(defining, place)[-1], *watched]))

        root = Polynomial.of(_ROOT)
        section, falls, *constraints = (
            Polynomial.sum(
                root**k * c(*[far] * self.ring.nvars()) for k, c in enumerate(_coefficients(p, place))
            )
            for p in (defining, *signed)
        )
        points = points_on_line({_ROOT: fmpq(0)}, {_ROOT: fmpq(1)}, [section], 1)
        for number, point in enumerate(sorted(points, key=lambda point: point.enclosed(root))):
            pairs = zip(constraints, self.relations, strict=True)
            if point.sign(falls) == 1 and all(point.decides(Relation(p, r.kind)) for p, r in pairs):
                return number
        return None

    def _texts(self, place: int, defining: fmpq_mpoly, number: int, values: Sequence[Quotient]) -> list[str]:
        import sympy

        t, s = sympy.symbols("t s", positive=True)

        def expression(p: fmpq_mpoly, root: Any) -> Any:
            terms = p.terms()
            return sum(
                sympy.Rational(int(c.p), int(c.q)) * t ** m[self.time] * root ** m[place] for m, c in terms
            )

        root: Any = sympy.Function("root")(expression(defining, s), number + 1)
        if defining.degrees()[place] == 2:
            c, b, a = (expression(p, s) for p in _coefficients(defining, place))
            side = (2 * number - 1) * sympy.sign(sympy.LC(a, t))
            root = (-b + side * sympy.sqrt(sympy.factor_terms(sympy.expand(b * b - 4 * a * c)))) / (2 * a)
        quotients = (sympy.cancel(expression(top, s) / expression(bottom, s)) for top, bottom in values)
        return [str(sympy.together(q.xreplace({s: root}))).replace("**", "^") for q in quotients]


def _coefficients(p: fmpq_mpoly, place: int) -> list[fmpq_mpoly]:
    """Of each power of one variable."""
    groups: list[dict[tuple[int, ...], fmpq]] = [{} for _ in range(p.degrees()[place] + 1)]
    for m, c in p.terms():
        groups[m[place]][(*m[:place], 0, *m[place + 1 :])] = c
    return list(map(p.context().from_dict, groups))
