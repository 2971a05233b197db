"""Claims that are a weighted sum of facts and of plainly nonnegative terms. Exact, with no solver."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

from flint import fmpq

from sosproof import kernel
from sosproof.algebra import FALSE, Average, Monomial, Polynomial, Relation
from sosproof.algebra.atoms import monomial
from sosproof.algebra.polynomial import ONE
from sosproof.kernel import Step
from sosproof.rules.derived import product_of, restate, square
from sosproof.rules.multiples import (
    Multiple,
    averaged_facts,
    fixed_indices,
    multiples_near,
    opened,
    proved_multiples,
)
from sosproof.rules.simplex import nonnegative_solution

_STRICT = "strict"  # the key of the equation that makes the strict facts' weights add up to 1


def combination(
    claim: Relation, facts: Sequence[Step] = (), multiples: Sequence[Multiple] = ()
) -> Step | None:
    """A step that implies the claim, or None if it is no such sum."""
    for fact in sorted(facts, key=degree_order):
        if restated := restate(fact, claim):
            return restated
    p = claim.polynomial
    if claim.kind == "==":
        equalities = [fact for fact in facts if fact.kind == "=="]
        if direct := _sum(p, equalities, multiples, (), strict=False):
            return direct
        lower = combination(Relation(p, ">="), facts, multiples)
        upper = lower and combination(Relation(-p, ">="), facts, multiples)
        return kernel.equate(lower, upper) if lower and upper else None
    if claim == FALSE:
        contradiction = combination(Relation(Polynomial.of(0), ">"), facts, multiples)
        return contradiction and kernel.absurd(contradiction, claim)
    summands: list[Step | Multiple] = [*facts, *multiples]
    monomials = dict.fromkeys([(), *p.terms, *(m for item in summands for m in item.polynomial.terms)])
    plain = list(filter(is_plain, monomials))
    for slack in [plain[:1], plain][: len(plain)]:
        if found := _sum(p, facts, multiples, slack, strict=claim.kind == ">"):
            return found if found.conclusion.implies(claim) else kernel.absurd(found, claim)
    return None


def linear(claim: Relation, facts: Sequence[Step], max_degree: int | None = None) -> Step | None:
    """`combination`, where facts may also be averaged, and equalities multiplied by any polynomial."""
    if direct := combination(claim, facts):
        return direct
    fixed = fixed_indices(claim, facts)
    equalities = [fact for fact in facts if fact.kind == "=="]
    placed = [step for fact in facts for step in averaged_facts(fact, fixed)]
    support = [*claim.polynomial.terms, *(m for step in placed for m in step.polynomial.terms)]
    if direct := combination(claim, placed):
        return direct
    tried = 0
    for rounds in (0, 1, 2, 3):
        multiples = multiples_near(support, equalities, fixed, rounds, max_degree)
        if len(multiples) > tried and (found := combination(claim, placed, multiples)):
            return found
        tried = max(tried, len(multiples))
    return None


def degree_order(step: Step) -> float:
    return float("inf") if step.degree is None else step.degree


def is_plain(m: Monomial) -> bool:
    """Whether the monomial is a square times averages of squares."""
    return all(
        e % 2 == 0 or (isinstance(atom, Average) and all(k % 2 == 0 for _, k in atom.body)) for atom, e in m
    )


def plainly_nonnegative(terms: Mapping[Monomial, fmpq]) -> Step:
    """The sum of plain monomials with positive weights is nonnegative."""
    even = [(c, _root(m)) for m, c in terms.items() if all(e % 2 == 0 for _, e in m)]
    parts = [kernel.squares(even)] if even or not terms else []
    for m, c in terms.items():
        if odd := [atom for atom, e in m if e % 2 and isinstance(atom, Average)]:
            parts.append(product_of([kernel.squares([(c, _root(m))]), *map(_averaged_square, odd)]))
    return total(parts)


def total(steps: Iterable[Step]) -> Step:
    parts = list(steps)
    return parts[0] if len(parts) == 1 else kernel.add(parts)


def _root(m: Monomial) -> Polynomial:
    return Polynomial({monomial((atom, e // 2) for atom, e in m): ONE})


def _averaged_square(atom: Average) -> Step:
    body, indices = opened(atom)
    return reduce(kernel.average, indices, square(_root(body)))


def _sum(
    p: Polynomial,
    facts: Sequence[Step],
    multiples: Sequence[Multiple],
    slack: Sequence[Monomial],
    strict: bool,
) -> Step | None:
    """For a strict claim p has a weight too. Where that comes out 0, the result is `0 > 0`."""
    summands: list[Step | Multiple] = [*facts, *multiples]
    columns: list[dict[Any, fmpq]] = [dict(item.polynomial.terms) for item in summands]
    first_slack = len(columns)
    free = {k for k in range(first_slack) if k >= len(facts) or facts[k].kind == "=="}
    columns += [{m: ONE} for m in slack]
    target: Mapping[Any, fmpq] = p.terms
    if strict:
        for k in [*(k for k, fact in enumerate(facts) if fact.kind == ">"), first_slack]:
            columns[k][_STRICT] = ONE  # the last of them is the constant, which leads the slack
        columns.append(dict((-p).terms))
        target = {_STRICT: ONE}
    weights = nonnegative_solution(columns, target, free)
    if weights is None:
        return None
    if strict:
        weights = {k: weight / weights.get(len(columns) - 1, ONE) for k, weight in weights.items()}
    parts = [(fact, weights[k]) for k, fact in enumerate(facts) if k in weights]
    chosen = [(weights[k], multiple) for k, multiple in enumerate(multiples, len(facts)) if k in weights]
    parts += [(step, ONE) for step in proved_multiples(chosen)]
    if rest := {m: weights[k] for k, m in enumerate(slack, first_slack) if k in weights}:
        parts.append((plainly_nonnegative(rest), ONE))
    if len(parts) == 1 and parts[0][1] == 1:
        return parts[0][0]
    return kernel.add([step for step, _ in parts], [weight for _, weight in parts])
