"""The linear equations that an ansatz puts on its Gram matrices, exactly and in floats.

They are homogeneous: the target is one more block, of order 1, whose image is minus the target.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import fmpq
from scipy import linalg

from sosproof.algebra import Monomial, Polynomial
from sosproof.algebra.atoms import monomial_product
from sosproof.algebra.numbers import binary_exponent
from sosproof.algebra.polynomial import ONE, ZERO
from sosproof.sdp.program import Floats, triangle
from sosproof.search.certificate.parts import Part
from sosproof.search.certificate.relaxation import Relaxation
from sosproof.search.certificate.symmetry import Symmetry
from sosproof.search.exact.lattice import IntegerRows, identity, orthogonal_lattice, reduced

Column = dict[int, fmpq]  # a polynomial, by equation


class Equations:
    """One equation for each monomial or, under a symmetry, for each orbit of them."""

    def __init__(self, symmetry: Symmetry | None) -> None:
        self.symmetry = symmetry
        self.numbers: dict[Monomial, int] = {}

    def column(self, terms: Iterable[tuple[Monomial, fmpq]]) -> Column:
        column: Column = {}
        for m, c in terms:
            row = self.numbers.setdefault(
                self.symmetry.representative(m) if self.symmetry else m, len(self.numbers)
            )
            column[row] = column[row] + c if row in column else c
        return column


class Table:
    """What each monomial of one multiplier adds to the equations, in multiples of `unit`.

    `products[i, j]` numbers the product of two basis monomials. An equality's multiplier has no such pairs.
    """

    def __init__(self, part: Part | None, relaxation: Relaxation, equations: Equations) -> None:
        self.part = part
        self.basis = part.basis if part else (Polynomial.of(1),)
        self.monomials = list({m: None for b in self.basis for m in b.terms})
        factor = part.factor if part else -relaxation.target
        multipliers: Sequence[Polynomial] = self.basis
        if not (part and part.is_free):
            numbers: dict[Monomial, int] = {}
            rows, columns, _ = triangle(len(self.monomials))
            pairs = zip(rows.tolist(), columns.tolist(), strict=True)
            products = [monomial_product(self.monomials[i], self.monomials[j]) for i, j in pairs]
            self.products = np.empty((len(self.monomials),) * 2, dtype=int)
            self.products[rows, columns] = [numbers.setdefault(m, len(numbers)) for m in products]
            self.products[columns, rows] = self.products[rows, columns]
            multipliers = [Polynomial({m: ONE}) for m in numbers]
        if relaxation.normal or (part and not (part.is_plain and all(len(b.terms) == 1 for b in self.basis))):
            images = [part.image(q) for q in multipliers] if part else [factor]
            images = list(map(relaxation.normal, images)) if relaxation.normal else images
            self.unit = _unit(max(images, key=lambda p: max(map(abs, p.terms.values()), default=ZERO)))
            self.columns = [equations.column(p.scaled(self.unit).terms.items()) for p in images]
        else:
            self.unit = _unit(factor)
            terms = factor.scaled(self.unit).terms.items()
            self.columns = [
                equations.column([(monomial_product(m, n), c * d) for n, d in terms])
                for q in multipliers
                for m, c in q.terms.items()
            ]
        entries = [
            (row, k, float(c)) for k, column in enumerate(self.columns) for row, c in column.items() if c
        ]
        triples = np.array(entries).reshape(-1, 3)
        self.entry_rows, self.entry_columns = triples[:, :2].T.astype(int)
        self.entry_values = triples[:, 2]

    def dense(self, height: int) -> Floats:
        matrix = np.zeros((height, len(self.columns)))
        matrix[self.entry_rows, self.entry_columns] = self.entry_values
        return matrix

    def image(self, gram: IntegerRows) -> Column:
        """The exact column of an integer Gram matrix on the monomials."""
        rows, columns = np.nonzero(gram)
        weights = np.zeros(len(self.columns), dtype=int).astype(object)
        np.add.at(weights, self.products[rows, columns], gram[rows, columns])
        total: Column = {}
        for k in np.nonzero(weights)[0]:
            weight = weights[k]
            for row, c in self.columns[k].items():
                total[row] = total.get(row, ZERO) + c * weight
        return total


def _unit(p: Polynomial) -> fmpq:
    """1, or a power of two that brings coefficients of extreme size into the range of floats."""
    size = max(map(binary_exponent, p.terms.values()), default=0)
    return ONE if abs(size) < 20 else fmpq(2) ** -size


@dataclass(frozen=True, eq=False)
class GramBlock:
    """One PSD block: a Gram matrix on the polynomials whose coefficients are the `rows`."""

    table: Table
    rows: IntegerRows

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def polynomials(self) -> list[Polynomial]:
        monomials = self.table.monomials
        return [
            Polynomial({m: fmpq(c) for m, c in zip(monomials, row, strict=True) if c}) for row in self.rows
        ]

    def without(self, kernel: Sequence[Sequence[int | fmpq]] | IntegerRows) -> GramBlock:
        """The face of the Gram matrices that vanish on these vectors."""
        combinations = orthogonal_lattice(kernel)
        if len(combinations) == len(self):
            return self
        return GramBlock(
            self.table, reduced(combinations @ self.rows) if len(combinations) else self.rows[:0]
        )


class GramProgram:
    def __init__(self, relaxation: Relaxation) -> None:
        parts, self.symmetry = relaxation.reduced
        self.relaxation, self.equations = relaxation, Equations(self.symmetry)
        self.target = Table(None, relaxation, self.equations) if relaxation.target else None
        tables = [Table(part, relaxation, self.equations) for part in parts]
        self.free = [table for table in tables if table.part and table.part.is_free]
        self.squared = [*filter(None, [self.target]), *(table for table in tables if table not in self.free)]
        self.height = len(self.equations.numbers)
        self.alive = self._prune()
        self.needed = [[self.target]] if self.target else []  # a solution has a block from each of these
        if relaxation.needed:
            self.needed.append(
                [table for table in self.squared if table.part and relaxation.needed(table.part)]
            )
        self.is_possible = all(any(self.alive[table].any() for table in group) for group in self.needed)
        self.size = self.height * sum(int(mask.sum()) ** 2 for mask in self.alive.values())

    def _prune(self) -> dict[Table, np.ndarray]:
        """Drop the monomials whose diagonal entry an equation forces to zero."""
        alive = {table: np.ones(len(table.monomials), dtype=bool) for table in self.squared}
        while True:
            positive, negative = np.zeros((2, self.height), dtype=bool)
            for table in self.free:
                positive[table.entry_rows] = negative[table.entry_rows] = True
            for table, mask in alive.items():
                products = table.products[mask][:, mask]
                used, either_sign = np.zeros((2, len(table.columns)), dtype=bool)
                used[products] = True
                either_sign[products[np.triu_indices(len(products), 1)]] = True
                used, either_sign = used[table.entry_columns], either_sign[table.entry_columns]
                positive[table.entry_rows[either_sign | used & (table.entry_values > 0)]] = True
                negative[table.entry_rows[either_sign | used & (table.entry_values < 0)]] = True
            changed = False
            for table, mask in alive.items():
                forced = np.zeros(len(table.columns), dtype=bool)
                forced[table.entry_columns[(positive != negative)[table.entry_rows]]] = True
                dropped = mask & forced[table.products.diagonal()]
                mask &= ~dropped
                changed |= bool(dropped.any())
            if not changed:
                return alive

    def blocks(self) -> list[GramBlock]:
        """The blocks to start from: pruned, split by symmetry, and independent modulo the equalities."""
        blocks = []
        for table, mask in self.alive.items():
            if not mask.any():
                continue
            if self.symmetry and table.part:
                kept = [m for m, keep in zip(table.monomials, mask, strict=True) if keep]
                spaces = [rows @ identity(len(mask))[mask] for rows in self.symmetry.split(table.part, kept)]
            else:
                spaces = [identity(len(mask))[mask]]
            vanishing = self._vanishing(table, mask)
            blocks += [GramBlock(table, _independent(rows, vanishing, table)) for rows in spaces if len(rows)]
        return [face for face in blocks if len(face)]

    @cached_property
    def _equalities(self) -> list[Polynomial]:
        """Those that every square can be reduced by: their multipliers are whole monomial bases."""
        parts = [table.part for table in self.free if table.part and len(table.part.facts) == 1]
        facts = [part.facts for part in parts if part.is_plain]
        if self.symmetry:
            facts = [image for own in facts for _, image in self.symmetry.images(own)]
        return [own[0].polynomial for own in dict.fromkeys(facts)]

    def _vanishing(self, table: Table, mask: np.ndarray) -> Floats:
        """Multiples of the equalities that lie in a table's span and that the ansatz can cancel."""
        position = {m: k for k, m in enumerate(table.monomials) if mask[k]}
        found = []
        for h in self._equalities if table.part and table.part.reducible else ():
            leading = dict(next(iter(h.terms)))
            for m in position:
                powers = dict(m)
                if all(powers.get(atom, 0) >= e for atom, e in leading.items()):
                    rest = tuple((a, e - leading.get(a, 0)) for a, e in m if e > leading.get(a, 0))
                    places = [position.get(monomial_product(rest, n), -1) for n in h.terms]
                    if min(places) >= 0:
                        found.append(np.zeros(len(mask)))
                        found[-1][places] = [float(c * _unit(h)) for c in h.terms.values()]
        return np.array(found).reshape(len(found), len(mask))


def _independent(rows: IntegerRows, vanishing: Floats, table: Table) -> IntegerRows:
    """A subset of the rows that is a basis modulo the vanishing ones, lowest degrees first."""
    if not len(vanishing):
        return rows
    degrees = np.array([sum(e for _, e in m) for m in table.monomials])
    span = linalg.orth(vanishing.T).T if len(vanishing) else vanishing
    kept = []
    for k in np.argsort(((rows != 0) * degrees).max(axis=1), kind="stable"):
        vector = (rows[k] / np.abs(rows[k]).max()).astype(float)
        for _ in range(2):
            vector -= span @ vector @ span
        if (length := np.linalg.norm(vector)) > 1e-9:
            kept.append(k)
            span = np.vstack([span, vector / length])
    return rows[sorted(kept)]
