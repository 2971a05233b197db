"""The span of a polynomial's coefficients, as it is written in the hidden data, for every size at once.

A span is a tuple of generators: polynomials in the unknowns and the observed data. A generator with *open*
indices stands for one polynomial at each of their places. A span may come out larger than the true one,
which costs time and no soundness.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import count
from math import comb, prod
from typing import Any

from sosproof.algebra import Atom, Delta, Monomial, Polynomial, Size, Variable, average, rename
from sosproof.algebra.atoms import Average, monomial
from sosproof.algebra.indices import index_in, sort_of
from sosproof.algebra.polynomial import ONE
from sosproof.moments.frame import moved_by
from sosproof.moments.parts import UNIT

Span = tuple[Polynomial, ...]
Factors = list[tuple[Variable, int]]
_OPEN = "_o"
_REMEMBERED = 20_000  # answers of each kind; a large plan asks the same few again and again


def open_indices(p: Polynomial) -> list[str]:
    return sorted(index for index in p.free_indices if index.startswith(_OPEN))


def open_names(indices: Iterable[str], start: int = 0) -> dict[str, str]:
    return {index: index_in(sort_of(index), f"{_OPEN}{k}") for k, index in enumerate(indices, start)}


def opened_averages(m: Monomial, symbols: Collection[Variable]) -> tuple[list[tuple[Any, int]], list[str]]:
    """The factors, with the body of each average that holds one of the symbols, and its new indices."""
    factors: list[tuple[Any, int]] = []
    bound, fresh = list[str](), count()
    for atom, exponent in m:
        if not isinstance(atom, Average) or atom.symbols.isdisjoint(symbols):
            factors.append((atom, exponent))
            continue
        for _ in range(exponent):
            names = {index: index_in(sort_of(index), f"_e{next(fresh)}") for index in atom.bound}
            factors += [(v.renamed(names), e) for v, e in atom.body]
            bound += names.values()
    return factors, bound


def _in_order(factors: Factors, indices: Collection[str]) -> list[str]:
    """The indices as the factors meet them, in an order that their present names do not affect."""
    ordered = sorted(factors, key=lambda f: (f[0].name, f[1], [i for i in f[0].indices if i not in indices]))
    return list(dict.fromkeys(i for v, _ in ordered for i in v.indices if i in indices))


def _of(factors: Iterable[tuple[Atom, int]]) -> Polynomial:
    return Polynomial({monomial(factors): ONE})


@dataclass(frozen=True)
class Roles:
    """What a program solves for, which of that is 0 or 1, and what it is given. All else is hidden."""

    unknowns: frozenset[Variable]
    indicators: frozenset[Variable]
    observed: frozenset[Variable]

    def sees(self, atom: Atom | Polynomial) -> bool:
        hidden = atom.symbols - self.unknowns - self.observed
        return not isinstance(atom, Delta) and all(isinstance(v, Size) for v in hidden)

    def holds_unknown(self, atom: Atom | Polynomial) -> bool:
        return not atom.symbols.isdisjoint(self.unknowns)

    def coefficients(self, p: Polynomial) -> Span:
        groups: dict[Monomial, list[tuple[Any, Polynomial]]] = defaultdict(list)
        for m, c in p.terms.items():
            is_mixed = {f: self.holds_unknown(f[0]) and not self.sees(f[0]) for f in m}
            factors, bound = opened_averages(tuple(f for f in m if is_mixed[f]), self.unknowns)
            touched = _in_order([f for f in factors if not self.sees(f[0])], bound)
            names = open_names(touched)
            factors = [*((v.renamed(names), e) for v, e in factors), *(f for f in m if not is_mixed[f])]
            seen = reduce(
                average, (i for i in bound if i not in names), _of(f for f in factors if self.sees(f[0]))
            )
            groups[monomial(f for f in factors if not self.sees(f[0]))].append((c, seen))
        return self.tidied(map(Polynomial.combination, groups.values()))

    def products(self, left: Span, right: Span) -> Span:
        start = max((len(open_indices(g)) for g in left), default=0)
        moved = [rename(g, open_names(open_indices(g), start)) for g in right]
        return self.tidied(a * b for a in left for b in moved)

    def tidied(self, generators: Iterable[Polynomial]) -> Span:
        """Each without its factors that are numbers, and once."""
        return tuple(dict.fromkeys(filter(None, (_tidied(self, g) for g in generators))))

    def at(self, span: Span, indicators: Mapping[Variable, bool]) -> Span:
        values: dict[Atom, Polynomial] = {w: Polynomial.of(int(on)) for w, on in indicators.items()}
        return self.tidied(moved_by(values, g) for g in span)

    def reduced(self, p: Polynomial) -> Polynomial:
        """With `w^2` as w."""
        return Polynomial.combination(
            (c, _of((a, 1 if getattr(a, "symbol", None) in self.indicators else e) for a, e in m))
            for m, c in p.terms.items()
        )

    def primitive(self, g: Polynomial) -> Polynomial:
        if not self.holds_unknown(g):
            return UNIT
        shared = set.intersection(*({f for f in m if not self.holds_unknown(f[0])} for m in g.terms))
        g = Polynomial({tuple(f for f in m if f not in shared): c for m, c in g.terms.items()})
        return rename(g / g.terms[max(g.terms)], open_names(open_indices(g)))

    def pattern(self, m: Monomial, fixed: Collection[str]) -> Polynomial:
        """The term's monomial in the unknowns, with every index open but those that are fixed."""
        factors = [f for f in opened_averages(m, self.unknowns)[0] if self.holds_unknown(f[0])]
        loose = {i for v, _ in factors for i in v.indices if i not in fixed}
        names = open_names(_in_order(factors, loose))
        return self.reduced(_of((v.renamed(names), e) for v, e in factors))

    def patterns(self, g: Polynomial) -> dict[Monomial, Polynomial]:
        fixed = g.free_indices.difference(open_indices(g))
        return {m: _pattern(self, m, fixed) for m in g.terms}

    def is_pattern(self, g: Polynomial) -> bool:
        return len(g.terms) == 1 and all(isinstance(a, Variable) and self.holds_unknown(a) for a in g.atoms)

    def _covers(self, wide: Polynomial, narrow: Polynomial) -> bool:
        """Whether one pattern has the other's monomials among its own."""
        return (
            _kind(wide, self.indicators) == _kind(narrow, self.indicators)
            and len(wide.free_indices) >= len(narrow.free_indices)
            and _covers(wide, narrow, self.indicators)
        )

    def beyond(self, g: Polynomial, span: Span) -> Polynomial:
        """The terms of g that the span's own monomials do not account for."""
        wide = list(filter(self.is_pattern, span))
        left = (m for m, narrow in self.patterns(g).items() if not any(self._covers(w, narrow) for w in wide))
        return Polynomial({m: g.terms[m] for m in left})

    def contains(self, large: Span, small: Span) -> bool:
        return all(
            g in large or not (rest := self.beyond(g, large)) or self.primitive(rest) in large for g in small
        )

    def simplified(self, span: Span, sizes: Mapping[str, int]) -> Span:
        """No generator that others give, and monomials wherever they are no more than what they replace."""
        while True:
            monomials = self.widest(filter(self.is_pattern, span))
            others = self.tidied(self.beyond(g, monomials) for g in span if not self.is_pattern(g))
            if not any(map(self.is_pattern, others)):
                hulls = ((group, self.hull(group)) for group in (others, *((g,) for g in others)))
                fewer = next((h for g, h in hulls if h and self.order(h, sizes) <= self.order(g, sizes)), ())
                if not fewer:
                    return (*sorted(monomials, key=lambda g: (g.total_degree, *g.terms)), *others)
                others += fewer
            span = monomials + others

    def hull(self, span: Iterable[Polynomial]) -> Span:
        return self.widest(pattern for g in span for pattern in self.patterns(g).values())

    def widest(self, patterns: Iterable[Polynomial]) -> Span:
        listed, kinds = dict.fromkeys(patterns), defaultdict[str, list[Polynomial]](list)
        for pattern in listed:
            kept = kinds[_kind(pattern, self.indicators)]
            if not any(self._covers(wide, pattern) for wide in kept):
                kept[:] = [*(other for other in kept if not self._covers(pattern, other)), pattern]
        return tuple(pattern for pattern in listed if pattern in kinds[_kind(pattern, self.indicators)])

    def order(self, span: Span, sizes: Mapping[str, int]) -> int:
        """How many polynomials it stands for."""
        return sum(
            _monomials(g, sizes) if self.is_pattern(g) else places(open_indices(g), sizes) for g in span
        )

    def terms(self, span: Span, sizes: Mapping[str, int]) -> int:
        """How many terms they have in all."""
        return sum(self.order((g,), sizes) * self.length(g, sizes) for g in span)

    def length(self, p: Polynomial, sizes: Mapping[str, int]) -> int:
        """How many terms it has at one place of its free indices."""
        fixed = rename(p, {i: f"_f{i}" for i in open_indices(p)})
        return self.order(self.hull([fixed]), sizes)


