"""The theorem that no linear fit has a trimmed loss below a number, in the data's own units."""

from fractions import Fraction

import numpy as np
from flint import fmpq

from sosproof.algebra import Expression, Polynomial, Relation, fraction
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.certificate import Certificate, rows_covered
from sosproof.algorithms.common.exact import is_indicator, nonnegative
from sosproof.algorithms.common.frames import ExactRegression, Frame
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.regression.trimmed import TrimmedProgram, capacity, choose_level
from sosproof.kernel import (
    Step,
    add,
    assume,
    multiply,
    note,
    product,
    squares,
    substitute,
    transitivity,
)
from sosproof.proof import Proof

# The solver converges fastest where the kept rows are isotropic and their residual is a little smaller.
_RESIDUAL_SIZE = 0.6
_TILT = 0.05
_ITERATIONS = 400


def certify_trimmed_loss(
    frame: Frame, X: Array, y: Array, rows: Rows, kept: Rows, fit: tuple[float, Array]
) -> Certificate:
    """Bound the trimmed loss on `rows`. The feasible point is `fit` and the positions `kept` among them."""
    total, X, y = len(y), X[rows], y[rows]
    frame = frame.whitened(X[kept], y[kept], _RESIDUAL_SIZE)
    data, w = ExactRegression(frame, X, y), exact.row_variables("w", rows)
    achieved = sum(data.residuals_at(*fit)[kept] ** 2)
    exactly_fitted = float(achieved) < 1e-3 * len(kept) * frame.residual_unit**2
    bound, step = (None if exactly_fitted else _from_relaxation(data, rows, len(kept))) or (
        fmpq(0),
        add([product(nonnegative(v), squares([(1, r)])) for v, r in zip(w, data.residuals, strict=True)]),
    )
    loss = exact.written_powers(data.residuals, 2, w)
    claim = Relation.between(loss, ">=", Expression.of(Polynomial.of(bound)))
    assumptions = [*map(is_indicator, w), Polynomial.sum(w).equals(len(kept))]
    proof = Proof(note(step, shown=claim), claim, assumptions, name="trimmed_loss")

    point = {name: fraction(value) for name, value in data.point(*fit).items()}
    point |= {f"w_{row}": Fraction(int(position in kept)) for position, row in enumerate(rows)}
    which = f"any {len(kept)} of {rows_covered(rows, total)}"
    guarantee = (
        f"No linear fit has a sum of squared residuals below {float(bound):.4g} on {which}"
        if bound
        else f"The relaxation gives no bound above 0 on the sum of squared residuals on {which}"
    ) + f", and this fit achieves {float(achieved):.4g}."
    return Certificate(proof, guarantee, rows, point, fraction(bound))


def _from_relaxation(data: ExactRegression, numbers: Rows, keep: int) -> tuple[fmpq, Step] | None:
    count, dimension = data.rows.shape
    # Shortening a far row only lowers the loss, and keeps the solver's numbers moderate.
    lengths = np.hypot.reduce(exact.floats(data.rows), axis=1)
    factors = [exact.round_down(min(1, 2.5 * np.sqrt(dimension) / max(length, 1))) for length in lengths]
    short = data.rows * np.array(factors)[:, None]
    level = choose_level(dimension, 1.3 * (1 - keep / count))
    if 1 - keep / count > 1.5 * capacity(dimension, level):
        return None
    trimmed = TrimmedProgram(exact.floats(short), numbers, keep, level, _TILT)
    proved = trimmed.prove_bound(trimmed.solve(_ITERATIONS, tolerance=1e-5), short)
    if proved is None:
        return None
    constant, step = proved
    restored = [
        product(nonnegative(w), squares([(1 - factor**2, exact.linear(z, trimmed.u))]))
        for w, z, factor in zip(trimmed.w, data.rows, factors, strict=True)
        if factor < 1
    ]
    # With names for the residuals, the change of variables does not expand every square in u.
    names, terms = exact.row_variables("r", numbers), dict(zip(trimmed.u, data.normal, strict=True))
    named = [
        multiply(assume(r.equals(form)), w * (r + form))
        for w, r, form in zip(trimmed.w, names, (exact.linear(z, trimmed.u) for z in data.rows), strict=True)
    ]
    terms |= zip(names, data.residuals, strict=True)
    step = substitute(add([step, *restored, *named]), {exact.symbol(v): term for v, term in terms.items()})
    step = transitivity(step, add([]))
    if level > 1:
        step = transitivity(step, squares([(1, entry) for entry in data.normal]))
    value = constant * data.normal[-1].constant_term ** 2
    bound = exact.round_down(value)
    return bound, add([step, squares([(value - bound, 1)])])
