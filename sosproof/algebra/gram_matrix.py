"""A sum of squares held as a matrix, which is checked and expanded without listing the squares."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import index

from flint import fmpq, fmpz, fmpz_mat

from sosproof.algebra.allowance import check_allowances
from sosproof.algebra.atoms import Monomial, monomial_product
from sosproof.algebra.bounds import require_product_within, require_within
from sosproof.algebra.errors import InputError
from sosproof.algebra.gram import WORDS_AT_ONCE, Square
from sosproof.algebra.numbers import rational
from sosproof.algebra.polynomial import ONE, Polynomial

Triangle = Sequence[Sequence[int]]  # the rows of a square matrix, each from the diagonal on


@dataclass(frozen=True, eq=False)
class Gram:
    """`weight * b^T M b`, for the basis b and the symmetric integer `matrix` M.

    If the rest `M - unit * F^T F` is diagonally dominant, for the upper triangular `factor` F, it is a sum
    of squares: those of F's rows, one binomial for each entry of the rest, and what the diagonal has left.
    """

    basis: Sequence[Polynomial]
    weight: fmpq
    matrix: Triangle
    unit: fmpq
    factor: Triangle

    def __post_init__(self) -> None:
        object.__setattr__(self, "basis", tuple(self.basis))
        for name in ("weight", "unit"):
            object.__setattr__(self, name, rational(getattr(self, name)))
        for name in ("matrix", "factor"):
            rows = tuple([tuple(map(index, row)) for row in getattr(self, name)])
            if not rows or list(map(len, rows)) != list(range(len(self.basis), 0, -1)):
                raise InputError(f"the {name} is not a triangle with a row for each element of the basis")
            object.__setattr__(self, name, rows)
        bits = max(_bits(self.matrix), 2 * _bits(self.factor)) + self.unit.height_bits()
        require_product_within(0, bits, len(self.basis) ** 2)

    def _rest(self) -> list[list[fmpz]]:
        """Times the unit's denominator."""
        factor = fmpz_mat([[0] * k + list(row) for k, row in enumerate(self.factor)])
        rest = _symmetric(self.matrix) * self.unit.q - factor.transpose() * factor * self.unit.p
        return list(rest.table())

    @cached_property
    def is_sum_of_squares(self) -> bool:
        dominant = (2 * row[k] >= sum(map(abs, row)) for k, row in enumerate(self._rest()))
        return self.weight >= 0 and self.unit >= 0 and all(dominant)

    @cached_property
    def _squares(self) -> list[Square]:
        b, squares = self.basis, []
        for i, (row, rest) in enumerate(zip(self.factor, self._rest(), strict=True)):
            root = Polynomial.combination((fmpq(c), b[j]) for j, c in enumerate(row, i) if c)
            squares += [(self.unit.p, root), (2 * rest[i] - sum(map(abs, rest)), b[i])]
            squares += [(abs(c), b[i] + b[j] if c > 0 else b[i] - b[j]) for j, c in enumerate(rest[:i]) if c]
        return [(self.weight * w / self.unit.q, q) for w, q in squares if w and q]

    def __iter__(self) -> Iterator[Square]:
        return iter(self._squares)

    def __len__(self) -> int:
        return len(self._squares)

    def __bool__(self) -> bool:
        return True


def quadratic_form(basis: Sequence[Polynomial], weight: fmpq, matrix: Triangle) -> Polynomial:
    """`weight * b^T M b`."""
    monomials = list({m: None for b in basis for m in b.terms}) or [()]
    degree = Polynomial(dict.fromkeys(monomials, ONE)).total_degree
    bits = _bits(matrix) + 2 * max(b.height_bits for b in basis) + weight.height_bits()
    require_product_within(2 * degree, bits, len(monomials) * max(len(monomials), len(basis)))
    if [b.terms for b in basis] == [{m: ONE} for m in monomials]:
        return _summed(monomials, degree, weight, matrix)
    unit = ONE
    for b in basis:
        unit = unit.gcd(b.content)
        require_product_within(0, bits + 2 * unit.height_bits(), len(monomials) * len(basis))
    columns = {m: [0] * len(basis) for m in monomials}
    for k, b in enumerate(basis):
        for m, c in b.terms.items():
            columns[m][k] = int((c / unit).p)
    return _summed(monomials, degree, weight * unit**2, _congruent(list(columns.values()), matrix))


def _congruent(change: list[list[int]], matrix: Triangle) -> Iterator[Sequence[fmpz]]:
    """The triangle of `change * M * change^T`, in bands, so that a limit can stop it."""
    right, height = _symmetric(matrix) * fmpz_mat(change).transpose(), 1 + WORDS_AT_ONCE // len(change)
    for start in range(0, len(change), height):
        band = fmpz_mat(change[start : start + height]) * right
        yield from (row[k:] for k, row in enumerate(band.table(), start))


def _summed(
    monomials: Sequence[Monomial], degree: int, weight: fmpq, matrix: Iterable[Sequence[int | fmpz]]
) -> Polynomial:
    # A monomial's exponents are the digits of its key, so that multiplying two is adding their keys.
    atoms = {atom for m in monomials for atom, _ in m}
    require_product_within(0, len(atoms) * (4 * degree).bit_length(), max(len(atoms), len(monomials)) ** 2)
    digit = {atom: (4 * degree + 1) ** k for k, atom in enumerate(atoms)}
    keys = [sum([digit[atom] * e for atom, e in m]) for m in monomials]
    sums: dict[int, int | fmpz] = {}
    products = []
    for i, row in enumerate(matrix):
        key, left = keys[i], monomials[i]
        for j, entry in enumerate(row, i):
            if (product := key + keys[j]) not in sums:
                sums[product] = 0
                products.append(monomial_product(left, monomials[j]))
            sums[product] += entry if i == j else 2 * entry
        require_within("terms", len(sums))
    return Polynomial({m: weight * total for m, total in zip(products, sums.values(), strict=True)})


def _symmetric(matrix: Triangle) -> fmpz_mat:
    check_allowances()
    above = fmpz_mat([[0] * (k + 1) + list(row[1:]) for k, row in enumerate(matrix)])
    whole = above + above.transpose()
    for k, row in enumerate(matrix):
        whole[k, k] = row[0]
    return whole


def _bits(matrix: Triangle) -> int:
    return max(map(abs, chain.from_iterable(matrix))).bit_length()
