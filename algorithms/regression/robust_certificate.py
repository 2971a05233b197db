"""The theorem that no linear fit has a trimmed loss below a number, in the data's own units."""

import numpy as np
from flint import fmpq

from sosproof.algebra import Expression, Polynomial, Relation, fraction, rational, vector
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.certificate import Certificate, rows_covered
from sosproof.algorithms.common.exact import nonnegative
from sosproof.algorithms.common.forms import Forms, block_order
from sosproof.algorithms.common.frames import ExactRegression, Frame
from sosproof.algorithms.common.programs import PROOF_SECONDS
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.kernel import Step, add, assume, divide, multiply, note, product, squares, substitute
from sosproof.moments import MomentProgram
from sosproof.programs import certified
from sosproof.proof import Proof
from sosproof.rules.derived import product_of
from sosproof.search.certificate.bound import prove_bound

LARGEST_BLOCK, _QUICK_BLOCK, _SMALL_BLOCK = (
    84,
    56,
    35,
)  # each row has two, so these are far below other limits
_LONGEST = 2.5  # a row's length in the program, beside a typical one's
_REACH = 1.5  # past this multiple of its capacity, the relaxation is not worth solving
_SCALE = 20  # with the objective divided by this, the solver converges sooner; tuned on the benchmarks


def _capacity(dimension: int, level: int) -> float:
    """About the largest share that the relaxation of twice this degree can trim before its bound is zero.

    Beyond it, every row can afford to discard all the forms that do not vanish on it.
    """
    return level / (dimension + level - 1)


def _level(dimension: int, share: float, degree: int | None) -> int:
    """The least whose capacity suffices with room to spare, or else the largest that is quick."""
    levels = [t for t in (1, 2, 3) if t == 1 or block_order(dimension, t) <= _QUICK_BLOCK]
    enough = [t for t in levels if _capacity(dimension, t) >= 1.43 * share] or levels[-1:]
    return degree // 2 if degree else max(enough[0], 2 if dimension <= 6 and share else 1)


def default_rows(dimension: int, share: float, degree: int | None) -> int:
    level = _level(dimension, share, degree)
    return 200 if level == 1 or block_order(dimension, level) <= _SMALL_BLOCK else 100


def certify_trimmed_loss(
    frame: Frame, X: Array, y: Array, rows: Rows, kept: Rows, fit: tuple[float, Array], degree: int | None
) -> Certificate:
    """Bound the trimmed loss on `rows`. The feasible point is `fit` and the positions `kept` among them."""
    frame = frame.whitened(X[rows[kept]], y[rows[kept]])  # where the solver converges fastest
    data, w = ExactRegression(frame, X[rows], y[rows], fit), list(vector("w", len(rows)))
    system = [h.relation for h in certified("loss_on_the_overlap").constraints(n=len(rows), keep=len(kept))]
    achieved = sum(data.errors[kept] ** 2)
    exactly_fitted = float(achieved) < 1e-3 * len(kept) * frame.residual_unit**2
    bound, step = (
        None if exactly_fitted else _from_relaxation(data, system, 1 - len(kept) / len(w), degree)
    ) or (
        fmpq(0),
        add([product(nonnegative(v), squares([(1, r)])) for v, r in zip(w, data.residuals, strict=True)]),
    )
    loss = exact.written_powers(data.residuals, 2, w)
    claim = Relation.between(loss, ">=", Expression.of(Polynomial.of(bound)))
    proof = Proof(note(step, shown=claim), claim, system, name="trimmed_loss")

    point = exact.point(data.unknowns, data.values) | exact.point(w, np.isin(range(len(w)), kept))
    which = f"any {len(kept)} of {rows_covered(rows, len(y))}"
    if len(set(rows)) < len(rows):
        which = f"any {len(kept)} of {len(rows)} copies of the rows, drawn by weight"
    guarantee = (
        f"No linear fit has a sum of squared residuals below {float(bound):.4g} on {which}"
        if bound
        else f"The relaxation gives no bound above 0 on the sum of squared residuals on {which}"
    ) + f", and this fit achieves {float(achieved):.4g}."
    return Certificate(proof, guarantee, rows, point, fraction(bound))


def _from_relaxation(
    data: ExactRegression, system: list[Relation], share: float, degree: int | None
) -> tuple[fmpq, Step] | None:
    """Each row has blocks for w and 1 - w on forms in the fit's normal u, whose last entry is the unit."""
    (count, dimension), u = data.rows.shape, data.u
    level = _level(dimension, share, degree)
    if share > _REACH * _capacity(dimension, level):
        return None
    # Shortening a far row only lowers the loss, and keeps the solver's numbers moderate.
    lengths = np.hypot.reduce(exact.floats(data.rows), axis=1)
    factors = [exact.round_down(min(1, _LONGEST * np.sqrt(dimension) / max(length, 1))) for length in lengths]
    indicators, forms = list(vector("w", count)), Forms(u, level)
    rows = list(zip(indicators, [exact.linear(z, u) for z in data.rows], factors, strict=True))
    loss, multiplier = Polynomial.sum(w * (c * form) ** 2 for w, form, c in rows), forms.norm ** (level - 1)
    program = MomentProgram(system)
    for w in indicators:
        program.add_block(forms.basis, times=w)
        program.add_block(forms.basis, times=1 - w)
    program.add_multiples(system[-1].polynomial, Forms(u, 2 * level).basis)
    program.normalize(multiplier * u[-1] ** 2)
    program.minimize(multiplier * loss / _SCALE)
    # An interior-point method takes several times as long, and the rounding needs only a few digits.
    rough = program.solve(solver="admm", tolerance=1e-5, max_iterations=400, checked=False)
    proved = prove_bound(rough, PROOF_SECONDS, solver="admm", max_iterations=100)
    if proved is None or (least := rational(proved.bound) * _SCALE) <= 0:
        return None
    norm = add([assume(u[-1] ** 2 > 0), squares((1, x) for x in u[:-1])])
    step = add([proved.proof.root], [_SCALE])
    step = divide(step, product_of([norm] * (level - 1)), loss - least * u[-1] ** 2)
    # The shortened rows get their lengths back. With names for the residuals, restating expands no square.
    parts, names = [step], list(vector("r", count))
    for (w, form, factor), r in zip(rows, names, strict=True):
        parts.append(multiply(assume(r.equals(form)), w * (r + form)))
        if factor < 1:
            parts.append(product(nonnegative(w), squares([(1 - factor**2, form)])))
    step = substitute(data.restated(add(parts)), exact.substitution(names, data.residuals))
    return exact.at_least(exact.discharged(step, add([])), least * data.last_entry**2)