_pattern = lru_cache(maxsize=_REMEMBERED)(Roles.pattern)


@lru_cache(maxsize=_REMEMBERED)
def _tidied(roles: Roles, g: Polynomial) -> Polynomial:
    return (g := roles.reduced(g)) and roles.primitive(g)


def places(indices: Iterable[str], sizes: Mapping[str, int]) -> int:
    return prod(sizes[sort_of(index)] for index in indices)


@lru_cache(maxsize=_REMEMBERED)
def _covers(wide: Polynomial, narrow: Polynomial, indicators: frozenset[Variable]) -> bool:
    """Matches their factors one by one. Several indicators may fall on one, since w*w is w."""
    given, wanted = map(_chained, (wide, narrow))

    def match(factors: Sequence[Any], names: dict[str, str], left: frozenset[int]) -> bool:
        if len(left) > len(factors) or not factors:
            return not left
        v = factors[0]
        for k in range(len(wanted)) if v.symbol in indicators else {wanted[k]: k for k in left}.values():
            at = wanted[k].indices
            for image in {at, (*at[:-2], *at[:-3:-1]) if v.form == "symmetric" else at}:
                grown = dict(names)
                if (
                    wanted[k].symbol == v.symbol
                    and all(
                        j == (grown.setdefault(i, j) if i.startswith(_OPEN) else i)
                        for i, j in zip(v.indices, image, strict=True)
                    )
                    and match(factors[1:], grown, left - {k})
                ):
                    return True
        return False

    return match(given, {}, frozenset(range(len(wanted))))


