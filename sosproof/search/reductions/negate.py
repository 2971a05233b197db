"""Goals that are better seen as a contradiction."""

from sosproof import kernel
from sosproof.algebra import FALSE
from sosproof.rules.derived import by_contradiction, negation, suppose
from sosproof.search.exact.rewriting import QUICK_TO_FACTOR, factors
from sosproof.search.reductions.goal import Goal, Reduction


def as_contradiction(goal: Goal) -> Reduction | None:
    """A false constant needs contradictory facts. So does `p != 0`, whose negation is an equality."""
    claim = goal.claim
    if claim.is_false and claim != FALSE:
        return Reduction(
            "", [goal.child(FALSE, goal.facts)], lambda step: kernel.absurd(step, claim), replaces=True
        )
    if claim.kind == ">" and len(goal.target.terms) <= QUICK_TO_FACTOR:
        unit, found = factors(goal.target)
        if unit.constant_term > 0 and all(power % 2 == 0 for _, power in found):
            child = goal.child(FALSE, [*goal.facts, suppose(negation(claim))])
            return Reduction("", [child], lambda step: by_contradiction(claim, step))
    return None
