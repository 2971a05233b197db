"""Without loss of generality, one variable is the least of those that the symmetry can put in its place."""

from functools import cache

from sosproof import kernel
from sosproof.algebra import Polynomial, Relation, Variable
from sosproof.kernel import Step
from sosproof.rules.derived import suppose
from sosproof.search.reductions.goal import Goal, Reduction, discharge


def order_variables(goal: Goal) -> Reduction | None:
    group = goal.symmetry.elements
    variables = [atom for atom in goal.atoms if isinstance(atom, Variable)]
    if len(group) == 1 or len(variables) < len(goal.atoms):
        return None
    least = next(v for v in reversed(variables) if any(g[v] != v for g in group))
    movers = {g[least]: g for g in reversed(group)}
    orbit = [Polynomial.of(v) for v in movers]
    signed = [*goal.essentials, *(kernel.add([h], [-1]) for h in goal.equalities)]

    def finish(lemma: Step) -> Step:
        @cache
        def given_least(leader: int, seen: int) -> Step:
            """The claim, supposing that `leader` is the least of the first `seen` variables."""
            if seen == len(orbit):
                g = list(movers.values())[leader]
                moved = {v: Polynomial.of(g[v]) for v in variables if g[v] != v}
                return discharge(kernel.substitute(lemma, moved) if moved else lemma, signed)
            gap = orbit[seen] - orbit[leader]
            overtaken = suppose(Relation(-gap, ">"))
            below = [suppose(orbit[k] >= orbit[leader]) + overtaken for k in range(seen) if k != leader]
            otherwise = discharge(given_least(seen, seen + 1), below)
            return kernel.cases(given_least(leader, seen + 1), otherwise, gap)

        return given_least(0, 1)

    order = [suppose(other >= least) for other in orbit if other != least]
    child = goal.child(
        goal.claim, [*(kernel.assume(fact.conclusion) for fact in goal.essentials), *order], "case"
    )
    return Reduction("with the variables ordered", [child], finish, share=0.7)
