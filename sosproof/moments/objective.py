"""Objectives: the pseudo-expectation of a polynomial, plus convex functions of pseudo-expectations."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from flint import fmpq

from sosproof.algebra import InputError, Polynomial, rational
from sosproof.algebra.polynomial import ONE, ZERO
from sosproof.kernel.messages import brief
from sosproof.moments.batch import Batch
from sosproof.moments.parts import listed
from sosproof.moments.reading import Names, Polynomials
from sosproof.moments.space import Ring
from sosproof.sdp.program import Floats


@dataclass(frozen=True, eq=False)
class QuadraticForm:
    """`weight * left^T matrix right`, kept as an array since it may have a term for every pair."""

    left: Polynomials
    matrix: Floats
    right: Polynomials
    weight: fmpq = field(default_factory=lambda: ONE)
    meaning: str = ""

    @property
    def legend(self) -> str:
        """What the K of its text stands for."""
        shape = f"K is a {len(self.left)} by {len(self.right)} matrix of numbers"
        return f"{shape}: {self.meaning}" if self.meaning else shape

    def batch(self, ring: Ring) -> Batch:
        rows, columns = np.nonzero(self.matrix)
        products = ring.batch(self.left).times(ring.batch(self.right), rows, columns)
        return products.scaled(float(self.weight) * self.matrix[rows, columns]).summed(0 * rows, 1)

    def polynomial(self) -> Polynomial:
        rows = (zip(map(rational, row), self.right, strict=True) for row in self.matrix.tolist())
        products = (p * Polynomial.combination(row) for p, row in zip(self.left, rows, strict=True))
        return Polynomial.sum(products).scaled(self.weight)

    def __str__(self) -> str:
        return f"E[{listed(self.left)} K {listed(self.right)}^T]"


@dataclass(frozen=True, eq=False)
class Convex:
    """`weight` times a convex function of the vector of pseudo-expectations of `polynomials`."""

    kind: Literal["squared_norm", "norm", "largest"]
    polynomials: Polynomials
    weight: fmpq = field(default_factory=lambda: ONE)

    def at(self, means: Floats) -> float:
        value = {"squared_norm": means @ means, "norm": np.linalg.norm(means), "largest": means.max()}
        return float(self.weight) * float(value[self.kind])

    def feasible_slopes(self, slopes: Floats) -> Floats:
        """Nearby slopes of a linear function that lies below this one, up to a constant."""
        if self.kind == "largest":
            return np.asarray(slopes.clip(min=0) / slopes.clip(min=0).sum())
        return slopes / max(1.0, float(np.linalg.norm(slopes))) if self.kind == "norm" else slopes

    def minorant(self, slopes: Floats, unit: fmpq) -> tuple[Polynomial, fmpq]:
        """Exact p and c, with about these slopes, such that this term is at least E[p] + c."""
        exact = [int(units) * unit for units in np.rint(slopes / float(unit))]
        if self.kind == "largest":
            exact[int(slopes.argmax())] += 1 - sum(exact)
        while self.kind == "norm" and sum(s * s for s in exact) > 1:
            exact = [s * (1 - unit) for s in exact]
        constant = -sum((s * s for s in exact), ZERO) / 4 if self.kind == "squared_norm" else ZERO
        tangent = Polynomial.combination(zip(exact, self.polynomials, strict=True))
        return tangent.scaled(self.weight), constant * self.weight

    def __str__(self) -> str:
        return f"{self.kind}(E{listed(self.polynomials)})"


@dataclass(frozen=True, eq=False)
class Objective:
    """Build one from `quadratic_form`, `squared_norm`, `norm` and `largest`, by +, - and * with a number."""

    linear: Polynomial = field(default_factory=lambda: Polynomial({}))
    forms: tuple[QuadraticForm, ...] = ()
    convex: tuple[Convex, ...] = ()

    __array_ufunc__ = None  # so that a NumPy number on the left defers to __rmul__

    @staticmethod
    def of(value: Any, names: Names) -> Objective:
        if not isinstance(value, Objective):
            return Objective(names.polynomial(value))
        for p in value.ingredients():
            names.learn(p.atoms)
        return value

    def ingredients(self) -> list[Polynomial]:
        """Every polynomial that it is made from."""
        in_forms = [p for form in self.forms for p in (*form.left, *form.right)]
        return [self.linear, *in_forms, *(p for term in self.convex for p in term.polynomials)]

    def polynomial(self) -> Polynomial:
        """The part that is the pseudo-expectation of a polynomial, written out exactly."""
        return Polynomial.sum([self.linear, *(form.polynomial() for form in self.forms)])

    def batch(self, ring: Ring) -> Batch:
        """That part, followed by the polynomials of each convex term."""
        parts = Batch.concatenate([ring.batch([self.linear]), *(form.batch(ring) for form in self.forms)])
        linear = parts.summed(np.zeros(parts.count, dtype=np.int64), 1)
        return Batch.concatenate([linear, *(ring.batch(term.polynomials) for term in self.convex)])

    def __add__(self, other: Any) -> Objective:
        other = Objective.of(other, Names())
        return Objective(self.linear + other.linear, self.forms + other.forms, self.convex + other.convex)

    def __mul__(self, number: Any) -> Objective:
        factor = rational(number)
        return Objective(
            self.linear.scaled(factor),
            tuple(replace(form, weight=form.weight * factor) for form in self.forms if factor),
            tuple(replace(term, weight=term.weight * factor) for term in self.convex if factor),
        )

    def __truediv__(self, number: Any) -> Objective:
        return self * (1 / rational(number))

    def __neg__(self) -> Objective:
        return self * -1

    def __sub__(self, other: Any) -> Objective:
        return self + -Objective.of(other, Names())

    def __rsub__(self, other: Any) -> Objective:
        return Objective.of(other, Names()) - self

    __radd__ = __add__
    __rmul__ = __mul__

    def __str__(self) -> str:
        others: list[QuadraticForm | Convex] = [*self.forms, *self.convex]
        terms = [f"E[{brief(self.linear)}]"] if self.linear or not others else []
        terms += [("" if term.weight == 1 else f"{float(term.weight):g}*") + str(term) for term in others]
        return " + ".join(terms).replace("+ -", "- ")


def signed_for_minimizing(objective: Objective, maximize: bool) -> Objective:
    """The convex function to minimise."""
    signed = -objective if maximize else objective
    for term in signed.convex:
        if term.weight < 0:
            raise InputError(f"{term} is convex, so it can be minimised but not maximised")
    return signed


def quadratic_form(left: Any, matrix: Any, right: Any = None, *, meaning: str = "") -> Objective:
    """E[left^T matrix right], for a matrix of numbers. `right` is `left` unless given.

    A printed program calls the matrix K, and explains it with `meaning`.
    """
    names = Names()
    first = names.polynomials(left)
    second = first if right is None else names.polynomials(right)
    numbers = np.array(matrix, dtype=float)
    if numbers.shape != (len(first), len(second)) or not np.isfinite(numbers).all():
        raise InputError(f"quadratic_form needs a {len(first)} by {len(second)} matrix of finite numbers")
    return Objective(forms=(QuadraticForm(first, numbers, second, meaning=meaning),))


def _convex(kind: Literal["squared_norm", "norm", "largest"], polynomials: Any) -> Objective:
    entries = Names().polynomials(polynomials)
    if not entries:
        raise InputError(f"{kind} needs at least one polynomial")
    return Objective(convex=(Convex(kind, entries),))


def squared_norm(polynomials: Any) -> Objective:
    """The sum of E[p]^2. For the variables themselves, the squared norm of the pseudo-mean."""
    return _convex("squared_norm", polynomials)


def norm(polynomials: Any) -> Objective:
    """The Euclidean norm of the vector of E[p]."""
    return _convex("norm", polynomials)


def largest(polynomials: Any) -> Objective:
    """The largest E[p]."""
    return _convex("largest", polynomials)
