"""Exact real points: rational ones, and those whose coordinates lie in one number field."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from math import prod
from typing import Any

from flint import arb, ctx, fmpq, fmpq_poly

from sosproof.algebra import Atom, Call, Monomial, Polynomial, Relation, fraction
from sosproof.search.exact.roots import Interval, isolating_intervals, narrowed

GENERATOR = fmpq_poly([0, 1])


class _NotInField(Exception):
    """A square root leads out of the field, or a function is not defined at the point."""


class Point:
    """Each coordinate is a polynomial in the real root of `minimal` that is `root`-th from the left."""

    def __init__(
        self, coordinates: Mapping[Atom, Any], minimal: fmpq_poly = GENERATOR, root: int = 0
    ) -> None:
        self.minimal, self.root, self.degree = minimal, root, minimal.degree()
        self.coordinates = {atom: fmpq_poly(value) % minimal for atom, value in coordinates.items()}
        self._monomials: dict[Monomial, fmpq_poly] = {(): fmpq_poly(1)}
        self._interval: Interval | None = None
        self._guesses: list[fmpq_poly] = []

    def moved(self, coordinates: Mapping[Atom, Any]) -> Point:
        return Point(coordinates, self.minimal, self.root)

    def on(self, atoms: Iterable[Atom]) -> Point:
        """Only these coordinates. The others stay as guesses at square roots, checked before use."""
        point = self.moved({atom: self.coordinates[atom] for atom in atoms})
        point._guesses = [value for atom, value in self.coordinates.items() if atom not in point.coordinates]
        return point

    def of_monomial(self, m: Monomial) -> fmpq_poly:
        if m not in self._monomials:
            self._monomials[m] = self.of_monomial(m[1:]) * self._of_atom(m[0][0]) ** m[0][1] % self.minimal
        return self._monomials[m]

    def value(self, p: Polynomial) -> fmpq_poly:
        return sum((self.of_monomial(m) * c for m, c in p.terms.items()), fmpq_poly(0))

    def _of_atom(self, atom: Atom) -> fmpq_poly:
        if not isinstance(atom, Call) or atom in self.coordinates:
            return self.coordinates[atom]
        first, last = self.value(atom.arguments[0]), self.value(atom.arguments[-1])
        if atom.function == "inverse" and first:
            divisor, inverse, _ = first.xgcd(self.minimal)
            return inverse / divisor[0]
        if (
            atom.function == "sqrt"
            and first.degree() < 1
            and first[0].p.is_square()
            and first[0].q.is_square()
        ):
            return fmpq_poly(first[0].sqrt())
        for guess in self._guesses if atom.function == "sqrt" else ():
            if guess * guess % self.minimal == first:
                return guess * self._sign(guess)
        if atom.function == "abs":
            return first * self._sign(first)
        if atom.function in ("min", "max"):
            return first if (self._sign(first - last) > 0) == (atom.function == "max") else last
        raise _NotInField

    def _sign(self, element: fmpq_poly) -> int:
        if element.degree() < 1:
            return (element[0] > 0) - (element[0] < 0)
        precision = 64
        while True:  # the element is not zero, so some enclosure excludes zero
            with ctx.workprec(precision):
                if sign := _sign_of_ball(self._ball(element)):
                    return sign
            precision *= 2

    def _ball(self, element: fmpq_poly) -> arb:
        if element.degree() < 1:
            return arb(element[0])
        self._interval = narrowed(
            self.minimal, self._interval or isolating_intervals(self.minimal)[self.root], ctx.prec
        )
        root, total = arb(self._interval[0]).union(arb(self._interval[1])), arb(0)
        for coefficient in reversed(element.coeffs()):
            total = total * root + coefficient
        return total

    def _enclosure(self, p: Polynomial) -> arb:
        def of_atom(atom: Atom) -> arb:
            with suppress(_NotInField):
                return self._ball(self._of_atom(atom))
            assert isinstance(atom, Call)
            first, last = self._enclosure(atom.arguments[0]), self._enclosure(atom.arguments[-1])
            if atom.function in ("inverse", "sqrt"):
                return 1 / first if atom.function == "inverse" else first.sqrt()
            return abs(first) if atom.function == "abs" else getattr(first, atom.function)(last)

        balls = {atom: of_atom(atom) for atom in p.atoms}
        return sum(
            (prod([balls[a] for a, e in m for _ in range(e)], start=arb(c)) for m, c in p.terms.items()),
            arb(0),
        )

    def sign(self, p: Polynomial) -> int | None:
        """The exact sign. With roots outside the field it comes from rigorous enclosures, or is None."""
        with suppress(_NotInField):
            return self._sign(self.value(p))
        for precision in (64, 1024):
            with ctx.workprec(precision):
                if sign := _sign_of_ball(self._enclosure(p)):
                    return sign
        return None

    def decides(self, relation: Relation) -> bool | None:
        sign = self.sign(relation.polynomial)
        return None if sign is None else relation.allows(sign)

    def enclosed(self, p: Polynomial) -> fmpq:
        """The value, to some 300 digits."""
        value = self.value(p)
        if value.degree() < 1:
            return value[0]
        with ctx.workprec(1024):
            return midpoint(self._ball(value))

    @cached_property
    def floats(self) -> dict[Atom, float]:
        with ctx.workprec(160):
            return {atom: float(self._ball(value)) for atom, value in self.coordinates.items()}

    def approximate(self, m: Monomial) -> float:
        return prod([self.floats[atom] ** exponent for atom, exponent in m])

    def number(self, atom: Atom) -> Fraction | Any:
        """A coordinate as a Fraction or, if it is irrational, as a SymPy number."""
        value = self.coordinates[atom]
        if value.degree() < 1:
            return fraction(value[0])
        import sympy

        minimal = sympy.Poly([int(c) for c in reversed(self.minimal.numer().coeffs())], sympy.Symbol("t"))
        root = minimal.real_roots()[self.root]
        return sympy.expand(sum(sympy.Rational(fraction(c)) * root**k for k, c in enumerate(value.coeffs())))


def midpoint(ball: arb) -> fmpq:
    mantissa, exponent = ball.mid().man_exp()
    return fmpq(mantissa) * fmpq(2) ** int(exponent)


def _sign_of_ball(ball: arb) -> int:
    return 1 if ball > 0 else -1 if ball < 0 else 0
