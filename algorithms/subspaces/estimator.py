"""Recovering a subspace that holds only a minority of the rows."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.extmath import svd_flip
from sklearn.utils.validation import check_is_fitted

from sosproof.algebra import InputError, vector
from sosproof.algebra.numbers import whole_number
from sosproof.algorithms.common import plots, validation
from sosproof.algorithms.common.certificate import Certificate
from sosproof.algorithms.common.estimator import Estimator, Progress
from sosproof.algorithms.common.rows import smallest, subsample, unit_rows
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.subspaces import program
from sosproof.algorithms.subspaces.certificates import certify_subspaces

MAX_COLUMNS = 20
_PROGRAM_ROWS = 100, 240  # the least and most: the moment matrix has a row for each
_PROGRAM_INLIERS, _INLIERS_A_DIMENSION = 36, 6  # that its rows should hold; tuned on the benchmarks
_PRUNING_ROWS = 5000
# With fewer inliers expected among the held-out rows, their number too often falls below the margin.
_HELD_OUT_INLIERS = 200
# A sample may hold fewer inliers than its share, and a small one far fewer. This much is relied on.
_PROGRAM_MARGIN, _PRUNING_MARGIN = 0.65, 0.8


@dataclass(eq=False, repr=False)
class SubspaceRecovery(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """List the subspaces through the origin that each hold a given share of the rows.

    When most rows are outliers, they can imitate the inliers, so the answer is a short list. After
    Bakshi and Kothari, "List-Decodable Subspace Recovery" (2021), at a far lower degree:
    docs/subspaces.md says what is solved and what is guaranteed.

    Parameters
    ----------
    rank : the dimension of the subspace.
    inlier_fraction : the least share of the rows that lie near it.
    polish : whether trimmed principal components refine each rounded subspace.
    random_state : picks the rows that the program reads.
    verbose : True prints each step, False nothing, and None a status line on a terminal.

    Attributes
    ----------
    projectors_ : at most 2 / inlier_fraction projection matrices, best first.
    bases_ : orthonormal rows that span each of them. `components_` is the first.
    residuals_ : for each, the root mean square sine of the angles to its nearest rows.
    labels_ : the first subspace that has the row among its nearest, or -1.
    program_, pseudo_distribution_, program_rows_ : what was solved, its solution, and on which rows.
    pruning_rows_ : the rows that ranked the subspaces; none of the program's, if enough others are left.
    certificate_ : kernel-checked theorems about the program and the subspaces, made on first use.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 4))
    >>> X[:20, 2:] = 0
    >>> fit = SubspaceRecovery(rank=2, inlier_fraction=1 / 3).fit(X)
    >>> fit.projectors_[0].diagonal().round(3).tolist()
    [1.0, 1.0, 0.0, 0.0]
    """

    rank: int = 1
    inlier_fraction: float = 0.5

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validation.check_table(self, X)
        usable = np.flatnonzero(X.any(axis=1))  # a zero row lies in every subspace and says nothing
        rank, share = self._checked_parameters(X[usable])
        self._warn_of_dependence(X[usable])
        random = check_random_state(self.random_state)
        wanted = int(np.clip(max(_PROGRAM_INLIERS, _INLIERS_A_DIMENSION * rank) / share, *_PROGRAM_ROWS))
        self.program_rows_ = usable[subsample(len(usable), wanted, random)]
        chosen = unit_rows(X[self.program_rows_])
        self._size = max(rank + 1, int(_PROGRAM_MARGIN * share * len(chosen)))
        with self._reporting() as progress:
            progress(f"solving on {len(chosen)} rows")
            self.program_ = program.subspace_program(chosen, rank, self._size)
            self.pseudo_distribution_ = program.solve(self.program_)
            bases = program.conditioned_subspaces(self.pseudo_distribution_, chosen, rank)
            progress(f"pruning {len(bases)} subspaces")
            self.pruning_rows_ = _pruning_rows(usable, self.program_rows_, share, random)
            judges = X[self.pruning_rows_]
            size, most = max(rank + 1, int(_PRUNING_MARGIN * share * len(judges))), int(2 / share)
            if self.polish:
                bases = [_polished(B, judges, size) for B in _pruned(bases, judges, size, 3 * most, 0.8)]
            bases = _pruned(bases, judges, size, most, 0.5)
        self.bases_ = np.array([svd_flip(None, basis, u_based_decision=False)[1] for basis in bases])
        self.components_ = self.bases_[0]
        self.projectors_ = self.bases_.transpose(0, 2, 1) @ self.bases_
        self._label(X, usable, int(np.ceil(share * len(usable) - 1e-9)))
        self._n_features_out = rank
        self._X = X.copy()
        self._certificate = None
        return self

    def _checked_parameters(self, X: Array) -> tuple[int, float]:
        rank = whole_number("rank", self.rank, 1)
        share = validation.check_fraction("inlier_fraction", self.inlier_fraction, 0, 1, "(]")
        validation.check_dimension(X, MAX_COLUMNS, "subspace recovery")
        if rank >= X.shape[1]:
            raise InputError(f"rank={rank} must be below the number of columns, n_features={X.shape[1]}")
        # Any `rank` rows lie in a subspace of that rank.
        purpose = f"a subspace of rank {rank} that holds {share:g} of the nonzero rows"
        validation.check_rows(X, int(np.ceil((rank + 1) / share)), purpose)
        least = max(0.05, 2 * (rank + 1) / _PROGRAM_ROWS[1])
        if share < least:
            raise InputError(
                f"inlier_fraction={share:g} is beyond reach: at rank {rank} the limit is {least:.3g}"
            )
        return rank, share

    def _warn_of_dependence(self, X: Array) -> None:
        """Not an error: a column of ones is how to ask for an affine subspace."""
        try:
            validation.check_independent(X, validation.column_names(self))
        except InputError as dependence:
            warnings.warn(f"{dependence}, unless that is meant", stacklevel=3)

    def _label(self, X: Array, usable: Rows, size: int) -> None:
        self.labels_ = np.full(len(X), -1)
        self.residuals_ = np.zeros(len(self.bases_))
        self._near: list[Rows] = []
        for j, basis in enumerate(self.bases_):
            sines = _sines(basis, unit_rows(X[usable]))
            nearest = smallest(sines, size)
            self.residuals_[j] = np.sqrt(np.mean(sines[nearest] ** 2))
            rows = usable[nearest]
            self.labels_[rows[self.labels_[rows] < 0]] = j
            self._near.append(rows)

    def transform(self, X: Any) -> Array:
        """The coordinates of each row in the best subspace."""
        return np.asarray(self._table(X) @ self.components_.T)

    def angles(self, X: Any) -> Array:
        """The angle in radians from each row to each listed subspace."""
        U = unit_rows(self._table(X))
        return np.arcsin(np.minimum(1, np.column_stack([_sines(basis, U) for basis in self.bases_])))

    def _certify(self, progress: Progress) -> Certificate:
        return certify_subspaces(self._X, self.bases_, self._near, self.program_rows_, self._size, progress)

    def plot(self, X: Any, ax: plots.Axes | None = None) -> plots.Figure:
        """Each listed subspace's angles to the rows of X, in increasing order."""
        angles = self.angles(X)
        return plots.plot_subspaces(angles, round(self.inlier_fraction * len(angles)), ax)

    def plot_moments(self, ax: plots.Axes | None = None) -> plots.Figure:
        """The pseudo-moment matrix of the indicators, with a block for each subspace found."""
        check_is_fitted(self)
        moments = self.pseudo_distribution_.outer(vector("w", len(self.program_rows_)))
        return plots.plot_moment_matrix(moments, "Pseudo-moments E[w_i w_j]", ax, group=True)


