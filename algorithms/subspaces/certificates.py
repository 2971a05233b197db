"""Theorems about recovered subspaces: each is the only good fit to its rows, and the program has a floor."""

from dataclasses import replace
from math import sqrt

import numpy as np

from sosproof.algebra import Relation, SosproofError, fraction, matrix, vector
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.certificate import Certificate
from sosproof.algorithms.common.estimator import Progress
from sosproof.algorithms.common.exact import Exact, linear, written, written_powers
from sosproof.algorithms.common.programs import PROOF_SECONDS, prove_minimum
from sosproof.algorithms.common.rows import subsample, unit_rows
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.subspaces.program import RESIDUAL_WEIGHT, projector_constraints, subspace_program
from sosproof.moments import MomentProgram
from sosproof.proof import Proof
from sosproof.search.certificate.bound import prove_bound

_MOST_ROWS = 5000


def certify_subspaces(
    X: Array, bases: Array, nearest: list[Rows], program_rows: Rows, size: int, progress: Progress
) -> Certificate:
    """The best subspace's theorem, with the program's bound and the other subspaces' as its checks."""
    fits = []
    for number, (basis, rows) in enumerate(zip(bases, nearest, strict=True)):
        progress(f"subspace {number}")
        fits.append(_only_good_fit(X, rows[subsample(len(rows), _MOST_ROWS, 0)], basis, number))
    progress("the program's objective")
    return replace(fits[0], checks=(_objective_bound(X, program_rows, size, bases[0]), *fits[1:]))


def _exact_projector(basis: Array) -> Exact:
    B = exact.exact(basis.round(9))
    return exact.product(exact.product(B.T, exact.inverse(exact.product(B, B.T))), B)


def _objective_bound(X: Array, rows: Rows, size: int, basis: Array) -> Certificate:
    U = unit_rows(X[rows]).round(8)
    program = subspace_program(U, len(basis), size, tight=True).compile()
    proved = prove_bound(program, PROOF_SECONDS, tolerance=1e-4, max_iterations=600)
    if proved is None:
        raise SosproofError("the program's solution is too inaccurate to give a proof")
    chosen = np.argsort(-np.linalg.norm(U @ basis.T, axis=1))[:size]
    P, w = matrix("P", U.shape[1], symmetric=True), vector("w", len(U))
    point = exact.point(P.flat, _exact_projector(basis).flat) | exact.point(w, np.isin(range(len(U)), chosen))
    guarantee = (
        f"For every distribution over subspaces and choices w of {size} of the program's {len(U)} rows, "
        f"{RESIDUAL_WEIGHT} times the expected residual plus |E w|^2 is at least "
        f"{float(exact.round_down(proved.bound)):g}; up to {size**2 / len(U):.4g} is trivial."
    )
    return Certificate(proved.proof, guarantee, rows, point, proved.bound)


def _only_good_fit(X: Array, rows: Rows, basis: Array, number: int) -> Certificate:
    """`mean |x - Px|^2 >= least + growth * |P - found|^2` for every projector P of the same rank."""
    rank, d = basis.shape
    found, P = exact.exact((basis.T @ basis).round(9)), matrix("P", d, symmetric=True)
    second = exact.second_moment(exact.exact(X[rows]))
    values = np.linalg.eigvalsh(exact.floats(second))[::-1]
    growth = exact.round_down(max(values[rank - 1] - values[rank], 0) / 4, 2)
    constraints = projector_constraints(P, rank)
    loss = np.trace(second) - linear(second.flat, P.flat)
    distance = written_powers(list((P - found).flat), 2)

    # Ky Fan's principle: P and I - P are the Gram matrices of their own rows, so both are semidefinite.
    program = MomentProgram(constraints)
    program.add_block(P)
    program.add_block(exact.identity(d) - P)
    for equality in constraints:
        program.add_multiples(equality.polynomial, [1])
    proved = prove_minimum(program, loss - distance.polynomial() * growth)
    if proved is None:
        raise SosproofError("the rows are too ill-conditioned to give a proof")
    least, step = exact.at_least(proved.step, proved.value, 6)
    claim = Relation.between(loss, ">=", written("+", least, written("*", growth, distance)))

    projector, shown = _exact_projector(basis), max(float(exact.round_down(least)), 0)
    achieved = float(np.trace(second) - (second * projector).sum())
    guarantee = (
        f"Subspace {number}: its {len(rows)} nearest rows have a mean squared distance of {achieved:.4g} "
        f"from it, and at least {shown:g} from every subspace of rank {rank}"
    )
    radius = sqrt((2 * achieved - float(least)) / float(growth)) if growth else np.inf
    if radius**2 < 2 * min(rank, d - rank):  # no two projectors are farther apart than that
        guarantee += (
            f"; every one that fits them at most twice as badly has its projector within "
            f"{float(exact.round_up(radius, 2)):g} of this one's, in Frobenius norm"
        )
    proof = Proof(step, claim, constraints, name=f"subspace_{number}")
    return Certificate(proof, f"{guarantee}.", rows, exact.point(P.flat, projector.flat), fraction(least))
