"""From the library's identifiability theorems to a bound on an estimate's error.

Each theorem is about two samples of any size that agree on most rows. One is the unknown clean sample.
The other is the data, with its outliers replaced by rows that make the estimate exact for it; the kernel
checks the theorem's hypotheses on that one, and only those about the clean sample remain.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import inf, sqrt
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from sosproof import certificates, kernel
from sosproof.algebra import InputError, Polynomial, Relation, average, fraction, rational, variable, vector
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.certificate import Certificate, MaybeCertified
from sosproof.algorithms.common.exact import at_most_one, is_indicator, linear, written
from sosproof.algorithms.common.frames import ExactRegression, Frame
from sosproof.algorithms.common.validation import Array, Rows, check_fraction
from sosproof.algorithms.guarantees.moment_bounds import bound_moment
from sosproof.kernel import Step, add, assume, multiply, squares, transitivity
from sosproof.proof import Proof

MAX_ROWS = 20_000
MAX_REGRESSION_FEATURES = 10
ZERO = Polynomial.of(0)


@dataclass(frozen=True, eq=False, repr=False)
class ErrorBound(MaybeCertified):
    """A proved `radius` with its `certificate`; or an infinite one, and `guarantee` says why."""

    guarantee: str
    radius: float = inf
    certificate: Certificate | None = None

    def __repr__(self) -> str:
        return self.guarantee


def _no_bound(reason: str) -> ErrorBound:
    return ErrorBound(f"No error bound follows: {reason}.")


_NOTHING_CORRUPTED = _no_bound("the stated contamination is less than one row")
_INACCURATE = _no_bound("the solver's answer was too inaccurate to certify the kept rows")


class _Overlap:
    """Indicators of the uncorrupted rows, and of those among them that the estimate kept."""

    def __init__(self, n: int, dropped: Rows, corrupted: int) -> None:
        if n > MAX_ROWS:
            raise InputError(f"an error bound names every row, and the limit is {MAX_ROWS:,} rows, not {n:,}")
        self.n, self.rows, self.corrupted = n, np.arange(n), corrupted
        self.clean, self.kept = exact.row_variables("clean", self.rows), ~np.isin(self.rows, dropped)
        self.shared = [c if kept else ZERO for c, kept in zip(self.clean, self.kept, strict=True)]
        self.eps = fmpq(corrupted + len(dropped), n)
        count = Polynomial.sum(self.clean) >= n - corrupted
        self.assumptions = [*map(is_indicator, self.clean), count]
        parts = [assume(count), *(at_most_one(self.clean[row]) for row in dropped)]
        self.steps = [add(parts, [fmpq(1, n)] * len(parts)), add([])]

    def bound(self, proof: Proof, square: fmpq, point: dict[str, Fraction], promise: str) -> ErrorBound:
        """The result, from a bound on the error's square. `promise` has a place for the radius."""
        radius = float(exact.round_up(sqrt(square) * (1 + 1e-12)))
        guarantee = f"If at most {self.corrupted} of the {self.n} rows were replaced, and {promise % radius}."
        point = point | exact.point(self.clean, self.kept)
        return ErrorBound(
            guarantee, radius, Certificate(proof, guarantee, self.rows, point, fraction(square))
        )


