"""Proofs that a data set has the properties that robust estimators assume, or directions where it has not."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from flint import fmpq
from sklearn.base import BaseEstimator

from sosproof.algebra import Expression, InputError, Polynomial, Relation, fraction, matrix, rational, vector
from sosproof.algebra.numbers import whole_number
from sosproof.algorithms.common import exact, validation
from sosproof.algorithms.common.certificate import Certificate, rows_covered
from sosproof.algorithms.common.exact import Exact, is_indicator, linear, written, written_powers
from sosproof.algorithms.common.forms import Forms, block_order, check_level
from sosproof.algorithms.common.rows import subsample
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.guarantees.agreement import peak_level, prove_agreement
from sosproof.algorithms.guarantees.moment_bounds import bound_moment, identity, second_moment
from sosproof.answer import Answer
from sosproof.kernel import add, assume, note, squares, substitute, transitivity
from sosproof.proof import Proof

_LARGEST_BLOCK = 90


@dataclass(frozen=True, eq=False, repr=False)
class DataCertificate(Answer):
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

    @property
    def _theorems(self) -> Sequence[Proof | None]:
        return self.certificate.proofs if self.certificate else []

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __repr__(self) -> str:
        return f"{self.status}: {self.guarantee}"


_NO_PROOF = DataCertificate("unknown", "The solver's answer was too inaccurate to give a proof.")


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
    limit = max(d for d in range(1, 31) if block_order(d, level) <= _LARGEST_BLOCK)
    sample = _Sample.of(X, limit, f"hypercontractivity at degree {degree}", center, max_rows, random_state)
    v = list(vector("v", sample.rows.shape[1]))
    variance = written("^", _mean_power([linear(z, v) for z in sample.rows], 2), power=level)
    what = f"along every direction, moment {degree} is at most {{}} times moment 2 to the power {level}"
    gram = second_moment(sample.rows)
    return _certify(sample, sample.rows, gram, degree, v, variance, constant, "hypercontractivity", what)


def certify_bounded_variance(
    X: Any, constant: float | None = None, *, degree: int = 2, max_rows: int = 5000, random_state: Any = 0
) -> DataCertificate:
    """Bound the variance of every quadratic form of the centred rows, or with `degree=1` of every linear one.

    At degree 2 it proves `Var[x'Qx] <= C * trace(S Q S Q)` for the covariance S and all symmetric Q, and
    `direction` is a matrix Q. A Gaussian has C = 2. At degree 1 it proves `Var<x,v> <= C * |v|^2`.
    """
    linear_only = whole_number("degree", degree, 1, 2) == 1
    purpose = f"bounded variance at degree {degree}"
    sample = _Sample.of(X, 60 if linear_only else 10, purpose, True, max_rows, random_state)
    rows, d = sample.rows, sample.rows.shape[1]
    if linear_only:
        v, what = list(vector("v", d)), "the variance along every unit vector is at most {}"
        return _certify(
            sample, rows, identity(d), 2, v, written_powers(v, 2), constant, "bounded_variance", what
        )

    (a, b), S = np.triu_indices(d), second_moment(rows)
    counts = exact.exact(np.where(a == b, 1, 2))
    features = (rows[:, a] * rows[:, b] - S[a, b]) * counts
    gram = (S[a][:, a] * S[b][:, b] + S[a][:, b] * S[b][:, a]) * np.outer(counts, counts) / 2
    q = list(matrix("Q", d, symmetric=True)[a, b])
    size = Expression.of(exact.quadratic(gram, q))
    what = (
        "the variance of every quadratic form is at most {} times its squared Frobenius norm, once whitened"
    )
    shape = np.zeros((d, d), dtype=np.intp)
    shape[a, b] = shape[b, a] = np.arange(len(a))
    return _certify(sample, features, gram, 2, q, size, constant, "bounded_variance", what, shape)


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
    sample = _Sample.of(X, 12, "anti-concentration", center, max_rows, random_state)
    rows, (n, d) = sample.rows, sample.rows.shape
    level = peak_level(d, _LARGEST_BLOCK) if degree is None else check_level(degree, 4, d, 210)
    gram, u, v = second_moment(rows), list(vector("u", d)), list(vector("v", d))
    whiten, w = exact.whitening(gram), exact.row_variables("w", sample.numbers)
    white, lines = exact.product(rows, whiten), Forms(u, 1)
    variance = exact.quadratic(second_moment(white), u)
    proved = prove_agreement(u, white, w, width**2 * variance, level)
    spare = lines.prove(2 * lines.norm - variance)
    if proved is None or spare is None:
        return _NO_PROOF
    count, step, E = proved
    step = transitivity(step, add([spare, assume(variance > 0)], [fmpq(1, 2)] * 2))
    step = substitute(
        step, {exact.symbol(x): linear(r, v) for x, r in zip(u, exact.inverse(whiten), strict=True)}
    )
    best = exact.round_up(count / n / width)
    claim = Polynomial.sum(w) <= best * width * n
    spread = exact.quadratic(gram, v)
    near = [w_i * (width**2 * spread - linear(z, v) ** 2) >= 0 for w_i, z in zip(w, rows, strict=True)]
    step = add([step, squares([(best * width * n - count, 1)])])
    proof = Proof(step, claim, [spread > 0, *map(is_indicator, w), *near], name="anticoncentration")

    densest = exact.floats(whiten) @ _densest_slab(exact.floats(white), Forms(u, level).directions(E), delta)
    direction = densest / np.hypot.reduce(densest)
    along = exact.exact(direction)
    inside = (rows @ along) ** 2 <= width**2 * (along @ gram @ along)
    point = {f"v_{k}": fraction(x) for k, x in enumerate(along)}
    point |= {f"w_{row}": Fraction(int(flag)) for row, flag in zip(sample.numbers, inside, strict=True)}
    most = min(float(exact.round_up(best * width, 3)), 1)
    guarantee = (
        f"On {sample.words}, along every direction at most {most:.1%} of them lie "
        f"within {delta:g} root mean squares of {'their mean' if center else 'zero'}."
    )
    certificate = Certificate(proof, guarantee, sample.numbers, point, fraction(best))
    return _verdict(certificate, direction, fmpq(int(inside.sum()), n) / width, constant)


def _densest_slab(rows: Array, starts: Array, delta: float) -> Array:
    """From each start, turn the hyperplane towards a shrinking set of nearest rows; keep the best seen."""
    seen = list(starts)
    for direction in starts:
        for share in np.geomspace(0.7, 0.1, 30):
            near = rows[np.argsort(np.abs(rows @ direction))[: max(int(share * len(rows)), rows.shape[1])]]
            seen.append(direction := np.linalg.eigh(near.T @ near)[1][:, 0])
    return np.asarray(max(seen, key=lambda direction: int(np.sum(np.abs(rows @ direction) <= delta))))


@dataclass(frozen=True)
class _Sample:
    rows: Exact
    numbers: Rows
    words: str

    @staticmethod
    def of(X: Any, limit: int, purpose: str, center: bool, max_rows: int, random_state: Any) -> _Sample:
        reader = _Reader()
        table = validation.check_table(reader, X)
        validation.check_dimension(table, limit, purpose)
        validation.check_rows(table, table.shape[1] + 1, f"{table.shape[1]} column(s)")
        size = whole_number("max_rows", max_rows, table.shape[1] + 1)
        numbers = subsample(len(table), size, random_state)
        if center:
            validation.check_independent(table[numbers], validation.column_names(reader))
        rows = exact.exact(table[numbers])
        rows = rows - rows.sum(axis=0) / len(rows) if center else rows
        if not exact.has_independent_columns(rows):
            raise InputError("the columns are linearly dependent: drop one that the others determine")
        return _Sample(rows, numbers, rows_covered(numbers, len(table)))


class _Reader(BaseEstimator):  # type: ignore[misc]
    """scikit-learn's input checks record the columns' names on an estimator."""


def _mean_power(terms: Sequence[Polynomial], power: int) -> Expression:
    return written("*", fmpq(1, len(terms)), written_powers(terms, power))


def _certify(
    sample: _Sample,
    rows: Exact,
    gram: Exact,
    power: int,
    v: Sequence[Polynomial],
    size: Expression,
    constant: float | None,
    name: str,
    what: str,
    shape: Any = ...,
) -> DataCertificate:
    """`size` is the right side without its constant, and `shape` arranges the entries of a direction."""
    found = bound_moment(rows, gram, power, v)
    if found is None:
        return _NO_PROOF
    moment = _mean_power([linear(z, v) for z in rows], power)
    claim = Relation.between(moment, "<=", written("*", found.constant, size))
    proof = Proof(note(found.step, name="a sum of squares"), claim, name=name)
    guarantee = f"On {sample.words}, {what.format(f'{float(found.constant):.5g}')}."
    point = {exact.symbol(x).name: fraction(c) for x, c in zip(v, exact.exact(found.direction), strict=True)}
    certificate = Certificate(proof, guarantee, sample.numbers, point, fraction(found.constant))
    return _verdict(certificate, found.direction[shape], found.attained, constant)


def _verdict(
    certificate: Certificate, direction: Array, attained: fmpq, asked: float | None
) -> DataCertificate:
    value, words = fraction(attained), certificate.guarantee
    if asked is None or certificate.bound <= (limit := fraction(rational(asked))):
        return DataCertificate("proved", words, certificate, direction, value)
    if value > limit:
        words = f"The constant {asked} is too small: along `direction` it must be {float(value):.5g}. {words}"
        return DataCertificate("refuted", words, certificate, direction, value)
    words = f"The best constant is between {float(value):.5g} and {float(certificate.bound):.5g}. {words}"
    return DataCertificate("unknown", words, certificate, direction, value)
