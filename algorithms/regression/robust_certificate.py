"""The theorem that no linear fit has a trimmed loss below a number, in the data's own units."""

import numpy as np
from flint import fmpq

from sosproof.algebra import Expression, Polynomial, Relation, fraction, rational
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.certificate import Certificate, rows_covered
from sosproof.algorithms.common.exact import nonnegative
from sosproof.algorithms.common.frames import ExactRegression, Frame
from sosproof.algorithms.common.programs import PROOF_SECONDS, solve_roughly
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.regression.trimmed import TrimmedProgram, capacity, choose_level
from sosproof.kernel import Step, add, assume, divide, multiply, note, product, squares, substitute
from sosproof.proof import Proof
from sosproof.rules.derived import product_of
from sosproof.search.certificate.bound import prove_bound

_LONGEST = 2.5  # a row's length in the program, beside a typical one's
_REACH = 1.5  # past this multiple of its capacity, the relaxation is not worth solving
_SCALE = 20  # with the objective divided by this, the solver converges sooner; tuned on the benchmarks


def certify_trimmed_loss(
    frame: Frame, X: Array, y: Array, rows: Rows, kept: Rows, fit: tuple[float, Array]
) -> Certificate:
    """Bound the trimmed loss on `rows`. The feasible point is `fit` and the positions `kept` among them."""
    frame = frame.whitened(X[rows[kept]], y[rows[kept]])  # where the solver converges fastest
    data, w = ExactRegression(frame, X[rows], y[rows], fit), exact.row_variables("w", rows)
    achieved = sum(data.errors[kept] ** 2)
    exactly_fitted = float(achieved) < 1e-3 * len(kept) * frame.residual_unit**2
    bound, step = (None if exactly_fitted else _from_relaxation(data, rows, len(kept))) or (
        fmpq(0),
        add([product(nonnegative(v), squares([(1, r)])) for v, r in zip(w, data.residuals, strict=True)]),
    )
    loss = exact.written_powers(data.residuals, 2, w)
    claim = Relation.between(loss, ">=", Expression.of(Polynomial.of(bound)))
    proof = Proof(note(step, shown=claim), claim, exact.subset_constraints(w, len(kept)), name="trimmed_loss")

    point = exact.point(data.unknowns, data.values) | exact.point(w, np.isin(range(len(w)), kept))
    which = f"any {len(kept)} of {rows_covered(rows, len(y))}"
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
    factors = [exact.round_down(min(1, _LONGEST * np.sqrt(dimension) / max(length, 1))) for length in lengths]
    level = choose_level(dimension, 1.3 * (1 - keep / count))
    if 1 - keep / count > _REACH * capacity(dimension, level):
        return None
    trimmed, u = TrimmedProgram(data.rows * np.array(factors)[:, None], numbers, keep, level), data.u
    program = trimmed.program.compile().minimizing(trimmed.multiplier * trimmed.loss / _SCALE)
    proved = prove_bound(solve_roughly(program, 1e-5, 400), PROOF_SECONDS, max_iterations=100)
    if proved is None or (least := rational(proved.bound) * _SCALE) <= 0:
        return None
    norm = add([assume(u[-1] ** 2 > 0), squares((1, x) for x in u[:-1])])
    step = add([proved.proof.root], [_SCALE])
    step = divide(step, product_of([norm] * (level - 1)), trimmed.loss - least * u[-1] ** 2)
    # The shortened rows get their lengths back. With names for the residuals, restating expands no square.
    parts, names = [step], exact.row_variables("r", numbers)
    for w, r, z, factor in zip(trimmed.w, names, data.rows, factors, strict=True):
        form = exact.linear(z, u)
        parts.append(multiply(assume(r.equals(form)), w * (r + form)))
        if factor < 1:
            parts.append(product(nonnegative(w), squares([(1 - factor**2, form)])))
    step = substitute(data.restated(add(parts)), exact.substitution(names, data.residuals))
    return exact.at_least(exact.discharged(step, add([])), least * data.last_entry**2)
