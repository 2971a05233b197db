"""Theorems about recovered subspaces: each is the only good fit to its rows, and no other scores higher."""

from fractions import Fraction
from math import sqrt

import numpy as np

from sosproof.algebra import Relation, SosproofError, fraction, matrix
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.certificate import Certificate
from sosproof.algorithms.common.estimator import Progress
from sosproof.algorithms.common.exact import Exact, linear, written, written_powers
from sosproof.algorithms.common.lists import Sample
from sosproof.algorithms.common.programs import PROOF_SECONDS, prove_minimum
from sosproof.algorithms.common.rows import unit_rows
from sosproof.algorithms.common.validation import Array
from sosproof.algorithms.subspaces.search import VIEW, slope
from sosproof.moments import MomentProgram
from sosproof.programs import certified
from sosproof.proof import Proof
from sosproof.search.certificate.bound import prove_bound

MOST_COLUMNS = 20  # Ky Fan's proof has about columns^4 terms
_MOST_ROWS, _SCORED_ROWS = 5000, 200


def certify_subspaces(
    X: Array, bases: Array, nearest: list[Sample], sample: Sample, progress: Progress
) -> Certificate:
    """The best subspace's theorem, with the program's bound and the other subspaces' as its checks."""
    parts = []
    for number, (basis, rows) in enumerate(zip(bases, nearest, strict=True)):
        progress(f"subspace {number}")
        parts.append(_only_good_fit(X, rows.at_most(_MOST_ROWS, 0), basis, number))
    if X.shape[1] <= VIEW:
        progress("the program's objective")
        parts.insert(1, _highest_score(X, sample.at_most(_SCORED_ROWS, 0), bases[0]))
    return parts[0].with_checks(parts[1:])


def _exact_projector(basis: Array) -> Exact:
    B = exact.exact(basis.round(9))
    return exact.product(exact.product(B.T, exact.inverse(exact.product(B, B.T))), B)


def _highest_score(X: Array, sample: Sample, basis: Array) -> Certificate:
    (rank, d), U = basis.shape, unit_rows(X[sample.rows]).round(8)
    data = {"x": exact.exact(U), "p": exact.exact(sample.copies.round(6)), "r": rank, "h": slope(d, rank)}
    program = certified("densest_subspace").relax(**data, maximize="level")
    proved = prove_bound(program.compile(), PROOF_SECONDS, tolerance=1e-5, max_iterations=2000)
    if proved is None:
        raise SosproofError("the program's solution is too inaccurate to give a proof")
    point = exact.point(matrix("P", d, symmetric=True).flat, _exact_projector(basis).flat)
    guarantee = (
        f"On {len(U)} unit rows, no subspace of rank {rank} has a mean of (1 - {data['h']:g}*sine^2)^2 above "
        f"{float(exact.round_up(proved.bound)):g}, so none holds a larger share of them."
    )
    return Certificate(proved.proof, guarantee, sample.rows, point | {"level": Fraction(0)}, proved.bound)


def _only_good_fit(X: Array, sample: Sample, basis: Array, number: int) -> Certificate:
    """`mean |x - Px|^2 >= least + growth * |P - found|^2` for every projector P of the same rank."""
    (rank, d), rows, order = basis.shape, np.sort(sample.rows), np.argsort(sample.rows)
    found, P = exact.exact((basis.T @ basis).round(9)), matrix("P", d, symmetric=True)
    table, copies = exact.exact(X[rows]), exact.exact(sample.copies[order].round(6))
    second = exact.product(table.T * copies, table) / copies.sum()
    values = np.linalg.eigvalsh(exact.floats(second))[::-1]
    growth = exact.round_down(max(values[rank - 1] - values[rank], 0) / 4, 2)
    system = certified("projector_is_bounded").constraints(d=d, r=rank)
    constraints = [h.relation for h in system]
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
