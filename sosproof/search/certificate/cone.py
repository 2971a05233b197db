"""Exact points of a cone of moments: `blocks` PSD and `equalities` zero.

A polynomial here is a linear form, whose unknowns are the moments of its monomials.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat
from scipy import sparse

from sosproof import sdp
from sosproof.algebra import Monomial, Polynomial
from sosproof.algebra.polynomial import ONE, ZERO
from sosproof.sdp.program import Floats
from sosproof.search.certificate.faces_at_infinity import NOISE, noise_level, simple_null_space
from sosproof.search.exact.ldl import factorise
from sosproof.search.run.budget import Budget

Forms = list[list[Polynomial]]  # a symmetric matrix
Moments = Mapping[Monomial, fmpq]
_DENOMINATORS = (100, 10_000)
_GRID = 2**44


class NullSpace(NamedTuple):
    """A basis in echelon form, and the places at which it has no leading entry."""

    vectors: list[list[fmpq]]
    pivots: list[int]


def expected(p: Polynomial, moments: Moments) -> fmpq:
    return sum((c * moments.get(m, ZERO) for m, c in p.terms.items()), ZERO)


def at(block: Forms, moments: Moments) -> fmpq_mat:
    return fmpq_mat([[expected(p, moments) for p in row] for row in block])


def null_space(matrix: fmpq_mat) -> NullSpace:
    echelon, rank = matrix.rref()
    rows = {next(k for k, c in enumerate(row) if c): row for row in echelon.table()[:rank]}
    places = range(matrix.ncols())
    vectors = [[-rows[k][j] if k in rows else fmpq(k == j) for k in places] for j in places if j not in rows]
    return NullSpace(vectors, list(rows))


def times(block: Forms, vectors: Sequence[Sequence[fmpq]]) -> Forms:
    """The transpose of `block @ vectors`."""
    return [
        [Polynomial.combination((c, p) for c, p in zip(v, row, strict=True) if c) for row in block]
        for v in vectors
    ]


class Cone:
    def __init__(self, blocks: Iterable[Forms], equalities: Iterable[Polynomial]) -> None:
        self.blocks, self.equalities = [block for block in blocks if block], list(equalities)

    def face(self, null_spaces: Iterable[NullSpace]) -> Cone:
        """Those of its points at which each block vanishes on these vectors."""
        blocks, equalities = [], list(self.equalities)
        for block, (vectors, pivots) in zip(self.blocks, null_spaces, strict=True):
            equalities += [p for row in times(block, vectors) for p in row]
            blocks.append([[block[i][j] for j in pivots] for i in pivots])
        return Cone(blocks, equalities)

    def contains(self, moments: Moments) -> bool:
        return not any(expected(p, moments) for p in self.equalities) and all(
            factorise(at(block, moments)).negative_direction is None for block in self.blocks
        )

    def point(self, budget: Budget) -> Moments | None:
        """A point, checked exactly, at which some block is not zero. None means only that none was found."""
        for denominator in _DENOMINATORS:
            cone, subspace = self, _Subspace()
            while (cone := cone._simplified(subspace)).blocks and (found := cone._deepest(budget)):
                values, spectra = found
                moments = subspace.completed(values)
                if self.contains(moments) and any(any(at(b, moments).entries()) for b in self.blocks):
                    return moments
                sizes = np.concatenate([own for own, _ in spectra])
                if sizes.min() > (level := noise_level(sizes)):
                    return None
                cone = cone.face(
                    NullSpace(*simple_null_space(vectors[:, own > level].T, denominator))
                    for own, vectors in spectra
                )
        return None

    def _simplified(self, subspace: _Subspace) -> Cone:
        """With the equalities moved into the subspace, and without the rows whose diagonal they make zero."""
        cone = self
        while True:
            for p in cone.equalities:
                subspace.add(p)
            blocks = [[list(map(subspace.reduced, row)) for row in block] for block in cone.blocks]
            kept = [[k for k, row in enumerate(block) if row[k]] for block in blocks]
            cone = Cone(
                ([[block[i][j] for j in own] for i in own] for block, own in zip(blocks, kept, strict=True)),
                (p for block in blocks for k, row in enumerate(block) if not row[k] for p in row if p),
            )
            if not cone.equalities:
                return cone

    def _deepest(self, budget: Budget) -> tuple[Moments, list[tuple[Floats, Floats]]] | None:
        """The moments of trace 1 with the largest least eigenvalue, rounded, and each block's spectrum."""
        budget.check()
        place: dict[Monomial, int] = {}
        entries: list[tuple[int, int, float]] = []
        cones, row = sdp.Cones(zero=1, psd=tuple(map(len, self.blocks))), 0
        for block in self.blocks:
            size = max(abs(c) for forms in block for p in forms for c in p.terms.values())
            for i, j, scale in zip(*(part.tolist() for part in sdp.triangle(len(block))), strict=True):
                terms = block[i][j].terms.items()
                entries += [(row, place.setdefault(m, len(place)), scale * float(c / size)) for m, c in terms]
                row += 1
        rows, columns, numbers = zip(*entries, strict=True)
        forms = sparse.csr_array((numbers, (rows, columns)), (row, len(place)))
        identity = np.concatenate([sdp.pack(np.eye(order)) for order in cones.psd])
        matrix = sparse.block_array(
            [[(identity @ forms)[None], None], [-forms, identity[:, None]]], format="csc"
        )
        program = sdp.ConicProgram(
            -np.eye(1, len(place) + 1, len(place))[0], matrix, np.eye(1, row + 1)[0], cones
        )
        # Unlike CVXOPT, these two allow moments that the blocks do not determine.
        solver = "clarabel" if "clarabel" in sdp.suitable_solvers(program, budget.remaining) else "scs"
        solution = sdp.solve(program, solver, 1e-10, budget.remaining / 2)
        if not solution.has_point or solution.x[-1] < -1e3 * NOISE:
            return None
        x = solution.x[:-1]
        values = {m: fmpq(round(x[k] * _GRID), _GRID) for m, k in place.items()}
        return values, [np.linalg.eigh(block) for block in cones.blocks(np.append(0, forms @ x))]


class _Subspace:
    """Sparse Gaussian elimination: each moment that the equalities determine, in terms of the free ones."""

    def __init__(self) -> None:
        self.solved: dict[Monomial, Polynomial] = {}

    def reduced(self, p: Polynomial) -> Polynomial:
        if self.solved.keys().isdisjoint(p.terms):
            return p
        free = Polynomial({m: c for m, c in p.terms.items() if m not in self.solved})
        return Polynomial.combination(
            [(ONE, free), *((c, self.solved[m]) for m, c in p.terms.items() if m in self.solved)]
        )

    def add(self, equality: Polynomial) -> None:
        if not (p := self.reduced(equality)):
            return
        pivot = max(p.terms, key=lambda m: (abs(p.terms[m]), sum(e for _, e in m)))
        p = p.scaled(1 / p.terms[pivot])
        for m, image in self.solved.items():
            if pivot in image.terms:
                self.solved[m] = image - p.scaled(image.terms[pivot])
        self.solved[pivot] = Polynomial({pivot: ONE}) - p

    def completed(self, free: Moments) -> Moments:
        return {**free, **{m: expected(image, free) for m, image in self.solved.items()}}
