"""A mean and a covariance that withstand a fraction of arbitrary rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.stats import chi2
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from sosproof.algebra import InputError
from sosproof.algebra.numbers import whole_number
from sosproof.algorithms.common import exact, validation
from sosproof.algorithms.common.certificate import Certificate, CertifiedMixin
from sosproof.algorithms.common.frames import shrink_rows
from sosproof.algorithms.common.progress import Progress
from sosproof.algorithms.common.rows import spread_evenly, trimmed_count
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.covariance.ellipsoids import Ellipsoid
from sosproof.algorithms.covariance.program import ALL_QUADRATICS_UP_TO, VarianceProgram, features
from sosproof.algorithms.covariance.start import starting_estimates
from sosproof.algorithms.guarantees.error_bounds import ErrorBound, mean_error_bound
from sosproof.algorithms.guarantees.properties import certify_bounded_variance, certify_hypercontractivity
from sosproof.moments import PseudoDistribution

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_FEATURES = 30
_CHECKED_ROWS = 500
_JUDGING_ROWS = 10_000


@dataclass(frozen=True)
class _Round:
    """One program, on rows whitened by `frame`, with its solution and the estimate that it rounds to."""

    frame: Ellipsoid
    white: Array
    variance: VarianceProgram
    solution: PseudoDistribution
    estimate: Ellipsoid

    @staticmethod
    def solve(X: Array, frame: Ellipsoid, rows: Rows, judges: Array, keep: int, iterations: int) -> _Round:
        """The program sees `rows` of X. `judges` stand for all of X, to set the axes and the scale."""
        radius, size = np.sqrt(chi2.isf(1e-6, X.shape[1])), len(rows)
        # Rows spread over the distances hold about their share of the outliers, but not exactly.
        dropped = (len(X) - keep) * size / len(X)
        dropped = min(dropped + np.sqrt(dropped * (1 - size / len(X))), (size - 1) / 2)
        frame = frame.turned(judges, radius) if X.shape[1] > ALL_QUADRATICS_UP_TO else frame
        white = shrink_rows(frame.whiten(X[rows]), radius)
        variance = VarianceProgram.of(white, rows, size - round(dropped))
        E = variance.solve(iterations)
        estimate = frame.refitted(white, np.clip(E(variance.w), 0, 1))
        return _Round(frame, white, variance, E, estimate.calibrated(judges, keep * len(judges) // len(X)))


class RobustCovariance(CertifiedMixin, BaseEstimator):  # type: ignore[misc]
    """The mean and covariance of the rows on which every quadratic has a small variance.

    Each round whitens the rows by the current estimate, solves for the rows to keep, and takes the
    pseudo-expectation of their mean and covariance as the next estimate.

    Parameters
    ----------
    contamination : an upper bound on the fraction of outliers, below 0.5.
    polish : whether refitting on all the inliers follows the rounding.
    max_rounds : the most programs that are solved from each start. It stops once the estimate settles.
    max_rows : the programs are solved on this many rows, spread evenly over the distances from the centre.
    max_iterations : the solver's iterations in each round.
    verbose : True prints each step, and None shows progress on a terminal only.
    random_state : draws the rows that `certificate_` checks; the fit itself is not random.

    Attributes
    ----------
    location_, covariance_, precision_ : the estimates.
    inlier_mask_ : the rows inside the 99.5% ellipsoid and in no clump. At most `contamination` are not.
    program_, pseudo_distribution_, program_rows_ : the last round's relaxation, solution and rows.
    certificate_ : a proved bound on the program's optimum, and checks of the inliers; made on first use.

    Examples
    --------
    >>> X = np.r_[np.linspace(-1, 1, 19), 1000][:, None]
    >>> RobustCovariance(contamination=0.1).fit(X).inlier_mask_[-2:]
    array([ True, False])
    """

    def __init__(
        self,
        contamination: float = 0.1,
        *,
        polish: bool = True,
        max_rounds: int = 6,
        max_rows: int = 400,
        max_iterations: int = 400,
        verbose: bool | None = None,
        random_state: Any = None,
    ) -> None:
        self.contamination = contamination
        self.polish = polish
        self.max_rounds = max_rounds
        self.max_rows = max_rows
        self.max_iterations = max_iterations
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> RobustCovariance:
        contamination = validation.check_fraction("contamination", self.contamination, 0, 0.5)
        X = validation.check_table(self, X)
        validation.check_dimension(X, MAX_FEATURES, "robust covariance")
        least = validation.check_contaminated_rows(X, X.shape[1] + 1, contamination)
        validation.check_independent(X, validation.column_names(self))

        size = min(len(X), whole_number("max_rows", self.max_rows, 2 * least))
        keep = len(X) - trimmed_count(len(X), contamination)
        with Progress(type(self).__name__, self.verbose) as progress:
            self._round = self._solve(X, size, keep, progress)
            estimate = self._round.estimate
            if self.polish:
                progress.step("refitting on all rows")
                estimate = estimate.polished(X, keep)
        self.pseudo_distribution_, self.program_rows_ = self._round.solution, self._round.variance.numbers
        self.program_ = self._round.variance.program

        root = np.linalg.inv(estimate.matrix)
        self.location_, self.covariance_ = estimate.location, root.T @ root
        self.precision_, self.inlier_mask_ = estimate.matrix @ estimate.matrix.T, estimate.inliers(X, keep)
        self._data, self._estimate, self._corrupted = X.copy(), estimate, len(X) - keep
        self._certificate = None
        return self

    def _solve(self, X: Array, size: int, keep: int, progress: Progress) -> _Round:
        """Solve rounds from each start until the estimate settles. The best last round wins."""
        iterations = whole_number("max_iterations", self.max_iterations, 1)
        most = whole_number("max_rounds", self.max_rounds, 1)
        finished: list[_Round] = []
        for estimate in starting_estimates(X, keep):
            sizes = estimate.outlyingness(X)
            rows, judges = np.sort(spread_evenly(sizes, size)), X[spread_evenly(sizes, _JUDGING_ROWS)]
            for number in range(most):
                progress.step(f"start {len(finished) + 1}, round {number + 1}: solving on {size} rows")
                last = _Round.solve(X, estimate, rows, judges, keep, iterations)
                estimate = last.estimate
                if estimate.gap(last.frame) < 0.03:
                    break
            finished.append(last)
        return max(finished, key=lambda last: last.estimate.merit(X, keep)) if finished[1:] else last

    def mahalanobis(self, X: Any) -> Array:
        """The rows' squared Mahalanobis distances from the location."""
        table = validation.check_table(self, X, fitting=False)
        return self._estimate.distances(table)

    def _certify(self, progress: Progress) -> Certificate:
        """A kernel-checked lower bound on the last program's optimum, with checks of the inliers."""
        progress.step("checking the inliers")
        checks = self._checks()
        progress.step("proving a bound on the program's optimum")
        frame = self._round.frame
        centred = exact.exact(self._data[self.program_rows_]) - exact.exact(frame.location)
        white = exact.product(centred, exact.exact(frame.matrix))
        E, total = self.pseudo_distribution_, len(self._data)
        return self._round.variance.certify(E, white, total, checks)

    def _checks(self) -> tuple[Certificate, ...]:
        rows = np.flatnonzero(self.inlier_mask_)
        table, options = self._data[rows], {"max_rows": _CHECKED_ROWS, "random_state": self.random_state}
        try:
            if table.shape[1] > ALL_QUADRATICS_UP_TO:
                results = [certify_bounded_variance(table, degree=1, **options)]
            else:
                results = [
                    certify_bounded_variance(table, **options),
                    certify_hypercontractivity(table, **options),
                ]
        except InputError:  # the inliers lie in a hyperplane, where neither constant is finite
            return ()
        checks = [result.certificate for result in results if result.certificate]
        return tuple(replace(c, guarantee=f"Inliers: {c.guarantee}", rows=rows[c.rows]) for c in checks)

    def error_bound(self, variance: float) -> ErrorBound:
        """A proved bound on the distance from `location_` to the mean of the uncorrupted sample.

        It assumes of that sample that at most `contamination` of its rows were replaced, and that its
        variance along every unit vector is at most `variance`.
        """
        check_is_fitted(self)
        order = np.argsort(-self._estimate.outlyingness(self._data), kind="stable")
        outliers = order[: max(1, np.sum(~self.inlier_mask_))]
        return mean_error_bound(self._data, self.location_, outliers, self._corrupted, variance)

    def plot(self, X: Any, ax: Axes | None = None) -> Figure:
        """The rows, with the robust and the plain ellipse."""
        from sosproof.algorithms.common.plots import plot_covariance

        table, names = validation.check_table(self, X, fitting=False), validation.column_names(self)
        farthest = self._estimate.outlyingness(self._data[self.inlier_mask_]).max()
        inliers = self._estimate.outlyingness(table) <= max(farthest, 1)
        return plot_covariance(table, self.location_, self.covariance_, inliers, names, ax)

    def plot_moments(self, ax: Axes | None = None) -> Figure:
        """The pseudo-expected second moments of the kept rows' features: the identity, for a Gaussian."""
        from sosproof.algorithms.common.plots import plot_moment_matrix

        check_is_fitted(self)
        f, variance = features(self._round.white), self._round.variance
        moments = f.T * self.pseudo_distribution_(variance.w) @ f / variance.keep
        return plot_moment_matrix(moments, "Pseudo-moments of the linear and quadratic features", ax=ax)
