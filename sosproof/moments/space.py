"""From exact polynomials to batches, and from batches to rows over a program's moments."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sosproof.algebra import Atom, InputError, Monomial, Polynomial
from sosproof.algebra.polynomial import ONE
from sosproof.kernel.messages import brief
from sosproof.moments.batch import Batch, Monomials, canonical, distinct, keys_of
from sosproof.moments.errors import BeyondDegree
from sosproof.moments.frame import Frame
from sosproof.moments.reduction import Reduction
from sosproof.sdp.program import Integers


class Ring:
    """Variables numbered from 1, and the rewriting rules as arrays. Batches use the frame's coordinates."""

    def __init__(self, variables: Sequence[Atom], reduction: Reduction, frame: Frame | None = None) -> None:
        self.variables, self.frame = list(variables), frame or Frame()
        self.numbers = {v: k for k, v in enumerate(variables, 1)}
        heads, tails = [self.numbers[v] for v in reduction.rules], []
        for v, rule in reduction.rules.items():
            head, equality = ((v, rule.power),), self.frame.inward(rule.equality)
            tails.append(self.frame.outward(Polynomial({head: ONE}) - equality / equality.terms[head]))
        self._tails = self.batch(tails)
        self._rule_of = np.zeros(len(variables) + 1, dtype=np.int64)
        self._power_of = np.zeros(len(variables) + 1, dtype=np.int64)  # 0 where there is no rule
        self._rule_of[heads] = np.arange(len(heads))
        self._power_of[heads] = [rule.power for rule in reduction.rules.values()]

    def batch(self, polynomials: Iterable[Polynomial]) -> Batch:
        lengths, numbers, coefficients, sizes = [], [], [], []
        try:
            for p in map(self.frame.inward, polynomials):
                sizes.append(len(p.terms))
                for m, c in p.terms.items():
                    row = [self.numbers[v] for v, exponent in m for _ in range(exponent)]
                    lengths.append(len(row))
                    numbers += row
                    coefficients.append(float(c))
        except KeyError as error:
            raise InputError(f"{Polynomial.of(error.args[0])} is not a variable of this program") from None
        except OverflowError:
            raise InputError(f"a coefficient of {brief(p, 80)} is too large for a solver; rescale") from None
        used = np.arange(max(lengths, default=0)) < np.array(lengths, dtype=int)[:, None]
        monomials = np.zeros(used.shape, dtype=np.int32)
        monomials[used] = numbers
        owners = np.repeat(np.arange(len(sizes)), np.array(sizes, dtype=int))
        return Batch(len(sizes), owners, monomials, np.array(coefficients, dtype=float))

    def powers(self, monomials: Monomials) -> list[Monomial]:
        """Each as a `Polynomial` keeps it: its variables in order, with their exponents."""
        ranks, ordered = self._ranking
        rows, width = np.sort(ranks[monomials], axis=1), monomials.shape[1]
        runs = (rows > 0).astype(np.int64)
        for k in range(1, width):
            runs[:, k] += (is_same := rows[:, k] == rows[:, k - 1]) * runs[:, k - 1]
            runs[is_same, k - 1] = 0
        codes, places = np.unique(np.where(runs, rows * (width + 1) + runs, 0), return_inverse=True)
        pairs = (divmod(code, width + 1) for code in codes.tolist())
        factors = np.fromiter(((ordered[rank - 1], e) if e else None for rank, e in pairs), dtype=object)
        return [tuple(filter(None, row)) for row in factors[places.reshape(rows.shape)].tolist()]

    @cached_property
    def _ranking(self) -> tuple[Integers, list[Atom]]:
        """Each variable's place, from 1, in a monomial's order; and the variables in that order."""
        ordered = sorted(self.variables)
        return np.argsort([0, *map(self.numbers.__getitem__, ordered)]), ordered

    def polynomials(self, monomials: Monomials) -> tuple[Polynomial, ...]:
        return tuple(self.frame.outward(Polynomial({m: ONE})) for m in self.powers(monomials))

    def text(self, monomial: Monomials) -> str:
        return str(Polynomial({self.powers(monomial[None])[0]: ONE}))

    def reduced(self, batch: Batch) -> Batch:
        """The normal forms. Each round applies one rule to every term that has a reducible power."""
        batch, finished = batch.merged(), []
        while batch.monomials.size and self._tails.count:
            rows, width = batch.monomials, batch.monomials.shape[1]
            powers = self._power_of[rows]
            ends = np.arange(width) + powers - 1  # rows are sorted, so a power is a run of equal numbers
            fits = (powers > 0) & (ends < width)
            starts = fits & (np.take_along_axis(rows, np.where(fits, ends, 0), axis=1) == rows)
            reducible = starts.any(axis=1)
            if not reducible.any():
                break
            finished.append(batch.terms(~reducible))
            batch, first = batch.terms(reducible), starts[reducible].argmax(axis=1)
            each = np.arange(len(first))
            heads = batch.monomials[each, first]
            offsets = np.arange(width) - first[:, None]
            rest = np.where((offsets >= 0) & (offsets < self._power_of[heads][:, None]), 0, batch.monomials)
            cofactors = Batch(len(each), each, canonical(rest), batch.coefficients)
            batch = cofactors.times(self._tails, each, self._rule_of[heads]).summed(batch.owners, batch.count)
            batch = batch.merged()
        if not finished:
            return batch
        owners = np.tile(np.arange(batch.count), len(finished) + 1)
        return Batch.concatenate([*finished, batch]).summed(owners, batch.count).merged()


class MomentIndex:
    """The moments of a program, numbered by rising degree."""

    def __init__(self, ring: Ring, monomials: Monomials) -> None:
        self.ring = ring
        keys = keys_of(monomials)
        examples, _ = distinct(keys)
        rows = canonical(monomials[examples])
        self.degrees = np.count_nonzero(rows, axis=1)
        order = np.lexsort([*rows.T[::-1], self.degrees])
        self.monomials, self.degrees = rows[order], self.degrees[order]
        self._keys, self._columns = keys[examples], np.argsort(order)

    def __len__(self) -> int:
        return len(self.monomials)

    def find(self, monomials: Monomials) -> tuple[Integers, NDArray[np.bool_]]:
        """The number of each monomial, and whether it has one."""
        keys = keys_of(monomials)
        if not len(self):
            return np.zeros(len(keys), dtype=np.int64), np.zeros(len(keys), dtype=bool)
        places = np.minimum(np.searchsorted(self._keys, keys), len(self) - 1)
        return self._columns[places], self._keys[places] == keys

    def rows(self, reduced: Batch) -> sparse.csr_array:
        """The matrix that takes the vector of moments to the pseudo-expectations of reduced polynomials."""
        columns, found = self.find(reduced.monomials)
        if not found.all():
            missing = self.ring.text(reduced.monomials[~found][0])
            raise BeyondDegree(
                f"the program has no moment of {missing}: "
                "raise its degree, or use a basis or clique that covers it"
            )
        return sparse.csr_array((reduced.coefficients, (reduced.owners, columns)), (reduced.count, len(self)))

    def rows_of(self, polynomials: Iterable[Polynomial]) -> sparse.csr_array:
        return self.rows(self.ring.reduced(self.ring.batch(polynomials)))

    def labels(self) -> tuple[Polynomial, ...]:
        return self.ring.polynomials(self.monomials)
