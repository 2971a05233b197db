"""Showing exactly that an objective has no lower bound, by a curve that a descent suggests."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from math import prod

import numpy as np
from flint import fmpq, fmpq_mpoly, fmpq_poly

from sosproof.algebra import Polynomial, variable
from sosproof.sdp.program import Floats
from sosproof.search.exact.numbers import exact_floats, roundings
from sosproof.search.points.branches import Branches
from sosproof.search.points.candidates import FAR, Candidates
from sosproof.search.run.budget import Budget

Curve = list[fmpq_poly]  # each atom as a polynomial in t
# Each subset of the coordinates is solved for with each guess, so the attempts grow exponentially.
_MOST_ATOMS_SOLVED_FOR, _MOST_GUESSES, _MOST_ATTEMPTS = 16, 12, 600


def escaping_curve(candidates: Candidates, budget: Budget, along_axes: bool = False) -> list[str] | None:
    """A curve that is feasible for all large t, and on which the objective tends to minus infinity."""
    origins = [[fmpq(0)] * len(candidates.atoms), *(c.point for c in candidates.found if c.is_simple)][:4]
    guesses: dict[str, Curve] = {}
    scaling = [candidates.frame[atom] for atom in candidates.atoms]
    for x in _far_points(candidates, along_axes):
        for curve in _curves_towards(x, origins):
            signs = ((r, _along(r.polynomial, candidates, curve)) for r in candidates.relations)
            # The constraints come first, since an objective can be far longer.
            if all(r.allows(p.leading_coefficient()) for r, p in signs) and _falls(candidates, curve):
                t = variable("t")
                stated = (centre + radius * p for p, (centre, radius) in zip(curve, scaling, strict=True))
                return [str(Polynomial.sum(t**k * c for k, c in enumerate(p.coeffs()))) for p in stated]
            guesses[str(curve)] = curve
    if not guesses or len(candidates.atoms) > _MOST_ATOMS_SOLVED_FOR:
        return None
    simplest = sorted(guesses.values(), key=lambda c: sum(a.height_bits() for p in c for a in p.coeffs()))
    branches = Branches(candidates.objective, candidates.relations, candidates.atoms)
    for given, equations in islice(_completions(branches, simplest[:_MOST_GUESSES]), _MOST_ATTEMPTS):
        budget.check()
        if texts := branches.escape(given, equations, scaling):
            return texts
    return None


def _falls(candidates: Candidates, curve: Curve) -> bool:
    along = _along(candidates.objective, candidates, curve)
    return bool(along.degree() > 0 > along.leading_coefficient())


def _far_points(candidates: Candidates, along_axes: bool) -> list[Floats]:
    """Where descents ran off to, and on request a point far along each axis, since a descent can stall."""
    points = candidates.runaways[-24:] + [c.x for c in candidates.found[:2] if np.abs(c.x).max() > FAR]
    if along_axes and len(candidates.atoms) <= _MOST_ATOMS_SOLVED_FOR:
        axes = 10 * FAR * np.eye(len(candidates.atoms))
        points += [*axes[np.isinf(candidates.high)], *-axes[np.isinf(candidates.low)]]
    return points


def _completions(
    branches: Branches, guesses: Sequence[Curve]
) -> Iterator[tuple[list[fmpq_poly | None], list[fmpq_mpoly]]]:
    """Guesses with some coordinates left to the equalities, then also to a boundary, a valley or 1/t."""
    pairs = list(zip(branches.constraints, branches.relations, strict=True))
    equalities, places = [p for p, r in pairs if r.kind == "=="], range(branches.time)
    edges = [p if r.kind == ">=" else p * branches.t - 1 for p, r in pairs if r.kind != "=="]
    floors = [slope for k in places if not (slope := branches.objective.derivative(k)).is_constant()]
    decays = [branches.ring.gen(k) * branches.t + sign for k in places for sign in (-1, 1)]
    for more in [[], *([p] for p in (*edges, *floors, *decays)), *map(list, combinations(edges, 2))]:
        equations = equalities + more
        moves = any(p.degrees()[branches.time] for p in more)
        for free in islice(
            combinations(places, min(len(equations), len(places) - 1 + moves)), _MOST_ATTEMPTS
        ):
            if free and all(any(h.degrees()[k] for k in free) for h in equations):
                givens = ([None if k in free else p for k, p in enumerate(curve)] for curve in guesses)
                for given in {
                    str(g): g for g in givens if moves or any(p and p.degree() for p in g)
                }.values():
                    yield given, equations


def _curves_towards(x: Floats, origins: Sequence[Sequence[fmpq]]) -> Iterator[Curve]:
    size = np.abs(x).max()
    if not np.isfinite(size):
        return
    for direction in roundings(exact_floats(x / size), [1, 2, 4]):
        beside = [
            fmpq(0) if d else round(c * 8) / fmpq(8) for c, d in zip(x.tolist(), direction, strict=True)
        ]
        for origin in (*origins, beside):
            yield [fmpq_poly([a, d]) for a, d in zip(origin, direction, strict=True)]
    for top in (2, 3, 4):  # coordinates that grow as different powers
        for t in {size ** (1 / top), *np.abs(x[np.abs(x) > 10])[:3]}:
            powers = np.rint(np.log(np.abs(x).clip(min=1)) / np.log(t)).astype(int)
            for factors in roundings(exact_floats(x / t**powers), [1, 4]) if powers.max() == top else ():
                yield [
                    fmpq_poly([0] * power + [c]) for c, power in zip(factors, powers.tolist(), strict=True)
                ]


def _along(p: Polynomial, candidates: Candidates, curve: Curve) -> fmpq_poly:
    at = dict(zip(candidates.atoms, curve, strict=True))
    return sum(
        (prod([at[a] ** e for a, e in m], start=fmpq_poly([c])) for m, c in p.terms.items()), fmpq_poly(0)
    )
