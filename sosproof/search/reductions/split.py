"""Cutting the domain in two: a box in halves, the orthant along a diagonal, the whole space by a sign."""

from sosproof import kernel
from sosproof.algebra import Atom, Polynomial, Relation
from sosproof.rules.derived import suppose
from sosproof.search.reductions.goal import Goal, Reduction


def split_domain(goal: Goal) -> Reduction | None:
    def influence(atom: Atom) -> object:
        return sum(
            abs(c) * dict(m).get(atom, 0) ** 2 for m, c in goal.target.terms.items() if m != ((atom, 1),)
        )

    ranked = sorted(goal.atoms, key=influence, reverse=True)  # type: ignore[arg-type]
    signs = {fact.polynomial for fact in goal.generators}
    signed = [x for x in map(Polynomial.of, ranked) if x in signs]
    if boxed := [atom for atom in ranked if atom in goal.intervals]:
        lower, upper = (
            f.polynomial / abs(f.polynomial.terms[((boxed[0], 1),)]) for f in goal.intervals[boxed[0]]
        )
        cut = (lower - upper) / 2
    elif len(signed) < len(ranked):
        cut = next(x for x in map(Polynomial.of, ranked) if x not in signs)
    elif len(signed) > 1:
        cut = signed[0] - signed[1]
    else:
        return None
    sides = [Relation(cut, ">="), Relation(-cut, ">" if goal.needs_strictness else ">=")]
    goals = [goal.child(goal.claim, [*goal.facts, suppose(side)], "case") for side in sides]
    return Reduction(
        "on a part of the domain", goals, lambda a, b: kernel.cases(a, b, cut), 0.45 if boxed else 0.25
    )
