"""The relaxation of "every row is on one of two hyperplanes": the fit's, and one through the outliers.

The product <z, u> <z, a> is a quadratic form z'Qz, and the program is of degree 2 in Q. A second
hyperplane can pass through a clump or follow a rival fit, whatever share of the rows that holds.
"""

import numpy as np

from sosproof.algebra import matrix
from sosproof.algorithms.common.programs import least_quadrics
from sosproof.algorithms.common.rows import quadratic_features, unit_rows
from sosproof.algorithms.common.validation import Array
from sosproof.moments import PseudoDistribution

_WEIGHT = 8  # the solver needs the fewest iterations with an objective of about this size
_WORK = 2e10  # limits the largest programs, where an iteration costs the cube of the order


def solve_pair(rows: Array, max_iterations: int) -> tuple[PseudoDistribution, Array]:
    """Minimise the mean of (z'Qz)^2 over the rows' directions z and Q of norm 1, and round to normals."""
    Q, features = matrix("Q", rows.shape[1], symmetric=True), quadratic_features(unit_rows(rows))
    meaning = f"it gives {_WEIGHT} times the mean of (z_i'Qz_i)^2 over {len(rows)} unit rows z_i"
    form, iterations = _WEIGHT * features.T @ features / len(rows), int(_WORK / features.shape[1] ** 3)
    quadrics, E = least_quadrics(form, Q, (Q * Q).sum(), meaning, 2e-4, min(max_iterations, iterations))
    # Any hyperplane through a clump will do for the second, so several components of Q can hold the fit.
    values, axes = np.linalg.eigh(quadrics[-len(Q) :])
    # p^2 - q^2 is (p + q)(p - q).
    p, q = (np.sqrt(np.abs(values[:, [end]])) * axes[:, :, end] for end in (0, -1))
    return E, np.r_[p + q, p - q]
