"""Points from a pseudo-distribution. They are only starts for a descent, so none needs to be right."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import comb

import numpy as np

from sosproof.algebra import Polynomial, Variable
from sosproof.moments import BeyondDegree, PseudoDistribution
from sosproof.moments.reduction import monomials
from sosproof.sdp.program import Floats

_RANK_TOLERANCE = 1e-4  # moments are good to about the root of a solver's tolerance
_LARGEST_BASIS, _MOST_ATOMS = 300, 64


def pseudo_mean(E: PseudoDistribution, variables: Sequence[Variable]) -> Floats:
    """With 0 for a variable whose first moment the program does not have."""
    with suppress(BeyondDegree):
        return E.mean(list(map(Polynomial.of, variables)))
    half = len(variables) // 2
    return (
        np.concatenate([pseudo_mean(E, variables[:half]), pseudo_mean(E, variables[half:])])
        if half
        else np.zeros(1)
    )


def atoms_of(E: PseudoDistribution, variables: Sequence[Variable]) -> Iterator[Floats]:
    """The support of a flat E, by Henrion and Lasserre's common eigenvectors of the multiplications."""
    rank = 1
    with suppress(BeyondDegree):
        for degree in range(1, ((E.degree or 0) + 1) // 2):
            if comb(len(variables) + degree, degree) > _LARGEST_BASIS:
                return
            basis = monomials(variables, degree)
            values, vectors = np.linalg.eigh(E.outer(basis))
            kept = values > _RANK_TOLERANCE * values[-1]
            if kept.sum() == rank or kept.sum() > _MOST_ATOMS:  # the last degree was flat, or none will be
                return
            rank, whitening = int(kept.sum()), vectors[:, kept] / np.sqrt(values[kept])
            shifts = np.array(
                [whitening.T @ E.outer(basis, times=Polynomial.of(v)) @ whitening for v in variables]
            )
            mixture = np.tensordot(np.random.default_rng(0).normal(size=len(variables)), shifts, 1)
            for vector in np.linalg.eigh(mixture)[1].T:
                yield shifts @ vector @ vector


def gaussian_points(
    E: PseudoDistribution, variables: Sequence[Variable], cliques: Sequence[Sequence[Variable]], count: int
) -> Floats:
    """Rows with the first two moments of E on each clique, drawn given the cliques before it."""
    random, place = np.random.default_rng(0), {v: k for k, v in enumerate(variables)}
    mean = pseudo_mean(E, variables)
    offsets, drawn = np.zeros((count, len(variables))), set[Variable]()
    for clique in cliques:
        old, new = [v for v in clique if v in drawn], [v for v in clique if v not in drawn]
        try:
            covariance = E.covariance(list(map(Polynomial.of, old + new)))
        except BeyondDegree:
            covariance = np.eye(len(clique))
        known, cross = covariance[: len(old), : len(old)], covariance[: len(old), len(old) :]
        slopes = np.linalg.solve(known + 1e-8 * np.eye(len(old)), cross)
        values, vectors = np.linalg.eigh(covariance[len(old) :, len(old) :] - cross.T @ slopes)
        noise = random.normal(size=(count, len(new))) * np.sqrt(values.clip(min=0)) @ vectors.T
        offsets[:, [place[v] for v in new]] = offsets[:, [place[v] for v in old]] @ slopes + noise
        drawn.update(new)
    return np.asarray(mean + offsets)
