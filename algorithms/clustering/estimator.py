"""Clustering a mixture of Gaussians of unknown shapes, among outliers."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from math import ceil
from typing import Any, Self

import numpy as np
from scipy.special import fdtri, logsumexp
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from sosproof.algebra import InputError
from sosproof.algebra.numbers import whole_number
from sosproof.algorithms.clustering.certificates import certify_clustering
from sosproof.algorithms.clustering.effort import Effort
from sosproof.algorithms.clustering.mixtures import Mixture, core_rows
from sosproof.algorithms.clustering.splitting import split_into
from sosproof.algorithms.clustering.verification import Verification, verify_cluster
from sosproof.algorithms.clustering.views import MAX_COLUMNS
from sosproof.algorithms.common import plots, validation
from sosproof.algorithms.common.certificate import Certificate
from sosproof.algorithms.common.estimator import Estimator, Progress
from sosproof.algorithms.common.rows import rounding_variances, subsample, trimmed_count
from sosproof.algorithms.common.validation import Array, Rows

MAX_CLUSTERS = 20
_SAMPLE = 5000  # rows that the views read, many for the moments of 20 columns
_POLISH_ENTRIES = 1_500_000  # rows x columns x clusters, which a step of the polish takes time for
_EXTRA_TRIM = 0.03  # beyond the stated share, since one outlier left in can decide a fourth moment
_RARE = 1e-4  # the share of a Gaussian that may be called outliers, so that clean data keeps its rows


@dataclass(eq=False, repr=False)
class RobustClustering(ClusterMixin, Estimator):  # type: ignore[misc]
    """Find Gaussian components that differ in mean, in a thin direction or in shape.

    After Bakshi and Kothari, "Outlier-Robust Clustering of Non-Spherical Mixtures" (2020), at a far
    lower degree: docs/clustering.md says what is solved and what is guaranteed.

    Parameters
    ----------
    n_clusters : the number of components, whose weights may differ.
    contamination : the largest share of the rows that may be outliers, below 0.5.
    polish : whether trimmed expectation-maximisation refines the rounded solution.
    random_state : picks the rows that the programs read, when there are more than 5000, and the polish's.
    verbose : True prints each step, False nothing, and None a status line on a terminal.

    Attributes
    ----------
    labels_ : each row's cluster, or -1 for an outlier.
    weights_, means_, covariances_ : the components, in the order of their first rows.
    covariance_form_ : "full", "tied", "diagonal" or "tied diagonal", whichever has the most evidence.
    splits_ : the n_clusters - 1 divisions that were made, each with its programs.
    program_, pseudo_distribution_ : the first split's membership program and its solution.
    certificate_ : kernel-checked theorems about the splits and the clusters, made on first use.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3)) * [0.05, 5, 5]
    >>> X[50:, 0] += 1
    >>> RobustClustering(2, contamination=0).fit(X).labels_[[0, 49, 50, 99]].tolist()
    [0, 0, 1, 1]
    """

    n_clusters: int = 2
    contamination: float = 0.05

    def fit(self, X: Any, y: Any = None) -> Self:
        count = whole_number("n_clusters", self.n_clusters, 1, MAX_CLUSTERS)
        share = validation.check_fraction("contamination", self.contamination, 0, 0.5)
        X = validation.check_table(self, X)
        least = ceil(count * (X.shape[1] + 1) / (1 - share))
        validation.check_design(self, X, MAX_COLUMNS, "clustering", least, f"and {count} cluster(s)")
        self._center, self._scale = validation.robust_scale(X)
        rows = self._standard(X)
        with self._reporting() as progress:
            mixture = self._rounded(rows, count, share, progress)
            if self.polish:
                progress("polishing")
                most = max(_SAMPLE, _POLISH_ENTRIES // (count * rows.shape[1]))
                seen = rows[subsample(len(rows), most, self.random_state)]
                mixture = mixture.polished(seen, trimmed_count(len(seen), share))
                # Trimming shrinks the covariances, so the rows that it took needlessly come back.
                kept = rows[mixture.distances(rows).min(axis=1) <= _threshold(mixture, rows, share)]
                mixture = Mixture.best(kept, mixture.shares(kept), mixture.floor)
        self._publish(mixture, rows, share)
        self._X = X.copy()
        self._certificate = None
        return self

    def _standard(self, X: Array) -> Array:
        return np.clip((X - self._center) / self._scale, -1e50, 1e50)

    def _rounded(self, rows: Array, count: int, share: float, progress: Progress) -> Mixture:
        """The components that the programs give, on a sample without its farthest rows."""
        sample = subsample(len(rows), _SAMPLE, self.random_state)
        trimmed = int((share + min(share / 2, _EXTRA_TRIM)) * len(sample))
        trimmed = min(trimmed, len(sample) - count * (rows.shape[1] + 1))
        floor = rounding_variances(rows)
        core = sample[core_rows(rows[sample], trimmed, floor)]
        effort = Effort(rows.shape[1], count)
        groups, self.splits_ = split_into(rows, core, count, floor, self.polish, effort, progress)
        if effort.curtailed and not all(split.decisive for split in self.splits_):
            warnings.warn(
                f"the limit on work left some views untried for {count} clusters in {rows.shape[1]} columns, "
                "and not every split is clear: use fewer clusters or columns for a full search",
                stacklevel=3,
            )
        self.pseudo_distribution_ = self.splits_[0].membership.solution if self.splits_ else None
        self.program_ = self.pseudo_distribution_.program if self.pseudo_distribution_ else None
        shares = np.column_stack([np.isin(core, group) for group in groups]).astype(float)
        return Mixture.best(rows[core], shares, floor)

    def _publish(self, mixture: Mixture, rows: Array, share: float) -> None:
        self._mixture, self._threshold = mixture, _threshold(mixture, rows, share)
        labels = self._labels(rows)
        first_rows = [np.r_[labels == c, True].argmax() for c in range(len(mixture.weights))]
        order = np.argsort(first_rows, kind="stable")
        parts = mixture.weights[order], mixture.means[order], mixture.covariances[order]
        self._mixture = Mixture(*parts, mixture.floor, mixture.form)
        self.labels_ = self._labels(rows)
        self.weights_, self.covariance_form_ = self._mixture.weights, mixture.form
        self.means_ = self._mixture.means * self._scale + self._center
        self.covariances_ = self._mixture.covariances * np.outer(self._scale, self._scale)

    def _labels(self, rows: Array) -> Rows:
        near = self._mixture.distances(rows).min(axis=1) <= self._threshold
        return np.where(near, self._mixture.log_densities(rows).argmax(axis=1), -1)

    def predict(self, X: Any) -> Rows:
        """Each row's likeliest cluster, or -1 if it is far from all of them."""
        return self._labels(self._standard(self._table(X)))

    def predict_proba(self, X: Any) -> Array:
        """Each cluster's probability for each row, given that the row is no outlier."""
        rows = self._standard(self._table(X))
        return self._mixture.shares(rows)

    def score_samples(self, X: Any) -> Array:
        """The logarithm of the mixture's density at each row."""
        rows = self._standard(self._table(X))
        return np.asarray(logsumexp(self._mixture.log_densities(rows), axis=1) - np.log(self._scale).sum())

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-density of the rows, without the share `contamination` that fits worst."""
        densities = np.sort(self.score_samples(X))
        return float(densities[trimmed_count(len(densities), self.contamination) :].mean())

    def _certify(self, progress: Progress) -> Certificate:
        return certify_clustering(self._X, self.labels_, self.splits_, progress)

    def verify(self) -> list[Verification]:
        """For each cluster, whether it looks like one Gaussian and not like several. Numerical."""
        check_is_fitted(self)
        return [verify_cluster(self._X[self.labels_ == c]) for c in range(len(self.weights_))]

    def plot(self, X: Any, ax: plots.Axes | None = None) -> plots.Figure:
        """The rows of X by cluster, in the plane that separates the clusters best."""
        table = self._table(X)
        labels, names = self._labels(self._standard(table)), validation.column_names(self)
        return plots.plot_clusters(table, labels, self.means_, self.covariances_, names, ax)

    def plot_moments(self, ax: plots.Axes | None = None, split: int = 0) -> plots.Figure:
        """A split's pseudo-moment matrix. Two solid blocks mean that the relaxation was exact."""
        check_is_fitted(self)
        if not self.splits_:
            raise InputError("no program was solved, since n_clusters is 1")
        chosen = self.splits_[whole_number("split", split, 0, len(self.splits_) - 1)]
        title = f"Pseudo-moments E[z_i z_j] of split {split} ({chosen.view.name} view)"
        return plots.plot_moment_matrix(chosen.membership.moments, title, ax, group=True)


def _threshold(mixture: Mixture, rows: Array, share: float) -> float:
    """The squared distance past which a row is an outlier: rare for a Gaussian, and within the share."""
    if share == 0:
        return np.inf
    distances = np.sort(mixture.distances(rows).min(axis=1))
    last_kept = distances[len(rows) - 1 - trimmed_count(len(rows), share)]
    # A new row's distance from a Gaussian fitted to n others follows a scaled F distribution.
    d = rows.shape[1]
    n = max(len(rows) / len(mixture.weights), d + 10)
    rare = (n + 1) * d / (n - d) * fdtri(d, n - d, 1 - _RARE)
    return float(max(rare, last_kept * (1 + 1e-9)))
