"""Expanding weighted sums of squares."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

from flint import fmpq, fmpq_mat, fmpz

from sosproof.algebra.atoms import Monomial, monomial_product
from sosproof.algebra.bounds import require_product_within, require_within
from sosproof.algebra.polynomial import ONE, ZERO, Polynomial

Square = tuple[fmpq, Polynomial]  # stands for weight * polynomial^2
_SHORT = 6  # terms; for so few, multiplying them out is quicker than setting up FLINT
WORDS_AT_ONCE = 1_000_000  # in a matrix, since no limit can stop FLINT within one product


def expand_squares(squares: Sequence[Square]) -> Polynomial:
    long = [(w, q) for w, q in squares if len(q.terms) > _SHORT]
    basis = list({m: None for _, q in long for m in q.terms})
    if sum(len(q.terms) ** 2 for _, q in long) <= 2 * len(basis) ** 2:
        rest = Polynomial.combination((w, q * q) for w, q in long)
    else:
        rest = _through_gram_matrix(long, basis)
    return rest + _term_by_term([(w, q) for w, q in squares if len(q.terms) <= _SHORT])


def _term_by_term(squares: Sequence[Square]) -> Polynomial:
    result = Polynomial.collected(
        (monomial_product(left, right), weight * a * (b if left is right else b + b))
        for weight, q in squares
        for (right, b), (left, a) in combinations_with_replacement(q.terms.items(), 2)
    )
    require_within("degree", result.total_degree)
    return result


def _through_gram_matrix(squares: Sequence[Square], basis: Sequence[Monomial]) -> Polynomial:
    """One matrix product does the work of all squares that share their monomials."""
    bits = max(2 * q.height_bits + w.height_bits() for w, q in squares)
    degree = 2 * Polynomial(dict.fromkeys(basis, ONE)).total_degree
    require_product_within(degree, bits, len(basis) * max(len(basis), len(squares)))
    total: dict[Monomial, fmpq] = {}
    for run, words in _runs(squares, len(basis)):
        rows = [[q.terms.get(m, ZERO) for m in basis] for _, q in run]
        weighted = fmpq_mat([[w * c for c in row] for (w, _), row in zip(run, rows, strict=True)])
        height = max(1, WORDS_AT_ONCE // (len(basis) * words))
        for start in range(0, len(basis), height):
            band = fmpq_mat([row[start : start + height] for row in rows]).transpose() * weighted
            for row, entries in enumerate(band.table(), start):
                for column, entry in enumerate(entries[: row + 1]):
                    if entry:
                        m = monomial_product(basis[row], basis[column])
                        total[m] = total.get(m, ZERO) + (entry if row == column else 2 * entry)
                require_within("terms", len(total))
    return Polynomial(total)


def _runs(squares: Sequence[Square], width: int) -> Iterator[tuple[list[Square], int]]:
    """Runs that FLINT can multiply at once, with the length in words of their common denominator."""
    run: list[Square] = []
    common = fmpz(1)
    for w, q in squares:
        run.append((w, q))
        common = common.lcm(w.q * q.content.q)
        if len(run) * width * (words := 1 + common.bit_length() // 64) > WORDS_AT_ONCE:
            yield run, words
            run, common = [], fmpz(1)
    if run:
        yield run, words
