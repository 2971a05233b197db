"""Plain numerics after the rounding: C-steps, the noise scale, and expectation-maximisation."""

import numpy as np
from scipy.special import logsumexp

from sosproof.algorithms.common.lists import Round, farthest_kept, nearest, trimmed_loss
from sosproof.algorithms.common.rows import isotropic_map
from sosproof.algorithms.common.validation import Array
from sosproof.algorithms.regression.list_search import squared_residuals
from sosproof.algorithms.regression.polish import CUTOFF, TRUNCATION
from sosproof.algorithms.regression.sample import ROUNDING_NOISE, least_squares

_STEPS = 50  # a limit on each loop's time
_ALONE = 0.99  # in leverage
_BENDS, _LEVERAGE = 40, 0.1  # the most dropped rows that a fit is bent through, and their least leverage


def concentrated(rows: Array, found: Round) -> Round:
    """Rousseeuw and Van Driessen's C-steps (Technometrics, 1999). None raises the trimmed loss."""
    slopes, kept = found.entry, np.zeros(len(rows))
    for _ in range(_STEPS):
        kept, before = nearest(squared_residuals(rows, slopes), found.left, found.core), kept
        if np.allclose(kept, before):
            break
        fits = _bent(rows, least_squares(rows, kept), kept, found.left)
        slopes = fits[trimmed_loss(squared_residuals(rows, fits), found.left, found.core).argmin()]
    return found._replace(entry=slopes)


def _bent(rows: Array, slopes: Array, kept: Array, left: Array) -> Array:
    """The fit, and the same bent through each of the dropped rows that it knows least about.

    C-steps alone never regain a rare category whose rows they have dropped, or have fitted by an outlier.
    """
    dropped, held = rows[(left > 0) & (kept == 0)], rows[kept > 0, :-1]
    whitening = isotropic_map(held, 1e-6)
    # A row that alone fixes a direction is given up, or the bend would turn the other slopes to spare it.
    if 0 < np.sum(shared := np.sum((held @ whitening) ** 2, axis=1) < _ALONE * len(held)) < len(held):
        whitening = isotropic_map(held[shared], 1e-6)
    white = dropped[:, :-1] @ whitening
    lengths = np.hypot.reduce(white, axis=1, initial=0)
    far = np.argsort(-lengths, kind="stable")[:_BENDS]
    far = far[(lengths[far] > np.sqrt(_LEVERAGE * np.count_nonzero(kept))) & (lengths[far] < 1e12)]
    steps = (dropped[far, -1] - dropped[far, :-1] @ slopes) / lengths[far] ** 2
    return np.vstack([slopes, slopes + steps[:, None] * white[far] @ whitening.T])


def noise_scale(rows: Array, found: Round, most: float, count: float) -> float:
    """The deviation of the residuals around a fit. It grows outwards from the core, up to the mass `most`.

    A weight of 1 stands for `count` rows.
    """
    gaps = squared_residuals(rows, found.entry)
    core, reach = (count * nearest(gaps, found.left, mass) for mass in (found.core, most))
    kept = core
    for _ in range(_STEPS):
        variance = kept @ gaps / max(kept.sum() - len(found.entry), 1) / TRUNCATION
        kept, before = np.maximum(core, reach * (gaps <= CUTOFF**2 * variance)), kept
        if np.array_equal(kept, before):
            break
    return max(float(np.sqrt(variance)), ROUNDING_NOISE)


def refit_mixture(rows: Array, counts: Array, fits: Array, scales: Array) -> tuple[Array, Array, float]:
    """Expectation-maximisation for fits with Gaussian noise, beside a flat background for the other rows.

    It returns the fits, their deviations and the log-likelihood.
    """
    fits, scales = fits.copy(), scales.copy()
    shares = np.full(len(fits) + 1, 1 / (len(fits) + 1))
    median = farthest_kept(np.abs(rows[:, -1]), counts, counts.mean() / 2)
    background = np.full((1, len(rows)), -np.log(8 * max(float(median), 0.1)))
    likelihood = -np.inf
    for _ in range(_STEPS):
        sizes = np.minimum(np.sqrt(squared_residuals(rows, fits)) / scales[:, None], 1e6)
        density = np.r_[-(sizes**2) / 2 - np.log(np.sqrt(2 * np.pi) * scales)[:, None], background]
        density += np.log(shares)[:, None]
        each = logsumexp(density, axis=0)
        likelihood, before = float(counts @ each), likelihood
        if likelihood < before + 1e-5 * counts.sum():
            break
        weights = counts * np.exp(density - each)
        shares = np.maximum(weights.sum(axis=1) / counts.sum(), 1e-3)
        for j, weight in enumerate(weights[:-1]):
            if weight.sum() > 2 * rows.shape[1]:  # fewer rows would be fitted exactly, by chance
                fits[j] = least_squares(rows, weight)
                variance = weight @ squared_residuals(rows, fits[j]) / (weight.sum() - fits.shape[1])
                scales[j] = max(np.sqrt(variance), ROUNDING_NOISE)
    return fits, scales, likelihood


def pruned_mixture(rows: Array, counts: Array, fits: Array, scales: Array) -> tuple[Array, Array]:
    """The mixture without the fits, tried last to first, that the Bayesian information criterion rejects."""
    fits, scales, likelihood = refit_mixture(rows, counts, fits, scales)
    penalty = (rows.shape[1] + 1) / 2 * np.log(counts.sum())
    for j in reversed(range(len(fits))):
        if len(fits) > 1:
            fewer = refit_mixture(rows, counts, np.delete(fits, j, axis=0), np.delete(scales, j))
            if fewer[2] > likelihood - penalty:
                fits, scales, likelihood = fewer
    return fits, scales
