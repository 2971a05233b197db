"""Homogeneous polynomials: the basis that their programs use, and exact squares from a float Gram matrix."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from math import comb, factorial, prod
from typing import Any

import numpy as np
from flint import fmpq

from sosproof.algebra import InputError, Monomial, Polynomial, rational
from sosproof.algebra.atoms import monomial, monomial_product
from sosproof.algebra.gram import Square
from sosproof.algebra.numbers import whole_number
from sosproof.algorithms.common.exact import round_up, symbol
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.kernel import Step, squares
from sosproof.moments import MomentProgram, PseudoDistribution, SolverFailure, Unbounded
from sosproof.search.exact.dominance import dominant_squares

_FACTOR_BITS = 30


class Forms:
    """The forms of one degree in the variables u, and sums of their squares.

    Each monomial of `basis` is scaled by the root of its multinomial coefficient. The identity is then
    a Gram matrix of |u|^(2*degree), and a first-order solver treats all directions alike.
    """

    def __init__(self, u: Sequence[Polynomial], degree: int) -> None:
        self.u, self.degree = list(u), degree
        self.factors = list(combinations_with_replacement(range(len(u)), degree))
        atoms = list(map(symbol, u))
        self.monomials = [monomial((atoms[k], 1) for k in factors) for factors in self.factors]
        counts = [factorial(degree) / prod(map(factorial, Counter(f).values())) for f in self.factors]
        self.scales = np.sqrt(counts).round(4)
        self.basis = [Polynomial({m: rational(s)}) for m, s in zip(self.monomials, self.scales, strict=True)]
        self.norm = Polynomial.sum(x * x for x in u)

    def coordinates(self, p: Polynomial) -> Array:
        """A form of this degree in the basis."""
        return np.asarray(np.array([float(p.terms.get(m, 0)) for m in self.monomials]) / self.scales)

    @cached_property
    def _products(self) -> tuple[dict[Monomial, int], Rows]:
        """The monomials of twice the degree, numbered, and the number of each product of two."""
        numbers: dict[Monomial, int] = {}
        table = [
            [numbers.setdefault(monomial_product(a, b), len(numbers)) for b in self.monomials]
            for a in self.monomials
        ]
        return numbers, np.array(table)

    @cached_property
    def _halves(self) -> dict[Monomial, tuple[Monomial, Monomial]]:
        pairs = [*combinations_with_replacement(self.monomials, 2), *((m, m) for m in self.monomials)]
        return {monomial_product(a, b): (a, b) for a, b in pairs}

    def form(self, gram: Array) -> Polynomial:
        """The polynomial that has this Gram matrix, up to rounding."""
        numbers, table = self._products
        coefficients = np.bincount(table.ravel(), (np.outer(self.scales, self.scales) * gram).ravel())
        return Polynomial(dict(zip(numbers, map(rational, coefficients), strict=True)))

    def nearest_gram(self, p: Polynomial, gram: Array) -> Array:
        """The Gram matrix of p that is nearest to `gram`."""
        numbers, table = self._products
        weights = np.outer(self.scales, self.scales)
        wanted = np.array([float(p.terms.get(m, 0)) for m in numbers])
        missing = wanted - np.bincount(table.ravel(), (weights * gram).ravel())
        return np.asarray(
            gram + weights * (missing / np.bincount(table.ravel(), weights.ravel() ** 2))[table]
        )

    def squares_near(self, gram: Array) -> list[Square]:
        """Exact squares whose sum is close to the positive part of the Gram matrix."""
        values, vectors = np.linalg.eigh(gram)
        top = max(values[-1], 1e-300)
        large = values > top * 2.0**-_FACTOR_BITS
        exponent = _FACTOR_BITS - int(np.ceil(np.log2(top) / 2))
        factors = np.ldexp((vectors[:, large] * np.sqrt(values[large])).T * self.scales, exponent)
        weight = fmpq(4) ** -exponent
        return [
            (weight, Polynomial(dict(zip(self.monomials, map(fmpq, row), strict=True))))
            for row in np.rint(factors).astype(np.int64).tolist()
        ]

    def complete_squares(self, p: Polynomial) -> tuple[list[Square], dict[Monomial, fmpq]]:
        """Squares that sum to p plus a debt: so much of the square of each monomial."""
        found, debt = [], dict.fromkeys(self.monomials, fmpq(0))
        for m, c in p.terms.items():
            a, b = self._halves[m]
            if a == b:
                debt[a] -= c
            else:
                found.append((abs(c) / 2, Polynomial({a: fmpq(1), b: fmpq(1 if c > 0 else -1)})))
                debt[a] += abs(c) / 2
                debt[b] += abs(c) / 2
        found += monomial_squares({m: -owed for m, owed in debt.items() if owed < 0})
        return found, {m: owed for m, owed in debt.items() if owed > 0}

    def prove(self, p: Polynomial, gram: Array | None = None) -> Step | None:
        """`p >= 0`, if the Gram matrix of p that is nearest to `gram` is safely positive definite."""
        start = np.zeros((len(self.basis),) * 2) if gram is None else gram
        found = dominant_squares(p, self.basis, self.nearest_gram(p, start))
        return None if found is None else squares(found)

    def directions(self, E: PseudoDistribution) -> Array:
        """The principal directions of u, one to a row, the strongest first."""
        weighted = [self.norm ** (self.degree - 1) * x for x in self.u]
        return np.asarray(np.linalg.eigh(E.outer(weighted, self.u))[1].T[::-1])


def block_order(dimension: int, degree: int) -> int:
    """How many monomials of this degree there are."""
    return comb(dimension + degree - 1, degree)


def check_level(degree: Any, multiple: int, dimension: int = 1, largest_block: int = 1) -> int:
    """Half of a degree that the user gave, if its moment block in so many variables is within reach."""
    if whole_number("degree", degree, multiple, 16) % multiple:
        raise InputError(f"degree must be a multiple of {multiple}, not {degree}")
    if (order := block_order(dimension, int(degree) // 2)) > largest_block:
        raise InputError(
            f"degree {degree} is beyond reach with this many columns: it needs a moment matrix of order "
            f"{order:,}, and the limit is {largest_block}"
        )
    return int(degree) // 2


def monomial_squares(weights: dict[Monomial, fmpq]) -> list[Square]:
    return [(weight, Polynomial({m: fmpq(1)})) for m, weight in weights.items()]


@dataclass(frozen=True)
class RatioBound:
    """`step` concludes `constant * denominator - numerator >= 0`."""

    constant: fmpq
    step: Step
    pseudo_distribution: PseudoDistribution


def bound_ratio(forms: Forms, numerator: Polynomial, denominator: Polynomial) -> RatioBound | None:
    """About the least constant for which `constant * denominator - numerator` is a sum of squares.

    Both should have coefficients of moderate size.
    """
    size = float(max(map(abs, numerator.terms.values()), default=1))
    program = MomentProgram([])
    program.add_block(forms.basis)
    program.normalize(denominator)
    # Maximising a little more than the numerator leaves the dual room to be rounded.
    for margin in (1e-5, 1e-4, 1e-3, 1e-2):
        room = round_up(margin * size, 1)
        program.maximize((numerator + room * forms.norm**forms.degree) / round_up(size))
        try:
            E = program.solve(solver="scs", tolerance=margin / 30, max_iterations=4000)
        except (Unbounded, SolverFailure):  # SCS may run out of steps on its way to either
            return None
        constant = round_up(E.dual_value * float(round_up(size)), 5)
        gram = E.dual.blocks[0][1] * float(round_up(size)) + float(room) * np.eye(len(forms.basis))
        if step := forms.prove(constant * denominator - numerator, gram):
            return RatioBound(constant, step, E)
    return None
