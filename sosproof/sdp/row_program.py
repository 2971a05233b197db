"""Programs that are linear in weights on rows, with matrix inequalities in which each row has rank one.

In conic form such an inequality has an entry for each row and each pair of columns. Here it stays a table.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sosproof.sdp.program import Floats, triangle_size

_BOUNDS_A_ROW = 3  # the barrier weight of all the lower bounds, for each row of the other constraints


class RowInequality(NamedTuple):
    """`constant + sum_k z_k*slopes[k] + sum_i signs[i]*w_i*outer(rows[i])` is PSD.

    With a leading axis on each array it is a stack of them, which costs no more calls than one.
    """

    constant: Floats
    slopes: Floats
    rows: Floats
    signs: Floats

    def linear_part(self, x: Floats) -> Floats:
        count = self.signs.shape[-1]
        by_row = (self.rows.mT * (self.signs * x[:count])[..., None, :]) @ self.rows
        return np.asarray(by_row + np.einsum("k,...kab->...ab", x[count:], self.slopes))

    def adjoint(self, stack: Floats) -> Floats:
        by_row = np.einsum("sia,sia,si->i", self.rows @ stack, self.rows, self.signs)
        return np.concatenate([by_row, np.einsum("skab,sab->k", self.slopes, stack)])

    def congruent(self, change: Floats) -> RowInequality:
        each = change[..., None, :, :]
        return RowInequality(
            change.mT @ self.constant @ change, each.mT @ self.slopes @ each, self.rows @ change, self.signs
        )


@dataclass(frozen=True, eq=False)
class WeightProgram:
    """Minimise `cost @ x + curvature @ x^2` over x = (w, z), for `count` weights w from 0 to 1.

    `equalities` and `inequalities` have a row (b, a) for each `b + a @ x == 0` and each `b + a @ x >= 0`.
    """

    count: int
    cost: Floats
    curvature: Floats
    equalities: Floats
    inequalities: Floats
    matrices: tuple[RowInequality, ...]

    @property
    def bytes(self) -> int:
        width = sum(triangle_size(len(m.constant)) for m in self.matrices)
        return 40 * len(self.cost) * min(len(self.cost), 2 * width + 1)

    @cached_property
    def barriers(self) -> Floats:
        """Of w, 1 - w and the inequalities. At equal weight the many bounds would double the steps."""
        others = len(self.inequalities) + sum(len(m.constant) for m in self.matrices) + 1
        return np.append(
            np.full(2 * self.count, min(1, _BOUNDS_A_ROW * others / self.count)),
            np.ones(len(self.inequalities)),
        )

    def violation(self, x: Floats) -> float:
        w, point = x[: self.count], np.append(1, x)
        worst = [0, *np.abs(self.equalities @ point), *-(self.inequalities @ point), -w.min(), w.max() - 1]
        return float(
            max(worst + [-np.linalg.eigvalsh(m.constant + m.linear_part(x))[0] for m in self.matrices])
        )
