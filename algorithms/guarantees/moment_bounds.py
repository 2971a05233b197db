"""The least C with `mean <z_i, v>^k <= C * (v' S v)^(k/2)` for all v, proved for exact rows z_i.

Hypercontractivity and both kinds of bounded variance are this inequality, for different rows and S.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial, substitute, vector
from sosproof.algebra.gram import expand_squares
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.exact import Exact, linear
from sosproof.algorithms.common.forms import Forms, bound_ratio
from sosproof.algorithms.common.frames import unit_rows
from sosproof.algorithms.common.validation import Array
from sosproof.kernel import Step, squares


@dataclass(frozen=True)
class MomentBound:
    """`step` proves the inequality with `constant`, and along `direction` the ratio is exactly `attained`."""

    constant: fmpq
    step: Step
    direction: Array
    attained: fmpq


def bound_moment(rows: Exact, gram: Exact, power: int, v: Sequence[Polynomial]) -> MomentBound | None:
    """`gram` is S, which must be positive definite."""
    matrix, u = exact.whitening(gram), list(vector("u", len(v)))
    white, forms = exact.product(rows, matrix), Forms(u, power // 2)
    moment = expand_squares([(fmpq(1, len(rows)), linear(z, u) ** forms.degree) for z in white])
    variance = exact.quadratic(exact.product(exact.product(matrix.T, gram), matrix), u)
    ratio = bound_ratio(forms, moment, variance**forms.degree)
    if ratio is None:
        return None
    back = {exact.symbol(x): linear(row, v) for x, row in zip(u, exact.inverse(matrix), strict=True)}
    step = squares([(weight, substitute(q, back)) for weight, q in ratio.step.arguments["squares"]])

    heaviest = _heaviest_direction(exact.floats(white), forms.directions(ratio.pseudo_distribution), power)
    direction = unit_rows((exact.floats(matrix) @ heaviest)[None])[0]
    along = exact.exact(direction)
    attained = sum((rows @ along) ** power) / len(rows) / (along @ gram @ along) ** forms.degree
    return MomentBound(ratio.constant, step, direction, attained)


def _heaviest_direction(rows: Array, starts: Array, power: int) -> Array:
    """Climb to local maxima of the moment on the sphere, and return the best."""
    rows = rows / (np.abs(rows).max() or 1)
    directions = np.r_[starts, unit_rows(rows[np.argsort(-np.linalg.norm(rows, axis=1))[:10]])]
    for _ in range(100):
        uphill = unit_rows((directions @ rows.T) ** (power - 1) @ rows)
        directions = np.where(uphill.any(axis=1, keepdims=True), uphill, directions)
    return np.asarray(directions[((directions @ rows.T) ** power).sum(axis=1).argmax()])


def second_moment(rows: Exact) -> Exact:
    return exact.product(rows.T, rows) / len(rows)


def identity(size: int) -> Exact:
    return exact.exact(np.eye(size, dtype=int))
