"""A bound with no slack at all, from a tight moment program and the rational points that attain it.

Every summand of such a certificate vanishes at those points. Without the squares and products that do not,
the certificate is usually inside the cone again, and can be rounded.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from math import sqrt

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof import sdp
from sosproof.algebra import Polynomial
from sosproof.kernel import Step
from sosproof.moments import CompiledProgram, Dual
from sosproof.moments.parts import Block, Part, Products
from sosproof.search.certificate.cone import null_space
from sosproof.search.certificate.faces_at_infinity import on_smaller_face
from sosproof.search.certificate.interior import Interior
from sosproof.search.certificate.margin import exact_identity
from sosproof.search.run.budget import Budget

Evaluation = Callable[[Polynomial], fmpq]  # a polynomial's value at one point


def prove_nonnegative(compiled: CompiledProgram, zeros: Sequence[Evaluation], budget: Budget) -> Step | None:
    """`objective >= 0`, given feasible zeros of it. The constraints must all be pointwise."""
    parts = [part for whole in compiled.assembly.parts for part in _vanishing(whole, zeros)]
    face: CompiledProgram | None = compiled.with_parts(parts).pruned() if parts else None
    target = compiled.minimized.polynomial()
    while face is not None and face.conic.b.size:
        interior = Interior(face)
        for dual, margin in _inside_the_cone(interior, budget):
            error = margin / (1e3 * interior.largest_order * sqrt(len(dual.assembly.parts)))
            identity = exact_identity(face.program, target, dual, interior.pivots, margin, error)
            if identity and (step := identity.step(target)):
                return step
        face = on_smaller_face(face, budget.remaining)
    return None


def _vanishing(part: Part, zeros: Sequence[Evaluation]) -> Iterator[Part]:
    if isinstance(part, Block):
        values = [list(map(at, part.basis)) for at in zeros if all(map(at, part.factors))]
        part = part.combined(null_space(fmpq_mat(values)).vectors) if values else part
        yield from [part] if part.basis else []
    elif isinstance(part, Products):
        is_positive = np.array([[*(at(g) != 0 for g in part.factors), True] for at in zeros])
        kept = np.flatnonzero(~is_positive[:, part.choices].all(axis=2).any(axis=0)).tolist()
        yield from [part.restricted(kept)] if kept else []
    else:
        yield part


def _inside_the_cone(interior: Interior, budget: Budget) -> Iterator[tuple[Dual, float]]:
    """All certificates are equally good, so an interior-point method ends among the deepest by itself."""
    compiled = interior.compiled
    suitable = sdp.suitable_solvers(compiled.conic, budget.remaining)
    # CVXOPT cannot take the moments that no row depends on any more.
    solver = budget.solver or ("clarabel" if "clarabel" in suitable else "scs")
    for wanted in (1e-3, 1e-5, 1e-7) if solver == "scs" else (0, 1e-6):
        budget.check()
        tolerance = wanted / 10 if solver == "scs" else None
        solution = interior.solve_with_margin(
            wanted, solver=solver, tolerance=tolerance, time_limit=budget.remaining / 2
        )
        if solution.has_point:
            dual = interior.projected(interior.cleaned(compiled.dual(solution)))
            if np.isfinite(dual.weights).all() and (margin := interior.margin(dual)) >= interior.noise(dual):
                yield dual, margin
