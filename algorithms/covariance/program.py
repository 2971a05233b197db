"""The program that keeps the rows on which every quadratic varies least, and the proof of its bound."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import fmpq
from scipy.stats import ncx2

from sosproof.algebra import Hypothesis, Polynomial, Relation, SosproofError, fraction, variable, vector
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.certificate import Certificate, rows_covered
from sosproof.algorithms.common.exact import Exact, at_most_one, is_indicator, linear, nonnegative, written
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.covariance.ellipsoids import neighbour_distances
from sosproof.algorithms.guarantees.moment_bounds import bound_moment, identity
from sosproof.kernel import add, assume, multiply, squares
from sosproof.moments import MomentProgram, PseudoDistribution
from sosproof.proof import Proof

ALL_QUADRATICS_UP_TO = 8  # columns
_TEST_POLYNOMIALS = 8
_NEIGHBOURS, _CHANCE = 8, 3
_CROWDING_WEIGHT = 2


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


@dataclass(frozen=True)
class VarianceProgram:
    """Minimise C such that `sum w_i <f_i, q>^2 <= C * keep * |q|^2` for all q, and `sum w_i == keep`.

    The f_i are the features of whitened rows. Gaussian rows, rightly whitened, have C near 1. The
    objective also charges for keeping a crowded row, since a tight clump can fake four moments.
    """

    program: MomentProgram
    w: list[Polynomial]
    numbers: Rows
    keep: int

    @staticmethod
    def of(rows: Array, numbers: Rows, keep: int) -> "VarianceProgram":
        w, C, f = exact.row_variables("w", numbers), variable("C"), features(rows)
        program = MomentProgram([*map(is_indicator, w), Polynomial.sum(w).equals(keep)])
        program.add_products(w, [1])
        program.add_products([1 - indicator for indicator in w], [1])
        monomials = [next(iter(indicator.terms)) for indicator in w]
        slack = np.empty((f.shape[1], f.shape[1]), dtype=object)
        for a, b in zip(*np.triu_indices(f.shape[1]), strict=True):
            products = np.rint(-1e7 / keep * f[:, a] * f[:, b]).astype(int).tolist()
            entry = Polynomial({m: fmpq(c, 10**7) for m, c in zip(monomials, products, strict=True)})
            slack[a, b] = slack[b, a] = entry + C if a == b else entry
        program.add_psd(slack)
        program.minimize(C + linear((_CROWDING_WEIGHT * crowding(rows) / keep).round(6), w))
        return VarianceProgram(program, w, numbers, keep)

    def solve(self, max_iterations: int) -> PseudoDistribution:
        return self.program.solve(solver="scs", tolerance=1e-3, max_iterations=max_iterations)

    def certify(
        self, E: PseudoDistribution, rows: Exact, total: int, checks: tuple[Certificate, ...]
    ) -> Certificate:
        """A lower bound on C for the exact whitened rows. E's likeliest rows are the feasible point."""
        f, C = features(rows), variable("C")
        q = list(vector("q", f.shape[1]))
        moment = exact.written_powers([linear(row, q) for row in f], 2, self.w)
        allowed = written("*", self.keep * C, exact.written_powers(q, 2))
        bounded = Hypothesis(Relation.between(moment, "<=", allowed), frozenset(map(exact.symbol, q)))
        count = Polynomial.sum(self.w).equals(self.keep)

        # The dual matrix names the polynomials q that no choice of rows can make small together.
        values, vectors = np.linalg.eigh(E.dual.matrices[0][1])
        strong = (vectors * np.sqrt(np.maximum(values / values[-1], 0))).T[values > 0.01 * values[-1]]
        tests = exact.exact(strong[-_TEST_POLYNOMIALS:].round(4))
        parts = [
            assume(bounded, {exact.symbol(x): Polynomial.of(c) for x, c in zip(q, t, strict=True)})
            for t in tests
        ]
        costs = (exact.product(f, tests.T) ** 2).sum(axis=1)
        price = sorted(costs)[self.keep - 1]
        parts.append(multiply(assume(count), price))
        for w, cost in zip(self.w, costs, strict=True):
            if cost != price:
                parts.append(add([nonnegative(w) if cost > price else at_most_one(w)], [abs(cost - price)]))
        step = add(parts, [1 / (self.keep * (tests**2).sum())] * len(parts))
        value = -step.polynomial.constant_term
        bound = exact.round_down(value)
        assumptions: list[Relation | Hypothesis] = [*map(is_indicator, self.w), count, bounded]
        proof = Proof(
            add([step, squares([(value - bound, 1)])]), bound <= C, assumptions, name="least_variance"
        )

        kept = np.argsort(-np.asarray(E(self.w)), kind="stable")[: self.keep]
        achieved = bound_moment(f[kept], identity(len(q)), 2, q)
        if achieved is None:
            raise SosproofError("the solver's answer was too inaccurate to give a feasible point")
        witness = Proof(add([achieved.step], [self.keep]), name="feasible_point")
        point = {f"w_{row}": Fraction(int(k in kept)) for k, row in enumerate(self.numbers)}
        guarantee = (
            f"On any {self.keep} of {rows_covered(self.numbers, total)}, some unit combination of the "
            f"whitened linear and quadratic features has a mean square of at least {float(bound):.4g}, where "
            f"a Gaussian has 1; on the rows kept, none exceeds {float(achieved.constant):.5g}."
        )
        point["C"] = fraction(achieved.constant)
        return Certificate(
            proof, guarantee, self.numbers, point, fraction(bound), checks, witnesses=(witness,)
        )
