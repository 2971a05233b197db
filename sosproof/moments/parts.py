"""The symbolic parts of a moment program: families of polynomials whose pseudo-expectations lie in a cone.

Each part gives all its `entries` at once in floating point (blocks do so together, through an `Expander`),
and any one `entry` exactly.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import comb, prod
from operator import mul

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial
from sosproof.algebra.atoms import monomial_product
from sosproof.algebra.numbers import binary_exponent
from sosproof.kernel.messages import brief
from sosproof.moments.batch import Batch, ranges
from sosproof.moments.frame import Frame
from sosproof.moments.reading import Polynomials
from sosproof.moments.size import ProgramSize
from sosproof.moments.space import Ring
from sosproof.sdp.program import Integers, triangle, triangle_size

UNIT = Polynomial.of(1)


class Expander:
    """Turns polynomials into batches, once for all the parts that share them."""

    def __init__(self, ring: Ring) -> None:
        self.ring = ring
        self._batches: dict[Polynomials, Batch] = {}

    def batch(self, polynomials: Polynomials) -> Batch:
        if polynomials not in self._batches:
            self._batches[polynomials] = self.ring.batch(polynomials)
        return self._batches[polynomials]

    def blocks(self, blocks: Sequence[Block]) -> Batch:
        """The entries of all of them in turn, by one product of batches: there may be many thousands."""
        bases = list(dict.fromkeys((block.basis, block.components) for block in blocks))
        elements = self.ring.batch(p for basis, _ in bases for p in basis)
        lengths, widths = np.array([(len(basis), width) for basis, width in bases]).T
        triangles = [triangle(order) for order in (lengths // widths).tolist()]
        sizes = np.array([len(rows) for rows, _, _ in triangles])
        entries, components = ranges(np.repeat(widths, sizes))
        homes = np.repeat(np.arange(len(bases)), sizes)[entries]
        starts = (np.cumsum(lengths) - lengths)[homes] + components
        left, right = (
            starts + np.concatenate([places[side] for places in triangles])[entries] * widths[homes]
            for side in (0, 1)
        )
        grams = elements.times(elements, left, right).summed(entries, int(sizes.sum()))
        if len(bases) == len(blocks) and not any(block.factors for block in blocks):
            return grams
        numbers = {basis: k for k, basis in enumerate(bases)}
        own = np.array([numbers[block.basis, block.components] for block in blocks])
        owners, places = ranges(sizes[own])
        multipliers = self.ring.batch(block.multiplier for block in blocks)
        return grams.times(multipliers, (np.cumsum(sizes) - sizes)[own][owners] + places, owners)


@dataclass(frozen=True, eq=False)
class Block:
    """E[g * b b^T] is PSD, for g the product of `factors`.

    With several `components`, each element of the basis is a vector of that many polynomials.
    """

    basis: Polynomials
    factors: Polynomials = ()
    components: int = 1

    @property
    def order(self) -> int:
        return len(self.basis) // self.components

    @property
    def multiplier(self) -> Polynomial:
        return reduce(mul, self.factors) if self.factors else UNIT

    def entry(self, i: int, j: int) -> Polynomial:
        width = self.components
        if width == 1 and not self.factors and len(self.basis[i].terms) == 1 == len(self.basis[j].terms):
            ((m, c),), ((n, d),) = self.basis[i].terms.items(), self.basis[j].terms.items()
            return Polynomial({monomial_product(m, n): c * d})
        products = [self.basis[i * width + k] * self.basis[j * width + k] for k in range(width)]
        return reduce(mul, self.factors, products[0] if width == 1 else Polynomial.sum(products))

    def restricted(self, kept: Sequence[int]) -> Block:
        width = self.components
        return replace(self, basis=tuple(p for k in kept for p in self.basis[k * width : (k + 1) * width]))

    def normalized(self, frame: Frame) -> Block:
        return replace(self, factors=tuple(map(frame.normalized, self.factors)))

    def combined(self, vectors: Sequence[Sequence[fmpq]]) -> Block:
        """With these combinations of a basis of single polynomials."""
        terms = ([(c, b) for c, b in zip(vector, self.basis, strict=True) if c] for vector in vectors)
        return replace(self, basis=tuple(map(Polynomial.combination, terms)))

    def size(self) -> ProgramSize:
        lengths = [term_count(self.basis[k :: self.components]) for k in range(self.components)]
        terms = sum(map(triangle_size, lengths)) * prod(len(g.terms) for g in self.factors)
        variables = len(frozenset().union(*(p.atoms for p in self.basis)))
        degree = 2 * max(p.total_degree for p in self.basis)
        moments = min(terms, comb(variables + degree, degree) * len(self.multiplier.terms))
        return ProgramSize(moments, {self.order: 1}, terms=terms)

    def __str__(self) -> str:
        factors = "".join(f"({brief(g, 60)}) * " for g in self.factors)
        rows = [listed(self.basis[k : k + self.components]) for k in (0, len(self.basis) - self.components)]
        basis = listed(self.basis) if self.components == 1 else f"[{rows[0]}, ..., {rows[1]}]"
        return f"E[{factors}b b^T] PSD, of order {self.order}, for b = {basis}"


@dataclass(frozen=True, eq=False)
class MatrixBlock:
    """The Kronecker product E[b b^T (x) F] is PSD. `matrix` has the entries of F, row by row."""

    matrix: Polynomials
    side: int
    basis: Polynomials = (UNIT,)

    @property
    def order(self) -> int:
        return self.side * len(self.basis)

    def entries(self, expander: Expander) -> Batch:
        rows, columns, _ = triangle(self.order)
        (i, a), (j, b) = np.divmod(rows, self.side), np.divmod(columns, self.side)
        basis = expander.batch(self.basis)
        return basis.times(basis, i, j).times(
            expander.batch(self.matrix), np.arange(len(a)), a * self.side + b
        )

    def entry(self, row: int, column: int) -> Polynomial:
        (i, a), (j, b) = divmod(row, self.side), divmod(column, self.side)
        return self.basis[i] * self.basis[j] * self.matrix[a * self.side + b]

    def normalized(self, frame: Frame) -> MatrixBlock:
        """The same condition, on D F D for a diagonal D that brings F's diagonal to about 1."""
        units = [frame.unit(p) for p in self.matrix[:: self.side + 1]]
        roots = [fmpq(2) ** int(binary_exponent(u) / 2) for u in units]
        factors = (left * right for left in roots for right in roots)
        return replace(self, matrix=tuple(map(Polynomial.scaled, self.matrix, factors)))

    def size(self) -> ProgramSize:
        return ProgramSize(
            0, {self.order: 1}, terms=term_count(self.matrix) * triangle_size(term_count(self.basis))
        )

    def __str__(self) -> str:
        shown = f"F = [{listed(self.matrix[: self.side])}, ...] of order {self.side}"
        if self.basis == (UNIT,):
            return f"E[F] PSD, for {shown}"
        return f"E[b b^T (x) F] PSD, for {shown} and b = {listed(self.basis)}"


