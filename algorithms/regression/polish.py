"""From a program's fit to least squares on its inliers, and the standard errors of that."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtrit

from sosproof.algorithms.common.bands import triangle_of
from sosproof.algorithms.common.copies import reaching
from sosproof.algorithms.common.rows import clipped_variance
from sosproof.algorithms.common.validation import Array
from sosproof.algorithms.regression.sample import ROUNDING_NOISE, Sample

CUTOFF = 3.0  # residuals beyond this many standard deviations mark outliers
TRUNCATION = clipped_variance(CUTOFF)
_STEPS, _EXCHANGES = 50, 40  # limits on the time: the steps of a loop, and the dropped rows that are tried
_MOST_DOUBT = 10  # a row this far out in X would decide the fit alone
_UNUSUAL = 6  # times the mean leverage, which a Gaussian row seldom reaches
_WORSE = 4  # times the trimmed loss; a refit that is worse than this had too few distinct rows
_EDGE = 0.2  # the half-width, relative to the cutoff, in which the residuals' density there is counted
_FLATTEST = 0.5  # a few rows at the cutoff should at most double a standard error


def polished(sample: Sample, slopes: Array, whitening: Array) -> Array:
    """Rows that are far out in X come last: one that met a rough fit by chance would hold it there."""
    usual = np.sum((sample.design @ whitening) ** 2, axis=1) <= _UNUSUAL * len(slopes)
    if sample.weights @ usual > sample.total / 2 and not usual.all():
        inner = readmitted(replace(sample, rows=sample.rows[usual], weights=sample.weights[usual]), slopes)
        slopes = inner if sample.trimmed_loss(inner) <= _WORSE * sample.trimmed_loss(slopes) else slopes
    return readmitted(sample, exchanged(sample, slopes))


def _c_step(sample: Sample, slopes: Array) -> Array:
    """Rousseeuw and Van Driessen's: least squares on the nearest rows, which lowers the trimmed loss."""
    return sample.least_squares(sample.nearest(sample.residuals(slopes)))


def exchanged(sample: Sample, slopes: Array) -> Array:
    """Bend the fit through a dropped row of a rare category, while that lowers its trimmed loss.

    No step of least squares regains a category whose rows were all dropped, or that an outlier fits.
    """
    for _ in range(sample.tied.sum()):
        residuals = sample.residuals(slopes)
        kept = sample.nearest(residuals)
        dropped, whitening = np.flatnonzero(kept == 0), sample.whitening(kept, padded=False)
        white = sample.design[dropped] @ whitening
        leverage = np.sum(white**2, axis=1)
        padded = np.sum((sample.design[dropped] @ sample.whitening(kept)) ** 2, axis=1)
        rare = np.flatnonzero(leverage > np.maximum(sample.keep / 10, 2 * padded))
        # Evenly among them, so that each category has a turn.
        rare = rare[np.argsort(leverage[rare], kind="stable")][:: len(rare) // _EXCHANGES + 1]
        steps = (residuals[dropped[rare]] / leverage[rare])[:, None] * white[rare] @ whitening.T
        bent = min([slopes, *(slopes + steps)], key=sample.trimmed_loss)
        if bent is slopes:
            break
        slopes = _c_step(sample, bent)
    return slopes


def noise_scale(sample: Sample, slopes: Array) -> tuple[float, Any]:
    """The deviation of the residuals around a fit, and the rows within the cutoff: at least those it keeps.

    It grows from the nearest rows outwards, so it needs no knowledge of how many are outliers.
    """
    sizes = np.abs(sample.residuals(slopes))
    kept = sample.nearest(sizes)
    least = sizes[kept > 0].max()
    for _ in range(_STEPS):
        variance = kept @ sizes**2 / sample.spare(kept).sum() / TRUNCATION
        scale = max(float(np.sqrt(variance)), ROUNDING_NOISE)
        kept, before = sample.weights * (sizes <= max(CUTOFF * scale, least)), kept
        if np.array_equal(kept, before):
            break
    return scale, kept > 0


def readmitted(sample: Sample, slopes: Array) -> Array:
    """Least squares on the rows that the fit predicts as well as its own uncertainty lets it.

    A trimmed fit to few rows is too sure of itself, and misses good rows that lie far out in X.
    """
    inside = noise_scale(sample, slopes)[1]
    for _ in range(10):
        kept = sample.weights * inside
        slopes, spare = sample.least_squares(kept), sample.spare(kept)
        sizes = np.abs(sample.residuals(slopes))
        freedom = max(spare.sum() ** 2 / (spare @ sample.repeats), 1)  # Satterthwaite's
        # The median stops outliers that had to be kept from letting the others in.
        typical = 2.5 * median(sizes, kept / sample.repeats) * np.sqrt(1 + len(slopes) / freedom)
        scale = max(min(np.sqrt(kept @ sizes**2 / spare.sum() / TRUNCATION), typical), ROUNDING_NOISE)
        white = sample.design[~inside] @ sample.whitening(kept, padded=False) / np.sqrt(kept.sum())
        sizes[~inside] /= _doubts(np.sum(white**2, axis=1), sample.weights[~inside], len(slopes) / freedom)
        cutoff = max(stdtrit(freedom, ndtr(CUTOFF)) * scale, sizes[sample.nearest(sizes) > 0].max())
        inside, before = sizes <= cutoff, inside
        if np.array_equal(inside, before):
            break
    return slopes


def _doubts(leverages: Array, weights: Array, usual: float) -> Array:
    """The widths of rows' prediction intervals, in deviations. `usual` is the mean leverage of a new row.

    Rows far beyond that share their allowance with all that are half as far, or a clump would bring its own.
    """
    order = np.argsort(leverages)
    beyond = np.cumsum(weights[order][::-1])[::-1]
    crowds = np.maximum(beyond[np.searchsorted(leverages[order], leverages / 4)], 1)
    allowed = np.maximum(np.minimum(leverages, _UNUSUAL * usual), leverages / crowds)
    return np.asarray(np.minimum(np.sqrt(1 + allowed), _MOST_DOUBT))


def median(values: Array, weights: Array) -> float:
    return float(reaching(values, weights, weights.sum() / 2))


def covariance_root(sample: Sample, slopes: Array, inliers: Any, scale: float) -> Array:
    """L, where LL' estimates the covariance of the polished slopes.

    It is MacKinnon and White's HC3 sandwich on the inliers. Rows cross the cutoff as the fit moves, which
    flattens the estimating equation by their density there, as for any M-estimator.
    """
    kept, residuals = sample.weights * inliers, sample.residuals(slopes)
    whitening = sample.whitening(kept, padded=False) / np.sqrt(kept.sum())
    white = sample.design[inliers] @ whitening
    spare = 1 - np.sum(white**2, axis=1)
    # A row that alone fixes a coefficient has no residual, so the common deviation stands in for it.
    errors = np.where(spare > 1e-8, residuals[inliers] / spare.clip(1e-8), scale)
    meat = triangle_of(white * (np.sqrt(kept[inliers]) * errors)[:, None])
    at_edge = np.abs(np.abs(residuals) / (CUTOFF * scale) - 1) < _EDGE
    edge = sample.design[at_edge] @ whitening
    losses, axes = np.linalg.eigh(edge.T * sample.weights[at_edge] @ edge / (2 * _EDGE))
    return np.asarray(whitening @ (axes / np.maximum(1 - losses, _FLATTEST)) @ axes.T @ meat.T)
