"""Theorems about a clustering: each split is nearly the best in its view, and each cluster is one piece."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np
from flint import fmpq

from sosproof.algebra import InputError, SosproofError, variable, vector
from sosproof.algorithms.clustering.splitting import Split
from sosproof.algorithms.clustering.verification import MOST_ROWS
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.certificate import Certificate
from sosproof.algorithms.common.progress import Progress
from sosproof.algorithms.common.rows import quadratic_features, subsample
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.guarantees.properties import certify_bounded_variance, certify_hypercontractivity
from sosproof.moments import MomentProgram
from sosproof.search.certificate.bound import prove_bound


def certify_clustering(X: Array, labels: Rows, splits: list[Split], progress: Progress) -> Certificate:
    """The first split's bound, with the other splits' and the clusters' theorems as its checks."""
    parts = []
    for number, split in enumerate(splits):
        progress.step(f"split {number}")
        parts.append(_split_bound(split, number))
    for cluster in np.unique(labels[labels >= 0]):
        progress.step(f"cluster {cluster}")
        rows = np.flatnonzero(labels == cluster)
        parts += _verified(X, rows[subsample(len(rows), MOST_ROWS, 0)], f"Cluster {cluster}")
    if not parts:
        raise SosproofError("there is nothing to certify: no split was made, and the one cluster is flat")
    return replace(parts[0], checks=tuple(parts[1:]))


def _split_bound(split: Split, number: int) -> Certificate:
    """Averaged over the two groups of any division, the proved Lagrangian is that division's scatter."""
    membership = split.membership
    side, m = membership.rounded(), len(membership.rows)
    proved = prove_bound(membership.solution, solver="scs", max_iterations=3000)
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


def _verified(X: Array, rows: Rows, name: str) -> Iterator[Certificate]:
    """The theorems that are within reach for these rows: a flat cluster has none, and a wide one has one."""
    centered = exact.exact(X[rows])
    centered = centered - centered.sum(axis=0) / len(rows)
    if not exact.has_independent_columns(centered):
        return
    found = [_spread_bound(centered)]
    for certify in (certify_hypercontractivity, certify_bounded_variance):
        with suppress(InputError):  # past that function's limit on the columns
            found.append(certify(X[rows]).certificate)
    for certificate in filter(None, found):
        yield replace(certificate, rows=rows[certificate.rows], guarantee=f"{name}: {certificate.guarantee}")


def _spread_bound(centered: exact.Exact) -> Certificate | None:
    """`mean (<z,v>^2 - <z,u> - c)^2 >= bound * (mean <z,v>^2)^2`, for the rows z in whitened coordinates.

    If <z,v> took only two values, they would be the roots of some t^2 - u t - c, and the left side 0.
    """
    n, d = centered.shape
    Z = exact.product(centered, exact.whitening(exact.product(centered.T, centered) / n))
    v, u = vector("v", d), vector("u", d)
    basis = [*np.outer(v, v)[np.triu_indices(d)], *u, variable("c")]
    terms = np.c_[quadratic_features(Z), -Z, np.full(n, fmpq(-1))]
    variance = exact.quadratic(exact.product(Z.T, Z) / n, v)
    program = MomentProgram()
    program.add_block(basis)
    program.normalize(variance**2)
    program.minimize(exact.quadratic(exact.product(terms.T, terms) / n, basis))
    proved = prove_bound(program.compile(), solver="scs", tolerance=1e-4, max_iterations=3000)
    if proved is None or proved.bound <= 0:
        return None
    guarantee = (
        f"On the {n} rows, once whitened, the squared height along any direction has a variance of at least "
        f"{float(exact.round_down(proved.bound, 3)):g} around any affine fit (two tight groups would give 0)."
    )
    point = {x.name: Fraction(1) for x in proved.proof.variables}
    return Certificate(proved.proof, guarantee, np.arange(n), point, proved.bound)
