"""Moments of |B*g| for a vector g of random signs, which turn a bound for all v into one on a matrix."""

from collections.abc import Sequence
from itertools import product
from math import prod

from flint import fmpq

from sosproof import kernel
from sosproof.algebra import Polynomial
from sosproof.kernel import Step
from sosproof.rules.arrays import Matrix
from sosproof.rules.derived import mean_of
from sosproof.rules.means import tangent_gap
from sosproof.rules.sums import plainly_nonnegative
from sosproof.rules.support import specialised
from sosproof.rules.terms import Term


def sign_vectors(d: int) -> list[tuple[int, ...]]:
    """One of each pair g, -g."""
    return [(1, *rest) for rest in product((1, -1), repeat=d - 1)]


def gaussian_moment(order: int) -> int:
    return 0 if order % 2 else prod(range(1, order, 2))


def jensen_over_signs(b: Matrix, t: int) -> Step:
    """The mean of |B*g|^(2t) is at least |B|^(2t)."""
    if t == 1:
        return kernel.add([])
    whole = b.flat.norm_sign
    gaps = [tangent_gap(b.image(g).norm_sign, whole, t) for g in sign_vectors(len(b[0]))]
    return kernel.note(mean_of(gaps), name="jensen")


def khintchine(b: Matrix, t: int) -> Step:
    """The mean of |B*g|^(2t) is at most (2t - 1)!! times |B|^(2t)."""
    step = specialised(_khintchine, [entry.polynomial for entry in b.flat], len(b[0]), t)
    return kernel.note(step, name="khintchine")


def _khintchine(entries: Sequence[Polynomial], d: int, t: int) -> Step:
    """A term survives the mean if its pairs of columns form cycles. Each is split along them, by AM-GM."""
    rows = [entries[k : k + d] for k in range(0, len(entries), d)]
    squares: dict[Polynomial, fmpq] = {}
    for pairs in product(product(range(d), repeat=2), repeat=t):
        if (oriented := _along_cycles(pairs)) is not None:
            for chosen in product(rows, repeat=t):
                tails, heads = (
                    Polynomial.of(prod(row[pair[end]] for row, pair in zip(chosen, oriented, strict=True)))
                    for end in (0, 1)
                )
                root = min(tails - heads, heads - tails, key=str)
                squares[root] = squares.get(root, fmpq(0)) + fmpq(1, 2)
    step = kernel.squares((weight, root) for root, weight in squares.items() if root)
    signs, b = sign_vectors(d), Matrix(map(Term, row) for row in rows)
    lengths = [b.image(g).norm.polynomial for g in signs]
    bound = gaussian_moment(2 * t) * Polynomial.sum(e**2 for e in entries) ** t
    gap = bound - Polynomial.sum(length**t for length in lengths) / len(signs)
    return step + plainly_nonnegative((gap - step.polynomial).terms)


def _along_cycles(pairs: Sequence[Sequence[int]]) -> Sequence[Sequence[int]] | None:
    """The pairs, some reversed, so that each column starts as many as it ends."""
    for oriented in product(*((pair, pair[::-1]) for pair in pairs)):
        if sorted(pair[0] for pair in oriented) == sorted(pair[1] for pair in oriented):
            return oriented
    return None
