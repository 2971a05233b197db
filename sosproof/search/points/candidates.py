"""The feasible points of an optimisation problem that are known so far: refined, simplified and checked."""

from collections.abc import Mapping, Sequence
from math import inf, prod
from typing import NamedTuple

import numpy as np
from flint import fmpq
from scipy import optimize

from sosproof.algebra import Atom, Call, Polynomial, Relation
from sosproof.algebra.polynomial import ZERO
from sosproof.moments.box import linear_box
from sosproof.sdp.program import Floats
from sosproof.search.exact.points import roundings
from sosproof.search.points.counterexample import ON_FLOATS
from sosproof.search.points.exact_solutions import exact_floats
from sosproof.search.points.explorer import grid
from sosproof.search.points.landscape import Landscape
from sosproof.search.points.polish import polished
from sosproof.search.run.budget import Budget

FAR = 1e3  # times the start's size: a descent that goes this far may be running away
_ROUNDING_ERROR = 1e-12  # of a constraint, beside the sum of its terms' sizes
_MOST_FOR_DENSE_DESCENT = 150


class Candidate(NamedTuple):
    value: fmpq  # the objective at `point`, exactly
    point: list[fmpq]
    x: Floats
    is_simple: bool  # it has small denominators, and meets the constraints exactly
    is_inside: bool  # it also meets the strict constraints, and not just their closure


