"""Checks that a program is unbounded or infeasible. Solvers say both of badly scaled ones."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import combinations_with_replacement, count

import numpy as np
from flint import fmpq

from sosproof.algebra import LimitError, Monomial, Polynomial, Relation, Variable
from sosproof.algebra.polynomial import ZERO
from sosproof.moments import CompiledProgram, Dual, Unbounded
from sosproof.moments.clique import Clique
from sosproof.moments.parts import Block, Expectations, MatrixBlock, Multiples, Part
from sosproof.proof import Proof
from sosproof.search.certificate.bound import refutation
from sosproof.search.certificate.cone import Cone, Forms, at, expected, null_space, times
from sosproof.search.certificate.interior import Interior
from sosproof.search.certificate.margin import Identity
from sosproof.search.exact.ldl import factorise
from sosproof.search.points.candidates import Candidates
from sosproof.search.points.curves import escaping_curve
from sosproof.search.run.budget import Budget, OutOfTime

_DESCENTS = 4
_MOST_ROWS, _MOST_UNKNOWNS = 30_000, 1500  # for exact linear algebra
_ROUNDING_ERROR, _LEAST_LEVEL = 1e-12, 1e-6  # of a ray, beside the sizes of the terms that make up each


def shown_unbounded(compiled: CompiledProgram, budget: Budget) -> Unbounded | None:
    """The verdict, if exact arithmetic confirms it."""
    program = compiled.program
    verdict = (
        f"the objective is unbounded {'above' if program.maximizes else 'below'} "
        f"on the pseudo-distributions{program.of_degree}"
    )
    with suppress(OutOfTime, LimitError, OverflowError, np.linalg.LinAlgError), np.errstate(all="ignore"):
        if curve := _curve(compiled, budget):
            path = ", ".join(f"{name} = {value}" for name, value in list(curve.items())[:12])
            return Unbounded(
                f"{verdict}, and on real points too: let t grow in {path}{', ...' * (len(curve) > 12)}", curve
            )
        if compiled.size.rows <= _MOST_ROWS and _has_no_bound(compiled, budget):
            return Unbounded(f"{verdict} (checked exactly); constrain the variables, or try a higher degree")
    return None


def _curve(compiled: CompiledProgram, budget: Budget) -> dict[str, str] | None:
    """Each point of a feasible curve is a pseudo-distribution."""
    program = compiled.program
    is_plain = all(isinstance(p, Clique | Expectations) for p in program.pieces)
    if program.objective.convex or not is_plain or not program.is_standard:
        return None
    relations = [Relation(g, ">=") for g in program.inequalities]
    relations += [Relation(h, "==") for h in program.equalities]
    for piece in program.pieces:
        if isinstance(piece, Expectations):
            relations += [Relation(p, "==" if piece.equal else ">=") for p in piece.polynomials]
    candidates = Candidates(compiled.minimized.polynomial(), relations, program.variables)
    if np.isfinite(candidates.high - candidates.low).all():
        return None
    candidates.explore_grid()
    candidates.explore(_DESCENTS, budget)
    curve = escaping_curve(candidates, budget, along_axes=True)
    return curve and dict(zip((v.name for v in program.variables), curve, strict=True)) or None


def _has_no_bound(compiled: CompiledProgram, budget: Budget) -> bool:
    """A strictly feasible program that is bounded has a certificate, so it is enough to rule those out.

    A direction at infinity that lowers the cost does that. One that keeps the cost shows vectors that no
    certificate's Gram matrix has in its range, and the search goes on without them.
    """
    cone, cost, mass, squared = _exact_form(compiled)
    start = Cone([*cone.blocks, [[mass]]], cone.equalities).point(budget)
    if start is None or (total := expected(mass, start)) <= 0:
        return False
    # The start is strictly feasible in its own face, and squared norms are held at their value there.
    cone = cone.face(null_space(at(block, start)) for block in cone.blocks)
    equalities = [*cone.equalities, mass, *(p - mass.scaled(expected(p, start) / total) for p in squared)]
    blocks = cone.blocks
    while direction := Cone([*blocks, [[-cost]]], equalities).point(budget):
        if expected(cost, direction) < 0:
            return True
        bases = (null_space(at(block, direction)).vectors for block in blocks)
        blocks = [
            times(times(block, basis), basis) for block, basis in zip(blocks, bases, strict=True) if basis
        ]
    return False


def _exact_form(compiled: CompiledProgram) -> tuple[Cone, Polynomial, Polynomial, list[Polynomial]]:
    """The constraints, the cost without its squared norms, the normalisation, and those norms' arguments."""
    program = compiled.program

    def form(p: Polynomial) -> Polynomial:
        return program.frame.inward(program.reduction.remainder(p))

    blocks: list[Forms] = []
    equalities, squared, cost = [], [], form(compiled.minimized.polynomial())
    for part in compiled.assembly.parts:
        if isinstance(part, Block | MatrixBlock):
            blocks.append(_symmetric(part.order, lambda i, j, part=part: form(part.entry(i, j))))
        elif _is_equality(part):
            equalities += [form(part.entry(row)) for row in range(part.count)]
        else:
            blocks += [[[form(part.entry(row))]] for row in range(part.count)]
    for number, term in enumerate(compiled.minimized.convex):
        arguments, top = list(map(form, term.polynomials)), Polynomial.of(Variable(f"the term {number}"))
        if term.kind == "squared_norm":
            squared += arguments
            continue
        cost += top.scaled(term.weight)
        if term.kind == "largest":
            blocks += [[[top - p]] for p in arguments]
        else:  # this arrow matrix is PSD if `top` is at least the norm
            rest = [
                [p, *(top if i == j else Polynomial.of(ZERO) for j in range(len(arguments)))]
                for i, p in enumerate(arguments)
            ]
            blocks.append([[top, *arguments], *rest])
    return Cone(blocks, equalities), cost, form(program.normalization), squared


