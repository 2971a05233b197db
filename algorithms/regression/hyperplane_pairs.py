"""The relaxation of "every row is on one of two hyperplanes": the fit's, and one through the outliers.

The product <z, u> <z, a> is a quadratic form z'Qz, and the program is of degree 2 in Q. A second
hyperplane can pass through a clump or follow a rival fit, whatever share of the rows that holds.
"""

import numpy as np

from sosproof.algebra import Polynomial, matrix
from sosproof.algorithms.common.frames import isotropic_map, shrink_rows, unit_rows
from sosproof.algorithms.common.rows import quadratic_features
from sosproof.algorithms.common.validation import Array
from sosproof.moments import MomentProgram, PseudoDistribution, quadratic_form

_WEIGHT = 8  # SCS needs the fewest iterations with an objective of about this size


class PairProgram:
    """Minimise the mean of (z_i'Qz_i)^2 over symmetric Q of norm 1, for unit rows z_i."""

    name = "pair"

    def __init__(self, dimension: int) -> None:
        Q, self._upper = matrix("Q", dimension, symmetric=True), np.triu_indices(dimension)
        self.basis: list[Polynomial] = list(Q[self._upper])
        program = MomentProgram([(Q * Q).sum().equals(1)])
        program.add_block(self.basis)
        program.normalize((Q * Q).sum())
        self._compiled = program.compile()

    def solve(self, rows: Array, max_iterations: int) -> tuple[PseudoDistribution, Array]:
        """The pseudo-distribution for these rows' directions, and the normals that it rounds to."""
        size = rows.shape[1]
        features = quadratic_features(unit_rows(rows))
        meaning = f"it gives {_WEIGHT} times the mean of (z_i'Qz_i)^2 over {len(rows)} unit rows z_i"
        objective = quadratic_form(self.basis, _WEIGHT * features.T @ features / len(rows), meaning=meaning)
        # An iteration costs the cube of the order. Counting them, not seconds, keeps fits repeatable.
        iterations = min(max_iterations, int(2e10 / len(self.basis) ** 3))
        E = self._compiled.minimizing(objective).solve("scs", 2e-4, max_iterations=iterations)
        # Any hyperplane through a clump will do for the second, so several components of Q can hold the fit.
        entries = np.linalg.eigh(E.outer(self.basis))[1].T[-size:]
        forms = np.zeros((len(entries), size, size))
        forms[:, *self._upper] = forms[:, *self._upper[::-1]] = entries
        values, axes = np.linalg.eigh(forms)
        # p^2 - q^2 is (p + q)(p - q).
        p, q = (np.sqrt(np.abs(values[:, [end]])) * axes[:, :, end] for end in (0, -1))
        return E, np.r_[p + q, p - q]


def spreading_map(rows: Array) -> Array:
    """Isotropic position for the rows once the long ones are shortened."""
    return isotropic_map(shrink_rows(rows, 2 * np.median(np.hypot.reduce(rows, axis=1))), 1e-6)
