"""An optimisation problem restated in a frame that suits a solver, and the way back as proof steps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from math import log2, log10

import numpy as np
from flint import fmpq

from sosproof import kernel
from sosproof.algebra import Polynomial, Relation, Variable, substitute
from sosproof.algebra.numbers import binary_exponent
from sosproof.algebra.polynomial import ONE
from sosproof.algebra.substitution import map_atoms
from sosproof.kernel import Step
from sosproof.moments.frame import Frame, unit_of
from sosproof.sdp.program import Floats
from sosproof.search.points.candidates import Candidates, value_at
from sosproof.search.reductions.goal import discharge


class ScaledProblem:
    """Variables u with `atom = centre + scale * u`, in which the numbers that matter are near 1."""

    def __init__(
        self, problem: Candidates, facts: Sequence[Step], centres: Sequence[fmpq], scales: Sequence[fmpq]
    ) -> None:
        self.centres, self.scales, self.atoms = list(centres), list(scales), problem.atoms
        self.variables = [
            a if isinstance(a, Variable) else Variable(f"the call {k}") for k, a in enumerate(self.atoms)
        ]
        self._calls = {u: Polynomial.of(a) for a, u in zip(self.atoms, self.variables, strict=True) if a != u}
        self.frame = Frame(dict(zip(self.variables, zip(centres, scales, strict=True), strict=True)))
        moved = self._inward(problem.objective)
        self.offset = moved.constant_term
        size = unit_of(moved - self.offset)
        self.unit = fmpq(10) ** round(-binary_exponent(size) * log10(2))
        self.objective = (moved - self.offset) / self.unit
        self.given, self.facts, self.relations = facts, [], []
        for fact in facts:
            moved = self._inward(fact.polynomial)
            factor = ONE if 1 <= 4 * unit_of(moved) <= 16 else unit_of(moved)
            self.facts.append(fact if factor == 1 else kernel.add([fact], [factor]))
            self.relations.append(Relation(moved.scaled(factor), fact.conclusion.kind))

    @staticmethod
    def around_box(problem: Candidates, facts: Sequence[Step]) -> ScaledProblem:
        """A bounded atom ranges over about [-1, 1], and so do the best points in the others."""
        points = np.array([c.x for c in problem.found[:4]] or [np.zeros(len(problem.atoms))])
        closed = np.isfinite(problem.low) & np.isfinite(problem.high) & (problem.low < problem.high)
        low, high = (
            np.where(closed, problem.low, points.min(axis=0)),
            np.where(closed, problem.high, points.max(axis=0)),
        )
        radii = np.where(closed, (high - low) / 2, np.maximum((high - low) / 2, 1))
        is_plain = (radii >= 0.25) & (np.maximum(-low, high) <= 2.5)
        return ScaledProblem._rounded(
            problem, facts, np.where(is_plain, 0, (low + high) / 2), np.where(is_plain, 1, radii)
        )

    def around_best_point(self, problem: Candidates) -> ScaledProblem:
        """There the moments are small, so a solver's error costs least, and SCS needs the fewest steps."""
        best, scales = problem.found[0], np.array(self.scales, dtype=float)
        is_discrete = problem.is_discrete
        spread = np.abs([c.x for c in problem.found[:4]]).max() if len(problem.found) > 1 else 1
        radii = np.minimum(scales, np.maximum(np.clip(spread, 0.5, 1), np.abs(best.x) / 4))
        centres = np.where(is_discrete, np.array(self.centres, dtype=float), best.x)
        return ScaledProblem._rounded(problem, self.given, centres, np.where(is_discrete, scales, radii))

    @staticmethod
    def _rounded(problem: Candidates, facts: Sequence[Step], centres: Floats, radii: Floats) -> ScaledProblem:
        scales = [fmpq(2) ** round(log2(radius)) for radius in radii]
        steps = [
            round(32 * centre / float(scale)) for centre, scale in zip(centres.tolist(), scales, strict=True)
        ]
        return ScaledProblem(
            problem, facts, [k * scale / 32 for k, scale in zip(steps, scales, strict=True)], scales
        )

    def _inward(self, p: Polynomial) -> Polynomial:
        if self._calls:
            names = dict(zip(self.atoms, map(Polynomial.of, self.variables), strict=True))
            p = map_atoms(p, names.__getitem__)
        return self.frame.inward(p)

    def with_unit_for(self, frame: Frame) -> ScaledProblem:
        """With an objective of size about 1 in a further frame."""
        twin, factor = copy(self), frame.unit(self.objective)
        twin.objective, twin.unit = self.objective.scaled(factor), self.unit / factor
        return twin

    def evaluation(self, point: Sequence[fmpq]) -> Callable[[Polynomial], fmpq]:
        """The value of a polynomial in these variables, at a point in the problem's own."""
        places = zip(self.variables, point, self.centres, self.scales, strict=True)
        return partial(value_at, {u: (x - centre) / scale for u, x, centre, scale in places})

    def point(self, u: Floats) -> Floats:
        return np.asarray(np.array(self.centres, dtype=float) + np.array(self.scales, dtype=float) * u)

    def value(self, level: fmpq) -> fmpq:
        return self.offset + self.unit * level

    def restored(self, lemma: Step) -> Step:
        """A theorem in these variables, as one about the problem's own."""
        terms = self._calls | {u: substitute(p, self._calls) for u, p in self.frame.outward_terms.items()}
        step = discharge(kernel.substitute(lemma, terms) if terms else lemma, self.facts)
        return step if self.unit == 1 else kernel.add([step], [self.unit])
