"""Programs that find the polynomial along which a mixture fails to look like one Gaussian.

The rows are in isotropic position. A Gaussian gives every quadratic form of norm 1 the same variance,
and separated components break that: two parallel or crossing slabs make a quadric vanish, and a thin
or differently shaped component makes one vary too much. The programs read the rows only through
their moments up to the fourth, so their size depends on the dimension alone.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sosproof.algebra import matrix, vector
from sosproof.algorithms.common.programs import least_quadrics
from sosproof.algorithms.common.rows import quadratic_features, unit_rows
from sosproof.algorithms.common.validation import Array
from sosproof.moments import PseudoDistribution

MAX_COLUMNS = 20
_TOLERANCE, ITERATIONS = 1e-3, 300  # a view only has to show two groups apart
_MEANING = "it gives the view's criterion, from the rows' moments up to the fourth in isotropic position"


@dataclass(frozen=True)
class View:
    """Coordinates for the rows in which two groups should lie apart, and the solution that gave them."""

    name: str
    coordinates: Array
    witness: PseudoDistribution | None = None


def unexplained_variance(Z: Array, damped: bool = True) -> tuple[Array, Array]:
    """The variance of z'Qz around its best affine fit, as a form in Q, and the slopes of that fit.

    Damping weighs down the rows whose squared length is over two deviations above a Gaussian's mean, since
    they would otherwise decide the fourth moments.
    """
    d = Z.shape[1]
    weights = 1 / np.maximum(1, damped * (Z**2).sum(axis=1, keepdims=True) / (d + np.sqrt(8 * d)))
    affine, features = np.c_[np.ones(len(Z)), Z] * weights, quadratic_features(Z) * weights
    fit = np.linalg.lstsq(affine, features)[0]
    residuals = features - affine @ fit
    return residuals.T @ residuals / (weights**2).sum(), fit[1:]


def best_direction(form: Array, d: int) -> tuple[Array, PseudoDistribution]:
    """The degree-4 relaxation over Q = vv' for a unit vector v."""
    v = vector("v", d)
    squares, solution = least_quadrics(form, np.outer(v, v), (v @ v) ** 2, _MEANING, _TOLERANCE, ITERATIONS)
    values, directions = np.linalg.eigh(squares[-1])
    return directions[:, np.abs(values).argmax()], solution


def best_quadric(form: Array, d: int) -> tuple[Array, PseudoDistribution]:
    """The degree-2 relaxation over symmetric Q of Frobenius norm 1."""
    Q = matrix("Q", d, symmetric=True)
    quadrics, solution = least_quadrics(form, Q, (Q * Q).sum(), _MEANING, _TOLERANCE, ITERATIONS)
    return quadrics[-1], solution


def mean_view(Z: Array) -> View:
    """Mean separation: the direction along which the rows come closest to taking two values."""
    direction, witness = best_direction(unexplained_variance(Z)[0], Z.shape[1])
    return View("mean", Z @ direction[:, None], witness)


def crossing_view(Z: Array) -> View | None:
    """Spectral separation with two thin components: the pair of hyperplanes that holds the rows."""
    form, slopes = unexplained_variance(Z)
    Q, witness = best_quadric(form, Z.shape[1])
    values, directions = np.linalg.eigh(Q)
    if values[0] * values[-1] > -1e-6:
        return None
    values, directions = values[[0, -1]], directions[:, [0, -1]]
    center = slopes @ Q[np.triu_indices(len(Q))] @ directions / (2 * values)
    # The quadric is q^2 - p^2, and the sign of pq tells its two hyperplanes apart.
    p, q = (np.sqrt(np.abs(values)) * (Z @ directions - center)).T
    return View("crossing", (2 * p * q / (p * p + q * q + 1e-12))[:, None], witness)


def thin_view(Z: Array) -> View:
    """Spectral separation with one thin component: the direction with the largest fourth moment."""
    features = quadratic_features(np.sqrt(Z.shape[1]) * unit_rows(Z))
    second = features.mean(axis=0)
    form = 3 * np.outer(second, second) - features.T @ features / len(Z)
    direction, witness = best_direction(form, Z.shape[1])
    heights = Z @ direction
    return View("thin", np.log(np.abs(heights - np.median(heights)) + 0.1)[:, None], witness)


def shape_view(Z: Array) -> View:
    """Relative Frobenius separation: the quadratic form that varies most over the rows' directions."""
    features = quadratic_features(np.sqrt(Z.shape[1]) * unit_rows(Z))
    Q, witness = best_quadric(-np.cov(features.T), Z.shape[1])
    return View("shape", features @ Q[np.triu_indices(len(Q))][:, None], witness)


def radius_view(Z: Array) -> View:
    """Relative Frobenius separation by scale alone, which the directions do not show."""
    return View("radius", np.log((Z**2).mean(axis=1, keepdims=True) + 0.01))


def main_axes(X: Array, count: int) -> Array:
    """The rows along the main axes of the standardised columns, which need far fewer rows to be found."""
    standard = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-12)
    return np.asarray(standard @ np.linalg.svd(standard, full_matrices=False)[2][:count].T)


COSTLY_VIEWS: tuple[Callable[[Array], View | None], ...] = (crossing_view, shape_view, thin_view)
