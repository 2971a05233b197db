"""The theorem that no linear fit is close to more than a number of rows, and a check of each listed fit."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial, Relation, fraction, vector
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.certificate import Certificate, rows_covered
from sosproof.algorithms.common.exact import at_most_one, is_indicator, written
from sosproof.algorithms.common.forms import block_order
from sosproof.algorithms.common.frames import ExactRegression, Frame
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.guarantees.agreement import peak_level, prove_agreement
from sosproof.algorithms.guarantees.properties import certify_anticoncentration
from sosproof.kernel import add, squares, substitute, transitivity
from sosproof.proof import Proof

_LARGEST_BLOCK = 90
_CHECKED_ROWS = 100


def certify_agreement(
    frame: Frame, X: Array, y: Array, rows: Rows, fit: tuple[float, Array], tolerance: float, labels: Rows
) -> Certificate:
    """Bound how many of `rows` are within the tolerance of any fit. `fit` gives the feasible point."""
    data, w = ExactRegression(frame, X[rows], y[rows]), exact.row_variables("w", rows)
    u, width = list(vector("u", len(data.normal))), exact.round_up(tolerance, 3)
    form = (width / data.normal[-1].constant_term * u[-1]) ** 2
    level = peak_level(len(u), _LARGEST_BLOCK)
    within_reach = block_order(len(u), level) <= _LARGEST_BLOCK
    proved = prove_agreement(u, data.rows, w, form, level) if within_reach else None
    if proved is None or proved[0] >= len(rows):
        bound, step = fmpq(len(rows)), add([at_most_one(indicator) for indicator in w])
    else:
        bound, step = (
            proved[0],
            substitute(proved[1], dict(zip(map(exact.symbol, u), data.normal, strict=True))),
        )
        step = transitivity(step, squares([(1, entry) for entry in data.normal]))
    close = [
        Relation.between(written("*", v, written("^", r, power=2)), "<=", written("*", width**2, v))
        for v, r in zip(w, data.residuals, strict=True)
    ]
    proof = Proof(step, Polynomial.sum(w) <= bound, [*map(is_indicator, w), *close], name="agreement")

    held = data.residuals_at(*fit) ** 2 <= width**2
    point = {name: fraction(value) for name, value in data.point(*fit).items()}
    point |= {f"w_{row}": Fraction(int(flag)) for row, flag in zip(rows, held, strict=True)}
    covered, most = rows_covered(rows, len(y)), f"more than {bound.floor()} of"
    guarantee = (
        f"No linear fit is within {float(width):g} of {most} {covered}"
        if bound < len(rows)
        else f"The relaxation cannot rule out a linear fit within {float(width):g} of all of {covered}"
    ) + f", and the first in the list is within that of {held.sum()}."
    checks = [_check(X, np.flatnonzero(labels == j), j, frame.intercept) for j in range(labels.max() + 1)]
    return Certificate(proof, guarantee, rows, point, fraction(bound), tuple(filter(None, checks)))


def _check(X: Array, rows: Rows, index: int, intercept: bool) -> Certificate | None:
    """That a fit's rows determine it: few lie near any hyperplane in X, where two fits would cross."""
    try:
        check = certify_anticoncentration(X[rows], center=intercept, max_rows=_CHECKED_ROWS).certificate
    except ValueError:  # too few rows, or all in one hyperplane: the fit is not determined
        return None
    return check and replace(check, guarantee=f"Fit {index}: {check.guarantee}", rows=rows[check.rows])