def exact_refutation(compiled: CompiledProgram, budget: Budget) -> Proof | None:
    """For a small program whose rays are all on the boundary: an exact point of the cone of refutations."""
    program, parts = compiled.program, compiled.assembly.parts
    if compiled.size.rows > _MOST_UNKNOWNS:
        return None
    coefficients: dict[Monomial, list[Polynomial]] = defaultdict(list)
    names = map("weight {}".format, count())

    def weight(entry: Polynomial) -> Polynomial:
        unknown = Polynomial.of(Variable(next(names)))
        for m, c in program.frame.inward(program.reduction.remainder(entry)).terms.items():
            coefficients[m].append(unknown.scaled(c))
        return unknown

    level = weight(program.normalization)
    grams = {
        part: _symmetric(part.order, lambda i, j, part=part: weight(part.entry(i, j) * (1 + (i != j))))
        for part in parts
        if isinstance(part, Block | MatrixBlock)
    }
    scalars = {
        part: [weight(part.entry(row)) for row in range(part.count)]
        for part in parts
        if not isinstance(part, Block | MatrixBlock)
    }
    signed = [[[w]] for part, weights in scalars.items() if not _is_equality(part) for w in weights]
    cone = Cone([[[level]], *grams.values(), *signed], map(Polynomial.sum, coefficients.values()))
    with suppress(OutOfTime, LimitError, OverflowError, np.linalg.LinAlgError):
        if (point := cone.point(budget)) is None or not expected(level, point):
            return None
        identity = Identity(program)
        for block, gram in grams.items():
            rows = factorise(at(gram, point)).rows
            identity.add_vectors(
                block, [(w, {k: fmpq(c) for k, c in enumerate(row) if c}) for w, row in rows]
            )
        for part, weights in scalars.items():
            identity.add_weights(part, {row: expected(w, point) for row, w in enumerate(weights)})
        return refutation(identity, expected(level, point))
    return None


def _symmetric(order: int, entry: Callable[..., Polynomial]) -> Forms:
    upper = {(i, j): entry(i, j) for i, j in combinations_with_replacement(range(order), 2)}
    return [[upper[min(i, j), max(i, j)] for j in range(order)] for i in range(order)]


def _is_equality(part: Part) -> bool:
    return isinstance(part, Multiples) or (isinstance(part, Expectations) and part.equal)


def is_sound_ray(compiled: CompiledProgram, ray: Dual) -> bool:
    """Whether the ray, put inside its cones, cancels each moment to the rounding error of its own terms.

    A solver's test is beside the largest term, so it passes where the moments are merely huge.
    """
    interior = Interior(compiled.minimizing(0))
    matrix, mass = compiled.assembly.matrix, compiled.normalization.toarray()[0]
    for _ in range(5):
        ray = interior.cleaned(interior.projected(ray), everywhere=True)
        ray = replace(
            ray, weights=np.where(abs(ray.weights) < 1e-15 * abs(ray.weights).max(), 0, ray.weights)
        )
        sizes, error = abs(matrix).T @ abs(ray.weights), matrix.T @ ray.weights + ray.level * mass
        if (abs(error) <= _ROUNDING_ERROR * sizes).all():
            return bool(ray.level * abs(mass).max() > _LEAST_LEVEL * sizes[mass != 0].max())
    return False
