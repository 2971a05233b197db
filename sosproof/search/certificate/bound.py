"""Proved bounds and refutations from the dual solution of a moment program."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from math import floor, log10, sqrt
from typing import Any

import numpy as np
from flint import fmpq

from sosproof import kernel, sdp
from sosproof.algebra import FALSE, Polynomial, Relation, fraction
from sosproof.algebra.polynomial import ZERO
from sosproof.answer import Answer
from sosproof.kernel.messages import brief
from sosproof.moments import CompiledProgram, Dual, MomentProgram, PseudoDistribution
from sosproof.moments.parts import UNIT
from sosproof.proof import Proof
from sosproof.sdp import Solution
from sosproof.sdp.choice import LAST_RESORT_ITERATIONS
from sosproof.search.certificate.faces_at_infinity import on_smaller_face
from sosproof.search.certificate.interior import Interior
from sosproof.search.certificate.margin import Identity, exact_identity
from sosproof.search.exact.dominance import dyadic_unit
from sosproof.search.run.budget import Budget


@dataclass(frozen=True)
class ProvedBound(Answer):
    """`proof` shows `lagrangian >= bound * N` (for a maximum, `<=`) wherever the pointwise constraints hold.

    N is the normalisation, usually 1. The Lagrangian is the objective itself if `is_pointwise`. Otherwise
    it has a tangent in place of each convex term, and takes in the constraints on pseudo-expectations,
    with `multipliers`, and the PSD matrices; its pseudo-expectation then bounds the objective.
    """

    bound: Fraction
    proof: Proof
    lagrangian: Polynomial
    is_pointwise: bool
    multipliers: Mapping[Relation, Fraction]

    @property
    def _theorems(self) -> Sequence[Proof | None]:
        return [self.proof]

    def __str__(self) -> str:
        subject = "objective" if self.is_pointwise else "Lagrangian"
        return f"bound {float(self.bound):.10g}, proved for the {subject}: {brief(self.proof.claim)}"


def prove_bound(
    source: PseudoDistribution | CompiledProgram,
    time_limit: float = 60,
    *,
    solver: str | None = None,
    tolerance: float | None = None,
    max_iterations: int | None = None,
) -> ProvedBound | None:
    """A kernel-checked bound close to the program's optimum, or None if none is found.

    The dual solution is moved just inside the cone, which may take more solves with these settings, and
    rounded. A program that is not solved yet is solved with a margin at once, which is quickest.
    """
    budget = Budget.of(time_limit, solver)
    solved = source if isinstance(source, PseudoDistribution) else None
    compiled = (source.compiled if isinstance(source, PseudoDistribution) else source).pruned()
    solution = solved.solution if solved is not None and solved.compiled is compiled else None
    settings = {"tolerance": tolerance, "max_iterations": max_iterations}
    face: CompiledProgram | None = compiled
    while face is not None and budget.remaining > 0:
        interior = Interior(face)
        for dual in _inside_the_cone(interior, solution, budget, settings):
            if proved := _rounded_bound(interior, dual):
                return proved
        face, solution = on_smaller_face(face, budget.remaining), None
    return None


def _inside_the_cone(
    interior: Interior, solution: Solution | None, budget: Budget, settings: dict[str, Any]
) -> Iterator[Dual]:
    """Dual solutions with a margin, the best bound first."""
    compiled = interior.compiled
    if solution is None:
        chosen = budget.solver or sdp.choose_solver(compiled.conic, budget.remaining)
        margin = 10 * (settings["tolerance"] or 1e-6) if chosen == "scs" else 0
        solution = interior.solve_with_margin(
            margin, solver=budget.solver, time_limit=budget.remaining, **settings
        )
        if not solution.has_point and margin:
            solution = sdp.solve(compiled.conic, budget.solver, time_limit=budget.remaining, **settings)
        if not solution.has_point:
            return
    start = interior.projected(interior.cleaned(compiled.dual(solution)))
    margin, noise = interior.margin(start), interior.noise(start)
    if margin >= noise:
        yield start
    wanted = max(noise, abs(margin) / 8)
    shortfall = wanted + abs(margin)
    # Often the only singular direction is the optimum's own, and a lower level is all that it takes.
    trace = float(interior.pivots.identity @ np.abs(solution.slack[compiled.conic_rows]))
    lower = interior.projected(replace(start, level=start.level - 4 * shortfall * trace))
    if found := interior.first_inside(start, lower, wanted):
        yield found
    if solution.solver == "scs" and settings["tolerance"] is None:
        settings = settings | {
            "tolerance": min(1e-3, max(1e-7, shortfall / max(1, np.abs(compiled.conic.c).max())))
        }
    if solution.solver == "scs" != (budget.solver or sdp.choose_solver(compiled.conic)):
        settings = settings | {"max_iterations": settings["max_iterations"] or LAST_RESORT_ITERATIONS}
    for factor in (30, 1e3, 1e5):
        solution = interior.solve_with_margin(
            factor * shortfall,
            solver=budget.solver or solution.solver,
            time_limit=budget.remaining / 2,
            warm_start=solution,
            **settings,
        )
        if solution.has_point:
            end = interior.projected(interior.cleaned(compiled.dual(solution)))
            if found := interior.first_inside(start, end, wanted):
                yield found


def _rounded_bound(interior: Interior, dual: Dual) -> ProvedBound | None:
    program, objective = interior.compiled.program, interior.compiled.minimized
    rounded = _rounded(interior, dual, objective.polynomial())
    if rounded is None:
        return None
    identity, minorant, level, constant = rounded
    sign, scale = -1 if program.maximizes else 1, program.normalization
    in_expectation = identity.in_expectation()
    lagrangian = minorant + scale.scaled(constant) - in_expectation
    claim = lagrangian * sign, scale.scaled((level + constant) * sign)
    step = identity.step(lagrangian - scale.scaled(level + constant))
    if step is None:
        return None
    is_pointwise = not in_expectation and not objective.convex
    comment = "" if is_pointwise else "The Lagrangian of a moment program, bounded at every point."
    stated = claim[0] <= claim[1] if program.maximizes else claim[0] >= claim[1]
    proof = Proof(
        kernel.weaken(step) if step.kind == "==" else step, stated, _pointwise(program), comment=comment
    )
    multipliers = {relation: fraction(weight) for relation, weight in identity.multipliers.items()}
    return ProvedBound(fraction((level + constant) * sign), proof, claim[0], is_pointwise, multipliers)


def _rounded(
    interior: Interior, dual: Dual, linear: Polynomial
) -> tuple[Identity, Polynomial, fmpq, fmpq] | None:
    """An identity for `f - level * N`, f and the level; and c with the objective at least E[f] + c."""
    program, margin = interior.compiled.program, interior.margin(dual)
    reach = float(np.abs(interior.compiled.normalization.data).max(initial=1))
    decimal = fmpq(10) ** floor(log10(margin / (4 * reach)))
    level = floor(dual.level / float(decimal)) * decimal
    dual = interior.projected(replace(dual, level=float(level)))
    if (margin := interior.margin(dual)) <= 0:
        return None
    for safety in (1e2, 1e5):
        error = margin / (safety * interior.largest_order * sqrt(len(dual.assembly.parts)))
        tangents = [
            term.minorant(slopes, dyadic_unit(error / (1 + float(term.weight))))
            for term, slopes in dual.slopes
        ]
        minorant = Polynomial.sum([linear, *(tangent for tangent, _ in tangents)])
        target = minorant - program.normalization.scaled(level)
        if identity := exact_identity(program, target, dual, interior.pivots, margin, error):
            return identity, minorant, level, sum((constant for _, constant in tangents), ZERO)
    return None


def _pointwise(program: MomentProgram) -> list[Relation]:
    return [h.relation for h in program.system if not h.for_all]


def prove_infeasible(compiled: CompiledProgram, ray: Dual) -> Proof | None:
    """The refutation in a solver's ray, or None if the ray is on the cone's boundary.

    It proves `false` from the pointwise constraints. If it also needs others, it proves `p <= -N` for the
    normalisation N and a combination p of those, whose pseudo-expectation they make nonnegative.
    """
    interior = Interior(compiled.minimizing(0))
    start = interior.projected(interior.cleaned(ray))
    halfway = interior.projected(replace(start, level=start.level / 2))
    dual = max((start, halfway), key=interior.margin)
    rounded = (
        _rounded(interior, dual, Polynomial({})) if interior.margin(dual) > interior.noise(dual) else None
    )
    if rounded is None or rounded[2] <= 0:
        return None
    return refutation(rounded[0], rounded[2])


def refutation(identity: Identity, level: fmpq) -> Proof | None:
    """The proof in an identity whose summands make up `-level * N`."""
    program, combination = identity.program, identity.in_expectation()
    step = identity.step(-combination - program.normalization.scaled(level))
    if step is None:
        return None
    step = kernel.add([step], [1 / level])
    plain = not combination and program.normalization == UNIT
    return Proof(step, FALSE if plain else combination / level <= -program.normalization, _pointwise(program))
