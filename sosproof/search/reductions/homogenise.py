"""Using up a normalisation such as a + b + c == 3, which keeps the symmetry that elimination would break."""

from collections.abc import Mapping

from sosproof import kernel
from sosproof.algebra import Atom, Polynomial, Relation
from sosproof.kernel import Step
from sosproof.rules.derived import constant
from sosproof.search.exact.rewriting import homogeneous_parts, rewritten
from sosproof.search.reductions.goal import Goal, Reduction


def homogenise(goal: Goal, weights: Mapping[Atom, int] = {}) -> Reduction | None:
    """`weights` has the degrees of the atoms that stand for functions of the others."""
    if goal.target.is_constant:
        return None
    return next(filter(None, (_along(goal, h, weights) for h in goal.equalities)), None)


def _along(goal: Goal, h: Step, weights: Mapping[Atom, int]) -> Reduction | None:
    parts, step = homogeneous_parts(h.polynomial), h.polynomial.total_degree
    if len(h.polynomial.atoms) < 2 or not h.polynomial.atoms.isdisjoint(weights):
        return None
    others = [fact for fact in goal.facts if fact is not h]
    polynomials = [goal.target, *(fact.polynomial for fact in others)]
    graded = {p: homogeneous_parts(p, weights) for p in polynomials}
    if parts.keys() != {0, step} or any(len({d % step for d in own}) > 1 for own in graded.values()):
        return None
    one = parts[step] / -parts[0]

    def homogeneous(p: Polynomial) -> Polynomial:
        return Polynomial.sum(part * one ** ((max(graded[p]) - d) // step) for d, part in graded[p].items())

    facts = [rewritten(fact, homogeneous(fact.polynomial), h) for fact in others]
    facts.append(kernel.add([h, constant(1)], [-1 / h.polynomial.constant_term, 1]))
    child = goal.child(Relation(homogeneous(goal.target), goal.claim.kind), facts)
    return Reduction(
        "homogenised", [child], lambda proof: rewritten(proof, goal.target, h), replaces=step == 1
    )
