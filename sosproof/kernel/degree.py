"""Bounds on the degree of the certificate that a step expands to.

That certificate is a sum of terms, each a product of hypotheses times a square (or times any polynomial,
if one of the hypotheses is an equality).
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sosproof.algebra import Call, Hypothesis, Polynomial, Relation, Variable
from sosproof.algebra.bounds import require_bits_within


class Cost(NamedTuple):
    degree: int | None  # None where the reasoning is not SoS
    factors: int = 0  # the most hypotheses in one term
    two_sided: bool = False  # an equality that rests on two inequalities


NO_DEGREE = Cost(None)


def _checked(degree: int, factors: int, two_sided: bool) -> Cost:
    require_bits_within(100 * (degree + factors).bit_length())  # counts can square at every step
    return Cost(degree, factors, two_sided)


def of_sum(costs: Sequence[Cost], extra: int = 0) -> Cost:
    degrees = [cost.degree for cost in costs if cost.degree is not None]
    if len(degrees) < len(costs):
        return NO_DEGREE
    factors = max((cost.factors for cost in costs), default=0)
    return Cost(max(degrees, default=0) + extra, factors, any(cost.two_sided for cost in costs))


def of_product(left: Cost, right: Cost) -> Cost:
    if left.degree is None or right.degree is None:
        return NO_DEGREE
    return _checked(
        left.degree + right.degree, left.factors + right.factors, left.two_sided or right.two_sided
    )


def of_absurd(cost: Cost, conclusion: Relation) -> Cost:
    """A polynomial is a difference of squares of half its degree, if its monomials can be cut in half."""
    p = conclusion.polynomial
    halves = all(v.weight <= 1 for v in p.symbols) and not any(
        isinstance(a, Call) and a.degree > 1 for a in p.atoms
    )
    extra = p.degree + p.degree % 2 if halves else 2 * p.degree
    return of_sum([cost], extra)._replace(two_sided=conclusion.kind == "==")


def stretch(replacements: Iterable[tuple[Variable, Polynomial]]) -> tuple[int, int] | None:
    """The most that a replacement multiplies a degree by, as a ratio; None if a constant stops being one."""
    top, bottom = 0, 1
    for variable, term in replacements:
        if term.degree and not variable.weight:
            return None
        if term.degree * bottom > top * variable.weight:
            top, bottom = term.degree, variable.weight
    # Variables that the conclusion no longer shows may still be in the certificate, unreplaced.
    return (top, bottom) if top > bottom else (1, 1)


def of_substitution(cost: Cost, ratio: tuple[int, int] | None, quantified: bool) -> Cost:
    """`quantified` says that a 'for all' hypothesis is in use: an instance of one counts as many factors."""
    if cost.degree is None or ratio is None:
        return NO_DEGREE
    top, bottom = ratio
    factors = cost.factors * (-(-top // bottom) if quantified else 1)
    return _checked(cost.degree * top // bottom, factors, cost.two_sided)


def of_transitivity(lemma: Cost, supplied: Sequence[tuple[Hypothesis, Cost]]) -> Cost:
    """Each supplied hypothesis is replaced by its own certificate, in every term of the lemma's."""
    if lemma.degree is None or any(cost.degree is None for _, cost in supplied):
        return NO_DEGREE
    # An instance of a 'for all' hypothesis can have any degree, so none is credited for it.
    pairs = [(0 if h.for_all else h.relation.polynomial.degree, cost.degree or 0) for h, cost in supplied]
    doubled = any(h.relation.kind == "==" and cost.two_sided for h, cost in supplied)
    base = lemma.degree * (2 if doubled else 1)
    degree = base + lemma.factors * max([0, *(new - old for old, new in pairs)])
    if all(old or not new for old, new in pairs):
        degree = min(degree, max([base, *(lemma.degree * new // old for old, new in pairs if old)]))
    factors = lemma.factors * max([1, *(cost.factors for _, cost in supplied)])
    return _checked(degree, factors, lemma.two_sided or doubled)
