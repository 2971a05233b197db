"""Requirements times a power of a sum of squares, and the way back. Best constants often need one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from flint import fmpq

from sosproof import kernel
from sosproof.algebra import Polynomial, Relation, Variable, substitute
from sosproof.algebra.expression import natural_order
from sosproof.algebra.polynomial import ONE
from sosproof.kernel import Step
from sosproof.moments.parts import UNIT
from sosproof.proof import Proof
from sosproof.search.prover.strategy import find_proof
from sosproof.search.reductions.denominators import Denominator, divided
from sosproof.search.reductions.goal import Goal
from sosproof.search.run.budget import Budget
from sosproof.search.sos_program_result import Values
from sosproof.search.synthesis import Requirement


class Multiplied:
    """Each weak inequality times the squared norm of its variables, plus 1 unless all is homogeneous."""

    def __init__(self, stated: Sequence[Requirement], unknowns: Sequence[Variable], power: int) -> None:
        self.stated = stated
        self.denominators = [
            [d] * power if power and (d := _denominator(r, unknowns)) else [] for r in stated
        ]
        self.requirements = [
            r._replace(claim=Relation(r.claim.polynomial * own[0].polynomial ** power, ">=")) if own else r
            for r, own in zip(stated, self.denominators, strict=True)
        ]

    def restored(self, found: Values, budget: Budget) -> Values | None:
        proofs = []
        for r, own, proof in zip(self.stated, self.denominators, found.proofs, strict=True):
            if (step := _divided(r, own, proof.root, found.numbers, budget) if own else proof.root) is None:
                return None
            proofs.append(Proof(step, None, r.hypotheses))
        return replace(found, proofs=proofs)


def _denominator(requirement: Requirement, unknowns: Sequence[Variable]) -> Denominator | None:
    polynomials = [requirement.claim.polynomial, *(h.polynomial for h in requirement.hypotheses)]
    variables = sorted(polynomials[0].symbols.difference(unknowns), key=natural_order)
    if requirement.claim.kind != ">=" or len(variables) < 2:
        return None
    degrees = [{sum(e for a, e in m if a not in unknowns) for m in p.terms} for p in polynomials]
    squared = [*map(Polynomial.of, variables), *[UNIT] * any(len(own) > 1 for own in degrees)]
    return Denominator(tuple(((), (ONE, q)) for q in squared))


def _divided(
    requirement: Requirement,
    denominators: Sequence[Denominator],
    multiple: Step,
    numbers: Mapping[Variable, fmpq],
    budget: Budget,
) -> Step | None:
    target = substitute(requirement.claim.polynomial, {u: Polynomial.of(c) for u, c in numbers.items()})
    goal = Goal(Relation(target, ">="), map(kernel.assume, requirement.hypotheses))
    reduction = divided(goal, denominators).given(multiple)
    at_zeros = [step for g in reduction.goals if (step := find_proof(g.claim, g.facts, budget))]
    return reduction.finish(*at_zeros) if len(at_zeros) == len(reduction.goals) else None