@lru_cache(maxsize=_REMEMBERED)
def _kind(pattern: Polynomial, indicators: frozenset[Variable]) -> str:
    """Its symbols, each but an indicator as often as it occurs. One covers only another of its kind."""
    counts = Counter(v.symbol for v in _chained(pattern))
    return " ".join(f"{v.name}^{1 if v in indicators else k}" for v, k in sorted(counts.items()))


@lru_cache(maxsize=_REMEMBERED)
def _chained(pattern: Polynomial) -> list[Any]:
    """Its factors, each next to those that it shares indices with, so that a wrong match fails early."""
    left: list[Any] = [v for v, e in next(iter(pattern.terms)) for _ in range(e)]
    known, found = set(pattern.free_indices.difference(open_indices(pattern))), []
    while left:
        found.append(v := min(left, key=lambda v: (known.isdisjoint(v.indices), len(set(v.indices) - known))))
        left.remove(v)
        known.update(v.indices)
    return found


def _monomials(pattern: Polynomial, sizes: Mapping[str, int]) -> int:
    """Factors that differ only in open indices of their own commute, so they count as a multiset."""
    loose = set(open_indices(pattern))
    factors: Sequence[tuple[Any, int]] = next(iter(pattern.terms))
    uses = Counter(i for v, _ in factors for i in set(v.indices) & loose)
    alike: Counter[tuple[Any, ...]] = Counter()
    for v, e in factors:
        own = [i for i in dict.fromkeys(v.indices) if uses[i] == 1]
        choices = places(own, sizes)
        if v.form == "symmetric" and len(set(v.indices[-2:]) & set(own)) == 2:
            side = sizes[sort_of(v.indices[-1])]
            choices = choices // side * (side + 1) // 2
        alike[v.symbol, e, tuple(own.index(i) if i in own else i for i in v.indices), choices] += 1
    shared = places((i for i in loose if uses[i] > 1), sizes)
    return shared * prod(comb(kind[-1] + k - 1, k) for kind, k in alike.items())
