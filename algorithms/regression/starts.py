"""Where the rounds of the program start, and which start's answer goes on."""

from collections.abc import Sequence
from dataclasses import replace
from math import sqrt

import numpy as np
from scipy.special import ndtri

from sosproof.algorithms.common.rows import (
    clipped_variance,
    isotropic_map,
    moment_peaks,
    raised,
    shrink_rows,
    unit_rows,
)
from sosproof.algorithms.common.validation import Array
from sosproof.algorithms.regression.anchored import Anchor
from sosproof.algorithms.regression.sample import ROUNDING_NOISE, Sample
from sosproof.programs import certified

_PAIR_DIMENSION = 32  # the pair's matrix has this order squared over 2, and takes a second here
_SKEW_STARTS, _SKEW_STEPS = 5, 30  # of the tensor power method
_LONG = 2  # median lengths; longer rows are shortened before a plain fit or whitening
_LEEWAY = 2.5  # times the ratio of variances that trimming a Gaussian along one direction gives


def column_start(sample: Sample) -> Anchor:
    """The median as the fit, and the columns' own axes. A clump shows there unless they are correlated."""
    size = sample.design.shape[1]
    return Anchor(np.zeros(size), np.eye(size))


def plain_start(sample: Sample) -> Anchor:
    return Anchor.of(_shortened(sample), sample.weights)


def clump_start(sample: Sample) -> Anchor:
    """A start that no linear map of the columns can hide a clump from."""
    white, mass = _white(sample), sample.weights / sample.weights.mean()
    directions, (n, size) = unit_rows(white), white.shape
    if size > _PAIR_DIMENSION or n < size * (size + 1):
        choices = _clump_scores(white, mass)
    else:
        choices = [white @ normal for normal in _pair_of_hyperplanes(directions, mass)]
    thinnest = min(
        map(sample.nearest, choices), key=lambda kept: np.linalg.eigvalsh(directions.T * kept @ directions)[0]
    )
    return Anchor.of(_shortened(sample), thinnest)


def _clump_scores(white: Array, mass: Array) -> list[Array]:
    """Where the pair is out of reach: two scores that are large in a clump.

    A tight clump crowds its direction, which shows in the fourth moments. A wide one skews the rows.
    """
    directions = unit_rows(white)
    squares = np.square(directions @ directions.T)
    np.fill_diagonal(squares, 0)
    rows = directions * mass[:, None]
    leading = np.linalg.eigh(rows.T @ squares @ rows)[1].T[-_SKEW_STARTS:]  # of the unfolded third moments
    rows = directions * np.cbrt(mass)[:, None]
    peaks = moment_peaks(rows, leading, 3, _SKEW_STEPS)
    along = white @ peaks[np.sum(raised(peaks @ rows.T, 3), axis=1).argmax()]
    return [np.square(squares) @ mass + mass, along - along.min()]


def _pair_of_hyperplanes(directions: Array, mass: Array) -> tuple[Array, Array]:
    """The normals of the quadric nearest to all rows. One half can pass through clumps or a rival fit."""
    solution = certified("pair_of_hyperplanes").solve(
        z=directions, mass=mass, minimize="E_i[mass[i]*<z[i], Q*z[i]>^2]", checked=False
    )
    # Q and -Q are equally likely, so a Gaussian matrix picks the sign. And p^2 - q^2 is (p + q)(p - q).
    noise = np.random.default_rng(0).normal(size=(directions.shape[1],) * 2)
    values, axes = np.linalg.eigh(solution.given(P=noise + noise.T)("<P, Q>*Q"))
    p, q = (sqrt(abs(values[end])) * axes[:, end] for end in (0, -1))
    return p + q, p - q


def _white(sample: Sample) -> Array:
    """The rows made isotropic, less the effect of tied columns: a dummy is itself a pair of hyperplanes."""
    tied, sizes = np.r_[sample.tied, False], np.abs(sample.rows).max(axis=1).clip(1e-300)
    factors = (np.sqrt(sample.weights) * np.abs(_shortened(sample).rows).max(axis=1) / sizes)[:, None]
    rows, dummies = sample.rows[:, ~tied], sample.rows[:, tied]
    dummies = dummies - np.average(dummies, axis=0, weights=factors[:, 0] ** 2)
    rows = rows - dummies @ np.linalg.lstsq(factors * dummies, factors * rows)[0]
    return np.asarray(rows @ isotropic_map(factors * rows, 1e-6))


def _shortened(sample: Sample) -> Sample:
    lengths = np.linalg.norm(sample.rows, axis=1)
    return replace(
        sample, rows=shrink_rows(sample.rows, _LONG * np.median(lengths[lengths > 0].tolist() or 1))
    )


def best(sample: Sample, anchors: Sequence[Anchor]) -> int:
    """The least trimmed loss, charged for rows that reach much further in x than another anchor's.

    Hypercontractive rows have about the least second moments, in every direction, of any that overlap them.
    The loss alone would prefer a fit through far outliers along a direction in which the others hardly vary.
    """

    def stretch(own: Array, other: Array) -> float:
        return float(np.linalg.norm(np.linalg.solve(own, other), 2) ** 2)

    edge = ndtri(1 - max(sample.share, 1e-9) / 2)
    usual = _LEEWAY / clipped_variance(edge)
    costs = [
        max(sample.trimmed_loss(anchor.slopes), sample.total * ROUNDING_NOISE**2)
        * max(usual, *(stretch(anchor.whitening, other.whitening) for other in anchors))
        for anchor in anchors
    ]
    return int(np.argmin(costs))
