"""The multiples of a fact that reach given monomials, also from under an average."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from itertools import combinations, count, islice, product
from typing import Any, NamedTuple

from flint import fmpq

from sosproof import kernel
from sosproof.algebra import Average, Monomial, Polynomial, Relation, Variable, average
from sosproof.algebra.atoms import monomial, monomial_degree
from sosproof.algebra.polynomial import ONE
from sosproof.kernel import Step

_MOST_MULTIPLES = 6_000  # each is a column of an exact simplex tableau
_MOST_PLACEMENTS = 36  # every way to put two indices at six places


class Multiple(NamedTuple):
    """`polynomial` is the average, over the indices `over`, of the fact times the factor."""

    fact: Step
    factor: Monomial
    over: tuple[str, ...]
    polynomial: Polynomial


def proved_multiples(weighted: Iterable[tuple[fmpq, Multiple]]) -> list[Step]:
    factors: dict[tuple[Step, tuple[str, ...]], dict[Monomial, fmpq]] = {}
    for weight, multiple in weighted:
        factors.setdefault((multiple.fact, multiple.over), {})[multiple.factor] = weight
    return [
        reduce(kernel.average, over, kernel.multiply(fact, Polynomial(terms)))
        for (fact, over), terms in factors.items()
    ]


def multiples_near(
    support: Iterable[Monomial],
    equalities: Sequence[Step],
    fixed: frozenset[str],
    rounds: int,
    max_degree: int | None = None,
) -> list[Multiple]:
    """Multiples that rewrite the support by leading terms, after some rounds of rewriting by any term."""
    found: dict[tuple[Step, Monomial], Multiple] = {}
    seen = dict.fromkeys(support)
    frontier, placed = list(seen), lru_cache(None)(placements)
    leading = lru_cache(None)(lambda fact: sorted(fact.polynomial.terms, key=_size)[-1:])
    for turn in count():
        new: list[Monomial] = []
        for view, indices in (pair for m in frontier for pair in views(m, fixed)):
            for fact in (step for e in equalities for step in placed(e, indices, fixed)):
                for term in fact.polynomial.terms if turn < rounds else leading(fact):
                    factor = quotient(view, term)
                    if factor is None or (fact, factor) in found:
                        continue
                    degree = monomial_degree(factor) + fact.polynomial.degree
                    if max_degree is not None and degree > max_degree:
                        continue
                    inner = fact.polynomial * Polynomial({factor: ONE})
                    over = tuple(sorted(inner.free_indices - fixed))
                    image = reduce(average, over, inner)
                    found[fact, factor] = Multiple(fact, factor, over, image)
                    new += [m for m in image.terms if m not in seen]
                    seen.update(dict.fromkeys(image.terms))
            if len(found) > _MOST_MULTIPLES:
                return list(found.values())
        if not (frontier := new):
            break
    return list(found.values())


def fixed_indices(claim: Relation, facts: Iterable[Step]) -> frozenset[str]:
    """The indices that cannot be averaged away: the claim's, and those of open cases."""
    return claim.polynomial.free_indices.union(*map(open_indices, facts))


def open_indices(fact: Step) -> frozenset[str]:
    return frozenset().union(*(h.open_indices for h in fact.hypotheses))


def spare_indices(taken: Collection[str]) -> Iterator[str]:
    return (i for i in ("ijkl"[k] if k < 4 else f"i{k}" for k in count()) if i not in taken)


def placements(fact: Step, indices: tuple[str, ...], fixed: frozenset[str]) -> list[Step]:
    """The fact with its indices at these, or at fixed ones; with none to go to, at spare ones."""
    movable = sorted(fact.polynomial.free_indices - open_indices(fact))
    places = sorted({*indices, *fixed})
    if not indices:
        places += [i for i, _ in zip(spare_indices(fixed), movable, strict=False)]
    choices: Iterable[Sequence[str]] = product(places, repeat=len(movable))
    if len(places) ** len(movable) > _MOST_PLACEMENTS:  # then only those that keep the indices in order
        choices = islice(combinations(places, len(movable)), _MOST_PLACEMENTS)
    return [_renamed(fact, tuple(zip(movable, at, strict=True))) for at in choices]


def averaged_facts(fact: Step, fixed: frozenset[str]) -> list[Step]:
    """The fact with each of its indices either fixed or averaged."""
    steps = [
        reduce(kernel.average, sorted(step.polynomial.free_indices - fixed), step)
        for step in placements(fact, (), fixed)
    ]
    return list({step.polynomial: step for step in steps}.values())


def views(m: Monomial, fixed: frozenset[str]) -> Iterator[tuple[Monomial, tuple[str, ...]]]:
    """Monomials whose average is m: itself, and m with one average opened at the indices given."""
    yield m, ()
    for atom, _ in m:
        if isinstance(atom, Average):
            body, indices = opened(atom, fixed)
            yield monomial([*m, (atom, -1), *body]), tuple(indices)
            for inner in indices if len(indices) > 1 else ():  # for a fact such as E_j[k[i,j]] == 0
                (partly,) = average(Polynomial({body: ONE}), inner).terms
                yield monomial([*m, (atom, -1), *partly]), tuple(i for i in indices if i != inner)


def opened(atom: Average, avoid: Iterable[str] = ()) -> tuple[Monomial, list[str]]:
    """The body of an average, with plain names for its bound indices, and those names."""
    names = dict(zip(atom.bound, spare_indices({*atom.free_indices, *avoid}), strict=False))
    return monomial((v.renamed(names), e) for v, e in atom.body), list(names.values())


def quotient(m: Monomial, divisor: Monomial) -> Monomial | None:
    powers = dict(m)
    for atom, exponent in divisor:
        if powers.get(atom, 0) < exponent:
            return None
        powers[atom] -= exponent
    return tuple([item for item in powers.items() if item[1]])


def eliminated(
    p: Polynomial, rules: Sequence[tuple[Monomial, Step]]
) -> tuple[Polynomial, list[tuple[Step, Polynomial]]]:
    """p with each monomial eliminated by its equality, and each equality and factor subtracted."""

    def factor(head: Monomial, equality: Step) -> Polynomial:
        if not all(atom in p.atoms for atom, _ in head):
            return Polynomial({})
        lead, divided = equality.polynomial.terms[head], ((quotient(m, head), c) for m, c in p.terms.items())
        return Polynomial({m: c / lead for m, c in divided if m is not None})

    taken = []
    while found := next(((equality, q) for head, equality in rules if (q := factor(head, equality))), None):
        taken.append(found)
        p -= found[0].polynomial * found[1]
    return p, taken


def content(m: Monomial) -> Counter[Any]:
    """How often each variable occurs, at whatever index and under whatever average."""
    counts: Counter[Any] = Counter()
    for atom, exponent in m:
        for v, e in atom.body if isinstance(atom, Average) else [(atom, 1)]:
            counts[v.symbol if isinstance(v, Variable) else v] += e * exponent
    return counts


@lru_cache(maxsize=1024)
def _renamed(fact: Step, names: tuple[tuple[str, str], ...]) -> Step:
    return kernel.rename(fact, dict(names)) if any(old != new for old, new in names) else fact


def _size(m: Monomial) -> tuple[Any, ...]:
    counts = content(m)
    return monomial_degree(m), counts.total(), sorted(counts.items(), reverse=True), m