@dataclass(frozen=True, eq=False)
class Products:
    """E[g] >= 0 for products g. A row of `choices` has the places of its factors, padded with -1."""

    factors: Polynomials
    choices: Integers

    @property
    def count(self) -> int:
        return len(self.choices)

    def chosen(self, row: int) -> Polynomials:
        return tuple(self.factors[k] for k in self.choices[row] if k >= 0)

    def entries(self, expander: Expander) -> Batch:
        factors = expander.batch((*self.factors, UNIT))
        products = Batch.of_monomials(np.zeros((self.count, 0), dtype=np.int32))
        for done, column in enumerate(self.choices.T):
            products = (products.merged() if done > 1 else products).times(
                factors, np.arange(self.count), column
            )
        return products

    def entry(self, row: int) -> Polynomial:
        return reduce(mul, self.chosen(row), UNIT)

    def normalized(self, frame: Frame) -> Products:
        return replace(self, factors=tuple(map(frame.normalized, self.factors)))

    def restricted(self, kept: Sequence[int]) -> Products:
        return replace(self, choices=self.choices[list(kept)])

    def size(self) -> ProgramSize:
        lengths = np.array([*(len(g.terms) for g in self.factors), 1.0])
        return ProgramSize(inequalities=self.count, terms=int(lengths[self.choices].prod(axis=1).sum()))

    def __str__(self) -> str:
        ends = ["*".join(f"({brief(g, 60)})" for g in self.chosen(k)) or "1" for k in (0, -1)]
        if self.count == 1:
            return f"E[{ends[0]}] >= 0"
        return f"E[g] >= 0, for {self.count:,} products g from {ends[0]} to {ends[1]}"


@dataclass(frozen=True, eq=False)
class Multiples:
    """E[equality * m] == 0 for each multiplier m."""

    equality: Polynomial
    multipliers: Polynomials

    @property
    def count(self) -> int:
        return len(self.multipliers)

    def entries(self, expander: Expander) -> Batch:
        return expander.batch(self.multipliers).outer(expander.batch((self.equality,)))

    def entry(self, row: int) -> Polynomial:
        return self.equality * self.multipliers[row]

    def normalized(self, frame: Frame) -> Multiples:
        unit = frame.unit(self.equality)
        return replace(self, multipliers=tuple(m.scaled(unit) for m in self.multipliers))

    def restricted(self, kept: Sequence[int]) -> Multiples:
        return replace(self, multipliers=tuple(self.multipliers[k] for k in kept))

    def size(self) -> ProgramSize:
        return ProgramSize(
            equalities=self.count, terms=len(self.equality.terms) * term_count(self.multipliers)
        )

    def __str__(self) -> str:
        return f"E[({brief(self.equality, 80)}) * m] == 0, for m in {listed(self.multipliers)}"


@dataclass(frozen=True, eq=False)
class Expectations:
    """E[p] >= 0, or E[p] == 0 if `equal`, for each polynomial. Nothing is said about p at a point."""

    polynomials: Polynomials
    equal: bool
    stated: Polynomials = ()  # as the user wrote them, if these are multiples

    @property
    def count(self) -> int:
        return len(self.polynomials)

    def entries(self, expander: Expander) -> Batch:
        return expander.ring.batch(self.polynomials)

    def entry(self, row: int) -> Polynomial:
        return self.polynomials[row]

    def normalized(self, frame: Frame) -> Expectations:
        return Expectations(tuple(map(frame.normalized, self.polynomials)), self.equal, self.polynomials)

    def size(self) -> ProgramSize:
        equalities = self.count * self.equal
        return ProgramSize(0, {}, equalities, self.count - equalities, term_count(self.polynomials))

    def __str__(self) -> str:
        return f"E[p] {'==' if self.equal else '>='} 0, for p in {listed(self.polynomials)}"


Condition = Block | MatrixBlock | Products | Multiples | Expectations


def term_count(polynomials: Sequence[Polynomial]) -> int:
    return sum(len(p.terms) for p in polynomials)


def listed(items: Sequence[Polynomial]) -> str:
    shown = [*items[:4], "...", items[-1]] if len(items) > 6 else items
    return f"[{', '.join(brief(item, 60) for item in shown)}]"
