"""The relaxation of least trimmed squares, and the exact proof that its dual gives.

The unknowns are a hyperplane's normal u and an indicator w_i for each row. Each row has two moment
blocks, w_i and 1 - w_i times the products of the forms of degree t in u.
"""

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial, vector
from sosproof.algebra.gram import expand_squares
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.exact import Exact, at_most_one, is_indicator, linear, nonnegative
from sosproof.algorithms.common.forms import Forms, block_order, bound_ratio, monomial_squares
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.kernel import Step, add, assume, divide, multiply, note, product, squares
from sosproof.moments import MomentProgram, PseudoDistribution
from sosproof.rules.derived import product_of

LARGEST_BLOCK = 56


def capacity(dimension: int, t: int) -> float:
    """About the largest fraction that the relaxation can trim before its optimum drops to zero.

    Beyond it, every row can afford to discard all the forms that do not vanish on it.
    """
    return t / (dimension + t - 1)


def choose_level(dimension: int, trimmed_fraction: float) -> int:
    """The least t whose capacity suffices, or else the largest that is quick."""
    levels = [t for t in (1, 2, 3) if t == 1 or block_order(dimension, t) <= LARGEST_BLOCK]
    enough = [t for t in levels if capacity(dimension, t) >= 1.1 * trimmed_fraction]
    level = enough[0] if enough else levels[-1]
    return max(level, 2) if dimension <= 6 and trimmed_fraction > 0 else level


class TrimmedProgram:
    """Minimise sum w_i <z_i, u>^2 over indicators that sum to `keep`, with u's last entry as the unit.

    The objective and the unit are both multiplied by |u|^(2t - 2), which makes them forms of degree 2t.
    `tilt` adds that much of the other entries' squares to the unit: a proof needs the room.
    """

    def __init__(self, rows: Array, numbers: Rows, keep: int, t: int, tilt: float = 0.0) -> None:
        self.u = list(vector("u", rows.shape[1]))
        self.w = exact.row_variables("w", numbers)
        self.keep, self.forms = keep, Forms(self.u, t)
        self.multiplier = self.forms.norm ** (t - 1)
        self.unit = self.multiplier * ((1 - tilt) * self.u[-1] ** 2 + tilt * self.forms.norm)
        self.count = Polynomial.sum(self.w).equals(keep)
        self.program = MomentProgram([*map(is_indicator, self.w), self.count])
        for w in self.w:
            self.program.add_block(self.forms.basis, times=w)
            self.program.add_block(self.forms.basis, times=1 - w)
        self.program.add_multiples(self.count.polynomial, Forms(self.u, 2 * t).basis)
        self.program.normalize(self.unit)
        losses = (w * linear(z, self.u) ** 2 for w, z in zip(self.w, rows.round(6), strict=True))
        self.program.minimize(self.multiplier * Polynomial.sum(losses))

    def solve(self, max_iterations: int, tolerance: float) -> PseudoDistribution:
        return self.program.solve(solver="scs", tolerance=tolerance, max_iterations=max_iterations)

    def candidates(self, E: PseudoDistribution) -> Array:
        """The pseudo-mean of the slopes, then the same given that each row is kept, and that it is dropped.

        Where two fits explain the data about equally, the mean lies between them, and conditioning on a
        row that only one of them keeps tells them apart.
        """
        pull = [self.multiplier * self.u[-1] * x for x in self.u]
        mean, kept = np.asarray(E(pull)), E.outer(self.w, pull)
        normals = np.r_[[mean], kept, mean - kept]
        likely = normals[normals[:, -1] >= 0.005 * mean[-1]]
        return np.asarray(-likely[:, :-1] / likely[:, -1:])

    def prove_bound(self, E: PseudoDistribution, rows: Exact) -> tuple[fmpq, Step] | None:
        """A positive L and `sum w_i <z_i, u>^2 >= L * u_last^2`, for exact rows close to the program's.

        It assumes the program's constraints and |u|^2 > 0. The dual is one form q, a price for keeping a
        row, and for each row sums of squares with kept_i - dropped_i = loss_i - q. Adding
        w_i * kept_i + (1 - w_i) * dropped_i over the rows leaves keep * q - sum dropped_i below the loss.
        """
        forms, grams = self.forms, [gram for _, gram in E.dual.blocks]
        losses = [linear(z, self.u) ** 2 for z in rows]
        excess = forms.form(np.sum(grams[::2], axis=0) - np.sum(grams[1::2], axis=0))
        price = exact.rounded((self.multiplier * Polynomial.sum(losses) - excess) / len(losses))
        parts, total_dropped = [multiply(assume(self.count), price)], []
        for w, loss, kept, dropped in zip(self.w, losses, grams[::2], grams[1::2], strict=True):
            if_kept, if_dropped = _split(forms, self.multiplier * loss - price, kept, dropped)
            parts += [product(nonnegative(w), if_kept), product(at_most_one(w), if_dropped)]
            total_dropped.append(if_dropped.polynomial)
        floor = self.keep * price - Polynomial.sum(total_dropped)
        ratio = bound_ratio(forms, -floor, self.multiplier * self.u[-1] ** 2)
        if ratio is None or ratio.constant >= 0:
            return None
        total = note(add([*parts, ratio.step]), name="the dual of the trimmed program")
        gap = Polynomial.sum(w * loss for w, loss in zip(self.w, losses, strict=True))
        positive = product_of([assume(forms.norm > 0)] * (forms.degree - 1))
        return -ratio.constant, divide(total, positive, gap + ratio.constant * self.u[-1] ** 2)


def _split(forms: Forms, difference: Polynomial, kept: Array, dropped: Array) -> tuple[Step, Step]:
    """Two sums of squares with exactly this difference, near the two Gram matrices."""
    # Whatever the solver left negative in one is added to both.
    gram = forms.nearest_gram(difference, kept - dropped)
    for _ in range(2):
        dropped = _positive_part(dropped)
        dropped = dropped + _positive_part(-gram - dropped)
    first, second = forms.squares_near(gram + dropped), forms.squares_near(dropped)
    rest, debt = forms.complete_squares(difference + expand_squares(second) - expand_squares(first))
    return squares(first + rest), squares(second + monomial_squares(debt))


def _positive_part(gram: Array) -> Array:
    values, vectors = np.linalg.eigh(gram)
    return np.asarray(vectors * np.maximum(values, 0) @ vectors.T)
