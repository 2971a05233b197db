"""Expanding weighted sums of squares."""

from collections.abc import Sequence

from flint import fmpq, fmpq_mat

from sosproof.algebra.allowance import check_allowances
from sosproof.algebra.atoms import Monomial, monomial_product
from sosproof.algebra.bounds import require_bits_within, require_within
from sosproof.algebra.polynomial import ONE, ZERO, Polynomial

Square = tuple[fmpq, Polynomial]  # stands for weight * polynomial^2
_ENTRIES_AT_ONCE = 500_000  # of a Gram matrix, since nothing can stop FLINT within one product


def expand_squares(squares: Sequence[Square]) -> Polynomial:
    long = [(w, q) for w, q in squares if len(q.terms) > 6]
    basis = list({m: None for _, q in long for m in q.terms})
    if sum(len(q.terms) ** 2 for _, q in long) <= 2 * len(basis) ** 2:
        rest = Polynomial.combination((w, q * q) for w, q in long)
    else:
        rest = _through_gram_matrix(long, basis)
    return rest + _term_by_term([(w, q) for w, q in squares if len(q.terms) <= 6])


def _term_by_term(squares: Sequence[Square]) -> Polynomial:
    total: dict[Monomial, fmpq] = {}
    for weight, q in squares:
        check_allowances()
        terms = list(q.terms.items())
        for k, (left, a) in enumerate(terms):
            weighted = weight * a
            for right, b in terms[: k + 1]:
                m, value = monomial_product(left, right), weighted * b
                total[m] = total.get(m, ZERO) + (value if left is right else value + value)
    result = Polynomial(total)
    require_within("degree", result.total_degree)
    require_bits_within(result.height_bits)
    return result


def _through_gram_matrix(squares: Sequence[Square], basis: Sequence[Monomial]) -> Polynomial:
    """One matrix product does the work of all squares that share their monomials."""
    bits = max(2 * q.height_bits + w.height_bits() for w, q in squares)
    require_within("degree", 2 * Polynomial(dict.fromkeys(basis, ONE)).total_degree)
    require_bits_within(bits)
    require_within("products", len(basis) * max(len(basis), len(squares)) * (1 + bits // 512))
    rows, weighted = [], []
    for w, q in squares:
        check_allowances()
        rows.append([q.terms.get(m, ZERO) for m in basis])
        weighted.append([w * c if c else c for c in rows[-1]])
    right, height = fmpq_mat(weighted), max(1, _ENTRIES_AT_ONCE // len(basis))
    total: dict[Monomial, fmpq] = {}
    for start in range(0, len(basis), height):
        band = fmpq_mat([row[start : start + height] for row in rows]).transpose() * right
        for row, entries in enumerate(band.table(), start):
            for column, entry in enumerate(entries[: row + 1]):
                if entry:
                    m = monomial_product(basis[row], basis[column])
                    total[m] = total.get(m, ZERO) + (entry if row == column else 2 * entry)
            require_within("terms", len(total))
    return Polynomial(total)
