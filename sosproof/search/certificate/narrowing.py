"""A program on smaller bases, together with a dual solution carried over to them."""

from collections.abc import Callable, Sequence

import numpy as np
from flint import fmpq

from sosproof.moments import CompiledProgram, Dual
from sosproof.moments.parts import Block, Condition, Products
from sosproof.moments.sparsity import busy_elements
from sosproof.sdp.program import Floats, pack, triangle
from sosproof.search.certificate.faces import FAINT, most_across, vanishing_part, widest_gap
from sosproof.search.exact.points import Point

Narrowed = tuple[CompiledProgram, Dual]


def on_zeros(compiled: CompiledProgram, dual: Dual, zeros: Sequence[Point]) -> Narrowed:
    """The bases that vanish there are in echelon form, so their weights are among the dual's."""
    return _on_elements(compiled, dual, lambda part: vanishing_part(part, zeros))


def without_kernel(compiled: CompiledProgram, start: Dual) -> Narrowed | None:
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
    smaller, dual = _with_weights(compiled, weights, start.level)
    if (busy := busy_elements(smaller.assembly, smaller.wanted)) is None:
        return smaller, dual
    return _on_elements(smaller, dual, lambda p: (p.restricted(busy[p]) if busy[p] else None, busy[p]))


def _on_elements(
    compiled: CompiledProgram,
    dual: Dual,
    shrink: Callable[[Block | Products], tuple[Condition | None, list[int]]],
) -> Narrowed:
    """`shrink` gives what is left of a part, and the elements whose weights it takes."""
    weights: dict[Condition, Floats] = {}
    for part, rows in zip(dual.assembly.parts, dual.assembly.rows, strict=True):
        if not isinstance(part, Block | Products):
            weights[part] = dual.weights[rows]
            continue
        smaller, kept = shrink(part)
        is_kept = np.zeros(part.order if isinstance(part, Block) else part.count, dtype=bool)
        is_kept[kept] = True
        if isinstance(part, Block):
            is_kept = np.outer(is_kept, is_kept)[triangle(part.order)[:2]]
        if smaller:
            weights[smaller] = dual.weights[rows][is_kept]
    return _with_weights(compiled, weights, dual.level)


def _with_weights(compiled: CompiledProgram, weights: dict[Condition, Floats], level: float) -> Narrowed:
    smaller = compiled.with_parts(list(weights))
    dual = Dual(smaller.assembly, level, np.zeros(smaller.assembly.cones.rows), [])
    for part, rows in zip(smaller.assembly.parts, smaller.assembly.rows, strict=True):
        dual.weights[rows] = weights[part]
    return smaller, dual
