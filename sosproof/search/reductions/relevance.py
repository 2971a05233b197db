"""Dropping the facts that share no unknown with the target, even through other facts."""

from sosproof.search.reductions.goal import Goal, Reduction


def drop_unrelated(goal: Goal) -> Reduction | None:
    reached, size = set(goal.target.atoms), -1
    while len(reached) > size:
        size = len(reached)
        reached.update(
            *(f.polynomial.atoms for f in goal.facts if not reached.isdisjoint(f.polynomial.atoms))
        )
    related = [fact for fact in goal.facts if fact.polynomial.atoms <= reached]
    if goal.target.is_constant or len(related) == len(goal.facts):
        return None
    return Reduction("", [goal.child(goal.claim, related)], lambda step: step)


def drop_foreign(goal: Goal) -> Reduction | None:
    """Keep only the facts that speak of nothing but the target's own unknowns."""
    own = [fact for fact in goal.facts if fact.polynomial.atoms <= goal.target.atoms]
    if goal.target.is_constant or len(own) == len(goal.facts):
        return None
    return Reduction("with fewer hypotheses", [goal.child(goal.claim, own)], lambda step: step, share=0.5)


def drop_all(goal: Goal) -> Reduction | None:
    if goal.target.is_constant or not goal.facts or "case" in goal.stage:
        return None
    return Reduction("without hypotheses", [goal.child(goal.claim, ())], lambda step: step, share=0.5)
