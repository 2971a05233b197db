"""The relaxation of Rousseeuw's least trimmed squares and its rounding.

The unknowns are a hyperplane's normal u and an indicator w_i for each row. Each row has two moment
blocks, w_i and 1 - w_i times the products of the forms of degree t in u.
"""

import numpy as np

from sosproof.algebra import Polynomial, vector
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.exact import Exact, linear
from sosproof.algorithms.common.forms import Forms, block_order
from sosproof.algorithms.common.frames import slopes_of
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.moments import MomentProgram, PseudoDistribution

_LARGEST_BLOCK = 56  # each row has two, so this is far below the other programs' limits
_UNLIKELY = 0.005  # conditioning on a rarer event would magnify the solver's error


def capacity(dimension: int, t: int) -> float:
    """About the largest fraction that the relaxation can trim before its optimum drops to zero.

    Beyond it, every row can afford to discard all the forms that do not vanish on it.
    """
    return t / (dimension + t - 1)


def choose_level(dimension: int, trimmed_fraction: float) -> int:
    """The least t whose capacity suffices, or else the largest that is quick."""
    levels = [t for t in (1, 2, 3) if t == 1 or block_order(dimension, t) <= _LARGEST_BLOCK]
    enough = [t for t in levels if capacity(dimension, t) >= 1.1 * trimmed_fraction]
    level = enough[0] if enough else levels[-1]
    return max(level, 2) if dimension <= 6 and trimmed_fraction > 0 else level


class TrimmedProgram:
    """Minimise sum w_i <z_i, u>^2 over indicators that sum to `keep`, with u's last entry as the unit.

    The objective and the unit are both multiplied by |u|^(2t - 2), which makes them forms of degree 2t.
    """

    def __init__(self, rows: Exact | Array, numbers: Rows, keep: int, t: int) -> None:
        self.u = list(vector("u", rows.shape[1]))
        self.w = exact.row_variables("w", numbers)
        self.forms, constraints = Forms(self.u, t), exact.subset_constraints(self.w, keep)
        self.multiplier = self.forms.norm ** (t - 1)
        self.loss = Polynomial.sum(w * linear(z, self.u) ** 2 for w, z in zip(self.w, rows, strict=True))
        self.program = MomentProgram(constraints)
        for w in self.w:
            self.program.add_block(self.forms.basis, times=w)
            self.program.add_block(self.forms.basis, times=1 - w)
        self.program.add_multiples(constraints[-1].polynomial, Forms(self.u, 2 * t).basis)
        self.program.normalize(self.multiplier * self.u[-1] ** 2)
        self.program.minimize(self.multiplier * self.loss)

    def candidates(self, E: PseudoDistribution) -> Array:
        """The pseudo-mean of the slopes, then the same given that each row is kept, and that it is dropped.

        Where two fits explain the data about equally, the mean lies between them, and conditioning on a
        row that only one of them keeps tells them apart.
        """
        pull = [self.multiplier * self.u[-1] * x for x in self.u]
        mean, kept = np.asarray(E(pull)), E.outer(self.w, pull)
        normals = np.r_[[mean], kept, mean - kept]
        return slopes_of(normals[normals[:, -1] >= _UNLIKELY * mean[-1]])
