"""Many descents at once, to find the basins of the lowest minima. Nothing here is believed.

Each takes Barzilai and Borwein's gradient step, projected onto the box and the linearised constraints.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from sosproof.sdp.program import Floats, Integers
from sosproof.search.points.landscape import Landscape

_STEPS = 40  # which settle the basin of a start
_SWEEPS = 3  # of the projection in a step; it goes on from the last step's multipliers
_LONGEST_STEP = 0.4  # beside the length of the point
_NEARLY_MET = 0.01  # for a constraint whose largest coefficient is 1
_TINY = 1e-300


class Rough(NamedTuple):
    points: Floats  # one to a row, the best first
    values: Floats  # of the Lagrangian, which errs by only the square of a point's distance from a minimum


class _Linearised:
    """Polynomials and their derivatives at each column of x."""

    def __init__(self, landscape: Landscape) -> None:
        self._slopes = slopes = landscape.slopes
        self._owners = np.tile(slopes.owners, slopes.variables.shape[1])
        self._variables = slopes.variables.T.ravel()
        self._sums = _summing(slopes.owners, landscape.count)
        self._by_owner = _summing(self._owners, landscape.count)
        self._by_variable = _summing(self._variables, landscape.size)

    def at(self, x: Floats) -> tuple[Floats, Floats]:
        """The values, and the summands of the Jacobian."""
        terms, slopes = self._slopes.at(x)
        return self._sums @ terms, np.vstack(slopes)

    def along(self, jacobian: Floats, steps: Floats) -> Floats:
        return np.asarray(self._by_owner @ (jacobian * steps[self._variables]))

    def gradient(self, jacobian: Floats, weights: Floats | None = None) -> Floats:
        return np.asarray(
            self._by_variable @ (jacobian if weights is None else jacobian * weights[self._owners])
        )


class Swarm:
    """The first `equalities` of the constraints vanish, and the rest are >= 0."""

    def __init__(
        self, objective: Landscape, constraints: Landscape, equalities: int, low: Floats, high: Floats
    ) -> None:
        self._objective, self._constraints = _Linearised(objective), _Linearised(constraints)
        self._low, self._high = low[:, None], high[:, None]
        self._most = np.where(np.arange(constraints.count) < equalities, np.inf, 0)[:, None]

    def descended(self, starts: Floats, steps: int = _STEPS, first_rate: float = np.inf) -> Rough:
        """A small `first_rate` keeps a start that is already good in its basin."""
        x, constraints = starts.T.clip(self._low, self._high), self._constraints
        multipliers, rates = np.zeros((len(self._most), len(starts))), np.full(len(starts), first_rate)
        step = before = np.zeros_like(x)
        for done in range(steps + 1):
            (value,), summands = self._objective.at(x)
            gradient, (levels, jacobian) = self._objective.gradient(summands), constraints.at(x)
            if done == steps:
                break
            slope = gradient + constraints.gradient(jacobian, multipliers)
            curvature, longest = _dots(step, slope - before), _LONGEST_STEP * (_lengths(x) + 0.1)
            rates = np.where(curvature > 0, _dots(step, step) / np.abs(curvature + _TINY), 2 * rates)
            rates = np.minimum(rates, longest / (_lengths(slope) + 1e-6 * _lengths(gradient) + 1e-30))
            if len(multipliers):
                sizes = np.abs(jacobian)  # with Gershgorin's bound, all multipliers can move at once
                gains = 1 / (rates * constraints.along(sizes, constraints.gradient(sizes)) + _TINY)
                for _ in range(_SWEEPS):
                    step = (x - rates * slope).clip(self._low, self._high) - x
                    errors = levels + constraints.along(jacobian, step)
                    multipliers = np.minimum(multipliers + gains * errors, self._most)
                    slope = gradient + constraints.gradient(jacobian, multipliers)
            step, before = (x - rates * slope).clip(self._low, self._high) - x, slope
            step = step * np.minimum(1, longest / (_lengths(step) + _TINY))
            x = x + step
        violations = np.abs(np.minimum(levels, self._most)).max(axis=0, initial=0)
        values = value + _dots(multipliers, levels)
        order = [k for k in np.lexsort([values, violations > _NEARLY_MET]) if np.isfinite(values[k])]
        return Rough(x.T[order], values[order])


def _dots(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", left, right))


def _lengths(columns: Floats) -> Floats:
    return np.sqrt(_dots(columns, columns))


def _summing(groups: Integers, count: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), (count, len(groups)))
