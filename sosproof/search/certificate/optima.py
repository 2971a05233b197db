"""The back end for a relaxation whose optimal points are known: a projection onto their face."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from flint import fmpq
from scipy import sparse

from sosproof.algebra import rational
from sosproof.cores import all_cores
from sosproof.moments import CompiledProgram, Dual
from sosproof.moments.parts import Block, Condition, Products
from sosproof.sdp.program import Floats, pack, triangle
from sosproof.sdp.projection import OptimalFace
from sosproof.search.certificate.faces import FAINT, most_across, vanishing_part, widest_gap
from sosproof.search.certificate.interior import Interior
from sosproof.search.certificate.margin import rounded_at
from sosproof.search.certificate.pivots import moments_at
from sosproof.search.certificate.relaxation import Certificate, Optima, Relaxation
from sosproof.search.exact.numbers import decimal_below
from sosproof.search.run.budget import Budget

_CLEAR = 6  # margins over the noise of floats
_LARGE_ORDER = 400  # from here on, a second thread shortens an eigendecomposition


@dataclass
class FaceOfOptima:
    relaxation: Relaxation
    optima: Optima
    budget: Budget

    def certificates(self) -> Iterator[Certificate]:
        compiled, solution = self.relaxation.compiled, self.relaxation.start
        start = None if solution is None else compiled.dual(solution)
        if start and (narrowed := _without_kernel(compiled, start)):
            yield from self._certificates(*narrowed)
        yield from self._certificates(compiled, start)

    def _certificates(self, compiled: CompiledProgram, start: Dual | None) -> Iterator[Certificate]:
        """At the optimal value itself if the points are exact, and just below it."""
        relaxation, optima = self.relaxation, self.optima
        assembly, normalization = compiled.assembly, compiled.normalization.toarray()[0]
        cost = compiled.objective_rows[:1].toarray()[0]
        moments = moments_at(assembly, optima.points)
        with all_cores() if max(assembly.cones.psd, default=0) >= _LARGE_ORDER else nullcontext():
            metric = _metric(compiled)
            face = OptimalFace(sparse.diags_array(metric) @ assembly.matrix, assembly.cones, moments)
            first = None if start is None else start.weights / metric
            y = face.inside(cost - float(optima.value) * normalization, self.budget.check, first)
            if y is None:
                return
            if relaxation.zeros:
                yield from filter(None, [self._exact(compiled, metric * y)])
            interior = Interior(compiled)
            noise = interior.noise(Dual(assembly, float(optima.value), metric * y, []))
            gap = max(optima.gap, rational(_CLEAR * noise * face.trace / metric.min()))
            level = decimal_below(optima.value - gap, gap / 2)
            y = face.lifted(y, cost - float(level) * normalization)
            dual = Dual(assembly, float(level), metric * y, [])
            yield from filter(None, [rounded_at(relaxation, interior, dual, level)])

    def _exact(self, compiled: CompiledProgram, y: Floats) -> Certificate | None:
        """The bases that vanish at the points are in echelon form, so their weights are among y's."""
        weights: dict[Condition, Floats] = {}
        for part, rows in zip(compiled.assembly.parts, compiled.assembly.rows, strict=True):
            smaller, kept = vanishing_part(part, self.relaxation.zeros)
            if isinstance(part, Block):
                upper, lower, _ = triangle(part.order)
                is_kept = np.isin(np.arange(part.order), kept)
                kept = np.flatnonzero(is_kept[upper] & is_kept[lower]).tolist()
            if smaller:
                weights[smaller] = y[rows][kept] if isinstance(part, Block | Products) else y[rows]
        on_face, dual = _with_weights(compiled, weights, float(self.optima.value))
        return rounded_at(self.relaxation, Interior(on_face, self.optima.points), dual, self.optima.value)

    def smaller(self) -> None:
        return None


def _with_weights(
    compiled: CompiledProgram, weights: dict[Condition, Floats], level: float
) -> tuple[CompiledProgram, Dual]:
    smaller = compiled.with_parts(list(weights))
    dual = Dual(smaller.assembly, level, np.zeros(smaller.assembly.cones.rows), [])
    for part, rows in zip(smaller.assembly.parts, smaller.assembly.rows, strict=True):
        dual.weights[rows] = weights[part]
    return smaller, dual


def _without_kernel(compiled: CompiledProgram, start: Dual) -> tuple[CompiledProgram, Dual] | None:
    """Every certificate also vanishes where the objective fails to grow at infinity, as along a valley.

    Such a kernel has no constant part, and shows in a solver's answer.
    """
    grams = {p: g for p, g in start.terms if isinstance(p, Block) and p.order > 1 and p.basis[0].is_constant}
    spectra = {part: np.linalg.eigh(gram[1:, 1:]) for part, gram in grams.items()}
    typical = np.median([values[0] for values, _ in spectra.values()] or [0])
    faintness = {p: FAINT * typical / values.clip(min=FAINT * typical) for p, (values, _) in spectra.items()}
    if not typical > 0 or (widest := widest_gap(list(faintness.values()))) is None:
        return None
    weights: dict[Condition, Floats] = {}
    for part, rows in zip(start.assembly.parts, start.assembly.rows, strict=True):
        if not isinstance(part, Block) or part not in grams or faintness[part][0] <= widest[0]:
            weights[part] = start.weights[rows]
            continue
        across = most_across(spectra[part][1][:, faintness[part] > widest[0]], widest[1])
        kept = [[1] + [0] * (part.order - 1), *([0, *vector] for vector in across)]
        inverse = np.linalg.pinv(np.array(kept, dtype=float))
        weights[part.combined([list(map(fmpq, v)) for v in kept])] = pack(inverse.T @ grams[part] @ inverse)
    return _with_weights(compiled, weights, start.level)


def _metric(compiled: CompiledProgram) -> Floats:
    """Weights for the rows, which shorten a basis element that the rules make a sum of many others.

    On a sphere, 1 is the sum of all the squares. Unweighted, a projection there takes three times the steps.
    """
    assembly, rules = compiled.assembly, compiled.reduction.rules
    lengths = {v: len(rule.tail.terms) for rule in rules.values() for v in rule.tail.atoms}
    metric = np.ones(assembly.cones.rows)
    for part, rows in zip(assembly.parts, assembly.rows, strict=True):
        if isinstance(part, Block) and lengths:
            longest = max((lengths.get(v, 1) for b in part.basis for v in b.atoms), default=1)
            top = (compiled.program.degree or 0) - sum(g.total_degree for g in part.factors)
            scales = np.where([2 * b.total_degree < top - 1 for b in part.basis], longest**-0.5, 1)
            metric[rows] *= np.outer(scales, scales)[triangle(part.order)[:2]]
    return metric
