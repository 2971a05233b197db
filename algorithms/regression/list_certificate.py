"""The theorem that no linear fit is close to more than a number of rows, and a check of each listed fit."""

from functools import partial

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial, Relation, fraction
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.certificate import Certificate, rows_covered
from sosproof.algorithms.common.exact import at_most_one, is_indicator, written
from sosproof.algorithms.common.forms import block_order
from sosproof.algorithms.common.frames import ExactRegression, Frame
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.guarantees.agreement import peak_level, prove_agreement
from sosproof.algorithms.guarantees.properties import LARGEST_BLOCK, certify_anticoncentration, checks_on
from sosproof.kernel import add
from sosproof.proof import Proof

_CHECKED_ROWS = 100


def certify_agreement(
    frame: Frame, X: Array, y: Array, rows: Rows, fit: tuple[float, Array], tolerance: float, labels: Rows
) -> Certificate:
    """Bound how many of `rows` are within the tolerance of any fit. `fit` gives the feasible point."""
    data, w = ExactRegression(frame, X[rows], y[rows], fit), exact.row_variables("w", rows)
    u, width = data.u, exact.round_up(tolerance, 3)
    form = (width / data.last_entry * u[-1]) ** 2
    level = peak_level(len(u), LARGEST_BLOCK)
    within_reach = block_order(len(u), level) <= LARGEST_BLOCK
    proved = prove_agreement(u, data.rows, w, form, level) if within_reach else None
    if proved is None or proved[0] >= len(rows):
        bound, step = fmpq(len(rows)), add([at_most_one(indicator) for indicator in w])
    else:
        bound, step = proved[0], data.restated(proved[1])
    close = [
        Relation.between(written("*", v, written("^", r, power=2)), "<=", written("*", width**2, v))
        for v, r in zip(w, data.residuals, strict=True)
    ]
    proof = Proof(step, Polynomial.sum(w) <= bound, [*map(is_indicator, w), *close], name="agreement")

    held = data.errors**2 <= width**2
    point = exact.point(data.unknowns, data.values) | exact.point(w, held)
    covered, most = rows_covered(rows, len(y)), f"more than {bound.floor()} of"
    guarantee = (
        f"No linear fit is within {float(width):g} of {most} {covered}"
        if bound < len(rows)
        else f"The relaxation cannot rule out a linear fit within {float(width):g} of all of {covered}"
    ) + f", and the first in the list is within that of {held.sum()}."
    # A fit's rows determine it if few lie near any hyperplane in X, where two fits would cross.
    certify = partial(certify_anticoncentration, center=frame.intercept, max_rows=_CHECKED_ROWS)
    checks: list[Certificate] = []
    for j in range(labels.max() + 1):
        checks += checks_on(X, np.flatnonzero(labels == j), f"Fit {j}", certify)
    return Certificate(proof, guarantee, rows, point, fraction(bound), tuple(checks))
