"""Exact LDL^T of a rational matrix: weighted squares if it is PSD, and a reason if it is not."""

from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

from sosproof.algebra import Polynomial
from sosproof.algebra.gram import Square


class Factorisation(NamedTuple):
    """The matrix is the sum of `weight * row^T row`, unless there is a `negative_direction`."""

    rows: list[tuple[fmpq, list[fmpz]]]
    negative_direction: list[fmpq] | None = None  # a vector v with v^T G v < 0


def squares_of_gram(gram: fmpq_mat, basis: Sequence[Polynomial]) -> list[Square] | None:
    """Squares that sum to `basis^T gram basis`, or None if the symmetric matrix is not PSD."""
    rows, negative_direction = factorise(gram)
    if negative_direction is not None:
        return None
    combined = [
        (weight, Polynomial.combination((fmpq(c), b) for c, b in zip(row, basis, strict=True) if c))
        for weight, row in rows
    ]
    return [primitive_square(weight, q) for weight, q in combined if q]


def primitive_square(weight: fmpq, q: Polynomial) -> Square:
    """The same weighted square, with coprime integers as the polynomial's coefficients."""
    content = q.content
    return (weight, q) if content == 1 else (weight * content**2, q.scaled(1 / content))


def factorise(gram: fmpq_mat) -> Factorisation:
    """Fraction-free elimination, in the given order, of each connected block of a symmetric matrix."""
    integers, denominator = gram.numer_denom()
    table = integers.table()
    rows: list[tuple[fmpq, list[fmpz]]] = []
    for block in _connected_blocks(table):
        found = _eliminate([[table[i][j] for j in block] for i in block])
        if found.negative_direction is not None:
            entries = dict(zip(block, found.negative_direction, strict=True))
            return Factorisation([], [entries.get(k, fmpq(0)) for k in range(len(table))])
        for weight, row in found.rows:
            spread = dict(zip(block, row, strict=True))
            rows.append((weight / denominator, [spread.get(k, fmpz(0)) for k in range(len(table))]))
    return Factorisation(rows)


def _connected_blocks(table: list[list[fmpz]]) -> list[list[int]]:
    blocks, unseen = [], set(range(len(table)))
    while unseen:
        block = [min(unseen)]
        unseen.remove(block[0])
        for member in block:
            linked = [k for k in unseen if table[member][k]]
            unseen.difference_update(linked)
            block += linked
        blocks.append(sorted(block))
    return blocks


def _eliminate(table: list[list[fmpz]]) -> Factorisation:
    # FLINT's elimination is quick, and is LDL^T if it swaps no rows, as on a definite matrix.
    swaps, _, _, upper = fmpz_mat(table).fflu()
    rows = upper.table()
    pivots = [fmpz(1), *(row[k] for k, row in enumerate(rows))]
    if swaps.is_one() and all(pivot > 0 for pivot in pivots):
        return Factorisation([(1 / fmpq(pivots[k] * pivots[k + 1]), row) for k, row in enumerate(rows)])
    return _eliminate_with_zero_pivots(table)


def _eliminate_with_zero_pivots(table: list[list[fmpz]]) -> Factorisation:
    size, rest, previous = len(table), fmpz_mat(table), fmpz(1)
    done: list[tuple[int, fmpq, list[fmpz]]] = []
    for k in range(size):
        row = [rest[k, j] for j in range(size)]
        if row[k] > 0:
            done.append((k, 1 / fmpq(previous * row[k]), row))
            rest = (rest * row[k] - fmpz_mat(size, 1, row) * fmpz_mat(1, size, row)) / previous
            previous = row[k]
        elif any(row):
            direction = [fmpq(j == k) for j in range(size)]
            if not row[k]:  # a zero on the diagonal beside a nonzero entry
                other = next(j for j in range(size) if row[j])
                direction[k] = -fmpq(abs(rest[other, other]) + abs(row[other]), row[other])
                direction[other] = fmpq(1)
            for at, _, earlier in reversed(done):  # make every earlier square vanish
                direction[at] = -sum(map(mul, direction, earlier), fmpq(0)) / earlier[at]
            return Factorisation([], direction)
    return Factorisation([(weight, row) for _, weight, row in done])
