"""The library's program `densest_hyperplane` on data. A fit is the slopes that predict a row's last entry."""

from collections.abc import Callable

import numpy as np

from sosproof.algorithms.common import lists
from sosproof.algorithms.common.frames import BALANCING_ROUNDS, slopes_of
from sosproof.algorithms.common.rows import balancing_map, unit_rows
from sosproof.algorithms.common.validation import Array
from sosproof.algorithms.guarantees.agreement import peak_roots
from sosproof.algorithms.regression.sample import least_squares
from sosproof.programs import CertifiedSolution

# The most directions that the relaxation sees at each degree. Writing it out takes directions^degree terms.
VIEWS = {4: 12, 8: 4}
_NARROW_VIEW = 6  # of a wide table: further directions add more noise than they hold signal
_CLOSE_LOOK = 3  # times a fit's core: the rows around a first answer that are solved again


def squared_residuals(rows: Array, slopes: Array) -> Array:
    """Of one fit, or of each in a stack."""
    return np.asarray(np.minimum(np.abs(rows[:, -1] - slopes @ rows[:, :-1].T), 1e150) ** 2)


class Search:
    """`solutions` gathers every solution of the relaxation."""

    def __init__(
        self, rows: Array, degree: int, max_iterations: int, progress: Callable[[str], None]
    ) -> None:
        self.rows, self.max_iterations, self.progress = rows, max_iterations, progress
        self.degree = 8 if degree >= 8 and rows.shape[1] <= VIEWS[8] else 4
        self.is_wide = rows.shape[1] > VIEWS[4]
        self.solutions: list[CertifiedSolution] = []

    def rounds(self, sample: lists.Sample, share: float) -> list[lists.Round]:
        rows = self.rows
        decoder = lists.Decoder(
            self._propose,
            lambda w: least_squares(rows, w),
            lambda b: squared_residuals(rows, b),
            self.is_wide,
        )
        return decoder.rounds(sample.copies, share, rows.shape[1] / sample.size)

    def _propose(self, left: Array, mass: float) -> Array:
        def best(gaps: Array) -> Array:
            return np.asarray(gaps[lists.trimmed_loss(gaps, left, mass).argmin()])

        found = best(self._candidates(left))
        # The peak is wide, and prefers a crowded region to a hyperplane. That is then among the farther half.
        looks = [left - lists.nearest(found, left, left.mean() / 2)]
        if not self.is_wide and _CLOSE_LOOK * mass < left.mean():
            # The nearest rows may hold fits too close or too small for the degree. Alone, they stand out.
            looks.append(lists.nearest(found, left, _CLOSE_LOOK * mass))
        return best(np.vstack([found, *(self._candidates(look) for look in looks if look.any())]))

    def _narrowed(self, view: Array, left: Array) -> Array:
        """The first column, the target, its residual, and the directions in which that varies most."""
        Z = unit_rows(self.rows @ view)
        sizes = Z[:, -1] ** 2 - np.average(Z[:, -1] ** 2, weights=left)
        values, axes = np.linalg.eigh(Z[:, :-1].T * (left * sizes) @ Z[:, :-1])
        varying = view[:, :-1] @ axes[:, np.argsort(-np.abs(values))[: _NARROW_VIEW - 3]]
        narrow = np.c_[np.eye(len(view))[:, [0, -1]], varying, view[:, -1]]
        return np.asarray(narrow @ balancing_map(self.rows[left > 0] @ narrow, BALANCING_ROUNDS))

    def _candidates(self, weights: Array) -> Array:
        """The squared residuals of the fits that the pseudo-distribution rounds to."""
        seen = np.flatnonzero(weights)
        self.progress(f"solving the degree-{self.degree} relaxation on {len(seen)} rows")
        view = balancing_map(self.rows[seen], BALANCING_ROUNDS)
        view = self._narrowed(view, weights) if self.is_wide else view
        roots = [float(root) for root in peak_roots(view.shape[1], self.degree // 2)]
        data = {"z": unit_rows(self.rows @ view), "p": weights / weights.mean()}
        name = f"densest_hyperplane_k{self.degree}"
        E = lists.solve_peak(
            name, self.max_iterations, solver="admm", **data, a=1 / roots[0], b=1 / roots[-1]
        )
        self.solutions.append(E)
        # Weighing by a row's peak stands for conditioning on it, and picks one hyperplane out of a blend.
        conditioned = E(f"peak[i]*|u|^{self.degree // 2 - 2}*outer(u, u)")[seen]
        blends = np.r_[
            [E(f"|u|^{self.degree - 2}*outer(u, u)")], conditioned[:: 1 + len(seen) // lists.CONDITIONINGS]
        ]
        return squared_residuals(self.rows, slopes_of(np.linalg.eigh(blends)[1][:, :, -1] @ view.T))