class Candidates:
    def __init__(self, objective: Polynomial, relations: Sequence[Relation], atoms: Sequence[Atom]) -> None:
        self.objective, self.atoms = objective, list(atoms)
        self.relations = sorted(relations, key=lambda relation: relation.kind != "==")
        self.equalities = sum(relation.kind == "==" for relation in relations)
        varying, constraints = objective - objective.constant_term, [r.polynomial for r in self.relations]
        self.landscape, self.slope = Landscape([varying, *constraints], atoms), Landscape([varying], atoms)
        self.is_box = all(
            r.kind != "==" and len(r.polynomial.atoms) == 1 == r.polynomial.total_degree for r in relations
        )
        self.low, self.high = linear_box(self.relations, self.atoms)
        alone = {r.polynomial.atoms for r in relations if r.kind == "=="}
        self.is_discrete = [frozenset([atom]) in alone for atom in self.atoms]
        self.random = np.random.default_rng(0)
        self.found: list[Candidate] = []  # the best first
        self.runaways: list[Floats] = []
        self._seen = np.zeros((0, len(self.atoms)))
        self._calls = sorted(
            ((k, a) for k, a in enumerate(atoms) if isinstance(a, Call)), key=lambda c: c[1].depth
        )

    def explore_grid(self) -> None:
        points = grid(len(self.atoms))[: 1 + 2_000_000 // (1 + len(self.landscape.owners))]
        feasible, values = self._feasible(points)
        least = values[feasible].min(initial=inf)
        for x in points[feasible & (values <= least + 1e-12 * abs(least))][:32]:
            self.admit(x)

    def explore(self, starts: int, budget: Budget) -> None:
        """Descend from random points of the box, and of several sizes where it is open."""
        closed = np.isfinite(self.low) & np.isfinite(self.high)
        for k in range(starts):
            x = self.random.normal(size=len(self.atoms)) * (1, 0.3, 3, 1, 10)[k % 5]
            x = np.where(x < self.low, self.low + abs(x), np.where(x > self.high, self.high - abs(x), x))
            x[closed] = self.random.uniform(self.low[closed], np.maximum(self.low, self.high)[closed])
            self.refine(x, budget)

    def refine(self, start: Floats, budget: Budget) -> None:
        budget.check()
        x = start
        for _ in range(3):
            if not np.isfinite(x).all():
                return
            size, x = max(1, np.abs(x).max(initial=0)), self._descended(x)
            if not np.abs(x).max(initial=0) > FAR * size:
                self.admit(self._projected(x))
                return
            self.runaways.append(x)
        self.admit(self._projected(x))

    def _descended(self, x: Floats) -> Floats:
        if not self.is_box:
            dense = len(x) <= _MOST_FOR_DENSE_DESCENT
            return self.landscape.descend(x, self.equalities) if dense else x.clip(self.low, self.high)
        if (self.low > self.high).any():
            return x
        reach = 10 * FAR * max(1, np.abs(x).max())
        found = optimize.minimize(
            lambda y: tuple(part[0].copy() for part in self.slope.at(y)),
            x,
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(np.clip(-reach, self.low, self.high), np.clip(reach, self.low, self.high)),
            options={"maxiter": 500, "maxfun": 750, "ftol": 1e-16, "gtol": 1e-12, "maxls": 12},
        )
        return np.asarray(found.x)

    def _projected(self, x: Floats) -> Floats:
        """Newton's method on the equalities and on the inequalities that have been violated."""
        active = np.arange(len(self.relations)) < self.equalities
        for _ in range(0 if self.is_box else 40):
            values, jacobian = (part[1:] for part in self.landscape.at(x))
            active |= values < 0
            if not np.isfinite(jacobian).all() or not np.isfinite(values).all() or not active.any():
                break
            step = np.linalg.lstsq(jacobian[active], values[active])[0]
            x = x - step
            if np.abs(step).max(initial=0) <= 1e-15 * np.abs(x).max(initial=0):
                break
        return x

    def _polished(self, x: Floats) -> Floats | None:
        if self.is_box:
            return x
        values, sizes = (part[0, 1:] for part in self.landscape.on_points(x[None]))
        is_tight = values <= _ROUNDING_ERROR * sizes
        moved = polished(
            x, [r for r, tight in zip(self.relations, is_tight, strict=True) if tight], self.atoms
        )
        return moved if moved is None or self._feasible(moved[None])[0][0] else x

    def _feasible(self, points: Floats) -> tuple[np.ndarray, Floats]:
        """Which points meet the constraints to rounding error, and the objective in the landscape's unit."""
        values, sizes = self.landscape.on_points(points)
        slack = values[:, 1:].copy()
        slack[:, : self.equalities] = -np.abs(slack[:, : self.equalities])
        feasible = (slack >= -_ROUNDING_ERROR * sizes[:, 1:]).all(axis=1)
        return np.asarray(feasible & np.isfinite(sizes).all(axis=1)), values[:, 0]

    def admit(self, x: Floats) -> None:
        if not np.isfinite(x).all() or self._is_near(self._seen, x, 1e-9).any():
            return
        candidate = self._checked(self._with_calls_evaluated(x))
        if candidate is None:
            return
        self._seen = np.vstack([self._seen, x])
        near = self._is_near(
            np.array([c.x for c in self.found]).reshape(len(self.found), len(x)), candidate.x, 1e-3
        )
        rivals = [c for c, is_near in zip(self.found, near, strict=True) if is_near]
        others = [c for c, is_near in zip(self.found, near, strict=True) if not is_near]
        best = min([*rivals, candidate], key=lambda c: c.value - c.is_simple * abs(c.value) / 10**10)
        self.found = sorted([*others, best], key=lambda c: c.value)[:200]

    def _with_calls_evaluated(self, x: Floats) -> Floats:
        """The equation that defines a call fixes its value poorly where it has a double root."""
        x = x.copy()
        for k, atom in self._calls:
            first, *rest = (as_float(self.value(p, exact_floats(x))) for p in atom.arguments)
            value = ON_FLOATS[atom.function](first, *rest)
            x[k] = value if np.isfinite(value) else x[k]
        return x

    def moved_inside(self, candidate: Candidate) -> Candidate | None:
        """The point or, if it is only in the closure of the feasible set, a feasible one right beside it."""
        if candidate.is_inside:
            return candidate
        (values, jacobian), step = self.landscape.at(candidate.x), 1e-9 * max(1, np.abs(candidate.x).max())
        strict = np.array([r.kind == ">" for r in self.relations])
        tight = (np.abs(values[1:]) <= step) | (np.arange(len(strict)) < self.equalities)
        newton = np.linalg.lstsq(jacobian[1:][tight], (2 * step * strict - values[1:])[tight])[0]
        aside = step * np.sqrt(np.arange(1, len(newton) + 1))  # for a constraint with no slope, as x^2 > 0
        for move in (newton, newton + aside, newton - aside):
            point = exact_floats(x := self._with_calls_evaluated(candidate.x + move))
            if self._feasible(x[None])[0][0] and all(
                self.value(r.polynomial, point) > 0 for r in self.relations if r.kind == ">"
            ):
                return Candidate(self.value(self.objective, point), point, x, False, True)
        return None

    @staticmethod
    def _is_near(points: Floats, x: Floats, distance: float) -> np.ndarray:
        reach = distance * np.maximum(np.abs(points), np.abs(x)).max(axis=1, initial=0)
        return np.asarray(np.abs(points - x).max(axis=1, initial=0) <= reach)

    def _checked(self, x: Floats) -> Candidate | None:
        """A simple rational point that is feasible and as good as x; else x, if that is feasible."""
        without_noise = np.where(np.abs(x) < 1e-9 * max(1, np.abs(x).max(initial=0)), 0, x)
        versions = np.array([x, without_noise])
        (feasible, levels), (values, sizes) = self._feasible(versions), self.landscape.on_points(versions)
        enough = levels[0] + 1e-13 * sizes[0, 0] if feasible[0] else levels[0] + 1e-8 * max(1, sizes[0, 0])
        for point in roundings(exact_floats(x), [1, 2, 3, 5, 7]):
            simple = np.array(list(map(float, point)))
            errors = zip(point, np.abs(simple - x), strict=True)
            if not all(c.q <= 6 or (c.q <= 10**4 and 300 * error * int(c.q) ** 2 < 1) for c, error in errors):
                continue  # it is near by chance
            (is_feasible,), (level,) = self._feasible(simple[None])
            if (
                is_feasible
                and level <= enough
                and not (self.is_box and feasible[0] and self._is_worse(point, x))
            ):
                signs = [self.value(r.polynomial, point) for r in self.relations]
                if all(s == 0 or r.allows(s) for r, s in zip(self.relations, signs, strict=True)):
                    inside = all(map(Relation.allows, self.relations, signs))
                    return Candidate(self.value(self.objective, point), point, simple, True, inside)
        for k in (1, 0):
            if feasible[k] and levels[k] <= enough and (near := self._polished(versions[k])) is not None:
                strict = np.array([False, *(r.kind == ">" for r in self.relations)])
                inside = bool((values[k] > 1e3 * _ROUNDING_ERROR * sizes[k])[strict].all())
                point = exact_floats(near)
                return Candidate(self.value(self.objective, point), point, near, False, inside)
        return None

    def _is_worse(self, point: Sequence[fmpq], x: Floats) -> bool:
        """Where large terms cancel, floats cannot tell."""
        value = self.value(self.objective, exact_floats(x))
        return self.value(self.objective, point) > value + (1 + abs(value)) / 10**9

    def value(self, p: Polynomial, point: Sequence[fmpq]) -> fmpq:
        return value_at(dict(zip(self.atoms, point, strict=True)), p)


def value_at(point: Mapping[Atom, fmpq], p: Polynomial) -> fmpq:
    return sum([prod([point[atom] ** e for atom, e in m], start=c) for m, c in p.terms.items()], ZERO)


def as_float(value: fmpq) -> float:
    return float(max(-fmpq(10**308), min(value, fmpq(10**308))))
