"""Local improvement of linear fits. A fit is the slopes that predict each row's last entry from the rest."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, ndtr, stdtrit
from scipy.stats import truncnorm

from sosproof.algorithms.common.rows import c_steps, isotropic_map, smallest
from sosproof.algorithms.common.validation import Array, Rows

CUTOFF = 3.0  # residuals beyond this many standard deviations mark outliers
ROUNDING_NOISE = 1e-11  # in a frame's units: smaller residuals count as zero
_TRUNCATION = float(truncnorm.var(-CUTOFF, CUTOFF))
_STEPS, _EXCHANGES = 50, 40  # limits on the time: the steps of a loop, and the dropped rows that are tried
_MOST_DOUBT = 10  # a row this far out in X would decide the fit alone


def residuals(rows: Array, slopes: Array) -> Array:
    """The absolute residuals of one fit, or of a stack of fits, one to a row."""
    return np.asarray(np.minimum(np.abs(rows[:, -1] - slopes @ rows[:, :-1].T), 1e150))


def nearest(rows: Array, slopes: Array, count: int) -> Rows:
    return smallest(residuals(rows, slopes), count)


def trimmed_loss(rows: Array, slopes: Array, keep: int) -> Array:
    """The sum of the `keep` smallest squared residuals, of one fit or of each in a stack."""
    return np.asarray(np.sum(np.partition(residuals(rows, slopes), keep - 1)[..., :keep] ** 2, axis=-1))


def least_squares(rows: Array) -> Array:
    return np.asarray(np.linalg.lstsq(rows[:, :-1], rows[:, -1])[0])


def concentrate(rows: Array, slopes: Array, keep: int, steps: int = _STEPS) -> Array:
    """C-steps for least trimmed squares, from this fit. None raises the trimmed loss."""
    start, sizes = nearest(rows, slopes, keep), [keep] * (steps - 1)
    return least_squares(rows[c_steps(lambda kept: residuals(rows, least_squares(rows[kept])), start, sizes)])


def exchanged(rows: Array, slopes: Array, keep: int) -> Array:
    """Bend the fit through one of the dropped rows that it knows least about, while that lowers its loss.

    `concentrate` never regains a rare category whose rows it has dropped, or has fitted by an outlier.
    """
    for _ in slopes:
        kept = nearest(rows, slopes, keep)
        dropped, whitening = np.delete(rows, kept, axis=0), isotropic_map(rows[kept, :-1], 1e-6)
        white = dropped[:, :-1] @ whitening
        lengths = np.hypot.reduce(white, axis=1, initial=0)
        far = np.argsort(-lengths, kind="stable")[:_EXCHANGES]
        far = far[(lengths[far] > np.sqrt(keep / 10)) & (lengths[far] < 1e12)]
        steps = (dropped[far, -1] - dropped[far, :-1] @ slopes) / lengths[far] ** 2
        fits = [slopes, *(slopes + steps[:, None] * white[far] @ whitening.T)]
        if not (best := np.argmin([trimmed_loss(rows, fit, keep) for fit in fits])):
            break
        slopes = concentrate(rows, fits[best], keep)
    return slopes


def noise_scale(rows: Array, slopes: Array, keep: int) -> tuple[float, NDArray[np.bool_]]:
    """The deviation of the residuals around a fit, and the rows within the cutoff: at least `keep`.

    It grows from the nearest rows outwards, so it needs no knowledge of how many are outliers.
    """
    sizes = residuals(rows, slopes)
    ordered, count = np.sort(sizes), keep
    for _ in range(_STEPS):
        variance = np.sum(ordered[:count] ** 2) / max(count - len(slopes), 1) / _TRUNCATION
        scale = max(float(np.sqrt(variance)), ROUNDING_NOISE)
        count, before = max(keep, int(np.searchsorted(ordered, CUTOFF * scale))), count
        if count == before:
            break
    return scale, sizes <= ordered[count - 1]


def readmitted(rows: Array, slopes: Array, keep: int) -> Array:
    """Least squares on the rows that the fit predicts as well as its own uncertainty lets it.

    A trimmed fit to few rows is too sure of itself, and misses good rows that lie far out in X.
    """
    kept = noise_scale(rows, slopes, keep)[1]
    for _ in range(10):
        slopes, spare = least_squares(rows[kept]), max(kept.sum() - len(slopes), 1)
        sizes = residuals(rows, slopes)
        # The median stops outliers that had to be kept from letting the others in.
        typical = min(np.sqrt(np.mean(sizes[kept] ** 2) / _TRUNCATION), 2.5 * np.median(sizes[kept]))
        scale = max(typical * np.sqrt(kept.sum() / spare), ROUNDING_NOISE)
        white = rows[~kept, :-1] @ isotropic_map(rows[kept, :-1]) / np.sqrt(kept.sum())
        sizes[~kept] /= np.minimum(np.hypot.reduce(white, axis=1, initial=1), _MOST_DOUBT)
        cutoff = max(stdtrit(spare, ndtr(CUTOFF)) * scale, np.partition(sizes, keep - 1)[keep - 1])
        kept, before = sizes <= cutoff, kept
        if np.array_equal(kept, before):
            break
    return slopes


def refit_mixture(rows: Array, fits: Array, scales: Array) -> tuple[Array, Array, float]:
    """Expectation-maximisation for fits with Gaussian noise, beside a flat background for the other rows.

    It returns the fits, their deviations and the log-likelihood.
    """
    fits, scales = fits.copy(), scales.copy()
    shares = np.full(len(fits) + 1, 1 / (len(fits) + 1))
    background = np.full((1, len(rows)), -np.log(8 * max(np.median(np.abs(rows[:, -1])), 0.1)))
    likelihood = -np.inf
    for _ in range(_STEPS):
        sizes = np.minimum(residuals(rows, fits) / scales[:, None], 1e6)
        density = np.r_[-(sizes**2) / 2 - np.log(np.sqrt(2 * np.pi) * scales)[:, None], background]
        density += np.log(shares)[:, None]
        each = logsumexp(density, axis=0)
        likelihood, before = float(each.sum()), likelihood
        if likelihood < before + 1e-5 * len(rows):
            break
        weights = np.exp(density - each)
        shares = np.maximum(weights.mean(axis=1), 1e-3)
        for j, weight in enumerate(weights[:-1]):
            if weight.sum() > 2 * rows.shape[1]:  # fewer rows would be fitted exactly, by chance
                fits[j] = least_squares(rows * np.sqrt(weight)[:, None])
                variance = weight @ residuals(rows, fits[j]) ** 2 / (weight.sum() - fits.shape[1])
                scales[j] = max(np.sqrt(variance), ROUNDING_NOISE)
    return fits, scales, likelihood


def pruned_mixture(rows: Array, fits: Array, scales: Array) -> tuple[Array, Array]:
    """The mixture without the fits, tried last to first, that the Bayesian information criterion rejects."""
    fits, scales, likelihood = refit_mixture(rows, fits, scales)
    penalty = (rows.shape[1] + 1) / 2 * np.log(len(rows))
    for j in reversed(range(len(fits))):
        if len(fits) > 1:
            fewer = refit_mixture(rows, np.delete(fits, j, axis=0), np.delete(scales, j))
            if fewer[2] > likelihood - penalty:
                fits, scales, likelihood = fewer
    return fits, scales
