"""The pieces that a moment program is stated in, and how each bears on a frame."""

from dataclasses import replace
from itertools import combinations, islice

from sosproof.algebra import Polynomial
from sosproof.moments.clique import Clique
from sosproof.moments.frame import Frame
from sosproof.moments.parts import Condition, Expectations, MatrixBlock, Multiples, Products
from sosproof.moments.quantifier import ForAll
from sosproof.moments.reading import Polynomials

ProgramPiece = Condition | Clique | ForAll
_MOST_MINORS = 50  # enough to relate the sizes of a matrix's entries
_MOST_TERMS = 10  # in an entry, since a minor has the square of that


def balanced_by(piece: ProgramPiece) -> list[Polynomial]:
    """Polynomials whose terms should be of one size, for a condition that is no relation at a point."""
    if isinstance(piece, MatrixBlock):
        side, entries = piece.side, piece.matrix
        diagonal = entries[:: side + 1]
        is_short = max(len(p.terms) for p in entries) <= _MOST_TERMS
        pairs = islice(combinations(range(side), 2), _MOST_MINORS * is_short)
        return [*(diagonal[i] * diagonal[j] - entries[i * side + j] ** 2 for i, j in pairs), *diagonal]
    if isinstance(piece, ForAll):
        return [piece.polynomial]
    return list(piece.polynomials) if isinstance(piece, Expectations) else []


def in_frame(piece: ProgramPiece, frame: Frame) -> ProgramPiece:
    """The same condition, on a basis that suits the frame."""
    if isinstance(piece, Clique):
        return replace(piece, frame=frame)
    if isinstance(piece, Products | Expectations):
        return piece
    if isinstance(piece, Multiples):
        return replace(piece, multipliers=_same_span(piece.multipliers, frame))
    return (
        piece if getattr(piece, "components", 1) > 1 else replace(piece, basis=_same_span(piece.basis, frame))
    )


def _same_span(basis: Polynomials, frame: Frame) -> Polynomials:
    """Monomials give way to the frame's own, if those have no others in them. Else only the sizes change."""
    moved, own = tuple(map(frame.outward, basis)), {m for p in basis for m in p.terms}
    is_closed = all(len(p.terms) == 1 for p in basis) and all(p.terms.keys() <= own for p in moved)
    return moved if is_closed else tuple(map(frame.normalized, basis))
