"""Proofs that a data set has the properties that robust estimators assume, or directions where it has not."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from flint import fmpq
from sklearn.base import BaseEstimator

from sosproof.algebra import Expression, InputError, Polynomial, Relation, fraction, matrix, rational, vector
from sosproof.algebra.allowance import collector_paused
from sosproof.algebra.numbers import whole_number
from sosproof.algorithms.common import exact, validation
from sosproof.algorithms.common.certificate import Certificate, MaybeCertified, rows_covered
from sosproof.algorithms.common.exact import Exact, is_indicator, linear, written, written_powers
from sosproof.algorithms.common.forms import Forms, block_order, check_level
from sosproof.algorithms.common.rows import quadratic_features, subsample, symmetric
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.guarantees.agreement import peak_level, prove_agreement
from sosproof.algorithms.guarantees.moment_bounds import bound_moment
from sosproof.cores import one_core
from sosproof.kernel import add, assume, note, squares, transitivity
from sosproof.proof import Proof

_LINEAR_COLUMNS = 400
LARGEST_BLOCK = 90  # of a moment matrix whose exact proof takes seconds


@dataclass(frozen=True, eq=False, repr=False)
class DataCertificate(MaybeCertified):
    """What is known about the best constant for which a data set has a property.

    It lies between `attained`, the exact value along `direction`, and `constant`, which `certificate`
    proves. `status` is "refuted" if `attained` is above the constant that was asked for, and "unknown" if
    that lies between the two, or if no proof was found.
    """

    status: Literal["proved", "refuted", "unknown"]
    guarantee: str
    certificate: Certificate | None = None
    direction: Array | None = None
    attained: Fraction | None = None

    @property
    def constant(self) -> Fraction | None:
        return self.certificate.bound if self.certificate else None

    @property
    def proof(self) -> Proof | None:
        return self.certificate.proof if self.certificate else None

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __repr__(self) -> str:
        return f"{self.status}: {self.guarantee}"


NO_PROOF = DataCertificate("unknown", "The solver's answer was too inaccurate to give a proof.")


@one_core()
@collector_paused()
def certify_hypercontractivity(
    X: Any,
    constant: float | None = None,
    *,
    degree: int = 4,
    center: bool = True,
    max_rows: int = 5000,
    random_state: Any = 0,
) -> DataCertificate:
    """Prove `E<x,v>^k <= C * (E<x,v>^2)^(k/2)` for all v, where k is `degree` and E averages the rows.

    A Gaussian has C = 3 at degree 4.

    >>> float(certify_hypercontractivity([[1.0], [-1.0], [0.0], [0.0]]).attained)
    2.0
    """
    level = check_level(degree, 2)
    limit = max(d for d in range(1, 31) if block_order(d, level) <= LARGEST_BLOCK)
    sample = Sample(X, limit, f"hypercontractivity at degree {degree}", center, max_rows, random_state)
    v = list(vector("v", sample.rows.shape[1]))
    variance = written("^", _mean_power(sample.rows, v, 2), power=level)
    what = f"along every direction, moment {degree} is at most {{}} times moment 2 to the power {level}"
    rows, gram = sample.rows, exact.second_moment(sample.rows)
    return _verdict(_certify(sample, rows, gram, degree, v, variance, "hypercontractivity", what), constant)


@one_core()
@collector_paused()
def certify_bounded_variance(
    X: Any, constant: float | None = None, *, degree: int = 2, max_rows: int = 5000, random_state: Any = 0
) -> DataCertificate:
    """Bound the variance of every quadratic form of the centred rows, or with `degree=1` of every linear one.

    At degree 2 it proves `Var[x'Qx] <= C * trace(S Q S Q)` for the covariance S and all symmetric Q, and
    `direction` is a matrix Q. A Gaussian has C = 2. At degree 1 it proves `Var<x,v> <= C * |v|^2`.
    """
    linear_only = whole_number("degree", degree, 1, 2) == 1
    name, purpose = "bounded_variance", f"bounded variance at degree {degree}"
    sample = Sample(X, _LINEAR_COLUMNS if linear_only else 10, purpose, True, max_rows, random_state)
    rows, d = sample.rows, sample.rows.shape[1]
    if linear_only:
        v, what = list(vector("v", d)), "the variance along every unit vector is at most {}"
        size = written_powers(v, 2)
        return _verdict(_certify(sample, rows, exact.identity(d), 2, v, size, name, what), constant)

    (a, b), S = np.triu_indices(d), exact.second_moment(rows)
    counts = exact.exact(np.where(a == b, 1, 2))
    features = quadratic_features(rows) - S[a, b] * counts
    gram = (S[a][:, a] * S[b][:, b] + S[a][:, b] * S[b][:, a]) * np.outer(counts, counts) / 2
    q = list(matrix("Q", d, symmetric=True)[a, b])
    size = Expression.of(exact.quadratic(gram, q))
    what = "every quadratic form's variance is at most {} times its squared Frobenius norm, once whitened"
    found = _certify(sample, features, gram, 2, q, size, name, what)
    return _verdict(replace(found, direction=symmetric(found.direction, d)) if found else found, constant)


@one_core()
@collector_paused()
def certify_anticoncentration(
    X: Any,
    constant: float | None = None,
    *,
    delta: float = 0.1,
    degree: int | None = None,
    center: bool = True,
    max_rows: int = 300,
    random_state: Any = 0,
) -> DataCertificate:
    """Prove that along every direction at most a fraction `C * delta` of the rows is near zero.

    Near means within `delta` root mean squares. A Gaussian has C = 0.8, but a proof of low degree cannot
    resolve a thin slab: the fraction proved is seldom below 0.3, however small `delta` is.
    """
    width = rational(validation.check_fraction("delta", delta, 0, 1, "()"))
    sample = Sample(X, 12, "anti-concentration", center, max_rows, random_state)
    rows, (n, d) = sample.rows, sample.rows.shape
    level = peak_level(d, LARGEST_BLOCK) if degree is None else check_level(degree, 4, d, 210)
    gram, u, v = exact.second_moment(rows), list(vector("u", d)), list(vector("v", d))
    whiten, w = exact.whitening(gram), exact.row_variables("w", sample.numbers)
    white, spread = exact.product(rows, whiten), exact.quadratic(gram, v)
    proved = prove_agreement(u, white, w, width**2 * exact.quadratic(exact.second_moment(white), u), level)
    if proved is None:
        return NO_PROOF
    count, step, E = proved
    step = transitivity(exact.unwhitened(step, whiten, u, v), add([assume(spread > 0)], [width**2]))
    best = exact.round_up(count / n / width)
    claim = Polynomial.sum(w) <= best * width * n
    near = [w_i * (width**2 * spread - linear(z, v) ** 2) >= 0 for w_i, z in zip(w, rows, strict=True)]
    step = add([step, squares([(best * width * n - count, 1)])])
    proof = Proof(step, claim, [spread > 0, *map(is_indicator, w), *near], name="anticoncentration")

    densest = exact.floats(whiten) @ _densest_slab(exact.floats(white), Forms(u, level).directions(E), delta)
    direction = densest / np.hypot.reduce(densest)
    along = exact.exact(direction)
    inside = (rows @ along) ** 2 <= width**2 * (along @ gram @ along)
    point = exact.point(v, along) | exact.point(w, inside)
    most = min(float(exact.round_up(best * width, 3)), 1)
    guarantee = (
        f"On {sample.words}, along every direction at most {most:.1%} of them lie "
        f"within {delta:g} root mean squares of {'their mean' if center else 'zero'}."
    )
    certificate = Certificate(proof, guarantee, sample.numbers, point, fraction(best))
    attained = fraction(fmpq(int(inside.sum()), n) / width)
    return _verdict(DataCertificate("proved", guarantee, certificate, direction, attained), constant)


def checks_on(
    X: Array, rows: Rows, name: str, *certifiers: Callable[..., DataCertificate], **options: Any
) -> Iterator[Certificate]:
    """What the certifiers prove of these rows of X, numbered as in X and introduced by `name`."""
    for certify in certifiers:
        with suppress(ValueError):  # too many columns, too few rows, or rows in a hyperplane
            if found := certify(X[rows], **options).certificate:
                yield found.within(name, rows)


def _densest_slab(rows: Array, starts: Array, delta: float) -> Array:
    """From each start, turn the hyperplane towards a shrinking set of nearest rows; keep the best seen."""
    seen = list(starts)
    for direction in starts:
        for share in np.geomspace(0.7, 0.1, 30):
            near = rows[np.argsort(np.abs(rows @ direction))[: max(int(share * len(rows)), rows.shape[1])]]
            seen.append(direction := np.linalg.eigh(near.T @ near)[1][:, 0])
    return np.asarray(max(seen, key=lambda direction: int(np.sum(np.abs(rows @ direction) <= delta))))


class Sample:
    """Exact `rows` with independent columns, their `numbers` in the table, and `words` for them."""

    def __init__(self, X: Any, limit: int, purpose: str, center: bool, max_rows: int, seed: Any) -> None:
        reader = BaseEstimator()  # scikit-learn's input checks record the columns' names on one
        table = validation.check_table(reader, X)
        validation.check_dimension(table, limit, purpose)
        validation.check_rows(table, table.shape[1] + 1, f"{table.shape[1]} column(s)")
        size = whole_number("max_rows", max_rows, table.shape[1] + 1)
        numbers = subsample(len(table), size, seed)
        if center:
            validation.check_independent(table[numbers], validation.column_names(reader))
        rows = exact.exact(table[numbers])
        rows = rows - rows.sum(axis=0) / len(rows) if center else rows
        if not exact.has_independent_columns(rows):
            raise InputError("the columns are linearly dependent: drop one that the others determine")
        self.rows, self.numbers, self.words = rows, numbers, rows_covered(numbers, len(table))


def _mean_power(rows: Exact, v: Sequence[Polynomial], power: int) -> Expression:
    return written("*", fmpq(1, len(rows)), written_powers(exact.written_rows(rows, v), power))


def _certify(
    sample: Sample, rows: Exact, gram: Exact, power: int, v: Any, size: Expression, name: str, what: str
) -> DataCertificate:
    """The inequality of `bound_moment`, in which `size` is the right side without its constant."""
    if (found := bound_moment(rows, gram, power, v)) is None:
        return NO_PROOF
    moment = _mean_power(rows, v, power)
    claim = Relation.between(moment, "<=", written("*", found.constant, size))
    proof = Proof(note(found.step, name="a sum of squares"), claim, name=name)
    words = f"On {sample.words}, {what.format(f'{float(exact.round_up(found.constant, 5)):.5g}')}."
    point = exact.point(v, found.direction)
    certificate = Certificate(proof, words, sample.numbers, point, fraction(found.constant))
    return DataCertificate("proved", words, certificate, found.direction, fraction(found.attained))


def _verdict(found: DataCertificate, asked: float | None) -> DataCertificate:
    """What a proved constant and an attained one say about the constant that was asked for."""
    least, most = found.attained, found.constant
    if asked is None or least is None or most is None or most <= (limit := fraction(rational(asked))):
        return found
    if least > limit:
        words = f"The constant {asked} is too small: along `direction` it must be {float(least):.5g}."
        return replace(found, status="refuted", guarantee=f"{words} {found.guarantee}")
    words = f"The best constant is between {float(least):.5g} and {float(exact.round_up(most, 5)):.5g}."
    return replace(found, status="unknown", guarantee=f"{words} {found.guarantee}")
