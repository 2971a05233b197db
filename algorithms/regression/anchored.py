"""The library's programs for weights on the rows, about a current fit, and what their theorems promise."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt
from typing import Any

import numpy as np

from sosproof.algorithms.common.guarantee import Guarantee
from sosproof.algorithms.common.rows import moment_peaks, shrink_rows, smallest, unit_rows
from sosproof.algorithms.common.validation import Array
from sosproof.algorithms.regression.sample import ROUNDING_NOISE, Sample
from sosproof.programs import CertifiedSolution, certified

_MOST_QUADRATICS = 66  # ten columns and an intercept; with more, the fourth moments dominate the time
_ROWS_A_QUADRATIC = 4  # with fewer, single rows decide the fourth moments
_FARTHEST = 12  # typical lengths; rows beyond that are pulled in, which keeps the solver's numbers moderate
_LEAST_DROPPED = 0.01  # of a row: an interior-point method needs weights that can move
_TOLERANCE = 1e-3
_ROUGH_ITERATIONS = 4  # more would trim a trial to its thinnest rows, beside which the others seem far out
_SETTLED, _STRETCH = 0.25, 1.5  # a step in deviations of the noise, and a ratio of variances
_UNSEEN_TAILS = 1.25  # the clean rows' fourth moments beside the inliers', which end at three deviations
_LOSS = "E_i[mass[i]*w[i]*r[i]^2]"


@dataclass(frozen=True, eq=False)
class Anchor:
    """A current fit, and a map that whitens the rows which it is thought to hold."""

    slopes: Array
    whitening: Array

    @staticmethod
    def of(sample: Sample, weights: Array) -> Anchor:
        return Anchor(sample.least_squares(weights), sample.whitening(weights))


@dataclass(frozen=True, eq=False)
class Round:
    """One solved program. `seen` has its rows: whitened, and with residuals in units of `scale`."""

    anchor: Anchor
    scale: float
    seen: Sample
    pulled_in: Any
    solution: CertifiedSolution
    weights: Array
    step: Array

    @staticmethod
    def solve(sample: Sample, anchor: Anchor, max_iterations: int, *, rough: bool) -> Round:
        """A rough round takes the cheaper program, and stops early."""
        scale = max(sqrt(sample.trimmed_loss(anchor.slopes) / sample.keep), ROUNDING_NOISE)
        rows = np.c_[sample.design @ anchor.whitening, sample.residuals(anchor.slopes) / scale]
        (n, d), radius = sample.design.shape, _FARTHEST * sqrt(rows.shape[1])
        far = np.linalg.norm(rows, axis=1) > radius
        rows[far] = shrink_rows(rows[far], radius)
        seen = replace(sample, rows=rows, weights=sample.weights * n / sample.total)

        # Each term of the objective is about 1 on clean Gaussian rows.
        name, objective = "gradient_fit", f"{_LOSS} + s + second"
        if not rough and d * (d + 1) / 2 <= min(_MOST_QUADRATICS, n / _ROWS_A_QUADRATIC):
            name, objective = "hypercontractive_fit", f"{objective} + fourth/3"
        solution = certified(name).solve(
            x=seen.design,
            r=rows[:, -1],
            mass=seen.weights,
            eps=max(sample.share, _LEAST_DROPPED / sample.total),
            minimize=objective,
            tolerance=_TOLERANCE,
            max_iterations=min(max_iterations, _ROUGH_ITERATIONS) if rough else max_iterations,
        )
        weights = seen.weights * solution("w[i]")
        return Round(anchor, scale, seen, far, solution, weights, seen.least_squares(weights))

    @property
    def slopes(self) -> Array:
        """Least squares under pE[w]."""
        return np.asarray(self.anchor.slopes + self.scale * self.anchor.whitening @ self.step)

    @property
    def is_settled(self) -> bool:
        """Whether another round would see about the same fit and whitening."""
        change = np.linalg.svd(np.linalg.solve(self.next_anchor.whitening, self.anchor.whitening))[1] ** 2
        return bool(np.linalg.norm(self.step) < _SETTLED and max(change[0], 1 / change[-1]) < _STRETCH)

    @cached_property
    def next_anchor(self) -> Anchor:
        # A tied column's padding is in the sample's own coordinates, so the rows go back to those.
        rows = self.seen.rows.copy()
        rows[:, :-1] = np.linalg.solve(self.anchor.whitening.T, self.seen.design.T).T
        return Anchor(self.slopes, replace(self.seen, rows=rows).whitening(self.weights))

    def guarantee(self, inliers: Any, estimate: Any, unit: float) -> Guarantee:
        """The theorem, for clean rows with about the moments of these. `unit` is that of the sample's y."""
        seen, n = self.seen, len(self.weights)
        clean = seen.weights * (inliers & ~self.pulled_in)
        errors = seen.residuals(seen.least_squares(clean))
        noise = _UNSEEN_TAILS * _variances(seen.design, clean * errors**2)[-1]
        constants = {"noise": noise, "low": max(_variances(seen.design, self.weights)[0], 0)}
        found, error = self.solution.parameters, f"{noise:.3g}*|v|^2"
        assumed = f"at most {100 * found['eps']:.3g}% of the weight of the program's {n} rows is on outliers"
        if self.pulled_in.any():
            assumed += f", among them the {self.pulled_in.sum()} that it pulled in"
        assumed += f", and in its coordinates the others have E[e^2*<x,v>^2] <= {error}"
        if "fourth" not in found:
            low, fourth = (
                _variances(seen.design, clean)[0],
                _UNSEEN_TAILS * _fourth_moment(seen.design, clean),
            )
            constants |= {"low": max(low, 0), "fourth": fourth}
            assumed += f", E[<x,v>^2] >= {low:.3g}*|v|^2 and E[<x,v>^4] <= {fourth:.3g}*|v|^4"
        promise = Guarantee.of(
            self.solution.given(moved=np.linalg.norm(self.step), **constants),
            estimate,
            "the whitened distance to their least-squares fit, in the units of y,",
            assumed,
            lambda radius: radius * self.scale * unit,
        )
        if seen.weights @ self.pulled_in > n * found["eps"] * (1 + 1e-9):
            return promise.withheld("more rows lie far out than it may drop")
        return promise


def _variances(x: Array, weights: Array) -> Array:
    return np.asarray(np.linalg.eigvalsh(x.T * weights @ x / len(x)))


def _fourth_moment(x: Array, weights: Array) -> float:
    """The largest along a unit vector that the tensor power method finds from the longest rows."""
    rows = x * weights[:, None] ** 0.25
    peaks = moment_peaks(rows, unit_rows(rows[smallest(-np.linalg.norm(rows, axis=1), 20)]), 4, 30)
    return float(np.mean(np.square(np.square(peaks @ rows.T)), axis=1).max())