def mean_error_bound(X: Array, location: Array, dropped: Rows, corrupted: int, variance: float) -> ErrorBound:
    """`dropped` has from 1 to `corrupted` rows."""
    assumed = rational(check_fraction("variance", variance, 0, inf, "()"))
    if not corrupted:
        return _NOTHING_CORRUPTED
    overlap, v = _Overlap(len(X), dropped, corrupted), list(vector("v", X.shape[1]))
    n, rows, estimate = len(X), exact.exact(X), exact.exact(location)
    repaired = rows.copy()
    repaired[dropped] = (n * estimate - rows[overlap.kept].sum(axis=0)) / len(dropped)
    spread = bound_moment(repaired - estimate, exact.identity(len(v)), 2, v)
    if spread is None:
        return _INACCURATE
    s = exact.round_up(max(assumed, spread.constant), 5)

    a, mean, norm = exact.row_variables("a", overlap.rows), variable("mean"), Polynomial.sum(x * x for x in v)
    values = {"z": overlap.shared, "a": a, "b": [linear(row, v) for row in repaired]}
    step = _apply("robust_mean", n, values | {"eps": [overlap.eps], "s": [s * norm]}, ("a", 1), mean)
    on_data = add([spread.step, squares([(s - spread.constant, x) for x in v])])
    step = transitivity(step, on_data, *overlap.steps)
    value = 4 * overlap.eps * s / (1 - overlap.eps)
    bound = exact.round_up(value)
    step = add([step, squares([(bound - value, x) for x in v])], [1 / (1 - overlap.eps), 1])

    claim = Relation.between(written("^", mean - linear(estimate, v), power=2), "<=", bound * norm)
    assumptions = [
        *overlap.assumptions,
        *((c * (a_i - linear(x, v))).equals(0) for c, a_i, x in zip(overlap.clean, a, rows, strict=True)),
        (Polynomial.sum(a) / n).equals(mean),
        Polynomial.sum(a_i * a_i for a_i in a) / n - mean * mean <= s * norm,
    ]
    point = exact.point([*a, mean, *v], [*repaired[:, 0], estimate[0], *exact.identity(len(v))[0]])
    promise = (
        f"the clean sample's variance along every unit vector is at most {float(s):g}, "
        "then its mean is within %g of the estimate"
    )
    proof = Proof(step, claim, assumptions, name="mean_error", comment=_MEAN_READING)
    return overlap.bound(proof, bound, point, promise)


_MEAN_READING = "a_i is clean row i along v, and clean_i is 1 where the data has that row unchanged."
_REGRESSION_READING = (
    "intercept and coef are least squares on the clean sample, r_i is its residual on clean row i, a_i is "
    "the estimate's prediction there less its own, and clean_i is 1 where the data has that row unchanged."
)


def regression_error_bound(
    frame: Frame,
    X: Array,
    y: Array,
    fit: tuple[float, Array],
    inliers: NDArray[np.bool_],
    corrupted: int,
    noise: float,
    hypercontractivity: float,
) -> ErrorBound:
    size = rational(check_fraction("noise", noise, 0, inf, "()"))
    assumed = rational(check_fraction("hypercontractivity", hypercontractivity, 1, inf))
    if not corrupted:
        return _NOTHING_CORRUPTED
    if X.shape[1] > MAX_REGRESSION_FEATURES:
        return _no_bound(f"hypercontractivity is certified for at most {MAX_REGRESSION_FEATURES} columns")
    dropped = np.argsort(-np.abs(y - X @ fit[1] - fit[0]), kind="stable")[: max(1, np.sum(~inliers))]
    overlap, data = _Overlap(len(y), dropped, corrupted), ExactRegression(frame, X, y, fit)
    n, kept, v = len(y), overlap.kept, list(vector("v", len(data.unknowns)))
    design, s = data.table[:, :-1].copy(), data.errors.copy()
    design[dropped], s[dropped] = -(s[kept] @ design[kept]) / (size * len(dropped)), size
    if not exact.has_independent_columns(design):
        return _no_bound("the kept rows lie in a hyperplane, so they do not determine the fit")
    tails = bound_moment(design, exact.second_moment(design), 4, v)
    if tails is None:
        return _INACCURATE
    c, fourth = exact.round_up(max(assumed, tails.constant), 5), sum(s**4) / n
    m = exact.round_up(max(size**4, fourth))
    rho = exact.round_up(sqrt(overlap.eps * c) * (1 + 1e-12))
    if rho >= 1:
        return _no_bound(
            f"the clean and the kept rows may differ in a fraction {float(overlap.eps):.3g}, and with "
            f"hypercontractivity {float(c):.4g} the theorem needs less than {1 / float(c):.3g}"
        )

    gap = [value - unknown for value, unknown in zip(data.values, data.unknowns, strict=True)]
    a, r = exact.row_variables("a", overlap.rows), exact.row_variables("r", overlap.rows)
    b, error = [linear(row, gap) for row in design], variable("error")
    values: dict[str, Any] = {"z": overlap.shared, "a": a, "r": r, "b": b, "s": s}
    values |= {"eps": [overlap.eps], "c": [c], "m": [m], "rho": [rho]}
    step = _apply("regression_error_bound", n, values, ("a", 2), error)

    triples = list(zip(overlap.clean, data.table[:, :-1], data.residuals, a, r, strict=True))
    same_x = [(flag * (a_i - linear(x, gap))).equals(0) for flag, x, _, a_i, _ in triples]
    same_y = [(flag * (r_i - residual)).equals(0) for flag, _, residual, _, r_i in triples]
    on_data = add(
        [tails.step, squares([(c - tails.constant, exact.quadratic(exact.second_moment(design), v))])]
    )
    on_data = kernel.substitute(on_data, exact.substitution(v, gap))
    agreeing = [add([assume(same_y[i]), assume(same_x[i])], [1, -1]) for i in np.flatnonzero(kept)]
    bound, step = _root_of(exact.discharged(step, on_data, *agreeing, *overlap.steps), error)

    assumptions = [
        *overlap.assumptions,
        *same_x,
        *same_y,
        (Polynomial.sum(a_i * r_i for a_i, r_i in zip(a, r, strict=True)) / n).equals(0),
        (Polynomial.sum(a_i**2 for a_i in a) / n).equals(error),
        Polynomial.sum(a_i**4 for a_i in a) / n <= c * error**2,
        Polynomial.sum(r_i**4 for r_i in r) / n <= m,
    ]
    point = exact.point([*a, *r, *data.unknowns, error], [*0 * s, *s, *data.values, 0])
    promise = (
        f"the clean sample has hypercontractivity at most {float(c):g} and residuals of mean fourth power at "
        f"most {float(m):.4g}, then on it the estimate's predictions are within %g of its least-squares "
        "fit's, in root mean square"
    )
    proof = Proof(step, error <= bound, assumptions, name="regression_error", comment=_REGRESSION_READING)
    return overlap.bound(proof, bound, point, promise)


