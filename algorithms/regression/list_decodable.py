"""Regression where the inliers are a minority: a short list of fits, one of which is theirs."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from math import ceil
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from sosproof.algebra.numbers import whole_number
from sosproof.algorithms.common import plots, validation
from sosproof.algorithms.common.certificate import Certificate
from sosproof.algorithms.common.estimator import Estimator, Progress
from sosproof.algorithms.common.forms import block_order, check_level
from sosproof.algorithms.common.frames import Frame, slopes_of
from sosproof.algorithms.common.rows import isotropic_map, subsample
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.guarantees.agreement import AgreementProgram, peak_level
from sosproof.algorithms.regression import refit
from sosproof.algorithms.regression.list_certificate import certify_agreement
from sosproof.moments import PseudoDistribution

MAX_FEATURES = 20
_LARGEST_BLOCK = 210  # solved in seconds
_QUICK_BLOCK, _ALL_ITERATIONS = 160, 2400  # above this order, all the rounds share these iterations
_CERTIFIED_ROWS = 200
# In multiples of the rows that a fit should hold: those that judge it, those set aside once it is found,
# and the most that a second solve looks at. Tuned on the benchmarks.
_CORE, _COVERED, _SECOND_LOOK = 0.6, 0.9, 5


@dataclass(eq=False, repr=False)
class ListRegression(RegressorMixin, Estimator):  # type: ignore[misc]
    """List-decodable linear regression, which also separates a mixture of linear fits.

    Each round solves a relaxation of "the hyperplane near the most rows", rounds it to a fit, and sets that
    fit's rows aside. The list has at most `1 / inlier_fraction + 1` fits, give or take rounding.

    Parameters
    ----------
    inlier_fraction : a lower bound on the fraction of rows that a fit of interest holds.
    fit_intercept : whether the fits have a constant term.
    polish : whether least squares and expectation-maximisation follow the rounding.
    degree : the relaxation's degree: 4, 8, 12, ... By default the highest that is quick.
    max_rows : the programs are solved on a subsample of this many rows.
    max_iterations : the solver's iterations in each round. By default at most 400, fewer for more rounds.
    verbose : True prints each step, and None shows progress on a terminal only.
    random_state : draws the subsample; nothing else is random.

    Attributes
    ----------
    coefs_, intercepts_ : the fits, the one with the least trimmed loss first.
    scales_ : the deviation of the residuals around each.
    labels_ : each row's fit, or -1 if it is more than three deviations from all of them.
    program_, pseudo_distribution_, program_rows_ : the first round's relaxation, solution and rows.
    pseudo_distributions_ : every round's solution.
    certificate_ : a proof that no fit is close to more than a number of rows; made on first use.

    Examples
    --------
    >>> x = np.linspace(1, 2, 40)
    >>> y = np.where(np.arange(40) % 2, 3 * x, 5 - x)
    >>> sorted(ListRegression(inlier_fraction=0.5).fit(x[:, None], y).coefs_.round(6).tolist())
    [[-1.0], [3.0]]
    """

    inlier_fraction: float = 0.5
    _: KW_ONLY
    fit_intercept: bool = True
    degree: int | None = None
    max_rows: int = 2000
    max_iterations: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # the first fit is meant for a minority of the rows
        return tags

    def fit(self, X: Any, y: Any) -> ListRegression:
        fraction = validation.check_fraction("inlier_fraction", self.inlier_fraction, 0.05, 1, "[]")
        X, y = validation.check_table_and_target(self, X, y)
        least, setting = (
            ceil((X.shape[1] + bool(self.fit_intercept)) / fraction),
            f"at inlier_fraction {fraction:g}",
        )
        validation.check_design(self, X, MAX_FEATURES, "list regression", least, setting)

        size = whole_number("max_rows", self.max_rows, least)
        self.program_rows_ = subsample(len(y), size, self.random_state)
        self._certified_rows = subsample(len(y), _CERTIFIED_ROWS, self.random_state)
        frame = Frame.of(X, y, bool(self.fit_intercept))
        rows = frame.rows(X, y)
        with self._reporting() as progress:
            fits, scales = self._decode(rows[self.program_rows_], fraction, progress)
            if self.polish:
                progress("refitting on all rows")
                fits, scales = refit.pruned_mixture(rows[self.program_rows_], fits, scales)
                fits, scales = refit.refit_mixture(rows, fits, scales)[:2]
        resolution = frame.resolution(np.array([frame.fit(slopes)[1] for slopes in fits]))
        fits, scales = _distinct(rows, fits, np.maximum(scales, resolution / frame.residual_unit), fraction)
        self.pseudo_distribution_ = self.pseudo_distributions_[0]
        self.program_ = self.pseudo_distribution_.program

        self.intercepts_, self.coefs_ = map(np.array, zip(*map(frame.fit, fits), strict=True))
        self.scales_ = scales * frame.residual_unit
        self.labels_ = self._labels(X, y)
        self._data, self._frame, self._certificate = (X.copy(), y.copy()), frame, None
        return self

    def _decode(self, rows: Array, fraction: float, progress: Progress) -> tuple[Array, Array]:
        dimension = rows.shape[1]
        level = peak_level(dimension, _LARGEST_BLOCK)
        if self.degree is not None:
            level = check_level(self.degree, 4, dimension, 500)
        iterations = _default_iterations(fraction, block_order(dimension, level))
        if self.max_iterations is not None:
            iterations = whole_number("max_iterations", self.max_iterations, 1)
        agreement = AgreementProgram(dimension, level)
        self.pseudo_distributions_: list[PseudoDistribution] = []

        def candidates(seen: Array, whiten: Array, even: bool = False) -> Array:
            progress(f"solving the degree-{2 * level} relaxation on {len(seen)} rows")
            E, normals = agreement.solve(seen @ whiten, iterations, even)
            self.pseudo_distributions_.append(E)
            return slopes_of(normals @ whiten.T)

        fits, scales, share, left = list[Array](), [], fraction * len(rows), rows
        while not fits or len(left) >= max(share / 2, dimension):
            core = min(len(left), max(int(min(_CORE * share, 0.7 * len(left))), dimension))
            found = candidates(left, np.eye(dimension), even=len(fits) % 2 == 1 and share < len(left) / 4)
            slopes = found[refit.trimmed_loss(left, found, core).argmin()]
            around = min(refit.noise_scale(left, slopes, core)[1].sum(), _SECOND_LOOK * share)
            near = left[refit.nearest(left, slopes, int(around))]
            if len(near) >= 1.5 * share:
                # These rows may hold fits too close or too small for the degree. Whitened, they stand out.
                found = np.r_[found, candidates(near, isotropic_map(near))]
                slopes = found[refit.trimmed_loss(left, found, core).argmin()]
            if self.polish:
                slopes = refit.exchanged(left, refit.concentrate(left, slopes, core), core)
            fits.append(slopes)
            # Among many scattered rows the scale would grow until it held them all, and the fit would drown.
            near = left[refit.nearest(left, slopes, int(2 * share) + core)]
            scales.append(refit.noise_scale(near, slopes, core)[0])
            left = np.delete(left, refit.nearest(left, slopes, int(np.ceil(_COVERED * share))), axis=0)
        return _distinct(rows, np.array(fits), np.array(scales), fraction)

    def _labels(self, X: Array, y: Array) -> Rows:
        sizes = np.abs(X @ self.coefs_.T + self.intercepts_ - y[:, None]) / self.scales_
        costs = np.where(sizes <= refit.CUTOFF, np.minimum(sizes, refit.CUTOFF) ** 2 / 2, np.inf)
        return np.where(np.isfinite(costs).any(axis=1), (costs + np.log(self.scales_)).argmin(axis=1), -1)

    def predict_all(self, X: Any) -> Array:
        """Every fit's predictions, one column each."""
        return np.asarray(self._table(X) @ self.coefs_.T + self.intercepts_)

    def predict(self, X: Any) -> Array:
        """The first fit's predictions."""
        return self.predict_all(X)[:, 0]

    def _certify(self, progress: Progress) -> Certificate:
        """A kernel-checked bound on the rows that any fit can hold, and a check of each fit in the list."""
        progress(f"proving a bound on how many of {len(self._certified_rows)} rows a fit holds")
        fit, tolerance = (self.intercepts_[0], self.coefs_[0]), refit.CUTOFF * self.scales_[0]
        return certify_agreement(self._frame, *self._data, self._certified_rows, fit, tolerance, self.labels_)

    def plot(self, X: Any, y: Any, ax: plots.Axes | None = None) -> plots.Figure:
        """The rows, coloured by their fit."""
        table, target = self._table(X), np.asarray(y, dtype=float).ravel()
        names = [*validation.column_names(self), validation.target_name(y)]
        labels = self._labels(table, target)
        return plots.plot_regression(table, target, (self.intercepts_, self.coefs_), labels, names, ax)


def _default_iterations(fraction: float, order: int) -> int:
    """Iterations for each solve. Large programs share a fixed number, at up to two solves a round."""
    usual = int(np.clip(1000 * fraction, 100, 400))
    rounds = int(np.ceil((1 - fraction / 2) / (_COVERED * fraction)))
    shared = int(_ALL_ITERATIONS * min(1, _LARGEST_BLOCK / order) ** 2)
    return min(usual, shared // (2 * rounds)) if order > _QUICK_BLOCK else usual


def _distinct(rows: Array, fits: Array, scales: Array, fraction: float) -> tuple[Array, Array]:
    """The fits in order of trimmed loss, without those that a better one matches on their own rows."""
    count = min(len(rows), max(int(_COVERED * fraction * len(rows)), rows.shape[1]))
    chosen: list[int] = []
    for j in np.argsort(refit.trimmed_loss(rows, fits, count), kind="stable"):
        own = rows[refit.nearest(rows, fits[j], count), :-1]
        gaps = np.sqrt(np.mean((own @ (fits[chosen] - fits[j]).T) ** 2, axis=0))
        if np.all(gaps > np.minimum(scales[chosen], scales[j])):
            chosen.append(j)
    return fits[chosen], scales[chosen]
