"""Dropping the facts that share no unknown with the target, even through other facts."""

from collections.abc import Set

from sosproof.algebra import Atom
from sosproof.kernel import Step
from sosproof.search.reductions.goal import Goal, Reduction


def drop_unrelated(goal: Goal) -> Reduction | None:
    # Not by networkx: nearly every goal comes here, and its import takes longer than most proofs.
    facts_with: dict[Atom, list[Step]] = {}
    for fact in goal.facts:
        for atom in fact.polynomial.atoms:
            facts_with.setdefault(atom, []).append(fact)
    reached, seen = list(goal.target.atoms), set[Step]()
    for atom in reached:  # which grows
        for fact in facts_with.pop(atom, ()):
            reached += () if fact in seen else fact.polynomial.atoms
            seen.add(fact)
    return _keeping(goal, set(reached), "", 1.0)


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
