"""Showing exactly that a moment program has no optimum. Solvers say so of badly scaled ones too."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import combinations_with_replacement

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.algebra import LimitError, Monomial, Polynomial, Relation, Variable
from sosproof.algebra.polynomial import ZERO
from sosproof.moments import CompiledProgram, Unbounded
from sosproof.moments.frame import Frame
from sosproof.moments.parts import UNIT, Block, Condition, Expectations, MatrixBlock, Multiples
from sosproof.moments.pieces import Clique
from sosproof.rules.derived import suppose
from sosproof.search.certificate.find import find
from sosproof.search.certificate.parts import Part
from sosproof.search.certificate.relaxation import NOTHING, Relaxation
from sosproof.search.certificate.symmetry import Symmetry
from sosproof.search.exact.lattice import null_space
from sosproof.search.exact.ldl import factorise
from sosproof.search.points.candidates import Candidates
from sosproof.search.points.curves import escaping_curve
from sosproof.search.run.budget import Budget, OutOfTime

Forms = list[
    list[Polynomial]
]  # a symmetric matrix of linear forms, whose unknowns are the monomials' moments
Moments = dict[Monomial, fmpq]
_DESCENTS = 4
_MOST_ROWS = 30_000  # for exact linear algebra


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
    candidates = Candidates(
        compiled.minimized.polynomial(),
        relations,
        program.variables,
        Frame() if program.frame.shear else program.frame,
    )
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
    blocks, equalities, cost, mass, squared = _exact_form(compiled)
    start = _point([*blocks, [[mass]]], equalities, budget)
    if start is None or (total := _expected(mass, start)) <= 0:
        return False
    # The start is strictly feasible in its own face, and squared norms are held at their value there.
    equalities += [p for block in blocks for row in _times(block, null_space(_at(block, start))) for p in row]
    equalities += [mass, *(p - mass.scaled(_expected(p, start) / total) for p in squared)]
    bases = [list(filter(any, _at(block, start).rref()[0].table())) for block in blocks]
    while True:
        blocks = [
            _times(_times(block, basis), basis) for block, basis in zip(blocks, bases, strict=True) if basis
        ]
        if (direction := _point([*blocks, [[-cost]]], equalities, budget)) is None:
            return False
        if _expected(cost, direction) < 0:
            return True
        bases = [null_space(_at(block, direction)) for block in blocks]


def _point(blocks: Sequence[Forms], equalities: Sequence[Polynomial], budget: Budget) -> Moments | None:
    """Exact moments at which the blocks are PSD, not all of them zero, and the equalities vanish.

    That is a certificate of 0: each block is the Gram matrix of a quadratic form in variables of its own,
    and each moment is the multiplier of all the terms that it occurs in.
    """
    bases = [
        tuple(Polynomial.of(Variable(f"row {k}.{i}")) for i in range(len(b))) for k, b in enumerate(blocks)
    ]
    entries = [(p, Polynomial.of(Variable(f"equality {k}"))) for k, p in enumerate(equalities)]
    entries += [
        (p, z[i] * z[j])
        for b, z in zip(blocks, bases, strict=True)
        for i, row in enumerate(b)
        for j, p in enumerate(row)
    ]
    terms: dict[Monomial, list[tuple[fmpq, Polynomial]]] = defaultdict(list)
    for form, place in entries:
        for m, c in form.terms.items():
            terms[m].append((-c, place))
    labels = {suppose(Polynomial.combination(own).equals(0)): m for m, own in terms.items()}
    parts = [*(Part((), z) for z in bases), *(Part((label,), (UNIT,)) for label in labels)]
    relaxation = Relaxation(
        NOTHING, parts, lambda part: not part.facts, symmetry=Symmetry([{}], []), prefers_simple=False
    )
    if (found := find(relaxation, budget)) is None:
        return None
    moments: Moments = defaultdict(fmpq)
    for piece in found.pieces:
        if isinstance(piece.multiplier, Polynomial):
            moments[labels[piece.part.facts[0]]] += piece.multiplier.constant_term
    # No kernel checks this verdict, so the point is checked here.
    is_psd = all(factorise(_at(block, moments)).negative_direction is None for block in blocks)
    return moments if is_psd and not any(_expected(p, moments) for p in equalities) else None


def _expected(p: Polynomial, moments: Moments) -> fmpq:
    return sum((c * moments[m] for m, c in p.terms.items()), ZERO)


def _at(block: Forms, moments: Moments) -> fmpq_mat:
    return fmpq_mat([[_expected(p, moments) for p in row] for row in block])


def _times(block: Forms, vectors: Sequence[Sequence[fmpq]]) -> Forms:
    """The transpose of `block @ vectors`."""
    return [
        [Polynomial.combination((c, p) for c, p in zip(v, row, strict=True) if c) for row in block]
        for v in vectors
    ]


def _exact_form(
    compiled: CompiledProgram,
) -> tuple[list[Forms], list[Polynomial], Polynomial, Polynomial, list[Polynomial]]:
    """Blocks, equalities, the cost without squared norms, the normalisation, and the norms' arguments."""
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
    return blocks, equalities, cost, form(program.normalization), squared


def _symmetric(order: int, entry: Callable[..., Polynomial]) -> Forms:
    upper = {(i, j): entry(i, j) for i, j in combinations_with_replacement(range(order), 2)}
    return [[upper[min(i, j), max(i, j)] for j in range(order)] for i in range(order)]


def _is_equality(part: Condition) -> bool:
    return isinstance(part, Multiples) or (isinstance(part, Expectations) and part.equal)
