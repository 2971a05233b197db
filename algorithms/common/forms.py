"""Homogeneous polynomials: the basis that their programs use, and the degrees that are within reach."""

from collections.abc import Sequence
from math import comb, factorial, prod
from typing import Any

import numpy as np

from sosproof.algebra import InputError, Polynomial, rational
from sosproof.algebra.numbers import whole_number
from sosproof.algorithms.common.exact import symbol
from sosproof.algorithms.common.validation import Array
from sosproof.moments import PseudoDistribution
from sosproof.moments.reduction import monomials


class Forms:
    """The forms of one degree in the variables u.

    Each monomial of `basis` is scaled by the root of its multinomial coefficient, as in Bombieri's norm. The
    identity is then about a Gram matrix of |u|^(2*degree), so a first-order solver treats all directions
    alike. The scales are whole, which makes a program's floats exact and its rounding quicker.
    """

    def __init__(self, u: Sequence[Polynomial], degree: int) -> None:
        self.u, self.degree = list(u), degree
        self.monomials = [m for p in monomials(list(map(symbol, u)), degree, lowest=degree) for m in p.terms]
        places = {atom: k for k, x in enumerate(self.u) for atom in x.atoms}
        self.factors = [[places[x] for x, power in m for _ in range(power)] for m in self.monomials]
        self.counts = [factorial(degree) // prod(factorial(power) for _, power in m) for m in self.monomials]
        self.scales = np.rint(np.sqrt(self.counts))
        self.basis = [Polynomial({m: rational(s)}) for m, s in zip(self.monomials, self.scales, strict=True)]
        self.norm = Polynomial.sum(x * x for x in u)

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
