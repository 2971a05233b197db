"""Symbolic parts, turned into one sparse matrix over the moments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from sosproof.algebra import Polynomial
from sosproof.moments.batch import Batch, Monomials, ranges, stacked
from sosproof.moments.parts import UNIT, Block, Condition, Expander, Expectations, MatrixBlock, Multiples
from sosproof.moments.reading import Polynomials
from sosproof.moments.size import ProgramSize
from sosproof.moments.space import MomentIndex, Ring
from sosproof.sdp import Cones, triangle, triangle_size
from sosproof.sdp.program import Floats

_ZERO, _NONNEGATIVE, _PSD = range(3)


def _cone(part: Condition) -> int:
    if isinstance(part, Block | MatrixBlock):
        return _PSD if part.order > 1 else _NONNEGATIVE
    return (
        _ZERO
        if isinstance(part, Multiples) or (isinstance(part, Expectations) and part.equal)
        else _NONNEGATIVE
    )


def _row_count(part: Condition) -> int:
    return triangle_size(part.order) if isinstance(part, Block | MatrixBlock) else part.count


class Assembly:
    """`matrix @ moments` lies in `cones`, and `rows[k]` are the rows of `parts[k]`.

    Each of the `open_equalities` becomes one more part, with all the multipliers that the others' moments
    allow. `extra` monomials are moments even if no part mentions them.
    """

    def __init__(
        self,
        ring: Ring,
        parts: Sequence[Condition],
        open_equalities: Sequence[Polynomial] = (),
        extra: Sequence[Monomials] = (),
    ) -> None:
        expander = Expander(ring)
        self.ring, self.parts = ring, list(parts)
        blocks = [part for part in parts if isinstance(part, Block)]
        others = [part for part in parts if not isinstance(part, Block)]
        batches = [expander.blocks(blocks)] if blocks else []
        batches += [part.entries(expander) for part in others]
        entries = ring.reduced(Batch.concatenate(batches))
        self.index = MomentIndex(ring, stacked([entries.monomials, *extra]))
        if open_equalities:
            multiples = [Multiples(h, _multipliers(self.index, h)) for h in open_equalities]
            self.parts += multiples
            added = ring.reduced(Batch.concatenate([part.entries(expander) for part in multiples]))
            entries = Batch.concatenate([entries, added])
            if not self.index.find(added.monomials)[1].all():
                self.index = MomentIndex(ring, stacked([self.index.monomials, added.monomials]))

        kinds = np.array([_cone(part) for part in self.parts], dtype=int)
        counts = np.array([_row_count(part) for part in self.parts], dtype=int)
        order = np.argsort(kinds, kind="stable")
        starts = np.empty_like(counts)
        starts[order] = np.cumsum(counts[order]) - counts[order]
        self.rows = [slice(a, a + n) for a, n in zip(starts.tolist(), counts.tolist(), strict=True)]
        psd = tuple(
            part.order for part in self.parts if isinstance(part, Block | MatrixBlock) and part.order > 1
        )
        self.cones = Cones(
            int(counts[kinds == _ZERO].sum()), int(counts[kinds == _NONNEGATIVE].sum()), psd=psd
        )
        expanded = np.argsort([not isinstance(part, Block) for part in self.parts], kind="stable")
        owners, within = ranges(counts[expanded])
        places = starts[expanded][owners] + within
        placed = entries.summed(places, entries.count)
        self.matrix: sparse.csr_array = self.index.rows(placed.scaled(self.packing))

    @property
    def packing(self) -> Floats:
        """The factor by which each row holds its entry."""
        return np.concatenate([np.ones(self.cones.linear), *(triangle(k)[2] for k in self.cones.psd)])

    @cached_property
    def size(self) -> ProgramSize:
        blocks = dict(sorted(Counter(self.cones.psd).items(), reverse=True))
        return ProgramSize(len(self.index), blocks, self.cones.zero, self.cones.nonnegative, self.matrix.nnz)


def _multipliers(index: MomentIndex, equality: Polynomial) -> Polynomials:
    """The monomials m for which all of `equality * m` is among the moments; 1 if there are none."""
    ring, room = index.ring, index.degrees.max(initial=0) - equality.total_degree
    if room <= 0 or not equality:
        return (UNIT,)
    terms = ring.batch([equality])
    lowest = terms.monomials[np.count_nonzero(terms.monomials, axis=1).argmin()]
    candidates = index.monomials[index.degrees <= room + np.count_nonzero(lowest)]
    for number in lowest[lowest > 0]:  # m times the lowest term must be a moment, so divide the moments by it
        candidates = candidates[(candidates == number).any(axis=1)]
        candidates[np.arange(len(candidates)), (candidates == number).argmax(axis=1)] = 0
    for some in np.split(np.arange(len(terms.owners)), [3, 12]):  # a few terms rule out most candidates
        products = ring.reduced(Batch.of_monomials(candidates).outer(terms.terms(some)))
        candidates = np.delete(candidates, products.owners[~index.find(products.monomials)[1]], axis=0)
    return ring.polynomials(candidates) or (UNIT,)
