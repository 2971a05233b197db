"""Theorems about a clustering: each split is nearly the best in its view, and each cluster is one piece."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
from flint import fmpq

from sosproof.algebra import SosproofError, variable, vector
from sosproof.algorithms.clustering.splitting import Split
from sosproof.algorithms.clustering.verification import MOST_ROWS
from sosproof.algorithms.clustering.views import MAX_COLUMNS
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.certificate import Certificate
from sosproof.algorithms.common.estimator import Progress
from sosproof.algorithms.common.programs import PROOF_ITERATIONS, PROOF_SECONDS, block_program
from sosproof.algorithms.common.rows import quadratic_features
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.guarantees.properties import (
    NO_PROOF,
    DataCertificate,
    Sample,
    certify_bounded_variance,
    certify_hypercontractivity,
    checks_on,
)
from sosproof.search.certificate.bound import prove_bound


def certify_clustering(X: Array, labels: Rows, splits: list[Split], progress: Progress) -> Certificate:
    """The first split's bound, with the other splits' and the clusters' theorems as its checks."""
    parts = []
    for number, split in enumerate(splits):
        progress(f"split {number}")
        parts.append(_split_bound(split, number))
    for cluster in np.unique(labels[labels >= 0]):
        progress(f"cluster {cluster}")
        rows = np.flatnonzero(labels == cluster)
        certifiers = _certify_spread, certify_hypercontractivity, certify_bounded_variance
        parts += checks_on(X, rows, f"Cluster {cluster}", *certifiers)
    if not parts:
        raise SosproofError("there is nothing to certify: no split was made, and the one cluster is flat")
    return replace(parts[0], checks=tuple(parts[1:]))


def _split_bound(split: Split, number: int) -> Certificate:
    """Averaged over the two groups of any division, the proved Lagrangian is that division's scatter."""
    membership = split.membership
    side, m = membership.rounded(), len(membership.rows)
    proved = prove_bound(membership.solution, PROOF_SECONDS, max_iterations=PROOF_ITERATIONS)
    if proved is None or side is None:
        raise SosproofError(f"the solution of split {number} is too inaccurate to give a proof")
    least, achieved = exact.round_down(proved.bound / m, 3), exact.round_up(membership.scatter(side) / m, 3)
    guarantee = (
        f"Split {number}: every division of {m} representative rows in two leaves at least "
        f"{100 * max(float(least), 0):g}% of their variance in the {split.view.name} view within the groups, "
        f"and the division that was rounded leaves {100 * float(achieved):g}%."
    )
    point = {f"z_{i}": Fraction(m * int(inside), int(side.sum())) for i, inside in enumerate(side)}
    return Certificate(proved.proof, guarantee, split.rows[membership.rows], point, proved.bound)


def _certify_spread(X: Array) -> DataCertificate:
    """`mean (<z,v>^2 - <z,u> - c)^2 >= bound * (mean <z,v>^2)^2`, for the rows z in whitened coordinates.

    If <z,v> took only two values, they would be the roots of some t^2 - u t - c, and the left side 0.
    """
    sample = Sample(X, MAX_COLUMNS, "the spread", True, MOST_ROWS, 0)
    Z = exact.product(sample.rows, exact.whitening(exact.second_moment(sample.rows)))
    n, d = Z.shape
    v, u = vector("v", d), vector("u", d)
    basis = [*np.outer(v, v)[np.triu_indices(d)], *u, variable("c")]
    terms = np.c_[quadratic_features(Z), -Z, np.full(n, fmpq(-1))]
    program = block_program(basis, exact.quadratic(exact.second_moment(Z), v) ** 2)
    program.minimize(exact.quadratic(exact.second_moment(terms), basis))
    proved = prove_bound(program.compile(), PROOF_SECONDS, tolerance=1e-4, max_iterations=PROOF_ITERATIONS)
    if proved is None or proved.bound <= 0:
        return NO_PROOF
    least = float(exact.round_down(proved.bound, 3))
    guarantee = (
        f"On {sample.words}, once whitened, the squared height along any direction has a variance of at "
        f"least {least:g} around any affine fit (two tight groups would give 0)."
    )
    point = {x.name: Fraction(1) for x in proved.proof.variables}
    certificate = Certificate(proved.proof, guarantee, sample.numbers, point, proved.bound)
    return DataCertificate("proved", guarantee, certificate)
