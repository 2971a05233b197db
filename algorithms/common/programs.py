"""Solving the estimators' programs, and the programs on one moment block that several of them share."""

from collections.abc import Sequence
from math import floor, log10
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial, Relation, rational
from sosproof.algorithms.common.rows import symmetric
from sosproof.algorithms.common.validation import Array
from sosproof.kernel import Step, add
from sosproof.moments import CompiledProgram, MomentProgram, PseudoDistribution, quadratic_form
from sosproof.moments.errors import SolverFailure, Unbounded
from sosproof.search.certificate.bound import prove_bound

# Iterations bound a proof's work, so that it repeats. The seconds are only a backstop.
PROOF_ITERATIONS, PROOF_SECONDS = 4000, 600


def solve_roughly(program: CompiledProgram, tolerance: float, max_iterations: int) -> PseudoDistribution:
    """Solve by a first-order method, which is enough for the three digits that a rounding needs.

    Left to choose, the trimmed and agreement programs get an interior-point method, and their fits take three
    to ten times as long for the same accuracy. The limits on work also count first-order iterations.
    The data are standardised and a fit is judged on the rows, so there is no rescaling and no check.
    """
    return program.solve("scs", tolerance, max_iterations=max_iterations, checked=False)


def block_program(basis: Any, unit: Polynomial, constraints: Sequence[Relation] = ()) -> MomentProgram:
    """One moment block, with E[unit] == 1."""
    program = MomentProgram(constraints)
    program.add_block(basis)
    program.normalize(unit)
    return program


def least_quadrics(
    form: Array, Q: Any, norm: Polynomial, meaning: str, tolerance: float, max_iterations: int
) -> tuple[Array, PseudoDistribution]:
    """Minimise a quadratic form in the upper triangle of the symmetric Q, where `norm` is 1.

    Q and -Q are equally likely, so the rounding is the principal components of the second moments, as
    matrices, the strongest last. Where Q's entries are variables, this is an eigenvalue problem.
    """
    entries = Q[np.triu_indices(len(Q))]
    program = block_program(entries, norm, [norm.equals(1)])
    program.minimize(quadratic_form(entries, form, meaning=meaning))
    E = solve_roughly(program.compile(), tolerance, max_iterations)
    return symmetric(np.linalg.eigh(E.outer(entries))[1].T, len(Q)), E


class ProvedMinimum(NamedTuple):
    """`step` concludes `objective - value * unit >= 0`, under the program's constraints."""

    value: fmpq
    step: Step
    solution: PseudoDistribution


def prove_minimum(program: MomentProgram, objective: Polynomial) -> ProvedMinimum | None:
    """A proved lower bound on an objective of any magnitude, or None if the solver is too inaccurate."""
    size = fmpq(10) ** floor(log10(max(map(abs, objective.terms.values()), default=1)))
    program.minimize(objective / size)
    try:
        E = program.solve(max_iterations=PROOF_ITERATIONS, checked=False)
    except (SolverFailure, Unbounded):
        return None
    if (proved := prove_bound(E, PROOF_SECONDS, max_iterations=PROOF_ITERATIONS)) is None:
        return None
    return ProvedMinimum(rational(proved.bound) * size, add([proved.proof.root], [size]), E)
