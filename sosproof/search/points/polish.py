"""Newton's method on the constraints with exact residuals, for a point that is feasible to rounding error.

At a cusp such a point can be far outside, where the objective is below the optimum. Floats do not show that.
"""

from collections.abc import Sequence
from math import prod

import numpy as np
from flint import fmpq

from sosproof.algebra import Atom, Polynomial, Relation
from sosproof.algebra.polynomial import ONE, ZERO
from sosproof.sdp.program import Floats
from sosproof.search.points.exact_solutions import exact_floats

_MOST_STEPS = 100  # a multiple root is approached only linearly
_INSIDE = 1e-15  # how far to aim inside an inequality, beside the point's size, so that rounding stays there


def polished(x: Floats, tight: Sequence[Relation], atoms: Sequence[Atom]) -> Floats | None:
    """None if the steps do not settle, as where no feasible point is near."""
    is_equality, size = np.array([r.kind == "==" for r in tight], dtype=bool), abs(x).max(initial=0)
    for _ in range(_MOST_STEPS):
        point = dict(zip(atoms, exact_floats(x), strict=True))
        rows = np.array([_tangent(r.polynomial, point) for r in tight]).reshape(len(tight), 1 + len(x))
        residuals, jacobian = rows[:, 0], rows[:, 1:]
        wanted = np.where(is_equality, residuals, (residuals - _INSIDE * abs(jacobian) @ abs(x)).clip(max=0))
        step = np.linalg.lstsq(jacobian, wanted)[0]
        x = np.where(abs(x - step) <= max(1e-12 * abs(step).max(), 1e-20 * size), 0, x - step)
        if not np.isfinite(x).all():
            return None
        if abs(step).max() <= 1e-10 * size:
            return x
    return None


def _tangent(p: Polynomial, point: dict[Atom, fmpq]) -> list[float]:
    """The value and the gradient, over the largest of their sizes."""
    value, slopes = ZERO, dict.fromkeys(point, ZERO)
    for m, c in p.terms.items():
        powers = [point[atom] ** e for atom, e in m]
        value += prod(powers, start=c)
        for k, (atom, e) in enumerate(m):
            slopes[atom] += prod(powers[:k] + powers[k + 1 :], start=c * e * point[atom] ** (e - 1))
    row = [value, *slopes.values()]
    size = max(map(abs, row)) or ONE
    return [float(entry / size) if entry else 0.0 for entry in row]
