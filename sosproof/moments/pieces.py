"""The pieces that a moment program is stated in, and how each bears on a frame."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations, islice

import numpy as np
from flint import fmpq_mat

from sosproof.algebra import Polynomial, Variable
from sosproof.algebra.polynomial import ZERO
from sosproof.moments.frame import Frame
from sosproof.moments.parts import Block, Condition, Expectations, MatrixBlock, Multiples, Products, listed
from sosproof.moments.quantifier import ForAll
from sosproof.moments.reading import Polynomials
from sosproof.moments.reduction import Reduction, monomial_counts, monomials
from sosproof.moments.size import ProgramSize
from sosproof.sdp import triangle_size

_MOST_MINORS = 50  # enough to relate the sizes of a matrix's entries
_MOST_TERMS = 10  # in an entry, since a minor has the square of that


@dataclass(frozen=True, eq=False)
class Clique:
    """The whole relaxation of one degree on some variables. It can be sized without being listed.

    E[s^2 * g] >= 0 and E[q * h] == 0 up to `degree`, for polynomials s and q in `variables`.
    g is any product of at most `products` different inequalities, and h any of the equalities.
    """

    variables: tuple[Variable, ...]
    degree: int
    products: int
    inequalities: Polynomials  # by rising degree
    equalities: Polynomials
    reduction: Reduction
    frame: Frame

    def monomials(self, degree: int) -> Polynomials:
        return monomials(self.variables, degree, self.reduction.caps(self.variables))

    def basis(self, degree: int) -> Polynomials:
        """Monomials that span the polynomials of this degree modulo the equalities.

        With any more, the equalities would force every moment matrix to be singular.
        """
        candidates = self.monomials(degree)
        vanishing = [
            self.reduction.remainder(h * m)
            for h in self.equalities
            for m in self.monomials(degree - h.total_degree)
        ]
        columns = [m for p in reversed(candidates) for m in p.terms]
        if not vanishing or not {m for p in vanishing for m in p.terms} <= set(columns):
            return candidates
        echelon, rank = fmpq_mat([[p.terms.get(m, ZERO) for m in columns] for p in vanishing]).rref()
        pivots = {next(k for k, entry in enumerate(row) if entry) for row in echelon.table()[:rank]}
        return tuple(p for k, p in enumerate(candidates) if k == 0 or len(columns) - 1 - k not in pivots)

    def _subsets(self, chosen: tuple[int, ...], room: int) -> Iterator[tuple[tuple[int, ...], int]]:
        """Each product that extends `chosen`, with the degree that it leaves."""
        yield chosen, room
        if len(chosen) < self.products:
            for k in range(chosen[-1] + 1 if chosen else 0, len(self.inequalities)):
                if self.inequalities[k].total_degree > room:
                    break
                yield from self._subsets((*chosen, k), room - self.inequalities[k].total_degree)

    def parts(self) -> list[Condition]:
        frame = self.frame
        basis = cache(lambda degree: tuple(map(frame.outward, self.basis(degree))))
        multipliers = cache(
            lambda degree, unit: tuple(frame.outward(m).scaled(unit) for m in self.monomials(degree))
        )
        factors = tuple(map(frame.normalized, self.inequalities))
        parts: list[Condition] = []
        scalars = []
        for chosen, room in self._subsets((), self.degree):
            if room > 1 or not chosen:
                parts.append(Block(basis(room // 2), tuple(factors[k] for k in chosen)))
            else:
                scalars.append(chosen)
        if scalars:
            width = max(map(len, scalars))
            parts.append(
                Products(factors, np.array([chosen + (-1,) * (width - len(chosen)) for chosen in scalars]))
            )
        return parts + [
            Multiples(h, multipliers(self.degree - h.total_degree, frame.unit(h))) for h in self.equalities
        ]

    def size(self) -> ProgramSize:
        counts = monomial_counts(self.variables, self.degree, self.reduction.caps(self.variables))
        # For each number of factors and degree: how many products there are, and their terms in all.
        products = {(0, 0): (1, 1)}
        for g in self.inequalities:
            for (factors, degree), (number, terms) in list(products.items()):
                grown = factors + 1, degree + g.total_degree
                if grown[0] <= self.products and grown[1] <= self.degree:
                    before = products.get(grown, (0, 0))
                    products[grown] = before[0] + number, before[1] + terms * len(g.terms)
        blocks: dict[int, int] = defaultdict(int)
        total = 0
        for (_, degree), (number, terms) in products.items():
            order = counts[(self.degree - degree) // 2]
            blocks[order] += number
            total += min(terms, number * counts[degree]) * triangle_size(order)
        multiples = [counts[self.degree - h.total_degree] for h in self.equalities]
        total += sum(number * len(h.terms) for number, h in zip(multiples, self.equalities, strict=True))
        inequalities = blocks.pop(1, 0)
        return ProgramSize(counts[-1], dict(blocks), sum(multiples), inequalities, total)

    def __str__(self) -> str:
        most = min(self.products, len(self.inequalities))
        products = f", with products of up to {most} of {len(self.inequalities)} inequalities" * (most > 1)
        return f"degree {self.degree} on {listed([Polynomial.of(v) for v in self.variables])}{products}"


ProgramPiece = Condition | Clique | ForAll


def balanced_by(piece: ProgramPiece) -> list[Polynomial]:
    """Polynomials whose terms should be of one size, for a condition that is no relation at a point."""
    if isinstance(piece, MatrixBlock):
        side, entries = piece.side, piece.matrix
        diagonal = entries[:: side + 1]
        is_short = max(len(p.terms) for p in entries) <= _MOST_TERMS
        pairs = islice(combinations(range(side), 2), _MOST_MINORS * is_short)
        return [*(diagonal[i] * diagonal[j] - entries[i * side + j] ** 2 for i, j in pairs), *diagonal]
    if isinstance(piece, ForAll):
        return [piece.polynomial]
    return list(piece.polynomials) if isinstance(piece, Expectations) else []


def in_frame(piece: ProgramPiece, frame: Frame) -> ProgramPiece:
    """The same condition, on a basis that suits the frame."""
    if isinstance(piece, Clique):
        return replace(piece, frame=frame)
    if isinstance(piece, Products | Expectations):
        return piece
    if isinstance(piece, Multiples):
        return replace(piece, multipliers=_same_span(piece.multipliers, frame))
    return (
        piece if getattr(piece, "components", 1) > 1 else replace(piece, basis=_same_span(piece.basis, frame))
    )


def _same_span(basis: Polynomials, frame: Frame) -> Polynomials:
    """Monomials give way to the frame's own, if those have no others in them. Else only the sizes change."""
    moved, own = tuple(map(frame.outward, basis)), {m for p in basis for m in p.terms}
    is_closed = all(len(p.terms) == 1 for p in basis) and all(p.terms.keys() <= own for p in moved)
    return moved if is_closed else tuple(map(frame.normalized, basis))
