"""Facts in their most useful form: hidden equalities made plain, and a quadratic interval as two bounds."""

from math import prod

from sosproof import kernel
from sosproof.algebra import Polynomial
from sosproof.kernel import Step
from sosproof.rules.derived import root, square
from sosproof.search.exact.rewriting import QUICK_TO_FACTOR, factors
from sosproof.search.reductions.goal import Goal, Reduction


def tighten(goal: Goal, keep_degree: bool) -> Reduction | None:
    weak = {fact.polynomial: fact for fact in goal.facts if fact.kind == ">="}
    facts = [new for fact in goal.facts for new in _tightened(fact, weak, keep_degree)]
    if facts == goal.facts:
        return None
    return Reduction("", [goal.child(goal.claim, facts)], replaces=True)


def _tightened(fact: Step, weak: dict[Polynomial, Step], keep_degree: bool) -> list[Step]:
    p = fact.polynomial
    if fact.kind == ">=" and -p in weak:
        return [kernel.equate(fact, weak[-p])]
    if p.total_degree < 2 or len(p.terms) > QUICK_TO_FACTOR or keep_degree:
        return [fact]
    unit, found = factors(p)
    is_negative = unit.constant_term < 0
    if all(k % 2 == 0 for _, k in found) and (fact.kind == "==" or (fact.kind == ">=" and is_negative)):
        half = prod((factor ** (k // 2) for factor, k in found), start=Polynomial.of(1))
        return [root(kernel.add([fact], [-1 / unit.constant_term]), half)]
    if fact.kind != "==" and is_negative and len(found) == 2 == p.total_degree and len(p.atoms) == 1:
        # For p = (x - low)*(high - x): (high - low)*(x - low) = p + (x - low)^2, and likewise above.
        slopes = [f.terms[max(f.terms)] for f, _ in found]
        monic = kernel.add([fact], [-1 / (unit.constant_term * slopes[0] * slopes[1])])
        return [monic + square(f / slope) for (f, _), slope in zip(found, slopes, strict=True)]
    return [fact]
