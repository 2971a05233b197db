"""Scalings of a program's rows that keep its cones. They set the metric in which ADMM projects.

A PSD block X may become D X D for a positive diagonal D, so each row's factor is the product of two numbers
that belong to diagonal entries. A linear row is its own diagonal, and a second-order cone has its first row.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from sosproof.sdp.program import ConicProgram, Floats, triangle, triangle_size

_RUIZ_PASSES = 2
_EQUALITY_FACTOR = 10.0  # an equality's multiplier is free, so it can take far longer steps
# Rebalancing goes this share of the way, in logarithms, and adds this share of the mean to each size.
_DAMPING, _FLOOR = 0.5, 1.0
_LEAK = 0.3  # of the earlier changes is undone, or a row whose slack vanishes would gain weight without end


class RowScaling:
    """`factors` has one for each row. At first each cone's rows have about unit length, by Ruiz's method."""

    def __init__(self, program: ConicProgram) -> None:
        cones = self._cones = program.cones
        self._first, self._second = np.tile(np.arange(cones.rows), (2, 1))
        for rows in cones.second_order_slices:
            self._first[rows] = self._second[rows] = rows.start
        for rows, order in zip(cones.psd_slices, cones.psd, strict=True):
            upper, lower, _ = triangle(order)
            diagonal = rows.start + np.flatnonzero(upper == lower)
            self._first[rows], self._second[rows] = diagonal[upper], diagonal[lower]
        self._diagonal = np.flatnonzero(self._first == np.arange(cones.rows))[cones.zero :]

        sizes = np.array(
            [*[1] * cones.linear, *cones.second_order, *map(triangle_size, cones.psd)], dtype=int
        )
        owners, squares = np.repeat(np.arange(len(sizes)), sizes), sparse.csr_array(program.A).power(2)
        columns = np.ones(len(program.c))
        for _ in range(_RUIZ_PASSES):
            weights = _reciprocals(np.bincount(owners, squares @ columns, len(sizes)) / sizes)[owners]
            columns = _reciprocals(weights @ squares)
        self.factors: Floats = np.sqrt(weights)
        self.factors[: cones.zero] *= _EQUALITY_FACTOR
        self._roots = np.ones(cones.rows)  # of all the changes so far, at the diagonal entries

    def rebalance(self, slack: Floats, dual: Floats) -> Floats:
        """Bring the diagonals of a scaled slack and dual nearer in proportion. Gives each factor's change."""
        roots, diagonals = self._roots**-_LEAK, np.abs([slack[self._diagonal], dual[self._diagonal]])
        if diagonals.any(axis=1).all():
            sizes = diagonals / diagonals.mean(axis=1, keepdims=True) + _FLOOR
            roots[self._diagonal] *= (sizes[1] / sizes[0]) ** (_DAMPING / 4)
        change: Floats = roots[self._first] * roots[self._second]
        self.factors, self._roots = self.factors * change, self._roots * roots
        return change


def _reciprocals(sizes: Floats) -> Floats:
    return 1 / np.where(sizes > 0, sizes, 1)
