"""The rows of a moment program in exact numbers, as vectors over its moments."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from sosproof.algebra import Polynomial
from sosproof.algebra.gram_matrix import quadratic_form
from sosproof.algebra.polynomial import ONE, ZERO
from sosproof.moments.assembly import Assembly
from sosproof.moments.parts import Block, Condition, MatrixBlock, Multiples, Products
from sosproof.moments.reduction import Reduction
from sosproof.sdp.program import Integers, triangle
from sosproof.search.exact.lattice import IntegerRows

Rationals = NDArray[Any]  # of fmpq
_SHORT_BITS, _EXACT_IN_FLOATS = 8, 2.0**32  # sums of products of such integers have no rounding error


class Entries(NamedTuple):
    """Entry k is `values[k]`, in row `rows[k]` and at moment `moments[k]`."""

    rows: Integers
    moments: Integers
    values: Rationals


class ExactRows:
    """A row off a block's diagonal stands for both of its entries, so its polynomial is doubled."""

    def __init__(self, assembly: Assembly, reduction: Reduction) -> None:
        self.assembly, self.reduction, cones = assembly, reduction, assembly.cones
        self.packing = assembly.packing
        self.owner = np.zeros(cones.rows, dtype=np.int64)
        for number, span in enumerate(assembly.rows):
            self.owner[span] = number
        # Where only short integers went in, the program's floats are exact, and are far quicker to read.
        is_short = np.abs(assembly.matrix.data).max(initial=0) < _EXACT_IN_FLOATS
        rules = _are_whole(rule.tail for rule in reduction.rules.values())
        is_plain = is_short and rules and assembly.ring.frame.is_identity
        self._is_whole = np.array([is_plain and _is_whole(part) for part in assembly.parts])

    def entries(self, rows: Integers) -> Entries | None:
        """With the rows numbered as listed. None if one has a term that the floats lost."""
        is_whole = self._is_whole[self.owner[rows]]
        whole, others = np.flatnonzero(is_whole), np.flatnonzero(~is_whole)
        read = self.assembly.matrix[rows[whole]].tocoo()
        values = np.rint(read.data * self.packing[rows[whole]][read.row]).astype(np.int64).astype(object)
        if (rest := self._located([self._normal(self._row(row)) for row in rows[others].tolist()])) is None:
            return None
        return Entries(
            np.concatenate([whole[read.row], others[rest.rows]]),
            np.concatenate([read.col, rest.moments]),
            np.concatenate([values, rest.values]),
        )

    def shortfall(self, target: Polynomial, unit: fmpq, weights: IntegerRows) -> Rationals | None:
        """`target/unit` less the weighted sum of the rows, modulo the rules."""
        parts = zip(self.assembly.parts, self.assembly.rows, self._is_whole, strict=True)
        images = [(-unit, self._image(part, rows, weights)) for part, rows, whole in parts if not whole]
        rest = Polynomial.combination([(ONE, target), *images]) if images else target
        rows = np.flatnonzero(self._is_whole[self.owner])
        if (known := self.entries(rows)) is None or (wanted := self._located([self._normal(rest)])) is None:
            return None
        reached = np.zeros(len(self.assembly.index), dtype=object)
        np.add.at(reached, known.moments, known.values * weights[rows][known.rows])
        left = np.full(len(reached), ZERO)
        left[wanted.moments] = wanted.values / unit
        return np.asarray(left - reached)

    def _image(self, part: Condition, rows: slice, weights: IntegerRows) -> Polynomial:
        if isinstance(part, Block) and part.components == 1 and weights[rows].any():
            matrix = np.split(weights[rows], np.cumsum(np.arange(part.order, 1, -1)))
            form = quadratic_form(part.basis, ONE, [row.tolist() for row in matrix])
            return form * part.multiplier if part.factors else form
        used = (np.flatnonzero(weights[rows]) + rows.start).tolist()
        return Polynomial.combination((fmpq(weights[row]), self._row(row)) for row in used)

    def _row(self, row: int) -> Polynomial:
        number = int(self.owner[row])
        part, offset = self.assembly.parts[number], row - self.assembly.rows[number].start
        if not isinstance(part, Block | MatrixBlock):
            return part.entry(offset)
        i, j = (int(places[offset]) for places in triangle(part.order)[:2])
        return part.entry(i, j) if i == j else part.entry(i, j).scaled(fmpq(2))

    def _normal(self, p: Polynomial) -> Polynomial:
        return self.assembly.ring.frame.inward(self.reduction.remainder(p) if self.reduction.rules else p)

    def _located(self, polynomials: Sequence[Polynomial]) -> Entries | None:
        numbers = self.assembly.ring.numbers
        factors = [[numbers[v] for v, e in m for _ in range(e)] for p in polynomials for m in p.terms]
        width = max(map(len, factors), default=0)
        monomials = np.array([row + [0] * (width - len(row)) for row in factors], dtype=np.int32)
        moments, is_found = self.assembly.index.find(monomials.reshape(len(factors), width))
        rows = np.repeat(
            np.arange(len(polynomials)), np.array([len(p.terms) for p in polynomials], dtype=int)
        )
        values = np.fromiter((c for p in polynomials for c in p.terms.values()), object, len(factors))
        return Entries(rows, moments, values) if is_found.all() else None


def _is_whole(part: Condition) -> bool:
    if isinstance(part, Block):
        return len(part.factors) <= 2 and _are_whole([*part.basis, *part.factors])
    if isinstance(part, Multiples):
        return _are_whole([part.equality, *part.multipliers])
    return isinstance(part, Products) and part.choices.shape[1] <= 4 and _are_whole(part.factors)


def _are_whole(polynomials: Iterable[Polynomial]) -> bool:
    return all(c.q == 1 and c.height_bits() <= _SHORT_BITS for p in polynomials for c in p.terms.values())
