"""Many floating-point polynomials in a few arrays, so that compiling costs no Python per matrix entry.

A monomial is a row of variable numbers, with repeats and padded with zeros: x1^2*x3 is [3, 1, 1, 0].
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from sosproof.sdp.program import Floats, Integers

Monomials = NDArray[np.int32]
Keys = NDArray[np.uint64]

_CANCELLED = 1e-14  # a sum this small beside its terms is rounding noise
_OWNER_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@lru_cache(maxsize=4)
def _variable_keys(bits: int) -> Keys:
    keys: Keys = np.random.PCG64(0).random_raw(2**bits)
    keys[0] = 0
    return keys


def keys_of(monomials: Monomials) -> Keys:
    """A 64-bit hash of each monomial that ignores order and padding.

    A million monomials collide with probability 3e-8, and that could spoil a search but not a proof.
    """
    table = _variable_keys(max(10, int(monomials.max(initial=0)).bit_length()))
    keys = np.zeros(len(monomials), dtype=np.uint64)
    for column in monomials.T:
        keys += table[column]
    return keys


def canonical(monomials: Monomials) -> Monomials:
    """Each row in descending order, without the columns that are all padding."""
    rows = np.sort(monomials, axis=1)[:, ::-1]
    return rows[:, : int(rows.any(axis=0).sum())]


def stacked(parts: Sequence[Monomials]) -> Monomials:
    rows = np.zeros((sum(map(len, parts)), max((part.shape[1] for part in parts), default=0)), dtype=np.int32)
    start = 0
    for part in parts:
        rows[start : start + len(part), : part.shape[1]] = part
        start += len(part)
    return rows


def ranges(lengths: Integers) -> tuple[Integers, Integers]:
    """For runs of the given lengths laid end to end: each place's run, and its position within it."""
    runs = np.repeat(np.arange(len(lengths)), lengths)
    return runs, np.arange(len(runs)) - (np.cumsum(lengths) - lengths)[runs]


@dataclass(frozen=True, eq=False)
class Batch:
    """`count` polynomials. Term k is `coefficients[k] * monomials[k]`, in polynomial `owners[k]`."""

    count: int
    owners: Integers
    monomials: Monomials
    coefficients: Floats

    @classmethod
    def of_monomials(cls, monomials: Monomials) -> Batch:
        return cls(len(monomials), np.arange(len(monomials)), monomials, np.ones(len(monomials)))

    @classmethod
    def concatenate(cls, batches: Sequence[Batch]) -> Batch:
        starts = np.cumsum([0, *(batch.count for batch in batches)])
        owners = [batch.owners + start for batch, start in zip(batches, starts, strict=False)]
        return cls(
            int(starts[-1]),
            np.concatenate([np.zeros(0, dtype=np.int64), *owners]),
            stacked([batch.monomials for batch in batches]),
            np.concatenate([np.zeros(0), *(batch.coefficients for batch in batches)]),
        )

    @cached_property
    def _layout(self) -> tuple[Integers, Integers, Integers]:
        """The terms in order of owner, where each polynomial starts among them, and its number of terms."""
        lengths = np.bincount(self.owners, minlength=self.count)
        return np.argsort(self.owners, kind="stable"), np.cumsum(lengths) - lengths, lengths

    def times(self, other: Batch, left: Integers, right: Integers) -> Batch:
        """The products `self[left[k]] * other[right[k]]`."""
        (order, starts, lengths), (other_order, other_starts, other_lengths) = self._layout, other._layout
        widths = other_lengths[right]
        owners, place = ranges(lengths[left] * widths)
        mine, theirs = np.divmod(place, widths[owners])
        mine, theirs = order[starts[left][owners] + mine], other_order[other_starts[right][owners] + theirs]
        monomials = np.concatenate([self.monomials[mine], other.monomials[theirs]], axis=1)
        return Batch(len(left), owners, monomials, self.coefficients[mine] * other.coefficients[theirs])

    def outer(self, other: Batch) -> Batch:
        """Every product, row by row."""
        return self.times(other, *np.divmod(np.arange(self.count * other.count), other.count or 1))

    def scaled(self, factors: Floats) -> Batch:
        return Batch(self.count, self.owners, self.monomials, self.coefficients * factors[self.owners])

    def summed(self, groups: Integers, count: int) -> Batch:
        """Polynomial k added into place `groups[k]`."""
        return Batch(count, groups[self.owners], self.monomials, self.coefficients)

    def terms(self, chosen: Integers | NDArray[np.bool_]) -> Batch:
        return Batch(self.count, self.owners[chosen], self.monomials[chosen], self.coefficients[chosen])

    def merged(self) -> Batch:
        """The same polynomials with like terms added up, and monomials in canonical form."""
        labels = keys_of(self.monomials) + self.owners.astype(np.uint64) * _OWNER_STRIDE
        examples, groups = distinct(labels)
        sums = np.bincount(groups, self.coefficients, len(examples)).astype(float)
        kept = np.abs(sums) > _CANCELLED * np.bincount(groups, np.abs(self.coefficients), len(examples))
        examples = examples[kept]
        return Batch(self.count, self.owners[examples], canonical(self.monomials[examples]), sums[kept])


def distinct(keys: Keys) -> tuple[Integers, Integers]:
    """One position of each distinct key, in order of key, and for every key the number of its group."""
    values, groups = np.unique(keys, return_inverse=True)
    examples = np.empty(len(values), dtype=np.int64)
    examples[groups] = np.arange(len(keys))
    return examples, groups
