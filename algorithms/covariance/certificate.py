"""A proof that no choice of rows meets the library's system with a smaller constant."""

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial, SosproofError, fraction, variable
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.certificate import Certificate
from sosproof.algorithms.common.copies import reaching
from sosproof.algorithms.common.exact import Exact, at_most_one, nonnegative
from sosproof.algorithms.common.rows import quadratic_features
from sosproof.algorithms.common.validation import Array
from sosproof.algorithms.covariance.program import TOLERANCE, Round
from sosproof.algorithms.covariance.table import all_but_the_largest
from sosproof.algorithms.guarantees.moment_bounds import bound_moment
from sosproof.kernel import add, assume, multiply
from sosproof.programs import certified
from sosproof.proof import Proof
from sosproof.sdp.weights import WeightSolution

_TEST_FORMS = 8  # each is a sum over all the rows in the proof
_UNNOTICED = 1e-5  # in deviations


def least_variance(X: Array, last: Round) -> Certificate:
    """On the round's rows, whitened exactly and not shortened. Its likeliest rows are the feasible point."""
    program, table, (n, k) = certified("moments_of_kept_rows"), last.table, last.z.shape
    E = program.solve(z=last.z, p=last.p, eps=last.share, minimize="C", tolerance=TOLERANCE)
    kept = all_but_the_largest(-E("w"), table.masses, last.share)
    centred = exact.exact(X[table.numbers]) - exact.exact(table.center + table.spread * last.frame.location)
    white = exact.product(
        centred, _shortened(last.matrix / table.spread[:, None], exact.floats(centred[kept]))
    )
    # The masses are squares, so that a weighted moment is a plain one of rational rows.
    z, roots = (
        np.c_[exact.exact(np.ones(n, dtype=int)), white],
        exact.exact(np.sqrt(last.p).round(6).clip(1e-6)),
    )
    p = roots * roots
    share = p[kept].sum() / n
    *subset, forms = program.constraints(z=z, p=p, eps=1 - share).hypotheses
    (a, b), C = np.triu_indices(k), variable("C")
    w, q = exact.row_variables("w", np.arange(n)), [Polynomial.of(v) for v in sorted(forms.for_all)]
    f, counts = quadratic_features(z) - exact.exact(1 * (a == b)), exact.exact(np.where(a == b, 1, 2))

    # The dual matrix names the forms that no choice of rows can make small together.
    assert isinstance(E.solution, WeightSolution)
    values, vectors = np.linalg.eigh(E.solution.duals[0][1:, 1:])
    strong = (vectors * np.sqrt(np.maximum(values / values[-1], 0))).T[values > 0.01 * values[-1]]
    tests = exact.exact(np.pad(strong[-_TEST_FORMS:], [(0, 0), (1, 0)]).round(4))
    parts = [assume(forms, exact.substitution(q, test)) for test in tests]
    # Under those, the best rows are the cheapest. Sorting is exact, however large an outlier's cost.
    costs = (exact.product(f, tests.T) ** 2).sum(axis=1)
    price = reaching(costs, p, share * n)
    parts.append(multiply(assume(subset[-1]), price))
    for indicator, mass, cost in zip(w, p, costs, strict=True):
        if cost != price:
            sign = nonnegative(indicator) if cost > price else at_most_one(indicator)
            parts.append(add([sign], [mass * abs(cost - price) / n]))
    step = add(parts, [1 / (2 * share * (counts * tests**2).sum())] * len(parts))
    bound, step = exact.at_least(step, -step.polynomial.constant_term)
    proof = Proof(step, bound <= C, [*subset, forms], name="least_variance")

    scale = fmpq(int(kept.sum()), n)
    achieved = bound_moment((roots[:, None] * f)[kept], np.diag(2 * share / scale * counts), 2, q)
    if achieved is None:
        raise SosproofError("the solver's answer was too inaccurate to give a feasible point")
    witness = Proof(add([achieved.step], [scale]), name="feasible_point")
    guarantee = (
        f"On any {float(share):.2%} of the program's {n} rows, by weight, some quadratic "
        f"of the whitened rows has at least {float(bound):.4g} times a Gaussian's mean square; on the rows "
        f"kept, none has more than {float(exact.round_up(achieved.constant, 5)):.5g} times."
    )
    point = exact.point([*w, C], [*1 * kept, achieved.constant])
    return Certificate(proof, guarantee, table.numbers, point, fraction(bound), witnesses=(witness,))


def _shortened(matrix: Array, rows: Array) -> Exact:
    """With no more digits than it takes to whiten these rows alike. The proof has their fourth powers."""
    for digits in (7, 10, 13):
        short = np.frompyfunc(exact.round_up, 2, 1)(matrix, digits)
        if np.abs(rows @ (exact.floats(short) - matrix)).max() < _UNNOTICED:
            return short
    return exact.exact(matrix)
