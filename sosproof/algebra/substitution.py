"""Averaging, renaming indices and substituting."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, lru_cache, reduce
from itertools import chain, count

from flint import fmpq

from sosproof.algebra.atoms import BOUND, Atom, Average, Monomial, Variable, monomial
from sosproof.algebra.bounds import require_within
from sosproof.algebra.errors import InputError
from sosproof.algebra.functions import Call, call
from sosproof.algebra.indices import checked_index, index_in, sort_of
from sosproof.algebra.polynomial import ONE, Operand, Polynomial
from sosproof.algebra.sets import Delta, Size

# A sample variable's term is written at the variable's default indices: f[i] -> a[i] - E[a].
Substitution = Mapping[Variable, Polynomial]


def map_atoms(p: Polynomial, image: Callable[[Atom], Polynomial]) -> Polynomial:
    """Extend a map on atoms to the ring."""

    @cache
    def power(atom: Atom, exponent: int) -> Polynomial:
        if exponent < 0:
            return call("inverse", power(atom, -exponent))
        return image(atom) if exponent == 1 else power(atom, 1) ** exponent

    # Terms that differ only in atoms that stay share one expansion.
    stays = {atom for atom in sorted(p.atoms) if power(atom, 1).terms == {((atom, 1),): ONE}}
    groups: dict[Monomial, dict[Monomial, fmpq]] = defaultdict(dict)
    for m, c in p.terms.items():
        groups[tuple([f for f in m if f[0] not in stays])][tuple([f for f in m if f[0] in stays])] = c
    # Horner's rule: each round multiplies in the last factor of the longest products, which then merge.
    sums = {moved: Polynomial(rest) for moved, rest in groups.items()}
    for length in range(max(map(len, sums), default=0), 0, -1):
        pairs: dict[Monomial, list[tuple[Polynomial, Polynomial]]] = defaultdict(list)
        for m in [m for m in sums if len(m) == length]:
            pairs[m[:-1]].append((power(*m[-1]), sums.pop(m)))
        for head, own in pairs.items():
            parts = ((q.constant_term, f) if q.is_constant else (ONE, f * q) for f, q in own)
            sums[head] = Polynomial.combination(chain([(ONE, sums[head])] if head in sums else [], parts))
    return sums.get((), p)


def _map_monomials(p: Polynomial, image: Callable[[Monomial], Monomial]) -> Polynomial:
    return Polynomial.collected((image(m), c) for m, c in p.terms.items())


def average(p: Operand, index: str = "i") -> Polynomial:
    """`E[p]` over one index. It is linear over everything free of that index."""
    return _average(Polynomial.of(p), checked_index(index))


def summed(p: Polynomial, index: str) -> Polynomial:
    return average(p, index) * Size(sort_of(index))


def delta(first: str, second: str) -> Polynomial:
    return Polynomial.of(1 if checked_index(first) == checked_index(second) else Delta(first, second))


def _average(p: Polynomial, index: str) -> Polynomial:
    @cache
    def averaged(inside: Monomial) -> Monomial:
        for atom, _ in inside:
            if isinstance(atom, Delta):  # one place of the n counts: E_j[[i == j]*t[j]] is t[i]/n
                (other,) = atom.free_indices - {index}
                (moved,) = _rename(Polynomial({inside: ONE}), {index: other}).terms
                return (*moved, (Size(sort_of(index)), -1))
        require_within("indices", len((atom := _bind(inside, index)).bound))  # which may be from the cache
        return ((atom, 1),)

    def image(m: Monomial) -> Monomial:
        inside = tuple([f for f in m if index in f[0].free_indices])
        return monomial([*(f for f in m if f not in inside), *averaged(inside)]) if inside else m

    return _map_monomials(p, image)


@lru_cache(maxsize=100_000)
def _bind(factors: Monomial, index: str) -> Average:
    """Inner averages that mention the index merge into the new one, each copy with indices of its own."""
    over, body, fresh = [index], list[tuple[Variable, int]](), (f"{BOUND}{k}" for k in count())
    for atom, exponent in factors:
        if isinstance(atom, Average):
            require_within("indices", len(over) + exponent * len(atom.bound))
            for _ in range(exponent):
                names = {old: index_in(sort_of(old), next(fresh)) for old in atom.bound}
                over += names.values()
                body += [(v.renamed(names), e) for v, e in atom.body]
        else:
            assert isinstance(atom, Variable)
            body.append((atom, exponent))
    return Average(body, over)


def rename(p: Polynomial, names: Mapping[str, str]) -> Polynomial:
    """Rename free indices, all at once. Two may become one."""
    for old, new in names.items():
        if sort_of(checked_index(old)) != sort_of(checked_index(new)):
            raise InputError(f"the indices {old} and {new} run over different index sets")
    return _rename(p, names)


def _rename(p: Polynomial, names: Mapping[str, str]) -> Polynomial:
    @cache
    def image(atom: Atom) -> Atom | None:
        if atom.free_indices.isdisjoint(names):
            return atom
        if isinstance(atom, Average):
            return Average([(v.renamed(names), e) for v, e in atom.body], atom.bound)
        if isinstance(atom, Delta):
            pair = {names.get(i, i) for i in atom.indices}
            return Delta(*pair) if len(pair) == 2 else None
        assert isinstance(atom, Variable)
        return atom.renamed(names)

    return _map_monomials(p, lambda m: monomial((new, e) for atom, e in m if (new := image(atom))))


def substitute(p: Polynomial, terms: Substitution) -> Polynomial:
    """Replace variables, all at once. An index that is free in a term stays free under `E`."""
    if any(v != v.symbol for v in terms):
        raise InputError("a sample variable is replaced at its default indices, as in f[i] or k[i,j]")
    if any(isinstance(v, Size) for v in terms):
        raise InputError("the size of an index set cannot be given a term")

    @cache
    def image(atom: Atom) -> Polynomial:
        if atom.symbols.isdisjoint(terms):
            return Polynomial.of(atom)
        if isinstance(atom, Variable):
            return _rename(terms[atom.symbol], dict(zip(atom.symbol.indices, atom.indices, strict=True)))
        if isinstance(atom, Call):
            return call(atom.function, *(map_atoms(argument, image) for argument in atom.arguments))
        assert isinstance(atom, Average)
        names = {i: f"%{i}" for i in atom.bound}  # names that no term can hold, free or bound
        body = Polynomial({monomial((v.renamed(names), e) for v, e in atom.body): ONE})
        return reduce(_average, reversed(names.values()), map_atoms(body, image))

    return p if p.symbols.isdisjoint(terms) else map_atoms(p, image)
