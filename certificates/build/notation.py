"""The variables that the builders write their theorems in."""

from itertools import combinations_with_replacement

from sosproof.algebra import Variable
from sosproof.rules.arrays import Matrix, Vector
from sosproof.rules.terms import Term


def real(name: str, weight: int = 1) -> Term:
    return Term(Variable(name, (), weight))


def sample(name: str, weight: int = 1, index: str = "i") -> Term:
    return Term(Variable(name, (index,), weight))


def vector(name: str, d: int) -> Vector:
    return Vector(real(f"{name}{a + 1}") for a in range(d))


def points(name: str, d: int, weight: int = 1, index: str = "i") -> Vector:
    """The coordinates of a sample's point at the index."""
    return Vector(sample(f"{name}{a + 1}", weight, index) for a in range(d))


def matrix(name: str, d: int, symmetric: bool = False) -> Matrix:
    def entry(a: int, b: int) -> Term:
        return real(f"{name}{b + 1}{a + 1}" if symmetric and b < a else f"{name}{a + 1}{b + 1}")

    return Matrix([entry(a, b) for b in range(d)] for a in range(d))


def upper(d: int) -> list[tuple[int, int]]:
    """The places on and above the diagonal."""
    return list(combinations_with_replacement(range(d), 2))


def mean(term: Term, over: str = "i") -> Term:
    return term.averaged(list(over))
