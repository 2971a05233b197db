"""Proved bounds and refutations from the dual solution of a moment program."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from typing import Any

from flint import fmpq

from sosproof import kernel
from sosproof.algebra import FALSE, Polynomial, Relation, fraction, rational
from sosproof.algebra.polynomial import ONE
from sosproof.answer import Answer
from sosproof.kernel.messages import brief
from sosproof.moments import (
    CompiledProgram,
    Infeasible,
    MomentProgram,
    PseudoDistribution,
    SolverFailure,
    Unbounded,
)
from sosproof.moments.parts import UNIT
from sosproof.moments.solving import scale_of, well_scaled
from sosproof.proof import Proof
from sosproof.search.certificate.find import QUICK_DENSE_PROGRAM, find
from sosproof.search.certificate.program import ProgramRelaxation
from sosproof.search.exact.numbers import decimal_below
from sosproof.search.run.budget import Budget, OutOfTime

_GAPS = (fmpq(1, 10**3), fmpq(1, 10**5))  # below the numerical optimum; the wider is the likelier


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
    settings = {"tolerance": tolerance, "max_iterations": max_iterations}
    return best_bound(source, Budget.of(time_limit, solver), settings)


def best_bound(
    source: PseudoDistribution | CompiledProgram, budget: Budget, settings: Mapping[str, Any] | None = None
) -> ProvedBound | None:
    settings, best = settings or {}, None
    compiled = source.compiled if isinstance(source, PseudoDistribution) else well_scaled(source)
    sign, tolerance = -1 if compiled.program.maximizes else 1, settings.get("tolerance")
    with suppress(OutOfTime, SolverFailure, Infeasible, Unbounded):
        if not isinstance(source, PseudoDistribution) or source.solution is None:
            best = at_level(ProgramRelaxation(compiled, None, settings=settings), budget)
            if best or not is_small(compiled):
                return best
            source = compiled.solve(budget.solver, tolerance, budget.remaining)
        # A narrow frame gives more digits, but it shrinks the terms of high degree, and the margin with them.
        answers = [*source.coarser, source]
        value = rational(sign * source.compiled.objective_at(source.moments))
        scale = rational(scale_of(source, answers[0].compiled))

        def is_within(gap: fmpq, size: fmpq) -> bool:
            allowed = size * max(gap, rational(100 * (tolerance or 0)))
            return best is not None and sign * rational(best.bound) > value - allowed

        for answer in answers:
            relaxation = ProgramRelaxation(answer.compiled, None, start=answer.solution, settings=settings)
            found = at_level(relaxation, budget)
            best = max(filter(None, [best, found]), key=lambda proved: sign * proved.bound, default=None)
            if is_within(_GAPS[-1], min(scale, abs(value))):
                return best
        # The dense back end sees faces that a general solver misses, but it needs the level in advance.
        for gap in _GAPS if is_small(compiled) and not compiled.minimized.convex else ():
            if not is_within(10 * gap, scale):
                level = decimal_below(value - scale * gap, scale * gap)
                if (found := at_level(ProgramRelaxation(answers[0].compiled, level), budget)) is None:
                    break
                best = found
    return best


def is_small(compiled: CompiledProgram) -> bool:
    return 2 * compiled.size.rows * compiled.size.moments <= QUICK_DENSE_PROGRAM


def at_level(relaxation: ProgramRelaxation, budget: Budget) -> ProvedBound | None:
    if (found := find(relaxation, budget)) is None:
        return None
    program, level = relaxation.program, relaxation.level + found.level
    (step, in_expectation), sign = relaxation.split(found.pieces), -1 if program.maximizes else 1
    least = program.normalization.scaled(level)
    lagrangian = relaxation.objective + found.tangent - in_expectation
    step = relaxation.completed(step, lagrangian - least)
    is_pointwise = not in_expectation and not program.objective.convex
    proof = Proof(
        kernel.weaken(step) if step.kind == "==" else step,
        -lagrangian <= -least if program.maximizes else lagrangian >= least,
        _pointwise(program),
        comment="" if is_pointwise else "The Lagrangian of a moment program, bounded at every point.",
    )
    multipliers: dict[Relation, Fraction] = defaultdict(Fraction)
    for piece in (piece for piece in found.pieces if not piece.part.is_pointwise and piece.part.facts):
        stated = relaxation.expectations[piece.part.facts[0]]
        for m, c in islice(stated.polynomial.terms.items(), 1):
            multipliers[stated] += fraction(piece.polynomial.terms[m] / c)
    return ProvedBound(fraction(level * sign), proof, lagrangian * sign, is_pointwise, dict(multipliers))


def _pointwise(program: MomentProgram) -> list[Relation]:
    return [h.relation for h in program.system if not h.for_all]


def prove_infeasible(compiled: CompiledProgram, budget: Budget) -> Proof | None:
    """A proof of `false` from the pointwise constraints.

    If it also needs others, it proves `p <= -N` for the normalisation N and a combination p of those, whose
    pseudo-expectation they make nonnegative.
    """
    program, feasibility = compiled.program, compiled.minimizing(0).pruned()
    for is_sparse in (True, False)[: 1 + is_small(feasibility)]:
        relaxation = ProgramRelaxation(feasibility, ONE, is_sparse=is_sparse)
        if found := find(relaxation, budget):
            step, combination = relaxation.split(found.pieces)
            step = relaxation.completed(step, relaxation.target - combination)
            is_plain = not combination and program.normalization == UNIT
            return Proof(step, FALSE if is_plain else combination <= relaxation.target, _pointwise(program))
    return None
