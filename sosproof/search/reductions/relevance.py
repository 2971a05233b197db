"""Dropping the facts that share no unknown with the target, even through other facts."""

from collections.abc import Set

from sosproof.algebra import Atom
from sosproof.search.reductions.goal import Goal, Reduction


def drop_unrelated(goal: Goal) -> Reduction | None:
    import networkx

    linked = networkx.utils.UnionFind()
    for p in (goal.target, *(fact.polynomial for fact in goal.facts)):
        linked.union(*p.atoms)
    reached: Set[Atom] = next((own for own in linked.to_sets() if own >= goal.target.atoms), set())
    return _keeping(goal, reached, "", 1.0)


def drop_foreign(goal: Goal) -> Reduction | None:
    """Keep only the facts that speak of nothing but the target's own unknowns."""
    return _keeping(goal, goal.target.atoms, "with fewer hypotheses", 0.5)


def drop_all(goal: Goal) -> Reduction | None:
    return None if "case" in goal.stage else _keeping(goal, set(), "without hypotheses", 0.5)


def _keeping(goal: Goal, atoms: Set[Atom], name: str, share: float) -> Reduction | None:
    kept = [fact for fact in goal.facts if fact.polynomial.atoms <= atoms]
    if goal.target.is_constant or len(kept) == len(goal.facts):
        return None
    return Reduction(name, [goal.child(goal.claim, kept)], share=share)
