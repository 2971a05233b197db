"""What the worker does for `pseudo_distribution`: solve, and check the solver's verdicts exactly."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from sosproof.algebra import FALSE, InputError
from sosproof.moments import (
    CompiledProgram,
    Dual,
    Infeasible,
    MomentProgram,
    PseudoDistribution,
    SolverFailure,
    Unbounded,
)
from sosproof.moments.solving import Solving, well_scaled
from sosproof.proof import Proof
from sosproof.search.certificate.bound import is_small, prove_infeasible
from sosproof.search.certificate.interior import Interior
from sosproof.search.pseudo.unbounded import shown_unbounded
from sosproof.search.run.budget import Budget, OutOfTime

Outcome = PseudoDistribution | Infeasible | Unbounded | SolverFailure
_SHARE = 0.8  # of the time that solving may take, so that some is left for the checks
_VISIBLE_ERROR = 1e-8  # in the constraints; a program that is only just infeasible looks solved, but for this
_ROUNDING_ERROR, _LEAST_LEVEL = 1e-12, 1e-6  # of a ray, beside the sizes of the terms that make up each


def checked_solution(
    program: MomentProgram, tolerance: float | None, memory_limit: float | None, budget: Budget
) -> Outcome:
    try:
        stated = program.compile(memory_limit)
    except InputError:  # numbers that floats hold only in another frame
        stated = program.in_frame(program.guessed_frame()).compile(memory_limit)
    found: Outcome
    try:
        found = Solving(budget.solver, tolerance, budget.share(_SHARE).deadline, must_finish=True).of(stated)
    except (Infeasible, Unbounded, SolverFailure) as error:
        found = error
    if isinstance(found, PseudoDistribution):
        is_doubtful = found.residuals.primal > _VISIBLE_ERROR and is_small(found.compiled)
        return (is_doubtful and _refutation(found.compiled, budget)) or found
    compiled = well_scaled(stated)
    if (
        not isinstance(found, Infeasible)
        and compiled.conic.c.any()
        and (shown := shown_unbounded(compiled, budget.share(0.5)))
    ):
        return shown
    if refutation := _refutation(compiled, budget):
        return refutation
    if (
        isinstance(found, Infeasible)
        and found.compiled
        and found.dual
        and is_sound_ray(found.compiled, found.dual)
    ):
        how = "numerical: a refutation holds to rounding error, but was not made exact"
        return Infeasible(f"{_none_exists(program)} ({how})", found.compiled, found.dual)
    if isinstance(found, SolverFailure):
        return found
    return SolverFailure(
        f"a solver called the program {type(found).__name__.lower()}, which no check confirmed. "
        "Try a larger time_limit, bounds on the variables, scaling=, or another degree"
    )


def _refutation(compiled: CompiledProgram, budget: Budget) -> Infeasible | None:
    with suppress(OutOfTime):
        if proof := prove_infeasible(compiled, budget.share(0.5)):
            return refuted(compiled.program, proof)
    return None


def refuted(program: MomentProgram, proof: Proof) -> Infeasible:
    reason = (
        "a checked refutation of them"
        if proof.claim == FALSE
        else "a checked proof of p <= -1, for a p whose pseudo-expectation they make nonnegative"
    )
    return Infeasible(f"{_none_exists(program)}, and .proof is {reason}", proof=proof)


def _none_exists(program: MomentProgram) -> str:
    return f"no pseudo-distribution{program.of_degree} satisfies the constraints"


def is_sound_ray(compiled: CompiledProgram, ray: Dual) -> bool:
    """Whether the ray, put inside its cones, cancels each moment to the rounding error of its own terms.

    A solver's test is beside the largest term, so it passes where the moments are merely huge.
    """
    interior = Interior(compiled.minimizing(0))
    matrix, mass = compiled.assembly.matrix, compiled.normalization.toarray()[0]
    for _ in range(5):
        ray = interior.cleaned(interior.projected(ray), everywhere=True)
        ray = replace(
            ray, weights=np.where(abs(ray.weights) < 1e-15 * abs(ray.weights).max(), 0, ray.weights)
        )
        sizes, error = abs(matrix).T @ abs(ray.weights), matrix.T @ ray.weights + ray.level * mass
        if (abs(error) <= _ROUNDING_ERROR * sizes).all():
            return bool(ray.level * abs(mass).max() > _LEAST_LEVEL * sizes[mass != 0].max())
    return False
