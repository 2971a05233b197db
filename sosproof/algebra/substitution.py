"""Averaging, renaming indices, substituting, and writing out on a sample."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, reduce
from itertools import count, product
from operator import mul

from flint import fmpq

from sosproof.algebra.allowance import check_allowances
from sosproof.algebra.atoms import BOUND, Atom, Average, Monomial, Variable, checked_index, monomial
from sosproof.algebra.bounds import require_within
from sosproof.algebra.errors import InputError
from sosproof.algebra.functions import Call, call
from sosproof.algebra.polynomial import ONE, ZERO, Operand, Polynomial

# A sample variable's term is written at the variable's default indices: f[i] -> a[i] - E[a].
Substitution = Mapping[Variable, Polynomial]
# A sample variable's entries, the last index running fastest; a real variable has one entry.
Tables = Mapping[Variable, Sequence[Polynomial]]


def map_atoms(p: Polynomial, image: Callable[[Atom], Polynomial]) -> Polynomial:
    """Extend a map on atoms to the ring."""
    power = cache(lambda atom, exponent: image(atom) if exponent == 1 else power(atom, 1) ** exponent)

    @cache
    def of_monomial(m: Monomial) -> Polynomial:
        return reduce(mul, [power(*factor) for factor in m]) if m else Polynomial.of(1)

    return Polynomial.combination((c, of_monomial(m)) for m, c in p.terms.items())


def _map_monomials(p: Polynomial, image: Callable[[Monomial], Monomial]) -> Polynomial:
    total: dict[Monomial, fmpq] = {}
    for m, c in p.terms.items():
        check_allowances()
        mapped = image(m)
        total[mapped] = total.get(mapped, ZERO) + c
    return Polynomial(total)


def average(p: Operand, index: str = "i") -> Polynomial:
    """`E[p]` over one index. It is linear over everything free of that index."""
    return _average(Polynomial.of(p), checked_index(index))


def _average(p: Polynomial, index: str) -> Polynomial:
    bind = cache(lambda factors: _bind(factors, index))

    def image(m: Monomial) -> Monomial:
        inside = tuple(f for f in m if index in f[0].free_indices)
        return monomial([*(f for f in m if f not in inside), (bind(inside), 1)]) if inside else m

    return _map_monomials(p, image)


def _bind(factors: Monomial, index: str) -> Average:
    """Inner averages that mention the index merge into the new one, each copy with indices of its own."""
    over, body, fresh = [index], list[tuple[Variable, int]](), (f"{BOUND}{k}" for k in count())
    for atom, exponent in factors:
        if isinstance(atom, Average):
            for _ in range(exponent):
                names = {old: next(fresh) for old in atom.bound}
                over += names.values()
                body += [(v.renamed(names), e) for v, e in atom.body]
        elif isinstance(atom, Variable):
            body.append((atom, exponent))
    return Average(body, over)


def rename(p: Polynomial, names: Mapping[str, str]) -> Polynomial:
    """Rename free indices, all at once. Two may become one."""
    return _rename(p, {checked_index(old): checked_index(new) for old, new in names.items()})


def _rename(p: Polynomial, names: Mapping[str, str]) -> Polynomial:
    @cache
    def image(atom: Atom) -> Atom:
        if atom.free_indices.isdisjoint(names):
            return atom
        if isinstance(atom, Average):
            return Average([(v.renamed(names), e) for v, e in atom.body], atom.bound)
        assert isinstance(atom, Variable)
        return atom.renamed(names)

    return _map_monomials(p, lambda m: monomial((image(atom), e) for atom, e in m))


def substitute(p: Polynomial, terms: Substitution) -> Polynomial:
    """Replace variables, all at once. An index that is free in a term stays free under `E`."""
    if any(v != v.symbol for v in terms):
        raise InputError("a sample variable is replaced at its default indices, as in f[i] or k[i,j]")

    @cache
    def image(atom: Atom) -> Polynomial:
        if atom.symbols.isdisjoint(terms):
            return Polynomial.of(atom)
        if isinstance(atom, Variable):
            return _rename(terms[atom.symbol], dict(zip(atom.symbol.indices, atom.indices, strict=True)))
        if isinstance(atom, Call):
            return call(atom.function, *(map_atoms(argument, image) for argument in atom.arguments))
        assert isinstance(atom, Average)
        opened = {i: f"%{i}" for i in atom.bound}  # names that no term can hold, free or bound
        body = Polynomial({monomial((v.renamed(opened), e) for v, e in atom.body): ONE})
        return reduce(_average, opened.values(), map_atoms(body, image))

    return p if p.symbols.isdisjoint(terms) else map_atoms(p, image)


def placements(indices: Iterable[str], size: int) -> list[dict[str, int]]:
    """Every way to put the indices at positions 0 to size - 1."""
    ordered = sorted(indices)
    require_within("terms", size ** len(ordered))
    return [dict(zip(ordered, at, strict=True)) for at in product(range(size), repeat=len(ordered))]


def instantiator(size: int, tables: Tables) -> Callable[[Polynomial, Mapping[str, int]], Polynomial]:
    """A function that writes a polynomial out on `size` points, its indices at given positions."""
    if type(size) is not int or size < 1:
        raise InputError("a sample has at least one point")
    for v, entries in tables.items():
        if v != v.symbol or len(entries) != size ** len(v.indices) or any(e.free_indices for e in entries):
            raise InputError(f"{v.name} needs {size ** len(v.indices)} entries, each free of indices")
    if any(v.indices for entries in tables.values() for entry in entries for v in entry.symbols):
        raise InputError("an entry of a sample cannot hold an average")

    @cache
    def image(atom: Atom, place: tuple[tuple[str, int], ...]) -> Polynomial:
        at = dict(place)
        if isinstance(atom, Call):
            return call(atom.function, *(written_out(argument, {}) for argument in atom.arguments))
        if isinstance(atom, Average):
            body, places = Polynomial({atom.body: ONE}), placements(atom.bound, size)
            return Polynomial.sum(written_out(body, at | inner) for inner in places) / len(places)
        assert isinstance(atom, Variable)
        if atom.symbol in tables:
            return tables[atom.symbol][reduce(lambda offset, i: offset * size + at[i], atom.indices, 0)]
        if atom.indices:
            raise InputError(f"no values are given for the sample variable {atom.name}")
        return Polynomial.of(atom)

    def written_out(p: Polynomial, at: Mapping[str, int]) -> Polynomial:
        for i in p.free_indices:
            if type(at.get(i)) is not int or not 0 <= at[i] < size:
                raise InputError(f"the index {i} needs a position from 0 to {size - 1}")
        return map_atoms(p, lambda atom: image(atom, tuple((i, at[i]) for i in sorted(atom.free_indices))))

    return written_out
