"""The program that divides rows into two groups, and its rounding by conditioning.

Split m rows into two groups of any sizes, and draw the group C of a random row. Let z_i be m/|C| on
C and 0 elsewhere. Then z >= 0 and sum z = m always, E z_i = 1 for every row (the most even
weights, which is what the high-entropy objective asks for), E sum z_i^2 = 2m, and
E sum z_i z_j |y_i - y_j|^2 / 2m^2 is the variance within the groups. The program minimises that
variance over pseudo-distributions of degree 2, which is Peng and Wei's relaxation of 2-means (2007).
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from sosproof.algebra import Polynomial, vector
from sosproof.algorithms.common.programs import solve_roughly
from sosproof.algorithms.common.rows import spread_evenly
from sosproof.algorithms.common.validation import Array
from sosproof.moments import CompiledProgram, MomentProgram, quadratic_form

REPRESENTATIVES = 48  # a view has one or two coordinates, which few rows cover


@lru_cache(maxsize=4)
def _compiled(m: int) -> CompiledProgram:
    z = vector("z", m)
    program = MomentProgram([*(entry >= 0 for entry in z), Polynomial.sum(z).equals(m)])
    program.add_block([1, *z])
    program.add_products(z)
    program.add_expectations([*(entry.equals(1) for entry in z), Polynomial.sum(z * z).equals(2 * m)])
    return program.compile()


class Membership:
    """The solved program on the representative `rows`, whose view coordinates are `points`."""

    def __init__(self, coordinates: Array) -> None:
        centered = coordinates - coordinates.mean(axis=0)
        # An eigenvector's sign is arbitrary, and must not decide which rows represent the others.
        rows = spread_evenly(centered[:, 0] * np.sign((centered[:, 0] ** 3).sum()), REPRESENTATIVES)
        points = centered[rows] / (np.sqrt(centered[rows].var(axis=0).sum()) + 1e-12)
        m = len(rows)
        # The objective is m times the variance: the solver does best with terms of about this size.
        distances = cdist(points, points, "sqeuclidean") / (2 * m)
        meaning = (
            f"K[i, j] = |y_i - y_j|^2 / {2 * m}, for the representative rows y in the view, scaled to "
            f"variance 1. The objective is {m} times the variance within the groups"
        )
        spread = quadratic_form(vector("z", m), distances, meaning=meaning)
        solution = solve_roughly(_compiled(m).minimizing(spread), tolerance=1e-3, max_iterations=200)
        self.rows, self.points, self.solution = rows, points, solution

    @property
    def moments(self) -> Array:
        """The pseudo-expectations of z_i z_j: m/|C| within a group C, and 0 across the groups."""
        return np.asarray(self.solution.outer(vector("z", len(self.rows))))

    def scatter(self, side: NDArray[np.bool_]) -> float:
        """The sum of squared distances from the representatives to the mean of their side."""
        return float(sum(self.points[part].var(axis=0).sum() * part.sum() for part in (side, ~side)))

    def rounded(self) -> NDArray[np.bool_] | None:
        """Condition on each row, and take the rows that this makes likelier. The tightest such split."""
        sides = [side for side in self.moments > 1 if 0 < side.sum() < len(side)]
        return min(sides, key=self.scatter, default=None)

    def extended(self, coordinates: Array) -> NDArray[np.bool_] | None:
        """The side of every row, which is that of its nearest representative."""
        side = self.rounded()
        return None if side is None else side[KDTree(coordinates[self.rows]).query(coordinates)[1]]