def _pruning_rows(usable: Rows, seen: Rows, share: float, random: Any) -> Rows:
    """Rows that the program did not see, where there are enough, and otherwise all of them."""
    unseen = np.setdiff1d(usable, seen)
    rows = unseen if share * len(unseen) >= _HELD_OUT_INLIERS else usable
    return rows[subsample(len(rows), _PRUNING_ROWS, random)]


def _sines(basis: Array, U: Array) -> Array:
    return np.asarray(np.linalg.norm(U - U @ basis.T @ basis, axis=1))


def _pruned(bases: list[Array], X: Array, size: int, most: int, overlap: float) -> list[Array]:
    """The subspaces by how well they fit their `size` nearest rows, without near repeats.

    One is dropped when it is close to a better one, or when the better ones already explain the share
    `overlap` of its rows. At a share of one half each survivor brings size/2 new rows, which is what
    keeps the list short.
    """
    U = unit_rows(X)
    sines = np.array([_sines(basis, U) for basis in bases])
    nearest = np.argsort(sines, axis=1, kind="stable")[:, :size]
    losses = (np.take_along_axis(sines, nearest, axis=1) ** 2).mean(axis=1)
    kept: list[Array] = []
    explained = np.zeros(len(U), dtype=bool)
    for j in np.argsort(losses, kind="stable"):
        repeat = any(np.linalg.norm(bases[j] - bases[j] @ other.T @ other) < 0.1 for other in kept)
        if len(kept) < most and not repeat and explained[nearest[j]].mean() <= overlap:
            kept.append(bases[j])
            explained[nearest[j]] = True
    return kept


def _polished(basis: Array, X: Array, size: int) -> Array:
    """Refit to the nearest rows until they settle, with less weight on the farther of them."""
    U, lengths = unit_rows(X), np.hypot.reduce(X, axis=1)
    for _ in range(50):
        sines = _sines(basis, U)
        nearest = smallest(sines, size)
        # Noise turns a short row further, and no long row may count for more than a typical one.
        trust = np.minimum(1, lengths[nearest] / np.median(lengths[nearest])) ** 2
        weights = trust / (1 + (sines[nearest] / (2 * np.median(sines[nearest]) + 1e-12)) ** 2)
        before, basis = basis, program.principal_axes(U[nearest], weights, len(basis))
        if np.linalg.norm(before - before @ basis.T @ basis) < 1e-9:
            break
    return basis
