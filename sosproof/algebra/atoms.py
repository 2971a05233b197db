"""Atoms, the indeterminates of a polynomial, and monomials in them.

An atom is a string that spells its whole structure, so that hashing, comparing and sorting
atoms run at the speed of strings. `str(atom)` is not that spelling: print with `text`.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, groupby, permutations, product
from typing import Any

from sosproof.algebra.bounds import require_within
from sosproof.algebra.errors import InputError
from sosproof.algebra.numbers import whole_number

DEFAULT_INDICES = ("i", "j", "k", "l", "m", "n")
RESERVED_WORDS = frozenset({"and", "false", "forall"})
# Latin and Greek letters. Some in other scripts look like signs, are blank, or reverse the text around them.
_PLAIN_NAME = re.compile(r"[A-Za-z_À-ÖØ-öø-žΆΈ-ώ][0-9A-Za-z_À-ÖØ-öø-žΆΈ-ώ\u0300-\u0314]*'*")
BOUND = "#"  # starts the name of an index that an average binds; no user's index can


class Atom(str):
    degree: int
    free_indices: frozenset[str]
    symbols: frozenset[Variable]


Monomial = tuple[tuple[Atom, int], ...]  # sorted by atom, with positive exponents


class Variable(Atom):
    """A real variable or, with indices, a sample variable. Its weight is its degree.

    Name, weight and number of indices together identify it; `symbol` is it at the default indices.
    """

    name: str
    indices: tuple[str, ...]
    weight: int
    symbol: Variable

    def __new__(cls, name: str, indices: Iterable[str] = (), weight: int = 1) -> Variable:
        indices = tuple(indices)
        if not isinstance(name, str) or not name or "`" in name or not name.isprintable():
            raise InputError(f"{name!r:.80} cannot name a variable")
        weight = whole_number(f"the weight of {name}", weight)
        if len(indices) > len(DEFAULT_INDICES):
            raise InputError(f"{name} has more than {len(DEFAULT_INDICES)} indices")
        require_within("degree", weight)
        return _variable(name, tuple(map(checked_index, indices)), weight)

    @property
    def kind(self) -> str:
        """The word that declares it."""
        return ("sample" if self.weight else "data") if self.indices else ("real" if self.weight else "param")

    def renamed(self, names: Mapping[str, str]) -> Variable:
        return _variable(self.name, tuple(names.get(i, i) for i in self.indices), self.weight)

    def __reduce__(self) -> tuple[Any, ...]:
        return _variable, (self.name, self.indices, self.weight)


@lru_cache(maxsize=100_000)
def _variable(name: str, indices: tuple[str, ...], weight: int) -> Variable:
    spelling = quoted(name) + (f"[{','.join(indices)}]" if indices else "")
    self = str.__new__(Variable, spelling if weight == 1 else f"{spelling}@{weight}")
    self.name, self.indices, self.weight, self.degree = str(name), indices, weight, weight
    self.free_indices = frozenset(indices)
    default = DEFAULT_INDICES[: len(indices)]
    self.symbol = self if indices == default else _variable(name, default, weight)
    self.symbols = frozenset({self.symbol})
    return self


def quoted(name: str) -> str:
    """The name as the parser reads it back: in backticks unless it is a plain word."""
    plain = _PLAIN_NAME.fullmatch(name) and name not in RESERVED_WORDS
    return str(name) if plain and unicodedata.is_normalized("NFKC", name) else f"`{name}`"


def as_word(text: str) -> str:
    """A name from a file, in quotes unless it is one word, so that it cannot pass for more of the output."""
    return text if re.fullmatch(r"[\w.'\[\],-]{1,80}", text) else repr(text)


def checked_index(index: str) -> str:
    if not isinstance(index, str) or not index.isidentifier() or not index.isascii():
        raise InputError(f"{index!r:.80} cannot name an index; use Latin letters, as in i, j or k2")
    return index


class Average(Atom):
    """The average of a product of sample variables over the indices in `bound`."""

    body: tuple[tuple[Variable, int], ...]
    bound: tuple[str, ...]

    def __new__(cls, factors: Iterable[tuple[Variable, int]], over: Iterable[str]) -> Average:
        over = tuple(over)
        require_within("indices", len(over))
        return _average(tuple(factors), over)

    def __reduce__(self) -> tuple[Any, ...]:
        return Average, (self.body, self.bound)


@lru_cache(maxsize=20_000)
def _average(factors: tuple[tuple[Variable, int], ...], over: tuple[str, ...]) -> Average:
    bound = tuple(f"{BOUND}{k}" for k in range(len(over)))
    # The least body over these namings of the bound indices is the canonical one.
    namings = (dict(zip(order, bound, strict=True)) for order in _orders(over, factors))
    body: Any = min(monomial((v.renamed(names), e) for v, e in factors) for names in namings)
    self = str.__new__(Average, f"~E<{spell(body)}>")
    self.body, self.bound, self.degree = body, bound, monomial_degree(body)
    self.free_indices = frozenset(i for v, _ in body for i in v.indices if i not in bound)
    self.symbols = frozenset(v.symbol for v, _ in body)
    return self


def _orders(over: Sequence[str], factors: Sequence[tuple[Variable, int]]) -> Iterator[Iterable[str]]:
    """Each way to sort the indices by where they occur. Their names play no part, and ties are few."""

    def places(index: str) -> list[tuple[Variable, int, int]]:
        exponents = Counter[tuple[Variable, int]]()
        for v, e in factors:
            exponents.update({(v.symbol, k): e for k, i in enumerate(v.indices) if i == index})
        return sorted((v, k, e) for (v, k), e in exponents.items())

    if len(over) < 3:
        return permutations(over)
    ties = [permutations(tied) for _, tied in groupby(sorted(over, key=places), places)]
    return map(chain.from_iterable, product(*ties))


def monomial(factors: Iterable[tuple[Atom, int]]) -> Monomial:
    powers: dict[Atom, int] = {}
    for atom, exponent in factors:
        powers[atom] = powers.get(atom, 0) + exponent
    return tuple(sorted(item for item in powers.items() if item[1]))


def monomial_product(left: Monomial, right: Monomial) -> Monomial:
    if not left or not right:
        return left or right
    powers = dict(left)
    for atom, exponent in right:
        powers[atom] = powers.get(atom, 0) + exponent
    return tuple(sorted(powers.items()))


def monomial_degree(factors: Monomial) -> int:
    return sum([atom.degree * exponent for atom, exponent in factors])


def spell(factors: Monomial) -> str:
    return "*".join(f"{atom}^{exponent}" for atom, exponent in factors)
