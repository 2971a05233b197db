"""Vectors and matrices of terms, so that a built theorem prints as it was written."""

from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement

from sosproof import kernel
from sosproof.algebra import Variable
from sosproof.kernel import Step
from sosproof.rules.terms import Argument, Term

Vector = list[Term]
Matrix = list[Vector]


def real(name: str, weight: int = 1) -> Term:
    return Term(Variable(name, (), weight))


def sample(name: str, weight: int = 1) -> Term:
    return Term(Variable(name, ("i",), weight))


def vector(name: str, d: int, weight: int = 1) -> Vector:
    return [real(f"{name}{a + 1}", weight) for a in range(d)]


def points(name: str, d: int, weight: int = 1, index: str = "i") -> Vector:
    """The coordinates of a sample's point at the index."""
    return [Term(Variable(f"{name}{a + 1}", (index,), weight)) for a in range(d)]


def matrix(name: str, d: int, symmetric: bool = False) -> Matrix:
    def entry(a: int, b: int) -> Term:
        return real(f"{name}{b + 1}{a + 1}" if symmetric and b < a else f"{name}{a + 1}{b + 1}")

    return [[entry(a, b) for b in range(d)] for a in range(d)]


def upper(d: int) -> list[tuple[int, int]]:
    """The places on and above the diagonal."""
    return list(combinations_with_replacement(range(d), 2))


def upper_entries(a: Matrix) -> Vector:
    return [a[j][k] for j, k in upper(len(a))]


def flat(a: Matrix) -> Vector:
    return [entry for row in a for entry in row]


def mean(term: Term, over: str = "i") -> Term:
    return term.averaged(list(over))


def difference(left: Sequence[Term], right: Sequence[Argument]) -> Vector:
    return [x - y if Term(y).polynomial else x for x, y in zip(left, right, strict=True)]


def less_identity(a: Matrix, rank: int | None = None) -> Matrix:
    """The matrix less the projector on the first `rank` coordinates, by default all."""
    ones = range(len(a) if rank is None else rank)
    return [difference(row, [int(j == k and k in ones) for k in range(len(a))]) for j, row in enumerate(a)]


def dot(left: Iterable[Argument], right: Iterable[Argument]) -> Term:
    return Term.sum(Term(x) * y for x, y in zip(left, right, strict=True))


def norm(entries: Iterable[Term]) -> Term:
    """The squared Euclidean or Frobenius norm."""
    return Term.sum(entry**2 for entry in entries)


def norm_sign(entries: Iterable[Term]) -> Step:
    return kernel.squares((1, entry.polynomial) for entry in entries)


def image(a: Matrix, v: Sequence[Argument]) -> Vector:
    return [dot(row, v) for row in a]


def times(a: Matrix, b: Matrix) -> Matrix:
    return [[dot(row, column) for column in zip(*b, strict=True)] for row in a]


def form(a: Matrix, left: Sequence[Argument], right: Sequence[Argument] | None = None) -> Term:
    return dot(left, image(a, left if right is None else right))
