"""The program that keeps the rows on which every quadratic varies least, and the proof of its bound."""

import numpy as np
from flint import fmpq
from scipy.stats import ncx2

from sosproof.algebra import Hypothesis, Polynomial, Relation, SosproofError, fraction, variable, vector
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.certificate import Certificate, rows_covered
from sosproof.algorithms.common.exact import Exact, at_most_one, linear, nonnegative, written
from sosproof.algorithms.common.rows import neighbour_distances, smallest, symmetric
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.guarantees.moment_bounds import bound_moment
from sosproof.kernel import add, assume, multiply
from sosproof.moments import MomentProgram, PseudoDistribution
from sosproof.proof import Proof

ALL_QUADRATICS_UP_TO = 8  # columns, which give 44 features
_TEST_POLYNOMIALS = 8  # each is a sum over all the rows in the proof
# A row is crowded if its nearest rows are _CHANCE times too dense. All three are tuned on the benchmarks.
_NEIGHBOURS, _CHANCE, _CROWDING_WEIGHT = 8, 3, 2


def features(rows: Exact | Array) -> Exact | Array:
    """Polynomials of degree 1 and 2 that have mean 0 and are orthonormal under a standard Gaussian.

    With many columns, the quadratics are the squares of the four at either end, and one sum for the rest.
    """
    d, convert = rows.shape[1], exact.exact if rows.dtype == object else np.asarray
    if d > ALL_QUADRATICS_UP_TO:
        excess = rows * rows - 1
        rest = excess[:, 4:-4].sum(axis=1) * convert([round((2 * d - 16) ** -0.5, 4)])
        return np.c_[rows, np.c_[excess[:, :4], excess[:, -4:]] * convert([0.7071]), rest]
    a, b = np.triu_indices(d)
    excess = rows[:, a] * rows[:, b] - convert(1 * (a == b))
    return np.c_[rows, excess * convert(np.where(a == b, 0.7071, 1))]


def crowding(rows: Array) -> Array:
    """For each whitened row, by how much the ball to its nearest rows is fuller than a Gaussian's.

    It is the logarithm of that ratio, and 0 within what chance gives.
    """
    count = min(len(rows) - 1, max(_NEIGHBOURS, len(rows) // 50))
    reach = neighbour_distances(rows, count) ** 2
    expected = len(rows) * ncx2.cdf(reach, rows.shape[1], np.sum(rows**2, axis=1))
    return np.asarray(np.clip(np.log(count / _CHANCE / np.maximum(expected, 1e-9)), 0, 10))


class VarianceProgram:
    """Minimise C such that `sum w_i <f_i, q>^2 <= C * keep * |q|^2` for all q, and `sum w_i == keep`.

    The f_i are the features of whitened rows. Gaussian rows, rightly whitened, have C near 1. The
    objective also charges for keeping a crowded row, since a tight clump can fake four moments.
    """

    def __init__(self, rows: Array, numbers: Rows, keep: int) -> None:
        w, C, f = exact.row_variables("w", numbers), variable("C"), features(rows)
        monomials = [next(iter(indicator.terms)) for indicator in w]
        a, b = np.triu_indices(f.shape[1])
        products = np.rint(-1e7 / keep * f[:, a] * f[:, b]).astype(int).T.tolist()
        coefficients = ([fmpq(c, 10**7) for c in row] for row in products)
        upper = np.array([Polynomial(dict(zip(monomials, row, strict=True))) for row in coefficients])
        upper[a == b] = [entry + C for entry in upper[a == b]]
        program = MomentProgram(exact.subset_constraints(w, keep))
        program.add_products([*w, *(1 - indicator for indicator in w)], [1])
        program.add_psd(symmetric(upper, f.shape[1]))
        program.minimize(C + linear((_CROWDING_WEIGHT * crowding(rows) / keep).round(6), w))
        self.program, self.w, self.features, self.numbers, self.keep = program, w, f, numbers, keep

    def certify(self, E: PseudoDistribution, rows: Exact, total: int) -> Certificate:
        """A lower bound on C for the exact whitened rows. E's likeliest rows are the feasible point."""
        f, C = features(rows), variable("C")
        q = list(vector("q", f.shape[1]))
        moment = exact.written_powers([linear(row, q) for row in f], 2, self.w)
        allowed = written("*", self.keep * C, exact.written_powers(q, 2))
        bounded = Hypothesis(Relation.between(moment, "<=", allowed), frozenset(map(exact.symbol, q)))

        # The dual matrix names the polynomials q that no choice of rows can make small together.
        values, vectors = np.linalg.eigh(E.dual.matrices[0][1])
        strong = (vectors * np.sqrt(np.maximum(values / values[-1], 0))).T[values > 0.01 * values[-1]]
        tests = exact.exact(strong[-_TEST_POLYNOMIALS:].round(4))
        parts = [assume(bounded, exact.substitution(q, t)) for t in tests]
        # Under those, the best rows are the cheapest. Sorting is exact, however large an outlier's cost.
        subset, costs = exact.subset_constraints(self.w, self.keep), (exact.product(f, tests.T) ** 2).sum(1)
        price = sorted(costs)[self.keep - 1]
        parts.append(multiply(assume(subset[-1]), price))
        for w, cost in zip(self.w, costs, strict=True):
            if cost != price:
                parts.append(add([nonnegative(w) if cost > price else at_most_one(w)], [abs(cost - price)]))
        step = add(parts, [1 / (self.keep * (tests**2).sum())] * len(parts))
        bound, step = exact.at_least(step, -step.polynomial.constant_term)
        proof = Proof(step, bound <= C, [*subset, bounded], name="least_variance")

        kept = smallest(-E(self.w), self.keep)
        achieved = bound_moment(f[kept], exact.identity(len(q)), 2, q)
        if achieved is None:
            raise SosproofError("the solver's answer was too inaccurate to give a feasible point")
        witness = Proof(add([achieved.step], [self.keep]), name="feasible_point")
        point = exact.point([*self.w, C], [*1 * np.isin(range(len(f)), kept), achieved.constant])
        most = exact.round_up(achieved.constant, 5)
        guarantee = (
            f"On any {self.keep} of {rows_covered(self.numbers, total)}, some unit combination of the "
            f"whitened linear and quadratic features has a mean square of at least {float(bound):.4g}, where "
            f"a Gaussian has 1; on the rows kept, none exceeds {float(most):.5g}."
        )
        return Certificate(proof, guarantee, self.numbers, point, fraction(bound), witnesses=(witness,))
