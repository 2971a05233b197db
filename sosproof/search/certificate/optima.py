"""The back end for a relaxation whose optimal points are known: a projection onto their face."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sosproof.algebra import rational
from sosproof.cores import all_cores
from sosproof.moments import CompiledProgram, Dual
from sosproof.moments.parts import Block
from sosproof.sdp.program import Floats, triangle
from sosproof.sdp.projection import OptimalFace
from sosproof.search.certificate.interior import Interior
from sosproof.search.certificate.margin import rounded_at
from sosproof.search.certificate.narrowing import on_zeros, without_kernel
from sosproof.search.certificate.pivots import moments_at
from sosproof.search.certificate.relaxation import Certificate, Optima, Relaxation
from sosproof.search.exact.numbers import decimal_below
from sosproof.search.run.budget import Budget

_CLEAR = 6  # margins over the noise of floats
_WIDEST_GAP = 10  # beside the one asked for; floats seldom need as much as is safe
_LARGE_ORDER = 600  # from here on, a second thread shortens an eigendecomposition


@dataclass
class FaceOfOptima:
    relaxation: Relaxation
    optima: Optima
    budget: Budget

    def certificates(self) -> Iterator[Certificate]:
        compiled, solution = self.relaxation.compiled, self.relaxation.start
        start = None if solution is None else compiled.dual(solution)
        narrowed = start and without_kernel(compiled, start)
        for program, dual in [*([narrowed] if narrowed else []), (compiled, start)]:
            is_large = max(program.assembly.cones.psd, default=0) >= _LARGE_ORDER
            with all_cores() if is_large else nullcontext():
                found = self._certificate(program, dual)
            yield from filter(None, [found])

    def _certificate(self, compiled: CompiledProgram, start: Dual | None) -> Certificate | None:
        """At the optimal value itself if the points are exact, or else just below it."""
        relaxation, (points, value, gap), assembly = self.relaxation, self.optima, compiled.assembly
        cost, normalization = compiled.objective_rows[:1].toarray()[0], compiled.normalization.toarray()[0]
        metric = _metric(compiled)
        matrix = sparse.diags_array(metric) @ assembly.matrix
        face = OptimalFace(matrix, assembly.cones, moments_at(assembly, points))
        first = None if start is None else start.weights / metric
        if (y := face.inside(cost - float(value) * normalization, self.budget.check, first)) is None:
            return None
        dual = Dual(assembly, float(value), metric * y, [])
        if relaxation.zeros:
            on_face, exact = on_zeros(compiled, dual, relaxation.zeros)
            if found := rounded_at(relaxation, Interior(on_face, points), exact, value):
                return found
        interior = Interior(compiled)
        safe = max(gap, rational(_CLEAR * interior.noise(dual) * face.trace / metric.min()))
        for width in sorted({min(safe, _WIDEST_GAP * gap), safe}):
            level = decimal_below(value - width, width / 2)
            lifted = metric * face.lifted(y, cost - float(level) * normalization)
            if found := rounded_at(relaxation, interior, Dual(assembly, float(level), lifted, []), level):
                return found
        return None

    def smaller(self) -> None:
        return None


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
