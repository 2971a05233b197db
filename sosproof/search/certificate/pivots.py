"""Which rows of a moment program soak up the error in a rounded dual solution.

Each moment gets a pivot, a row in which it is the only moment without an earlier one. Any error is then a
combination of pivots, found exactly by substitution. A block that holds a pivot needs a margin.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

import numpy as np
from flint import fmpq, fmpq_mat
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from sosproof.algebra import Monomial, Polynomial
from sosproof.algebra.polynomial import ZERO
from sosproof.moments.assembly import Assembly
from sosproof.moments.parts import Block, Condition, MatrixBlock
from sosproof.moments.reduction import Reduction
from sosproof.sdp.program import Floats, Integers, triangle

_LARGEST_TANGLE = 2_000_000  # entries of a dense system for moments that no row has to itself


def _reluctance(part: Condition) -> int:
    """A margin costs least in a plain moment matrix, and most in scalars, which are many."""
    if isinstance(part, Block):
        return int(bool(part.factors))
    return 2 if isinstance(part, MatrixBlock) else 3


class Pivots:
    def __init__(self, assembly: Assembly, reduction: Reduction) -> None:
        self.assembly, self.reduction = assembly, reduction
        matrix = assembly.matrix
        self.owner = np.zeros(matrix.shape[0], dtype=np.int64)
        for number, span in enumerate(assembly.rows):
            self.owner[span] = number
        reluctance = np.array([_reluctance(part) for part in assembly.parts])[self.owner]
        reluctance[: assembly.cones.zero] = 0
        sizes, pattern = abs(matrix), (matrix != 0).astype(float)
        totals, numbers = sizes.sum(axis=1), np.arange(matrix.shape[1])
        waiting = np.ones(matrix.shape[1])
        self._steps: list[tuple[Integers, Integers]] = []  # rows and their moments, in rounds
        while len(rows := np.flatnonzero(pattern @ waiting == 1)):
            rows = rows[reluctance[rows] == reluctance[rows].min()]
            rows = rows[np.argsort(-(sizes[rows] @ waiting) / totals[rows], kind="stable")]
            moments, first = np.unique((pattern[rows] @ (waiting * numbers)).astype(int), return_index=True)
            self._steps.append((rows[first], moments))
            waiting[moments] = 0
        self._tangles = self._untangled(np.flatnonzero(waiting), reluctance)
        self.rows = np.concatenate(
            [np.zeros(0, dtype=int), *(rows for rows, _ in self._steps + self._tangles)]
        )

    def _untangled(self, moments: Integers, reluctance: Integers) -> list[tuple[Integers, Integers]]:
        """For each connected group of the moments left over, a largest invertible submatrix."""
        columns = self.assembly.matrix[:, moments].tocsc()
        if not columns.nnz:
            return []
        links = abs(columns).tocsr()
        _, labels = connected_components(sparse.block_array([[None, links.T], [links, None]]), directed=False)
        labels, tangles = labels[: len(moments)], []
        order = np.argsort(labels, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
            rows = np.unique((block := columns[:, group]).indices)
            if 0 < len(rows) * len(group) <= _LARGEST_TANGLE:
                dense = block.tocsr()[rows].toarray()
                dense *= (0.1 ** reluctance[rows] / np.linalg.norm(dense, axis=1))[:, None]
                factor, preferred = linalg.qr(dense.T, mode="r", pivoting=True)
                chosen = preferred[: np.sum(np.abs(np.diag(factor)) > 1e-11)]
                solved_for = linalg.qr(dense[chosen], mode="r", pivoting=True)[1][: len(chosen)]
                tangles.append((rows[chosen], moments[group[solved_for]]))
        return tangles

    @cached_property
    def blocks(self) -> dict[int, Block | MatrixBlock]:
        """The blocks that hold a pivot, by their number among the parts."""
        parts = {k: self.assembly.parts[k] for k in np.unique(self.owner[self.rows]).tolist()}
        return {k: part for k, part in parts.items() if isinstance(part, Block | MatrixBlock)}

    @cached_property
    def scalars(self) -> Integers:
        """The pivots that are scalar inequalities."""
        inequalities = self.rows[self.rows >= self.assembly.cones.zero]
        return inequalities[~np.isin(self.owner[inequalities], list(self.blocks))]

    @cached_property
    def identity(self) -> Floats:
        """The dual weights of a unit margin."""
        weights = np.zeros(len(self.owner))
        weights[self.scalars] = 1
        for number, block in self.blocks.items():
            weights[self.assembly.rows[number]] = np.equal(*triangle(block.order)[:2])
        return weights

    def place(self, row: int) -> tuple[int, tuple[int, ...]]:
        """The number of a row's part, and the row's position in it."""
        number = int(self.owner[row])
        part, offset = self.assembly.parts[number], row - self.assembly.rows[number].start
        if isinstance(part, Block | MatrixBlock):
            upper, lower, _ = triangle(part.order)
            return number, (int(upper[offset]), int(lower[offset]))
        return number, (offset,)

    def _entry(self, row: int) -> Polynomial:
        number, position = self.place(row)
        return self._normal(self.assembly.parts[number].entry(*position))

    def _normal(self, p: Polynomial) -> Polynomial:
        return self.assembly.ring.frame.inward(self.reduction.remainder(p) if self.reduction.rules else p)

    def combination(self, error: Polynomial) -> dict[int, fmpq] | None:
        """Weights of pivots whose entries sum to `error` modulo the rules, if there are any."""
        ring = self.assembly.ring
        labels = ring.powers(self.assembly.index.monomials)
        left: dict[Monomial, fmpq] = defaultdict(fmpq, self._normal(error).terms)
        weights: dict[int, fmpq] = {}

        def take(row: int, entry: Polynomial, weight: fmpq) -> None:
            weights[row] = weight
            for m, c in entry.terms.items():
                left[m] -= weight * c

        for rows, moments in self._tangles:
            entries, wanted = [self._entry(row) for row in rows.tolist()], [labels[k] for k in moments]
            system = fmpq_mat([[entry.terms.get(m, ZERO) for entry in entries] for m in wanted])
            solution = system.solve(fmpq_mat([[left[m]] for m in wanted])).entries()
            for row, entry, weight in zip(rows.tolist(), entries, solution, strict=True):
                take(row, entry, weight)
        for rows, moments in reversed(self._steps):
            for row, moment in zip(rows.tolist(), moments.tolist(), strict=True):
                if amount := left[labels[moment]]:
                    entry = self._entry(row)
                    if labels[moment] not in entry.terms:  # it was rounding noise in the matrix
                        return None
                    take(row, entry, amount / entry.terms[labels[moment]])
        return None if any(left.values()) else weights
