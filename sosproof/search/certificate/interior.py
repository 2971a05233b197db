"""From a solver's dual solution, which is inexact and on the cone's boundary, to one with a margin."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from sosproof.moments import CompiledProgram, Dual
from sosproof.moments.parts import Block, MatrixBlock
from sosproof.sdp import pack
from sosproof.sdp.program import Floats, rows_by_order, unpack
from sosproof.search.certificate.pivots import Pivots

_SLOPE_EASE = 30  # how much more readily the slope of a squared norm moves than a Gram entry
_NOISE = 3e-14  # of an eigenvalue, for each row of its block, beside the largest weight


class Interior:
    """The dual of one compiled program. Only the parts that hold pivots are moved, or need a margin."""

    def __init__(self, compiled: CompiledProgram, zeros: Floats | None = None) -> None:
        self.compiled, assembly = compiled, compiled.assembly
        self.pivots = Pivots(assembly, compiled.reduction, zeros)
        self._normalization = compiled.normalization.toarray()[0]
        self._rows_by_order = rows_by_order(
            (assembly.rows[number], block.order) for number, block in self.pivots.blocks.items()
        )
        self.largest_order = max(self._rows_by_order, default=1)

    def margin(self, dual: Dual) -> float:
        """The least eigenvalue where a margin is needed."""
        least = [dual.weights[self.pivots.scalars].min(initial=np.inf)]
        for order, rows in self._rows_by_order.items():
            least.append(np.linalg.eigvalsh(unpack(dual.weights[rows], order))[:, 0].min())
        return float(min(*least, 1 + np.abs(dual.weights).max()))

    def noise(self, dual: Dual) -> float:
        """The least margin that floating point can be trusted with."""
        cancelled = np.abs(dual.level * self._normalization).max(initial=1e-3)
        return _NOISE * self.largest_order * float(np.abs(dual.weights).max(initial=cancelled))

    @cached_property
    def projected(self) -> Callable[[Dual], Dual]:
        """The nearest weights that satisfy the dual's identity."""
        return _Projection(self.compiled, self.pivots)

    def cleaned(self, dual: Dual, everywhere: bool = False) -> Dual:
        """With the parts that will not move, or with all, put inside their cones."""
        assembly, weights = dual.assembly, dual.weights.copy()
        negligible = 1e-11 * np.abs(weights).max()
        scalars = weights[assembly.cones.zero : assembly.cones.linear]
        scalars[scalars < negligible] = 0
        for number, ((part, gram), rows) in enumerate(zip(dual.terms, assembly.rows, strict=True)):
            if isinstance(part, Block | MatrixBlock) and (everywhere or number not in self.pivots.blocks):
                values, vectors = np.linalg.eigh(gram)
                weights[rows] = pack(vectors * np.where(values < negligible, 0, values) @ vectors.T)
        return replace(dual, weights=weights, slopes=[(t, t.feasible_slopes(s)) for t, s in dual.slopes])

    def first_inside(self, start: Dual, end: Dual, wanted: float) -> Dual | None:
        """A point near `start` on the way to `end` that has the wanted margin, if one is found."""
        inside = None
        for halvings in range(0, 48, 4):  # the margin is concave along the way
            if self.margin(start.towards(end, 0.5**halvings)) >= wanted:
                inside = halvings
            elif inside is not None:
                break
        if inside is None:
            return None
        for more in (2, 1):
            inside += more * (self.margin(start.towards(end, 0.5 ** (inside + more))) >= wanted)
        return start.towards(end, 0.5**inside)


class _Projection:
    def __init__(self, compiled: CompiledProgram, pivots: Pivots) -> None:
        self.compiled, assembly = compiled, compiled.assembly
        movable = np.isin(pivots.owner, list(pivots.blocks))
        movable[: assembly.cones.zero] = movable[pivots.scalars] = True
        self._movable = np.flatnonzero(movable)
        # An error in the slope of a squared norm costs only its square, so that is the best place for one.
        convex = list(zip(compiled.minimized.convex, compiled.arguments, strict=True))
        self._ease = [_SLOPE_EASE * (term.kind == "squared_norm") for term, _ in convex]
        slopes = [
            -ease * float(term.weight) * rows for ease, (term, rows) in zip(self._ease, convex, strict=True)
        ]
        self._ends = np.cumsum([len(self._movable), *(rows.shape[0] for rows in slopes)])[:-1]
        equations = sparse.vstack([assembly.matrix[self._movable], *slopes]).T.tocsr()
        equations.eliminate_zeros()
        self._scales = 1 / np.sqrt(equations.power(2).sum(axis=1)).clip(min=1e-30)
        self._scales[np.diff(equations.indptr) == 0] = 0
        self._equations = equations.multiply(self._scales[:, None]).tocsr()

    def __call__(self, dual: Dual) -> Dual:
        from scipy.sparse.linalg import lsqr

        for _ in range(2):
            wanted = self.compiled.tangent(dual) - dual.level * self.compiled.normalization.toarray()[0]
            error = (wanted - dual.assembly.matrix.T @ dual.weights) * self._scales
            first, *rest = np.split(
                lsqr(self._equations, error, atol=1e-9, btol=1e-9, iter_lim=300)[0], self._ends
            )
            weights = dual.weights.copy()
            weights[self._movable] += first
            moves = zip(dual.slopes, self._ease, rest, strict=True)
            dual = replace(
                dual, weights=weights, slopes=[(t, s + ease * move) for (t, s), ease, move in moves]
            )
        return dual
