"""The least C with `mean <z_i, v>^k <= C * (v' S v)^(k/2)` for all v, proved for exact rows z_i.

Hypercontractivity and both kinds of bounded variance are this inequality, for different rows and S.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial, vector
from sosproof.algebra.gram import expand_squares
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.exact import Exact, linear
from sosproof.algorithms.common.forms import Forms
from sosproof.algorithms.common.programs import block_program, prove_minimum
from sosproof.algorithms.common.rows import moment_peaks, smallest, unit_rows
from sosproof.algorithms.common.validation import Array
from sosproof.kernel import Step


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
    least = prove_minimum(block_program(forms.basis, variance**forms.degree), -moment)
    if least is None:
        return None
    step = exact.unwhitened(least.step, matrix, u, v)

    Z = exact.floats(white)
    Z /= np.abs(Z).max() or 1
    longest = unit_rows(Z[smallest(-np.linalg.norm(Z, axis=1), 10)])
    peaks = moment_peaks(Z, np.r_[forms.directions(least.solution), longest], power, 100)
    direction = unit_rows(peaks @ exact.floats(matrix).T)[((peaks @ Z.T) ** power).sum(axis=1).argmax()]
    along = exact.exact(direction)
    attained = sum((rows @ along) ** power) / len(rows) / (along @ gram @ along) ** forms.degree
    return MomentBound(-least.value, step, direction, attained)
