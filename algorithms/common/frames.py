"""Coordinates in which a regression's programs are well conditioned and free of units."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from sosproof.algebra import Polynomial, variable, vector
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.exact import Exact
from sosproof.algorithms.common.validation import Array, robust_scale

_RIDGE = 1e-9
# More rounds would flatten a hyperplane that holds most of the rows, and so hide it from the program.
_BALANCING_ROUNDS = 3


def unit_rows(rows: Array) -> Array:
    """Each row scaled to length 1; a zero row stays."""
    rows = rows / np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-300)
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1))


def slopes_of(normals: Array) -> Array:
    """For each hyperplane, the slopes that predict a row's last entry from the others."""
    last = normals[:, -1:]
    return np.asarray(-normals[:, :-1] / np.copysign(np.maximum(np.abs(last), 1e-9), last))


def shrink_rows(rows: Array, radius: float) -> Array:
    """Each row scaled down to at most this length."""
    directions = unit_rows(rows)
    return np.asarray(directions * np.minimum(np.sum(rows * directions, axis=1, keepdims=True), radius))


def isotropic_map(rows: Array, ridge: float = _RIDGE) -> Array:
    """The upper triangular A for which `rows @ A` has the identity as second moment."""
    size = rows.shape[1]
    padded = np.r_[rows / np.sqrt(len(rows)), ridge * np.eye(size)]
    triangle = np.linalg.qr(padded, mode="r")
    return np.asarray(solve_triangular(triangle * np.sign(np.diag(triangle))[:, None], np.eye(size)))


def balancing_map(rows: Array, rounds: int) -> Array:
    """An upper triangular map that spreads the rows' directions evenly, whatever their lengths."""
    matrix = np.eye(rows.shape[1])
    for _ in range(rounds):
        matrix = matrix @ isotropic_map(unit_rows(rows @ matrix) * np.sqrt(len(matrix)), 1e-3)
    return matrix


@dataclass(frozen=True)
class Frame:
    """The map from a data row to z = (1, x, y), standardised and multiplied by a triangular matrix.

    A fit is then a hyperplane <z, u> = 0, and <z, u> is its residual times a constant. The last entry of
    u belongs to y alone. Without an intercept there is no leading 1.
    """

    center: Array
    spread: Array
    matrix: Array
    intercept: bool

    @staticmethod
    def of(X: Array, y: Array, intercept: bool) -> Frame:
        center, spread = robust_scale(np.c_[X, y])
        if not intercept:
            center, spread = 0 * center, np.hypot(center, spread)
        frame = Frame(center, spread, np.eye(len(center) + intercept), intercept)
        return replace(frame, matrix=balancing_map(frame.rows(X, y), _BALANCING_ROUNDS))

    def whitened(self, X: Array, y: Array, residual_size: float) -> Frame:
        """The frame in which these rows are isotropic, but for the size of their least-squares residual."""
        matrix = self.matrix @ isotropic_map(self.rows(X, y))
        return replace(self, matrix=matrix * np.r_[np.ones(len(matrix) - 1), residual_size])

    def rows(self, X: Array, y: Array) -> Array:
        standard = (np.c_[X, y] - self.center) / self.spread
        return np.asarray(np.c_[np.ones((len(y), int(self.intercept))), standard] @ self.matrix)

    def fit(self, slopes: Array) -> tuple[float, Array]:
        """The intercept and coefficients of the fit that predicts a row's last entry by these slopes."""
        normal = self.matrix @ np.r_[-slopes, 1]
        raw = normal[int(self.intercept) :] / self.spread
        offset = normal[0] - raw @ self.center if self.intercept else 0.0
        return float(-offset / raw[-1]) + 0.0, -raw[:-1] / raw[-1] + 0.0

    def resolution(self, coefs: Array) -> Array:
        """In the units of y, the residual that floating point alone can give a fit, or each of a stack."""
        sizes = np.abs(self.center) + self.spread
        return np.asarray(2e-14 * (np.abs(coefs) @ sizes[:-1] + sizes[-1]))

    @property
    def residual_unit(self) -> float:
        """What a residual of 1 in this frame is in the units of y."""
        return float(self.spread[-1] / self.matrix[-1, -1])

    def exact_map(self) -> Exact:
        """The whole map as one exact triangular matrix on the raw rows."""
        scales = exact.exact(1 / self.spread)
        standardise = np.diag(np.r_[exact.exact([1]), scales])
        standardise[0, 1:] = -exact.exact(self.center) * scales
        skip = int(not self.intercept)
        return exact.product(standardise[skip:, skip:], exact.exact(self.matrix))


class ExactRegression:
    """A regression data set in exact numbers, with the variables that theorems about it use.

    Putting `normal` for u turns <rows[i], u> into `residuals[i]`, the residual of the fit `unknowns`.
    """

    def __init__(self, frame: Frame, X: Array, y: Array) -> None:
        self.intercept = frame.intercept
        self.table = exact.exact(np.c_[np.ones((len(y), int(frame.intercept))), X, y])
        self.unknowns = [variable("intercept")] * frame.intercept + list(vector("coef", X.shape[1]))
        matrix = frame.exact_map()
        self.rows = exact.product(self.table, matrix)
        hyperplane = [*(-b for b in self.unknowns), Polynomial.of(1)]
        self.normal = [exact.linear(row, hyperplane) for row in exact.inverse(matrix)]
        self.residuals = [exact.linear(row, hyperplane) for row in self.table]

    def point(self, intercept: float, coef: Array) -> dict[str, Exact]:
        """The unknowns' values at a fit."""
        values = exact.exact(np.r_[[intercept] * self.intercept, coef])
        return {exact.symbol(b).name: value for b, value in zip(self.unknowns, values, strict=True)}

    def residuals_at(self, intercept: float, coef: Array) -> Exact:
        return self.table[:, -1] - self.table[:, :-1] @ np.array(list(self.point(intercept, coef).values()))
