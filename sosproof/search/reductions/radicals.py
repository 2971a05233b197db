"""Removing a square root from the target by squaring."""

from collections.abc import Iterator
from dataclasses import replace

from sosproof import kernel
from sosproof.algebra import Atom, Polynomial, Relation
from sosproof.kernel import Step
from sosproof.rules.derived import by_contradiction, negation, suppose
from sosproof.search.exact.rewriting import coefficients, rewritten
from sosproof.search.reductions.goal import NO_DEGREE, Goal, Reduction


def square_away(goal: Goal) -> list[Reduction]:
    """For a nonnegative s with s^2 == r, the target is A + B*s, and B has one sign or the other."""
    found: list[Reduction] = []
    for atom in reversed(goal.atoms):
        for h in goal.equalities if atom in goal.signs and atom in goal.target.atoms else ():
            parts = coefficients(h.polynomial, atom)
            if len(parts) == 3 and not parts[1] and parts[2].is_constant and len(goal.atoms) > 1:
                found += _squared(goal, atom, h, -parts[0] / parts[2], goal.signs[atom])
    # The less is left to square, the better.
    found.sort(key=lambda reduction: len(reduction.goals[-1].target.atoms))
    return found[:1] + [replace(reduction, share=reduction.share / 2) for reduction in found[1:3]]


def take_roots(claim: Relation, larger: Step, squares: Step, h: Step) -> Step:
    """The claim on u - v, from u >= 0 and the same relation on u^2 - v^2, up to a multiple of h."""
    negated = suppose(negation(claim))
    product = negated * kernel.add([negated, larger], [1, 2])  # (v - u)*(v + u)
    return by_contradiction(claim, product + rewritten(squares, -product.polynomial, h))


def _squared(goal: Goal, atom: Atom, h: Step, radicand: Polynomial, sign: Step) -> Iterator[Reduction]:
    parts = coefficients(goal.target, atom)
    plain, slope = (Polynomial.sum(c * radicand**k for k, c in enumerate(parts[odd::2])) for odd in (0, 1))
    kind = goal.claim.kind
    claim = Relation(plain + slope * atom, kind)
    rest = [fact for fact in goal.facts if fact not in (h, sign)]
    shared = any(atom in fact.polynomial.atoms for fact in rest)
    facts = goal.facts if shared else [*rest, rewritten(sign * sign, radicand, h)]
    difference = plain * plain - slope * slope * radicand

    def concluded(larger: Step, squares: Step) -> Step:
        step = rewritten(take_roots(claim, larger, squares, h), goal.target, h)
        return kernel.note(step, larger, squares, h, name="taking square roots")

    values = slope.terms.values()
    if not slope:
        yield Reduction("", [goal.child(claim, facts)], lambda step: rewritten(step, goal.target, h), 0.8)
        return
    if any(c < 0 for c in values):
        goals = [Relation(plain, ">="), Relation(difference, kind)]
        yield Reduction(
            "squared", [goal.child(c, facts, NO_DEGREE, "squared") for c in goals], concluded, share=0.8
        )
    if any(c > 0 for c in values):
        short = suppose(Relation(-plain, ">" if kind == ">=" else ">="))

        def finish(positive: Step, squares: Step) -> Step:
            larger = positive * sign
            enough = suppose(Relation(plain, kind)) + larger
            if kind == ">=":
                return kernel.cases(rewritten(enough, goal.target, h), concluded(larger, squares), plain)
            return kernel.cases(concluded(larger, squares), rewritten(enough, goal.target, h), -plain)

        children = [
            goal.child(Relation(slope, ">="), facts),
            goal.child(Relation(-difference, kind), [*facts, short], NO_DEGREE, "squared"),
        ]
        yield Reduction("squared", children, finish, share=0.8)