def _root_of(step: Step, error: Polynomial) -> tuple[fmpq, Step]:
    """A number B and `error <= B`, from `k * error^2 <= l` with k and l positive."""
    limit = step.polynomial.constant_term
    factor = limit - sum(step.polynomial.terms.values())
    bound = exact.round_up(sqrt(limit / factor) * (1 + 1e-9))
    tangent = squares([(factor, bound - error), (factor * bound**2 - limit, 1)])
    return bound, add([step, tangent], [1 / (2 * factor * bound)] * 2)


def _apply(name: str, n: int, values: Mapping[str, Any], moment: tuple[str, int], short: Polynomial) -> Step:
    """A library theorem on n rows, in which one moment of the clean sample is called `short`.

    The theorem has that moment squared, which written out would take n^2 terms.
    """
    theorem = certificates.theorem(name)
    variables = {v.name: v for v in theorem.variables}
    long = average(Polynomial.of(variables[moment[0]]) ** moment[1])
    definition = assume(long.equals(short))

    def difference(p: Polynomial) -> Step:
        """`p - (p with short for long) == 0`."""
        (atom,) = long.atoms
        parts = []
        for monomial, coefficient in p.terms.items():
            power = dict(monomial).get(atom, 0)
            rest = Polynomial({tuple(f for f in monomial if f[0] != atom): coefficient})
            parts += [rest * long**k * short ** (power - 1 - k) for k in range(power)]
        return multiply(definition, Polynomial.sum(parts))

    supplied = []
    for h in theorem.hypotheses:
        if (change := difference(h.relation.polynomial)).polynomial:
            shortened = Relation(h.relation.polynomial - change.polynomial, h.relation.kind)
            supplied.append(add([assume(shortened), change]))
    step = transitivity(add([theorem.root, difference(theorem.root.polynomial)], [1, -1]), *supplied)
    tables = {variables[key]: list(map(Polynomial.of, entries)) for key, entries in values.items()}
    return kernel.note(kernel.instantiate(step, n, tables), name=f"{name}, on {n} rows")
