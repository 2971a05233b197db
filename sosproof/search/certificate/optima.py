"""The back end for a relaxation whose optimal points are known: a projection onto their face."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from sosproof.algebra import rational
from sosproof.cores import all_cores
from sosproof.moments import CompiledProgram, Dual
from sosproof.moments.parts import Block, Condition, Products
from sosproof.sdp.program import Floats, triangle
from sosproof.sdp.projection import OptimalFace
from sosproof.search.certificate.faces import vanishing_part
from sosproof.search.certificate.interior import Interior
from sosproof.search.certificate.margin import rounded_at
from sosproof.search.certificate.pivots import moments_at
from sosproof.search.certificate.relaxation import Certificate, Optima, Relaxation
from sosproof.search.exact.numbers import decimal_below
from sosproof.search.run.budget import Budget

_CLEAR = 30  # margins over the noise of floats
_LARGE_ORDER = 400  # from here on, a second thread shortens an eigendecomposition


@dataclass
class FaceOfOptima:
    relaxation: Relaxation
    optima: Optima
    budget: Budget

    def certificates(self) -> Iterator[Certificate]:
        """At the optimal value itself if the points are exact, and just below it."""
        relaxation, optima, compiled = self.relaxation, self.optima, self.relaxation.compiled
        assembly, normalization = compiled.assembly, compiled.normalization.toarray()[0]
        cost = compiled.objective_rows[:1].toarray()[0]
        moments = moments_at(assembly, optima.points)
        with all_cores() if max(assembly.cones.psd, default=0) >= _LARGE_ORDER else nullcontext():
            face = OptimalFace(assembly.matrix, assembly.cones, moments)
            y = face.inside(cost - float(optima.value) * normalization, self.budget.check)
            if y is None:
                return
            if relaxation.zeros:
                yield from filter(None, [self._exact(compiled, y)])
            interior = Interior(compiled)
            noise = interior.noise(Dual(assembly, float(optima.value), y, []))
            gap = max(optima.gap, rational(_CLEAR * noise * face.trace))
            level = decimal_below(optima.value - gap, gap / 2)
            dual = Dual(assembly, float(level), face.lifted(y, cost - float(level) * normalization), [])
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
        on_face, level = compiled.with_parts(list(weights)), self.optima.value
        dual = Dual(on_face.assembly, float(level), np.zeros(on_face.assembly.cones.rows), [])
        for part, rows in zip(on_face.assembly.parts, on_face.assembly.rows, strict=True):
            dual.weights[rows] = weights[part]
        return rounded_at(self.relaxation, Interior(on_face, self.optima.points), dual, level)

    def smaller(self) -> None:
        return None
