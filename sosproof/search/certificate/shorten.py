"""Rewriting a small sum of squares in the form that a reader would check most easily."""

from collections.abc import Iterator, Sequence

from flint import fmpq_mat

from sosproof.algebra import Polynomial
from sosproof.algebra.gram import Square
from sosproof.algebra.polynomial import ONE, ZERO
from sosproof.search.certificate.parts import Part, Piece
from sosproof.search.exact.ldl import primitive_square, squares_of_gram
from sosproof.search.exact.squares import dominant_vectors, squares_in

_MOST_MONOMIALS, _MOST_BITS = 12, 12  # beyond these, nobody would check the squares by hand


def shortened(pieces: Sequence[Piece]) -> list[Piece]:
    """The same sum, with one piece for each product of inequalities."""
    merged: dict[Part, list[Square]] = {}
    for piece in pieces:
        if not isinstance(piece.multiplier, Polynomial):
            merged.setdefault(Part(piece.part.facts, ()), []).extend(piece.multiplier)
    free = [piece for piece in pieces if isinstance(piece.multiplier, Polynomial)]
    return [Piece(part, min([own, *_rewritings(own)], key=_length)) for part, own in merged.items()] + free


def _length(squares: list[Square]) -> tuple[bool, float]:
    """A positive constant comes first, since it may be what makes the proof strict."""
    sizes = (len(q.terms) ** 2 + (q.height_bits + w.height_bits()) / 4 for w, q in squares)
    return not any(q.is_constant for _, q in squares), sum(sizes)


def _rewritings(squares: list[Square]) -> Iterator[list[Square]]:
    """The same Gram matrix by elimination, sparsest rows first, and as squares of two terms."""
    monomials = sorted({m for _, q in squares for m in q.terms})
    is_short = all(len(q.terms) == 2 for _, q in squares)
    if (
        len(squares) < 2
        or is_short
        or len(monomials) > _MOST_MONOMIALS
        or any(q.height_bits > _MOST_BITS for _, q in squares)
    ):
        return
    rows = fmpq_mat([[q.terms.get(m, ZERO) for m in monomials] for _, q in squares])
    weighted = fmpq_mat([[w * q.terms.get(m, ZERO) for m in monomials] for w, q in squares])
    gram = (rows.transpose() * weighted).table()
    order = sorted(range(len(monomials)), key=lambda i: (not monomials[i], sum(map(bool, gram[i]))))
    basis = [Polynomial({monomials[i]: ONE}) for i in order]
    gram = [[gram[i][j] for j in order] for i in order]
    yield from filter(None, [squares_of_gram(fmpq_mat(gram), basis)])
    ratios = [row[i] / gram[0][0] for i, row in enumerate(gram)]
    levels = [r.sqrt() if r.p.is_square() and r.q.is_square() else ONE for r in ratios]
    for scales in dict.fromkeys([(ONE,) * len(basis), tuple(levels)]):
        pairs = {(i, j): gram[i][j] / scales[i] / scales[j] for i in range(len(basis)) for j in range(i)}
        if vectors := dominant_vectors([gram[i][i] / s**2 for i, s in enumerate(scales)], pairs):
            scaled = [b.scaled(s) for b, s in zip(basis, scales, strict=True)]
            yield [primitive_square(w, q) for w, q in squares_in(scaled, vectors)]
