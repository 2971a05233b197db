"""The library's program `densest_subspace` on data: a round's proposal, and a bound on what is left."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sosproof.algorithms.common import lists
from sosproof.algorithms.common.guarantee import Guarantee
from sosproof.algorithms.common.rows import balancing_map, unit_rows
from sosproof.algorithms.common.validation import Array
from sosproof.algorithms.guarantees.list_promise import Promise
from sosproof.programs import CertifiedSolution

VIEW = 12  # the most directions that the relaxation sees: its block then has order 79
# Of Tyler's iteration. They spread a clump, which would outscore a subspace; more would spread that too.
_BALANCING_ROUNDS = 2
_EXPLAINED = 4  # a row is explained within twice the distance that holds most of the best entry's rows
_NOISE = 0.1  # the least root mean square sine that the promise allows the inliers


def sines(basis: Array, U: Array) -> Array:
    """Of the angles from unit rows to a subspace, or to each of a stack."""
    off = U - U @ basis.mT @ basis
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", off, off)))


def principal_axes(U: Array, weights: Array, rank: int) -> Array:
    """Orthonormal rows that span the subspace nearest to the weighted rows of U."""
    return np.asarray(np.linalg.eigh((U.T * weights) @ U)[1][:, : -rank - 1 : -1].T)


def slope(columns: int, rank: int) -> float:
    """The h for which the peak `1 - h*sine^2` is least, in mean square, on a uniform sphere."""
    return round((columns + 2) / (columns + 2 - rank), 4)


def _solve(U: Array, copies: Array, rank: int, **settings: Any) -> CertifiedSolution:
    # At so few digits SCS needs some 50 steps here, and a third less time than our own ADMM.
    return lists.solve_peak(
        "densest_subspace", solver="scs", x=U, p=copies, r=rank, h=slope(U.shape[1], rank), **settings
    )


def decode(
    U: Array, sample: lists.Sample, rank: int, share: float, progress: Callable[[str], None]
) -> tuple[Array, list[CertifiedSolution]]:
    """A basis from each round, and each round's solution."""
    solutions, is_wide = [], U.shape[1] > VIEW

    def propose(left: Array, mass: float) -> Array:
        seen = np.flatnonzero(left)
        progress(f"solving on {len(seen)} rows")
        V, own = unit_rows(U @ balancing_map(U[seen], _BALANCING_ROUNDS)), rank
        if is_wide:
            V, own = unit_rows(V @ principal_axes(V, left, VIEW).T), min(rank, VIEW // 2)
        solutions.append(E := _solve(V, left / left.mean(), own))
        # Weighing by a row's peak stands for conditioning on it, and picks one subspace out of a blend.
        blends = np.r_[[E("P")], E("peak[i]*P")[seen[:: 1 + len(seen) // lists.CONDITIONINGS]]]
        heights = np.linalg.eigh(blends)[1][:, :, -own:].mT.reshape(-1, V.shape[1]) @ V.T
        gaps = 1 - np.square(heights, out=heights).reshape(len(blends), own, -1).sum(axis=1).clip(max=1)
        return np.asarray(gaps[lists.trimmed_loss(gaps, left, mass).argmin()])

    decoder = lists.Decoder(
        propose, lambda w: principal_axes(U, w, rank), lambda B: sines(B, U) ** 2, is_wide
    )
    rounds = decoder.rounds(sample.copies, share, (rank + 1) / sample.size)
    return np.array([found.entry for found in rounds]), solutions


def promise(bases: Array, X: Array, sample: lists.Sample, share: float) -> Promise:
    """It is about distances, since the angles of short noisy rows have heavy tails."""
    U = unit_rows(X)
    lengths = np.minimum(np.sum(X * U, axis=1), 1e150)
    gaps = (sines(bases, U) * lengths) ** 2
    # A row is no farther from any subspace than from the origin.
    typical = np.average(lengths**2, weights=lists.nearest(gaps[0], sample.copies, share))
    return Promise(bases, gaps, sample, share, bases.shape[1], np.sqrt(typical), "subspace", "distance")


def guarantee(promise: Promise, U: Array) -> Guarantee:
    """The kept rows leave little, or the relaxation finds no subspace in what they leave: the better."""
    covered, copies, rank = promise.by_coverage(), promise.sample.copies, promise.freedom
    reaches = lists.farthest_kept(promise.gaps, copies, lists.COVERED * promise.share)
    count = int(np.flatnonzero(reaches <= _EXPLAINED * reaches.min())[-1]) + 1
    mass = float(np.mean(copies * (promise.gaps[:count].min(axis=0) <= _EXPLAINED * reaches.min())))
    if U.shape[1] > VIEW or mass > 0.99:
        return covered
    kept = lists.solve_nearest(promise.gaps[:count], copies, mass)[0]("p[i]*w[i]")
    E = _solve(U, (copies - kept).clip(0), rank, tolerance=1e-4, max_iterations=2000)
    attained = np.sqrt(kept @ sines(promise.entries[:count], U).min(axis=0) ** 2 / kept.sum())
    noise = max(_NOISE, 2 * float(attained))
    missed = E.given(noise=promise.share * noise**2).conclusion.right + E.residuals.gap
    if not E.accurate or missed >= promise.share:
        return covered
    also = f"their angles to their own subspace have a root mean square sine of at most {noise:.3g}, "
    return min(covered, promise.given(count, mass, missed, also), key=lambda found: found.radius)
