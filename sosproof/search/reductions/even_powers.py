"""A variable that occurs only squared gives way to its square, a nonnegative variable of half the degree."""

from sosproof import kernel
from sosproof.algebra import Polynomial, Relation, Variable
from sosproof.kernel import Step
from sosproof.rules.derived import square
from sosproof.search.reductions.goal import Goal, Reduction, discharge


def halve_exponents(goal: Goal) -> Reduction | None:
    terms = [m for p in (goal.target, *(fact.polynomial for fact in goal.facts)) for m in p.terms]
    odd = {atom for m in terms for atom, exponent in m if exponent % 2}
    even = {atom for atom in goal.atoms if isinstance(atom, Variable) and atom not in odd}
    if not even or not all(isinstance(atom, Variable) for atom in goal.atoms):
        return None

    def halved(relation: Relation) -> Relation:
        terms = relation.polynomial.terms.items()
        lowered = {tuple((a, e // 2 if a in even else e) for a, e in m): c for m, c in terms}
        return Relation(Polynomial(lowered), relation.kind)

    def finish(lemma: Step) -> Step:
        squared = kernel.substitute(lemma, {v: Polynomial.of(v) ** 2 for v in sorted(even)})
        return discharge(squared, [*goal.facts, *map(square, sorted(even))])

    relations = [*(halved(f.conclusion) for f in goal.facts), *(Polynomial.of(v) >= 0 for v in even)]
    child = goal.child(halved(goal.claim), map(kernel.assume, relations))
    return Reduction("in the squares of the variables", [child], finish)
