"""Finding an exact certificate of a given shape: solve, and round; on the boundary, reduce the face first."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from flint import fmpq

from sosproof import kernel
from sosproof.algebra import Polynomial
from sosproof.algebra.gram import Square
from sosproof.algebra.polynomial import ZERO
from sosproof.kernel import Step
from sosproof.search.certificate.ansatz import Part
from sosproof.search.certificate.facial_reduction import smaller_faces, vanishing_at
from sosproof.search.certificate.gram_numerics import Numerics
from sosproof.search.certificate.gram_program import GramProgram, Table
from sosproof.search.certificate.large import solve_large
from sosproof.search.certificate.symmetry import Symmetry, permuted, permuted_monomial
from sosproof.search.certificate.vertex import Exact, Rounder
from sosproof.search.exact.points import Point
from sosproof.search.run.budget import Budget

_MOST_ROUNDS = 12
# In equations times Gram entries. Between the two, SCS is tried first.
_SMALLEST_FIRST_ORDER_PROGRAM, LARGEST_DENSE_PROGRAM = 2e6, 4e7


class Piece(NamedTuple):
    """A part with its multiplier: squares or, for an equality, a polynomial."""

    part: Part
    multiplier: list[Square] | Polynomial

    def step(self) -> Step:
        multiplier = self.multiplier
        return self.part.step(
            multiplier if isinstance(multiplier, Polynomial) else kernel.squares(multiplier)
        )


def total(pieces: Sequence[Piece]) -> Step:
    steps = [piece.step() for piece in pieces]
    return steps[0] if len(steps) == 1 else kernel.add(steps)


def find_certificate(target: Polynomial, parts: Sequence[Part], budget: Budget) -> Step | None:
    """A step that concludes `target >= 0` (or `== 0`, or `> 0`) as a sum of these parts."""
    pieces = find_pieces(target, parts, budget) if target else []
    return None if pieces is None else total(pieces)


def find_pieces(
    target: Polynomial,
    parts: Sequence[Part],
    budget: Budget,
    needed: Callable[[Part], bool] | None = None,
    symmetry: Symmetry | None = None,
    zeros: Sequence[Point] = (),
    first_order: bool | None = None,
) -> list[Piece] | None:
    """Pieces that sum to the target, of which at least one is `needed`.

    Under a symmetry, `parts` has one part of each orbit. `zeros` are feasible zeros of the target.
    `first_order` chooses between SCS and the dense method; left out, the size does.
    """
    symmetry = symmetry if symmetry and len(symmetry) > 1 else None
    program = GramProgram(target, parts, symmetry)
    groups = [[program.target]] if program.target else []
    groups += [[t for t in program.squared if t.part and needed(t.part)]] if needed else []
    if not all(any(program.alive[table].any() for table in group) for group in groups):
        return None
    size = program.height * sum(int(mask.sum()) ** 2 for mask in program.alive.values())
    candidates: Iterable[Exact] = ()
    if first_order or (first_order is None and size > _SMALLEST_FIRST_ORDER_PROGRAM and not symmetry):
        candidates = solve_large(program, target, budget)
    if first_order is False or (first_order is None and size <= LARGEST_DENSE_PROGRAM):
        candidates = chain(candidates, _solve_dense(program, groups, zeros, budget))
    try:
        with np.errstate(all="ignore"):
            for exact in candidates:
                if needed is None or any(table in exact.squares for table in groups[-1]):
                    return _pieces(exact, symmetry)
    except (np.linalg.LinAlgError, OverflowError):  # numbers that floats cannot hold: the next attempt
        pass
    return None


def _solve_dense(
    program: GramProgram, groups: list[list[Table]], zeros: Sequence[Point], budget: Budget
) -> Iterator[Exact]:
    faces = [smaller for face in program.faces() if len(smaller := vanishing_at(face, zeros))]
    numerics = Numerics(program)
    for _ in range(_MOST_ROUNDS):
        budget.check()
        if not all(any(face.table in group for face in faces) for group in groups):
            return
        rounder = Rounder(numerics, faces, budget)
        if simple := rounder.from_simple_squares(groups[-1]):
            yield simple
        solved = numerics.solve(faces, budget)
        if solved is None or solved.point.bound < -1e-9:
            return
        inside = solved.point.depth > 1e-9
        smaller_ones = None if inside else smaller_faces(faces, solved, zeros)
        if smaller_ones is None:
            yield from rounder.near(solved, groups[-1])
            return
        if solved.point.depth > 1e-13 or len(program.equations.numbers) < 30:
            yield from rounder.near(solved, groups[-1])  # the face may only be thin; a trial costs little
        faces = smaller_ones


def _pieces(exact: Exact, symmetry: Symmetry | None) -> list[Piece]:
    """Under a symmetry, the certificate is the mean of the solution's images."""
    squares: dict[Part, dict[Polynomial, fmpq]] = {}
    multipliers: dict[Part, list[Polynomial]] = {}
    if symmetry is None:
        found: dict[Table, list[Square] | Polynomial] = {**exact.squares, **exact.multipliers}
        return [Piece(table.part, multiplier) for table, multiplier in found.items() if table.part]
    for table, own in exact.squares.items():
        assert table.part
        for g, facts in symmetry.images(table.part.facts):
            merged = squares.setdefault(Part(facts, ()), {})
            moved = {m: permuted_monomial(g, m) for m in table.monomials}
            for weight, q in own:
                image = Polynomial({moved[m]: c for m, c in q.terms.items()})
                image = -image if image.terms[min(image.terms)] < 0 else image
                merged[image] = merged.get(image, ZERO) + weight / len(symmetry)
    for table, q in exact.multipliers.items():
        assert table.part
        for g, facts in symmetry.images(table.part.facts):
            sign = 1 if permuted(g, table.part.factor) == Part(facts, ()).factor else -1
            multipliers.setdefault(Part(facts, ()), []).append(permuted(g, q) * sign / len(symmetry))
    pieces = [Piece(part, [(w, q) for q, w in merged.items()]) for part, merged in squares.items()]
    return pieces + [Piece(part, q) for part, terms in multipliers.items() if (q := Polynomial.sum(terms))]
