"""Polynomials with indices, written out in one variable for each entry of each unknown."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.algebra import (
    Hypothesis,
    InputError,
    Monomial,
    Polynomial,
    Relation,
    Size,
    Variable,
)
from sosproof.algebra.allowance import collector_paused
from sosproof.algebra.bounds import require_within
from sosproof.algebra.indices import sort_of
from sosproof.algebra.instantiation import instantiator, placements
from sosproof.algebra.polynomial import ONE
from sosproof.moments.batch import Batch, Monomials, distinct, keys_of
from sosproof.moments.reduction import Reduction
from sosproof.moments.space import Ring
from sosproof.programs.binding import Values
from sosproof.programs.spans import Factors, opened_averages
from sosproof.programs.tensors import Contraction, Operand, Term, contract, indices_of
from sosproof.rules.instantiation import entry_names
from sosproof.sdp.program import Floats, Integers, triangle

_CANCELLED = 1e-8  # which leaves eight digits
_MOST_PRODUCTS = 5_000_000  # of integers, in a tensor, which has a monomial for each order of its factors
_DIGITS = 15  # of a coefficient, so that 0.9 stays 9/10


class Writer:
    """The entries of w are w_0, w_1, ... A `bound` variable's get `primes`, to keep them apart."""

    def __init__(
        self, values: Values, unknowns: Iterable[Variable], bound: Iterable[Variable] = (), primes: str = "'"
    ) -> None:
        self.values, self.numbers, self.count = values, dict[Variable, Integers](), 0
        self._suffixes = dict.fromkeys(sorted(unknowns), "") | dict.fromkeys(sorted(bound), primes)
        for v in self._suffixes:
            self.numbers[v] = self.count + entry_numbers(values.shape(v.indices), v.form == "symmetric") + 1
            self.count = int(self.numbers[v].flat[-1])
        self.contraction = Contraction(values, self.numbers)

    @cached_property
    def ring(self) -> Ring:
        """The entries by name, which a program that is not written out never needs."""
        found: dict[Variable, None] = {}
        for v, suffix in self._suffixes.items():
            names = dict.fromkeys(entry_names(v, self.values.sizes))
            entries = dict.fromkeys(Variable(name + suffix, (), v.weight or 1) for name in names)
            if clash := found.keys() & entries:
                raise InputError(
                    f"an entry of {v.name} would be called {min(clash).name}, as another unknown is"
                )
            found |= entries
        return Ring(list(found), Reduction())

    def entries(self, v: Variable) -> list[Variable]:
        """In the order of its array, so that those of a symmetric matrix repeat."""
        return [self.ring.variables[k - 1] for k in self.numbers[v].flat]  # type: ignore[misc]

    def monomials(self, factors: Factors, axes: Sequence[str]) -> Monomials:
        """The product at each place of the axes, the last running fastest."""
        shape = self.values.shape(axes)
        grid = dict(zip(axes, np.indices(shape, sparse=True), strict=True))
        columns = [
            self.numbers[v.symbol][tuple(grid[i] for i in v.indices)] for v, e in factors for _ in range(e)
        ]
        rows = np.zeros((prod(shape), len(columns)), dtype=np.int32)
        for k, column in enumerate(columns):
            rows[:, k] = np.broadcast_to(column, shape).ravel()
        return rows

    def coefficients(self, term: Term, axes: Sequence[str]) -> Floats:
        """The term's data at each place of the axes, the last running fastest."""
        found = self.contraction.contracted(term.weight, term.operands, axes)
        if not np.isfinite(found).all():
            raise InputError("these values make a coefficient of the program infinite or undefined")
        return np.broadcast_to(found, self.values.shape(axes)).ravel()

    def spread(self, term: Term, factors: Factors, axes: Sequence[str]) -> Batch:
        """The term's data times these factors, as one polynomial for each place of the axes."""
        every = list(dict.fromkeys([*axes, *indices_of(factors)]))
        coefficients = self.coefficients(term, every)
        count = prod(self.values.shape(axes))
        owners = np.repeat(np.arange(count), len(coefficients) // count)
        return Batch(count, owners, self.monomials(factors, every), coefficients).terms(coefficients != 0)

    @collector_paused()
    def written(self, p: Polynomial, axes: Sequence[str]) -> list[Polynomial]:
        """p at each place of the axes. It is exact for fractions, and where floats would cancel."""
        batch = None if self.values.exact else self.in_floats(p, axes)
        return self._written_exactly(p, axes) if batch is None else self.polynomials(batch)

    def in_floats(self, p: Polynomial, axes: Sequence[str]) -> Batch | None:
        """None if its terms cancel so far that few digits are left, as for rows far from the origin."""
        count = prod(self.values.shape(axes))
        parts = [self.spread(term, term.unknowns, axes) for term in self.contraction.terms(p)]
        apart = Batch.concatenate(parts).summed(np.tile(np.arange(count), len(parts)), count)
        batch = apart.merged()
        return None if cancels([apart.coefficients], batch.coefficients) else batch

    def hypotheses(self, h: Hypothesis) -> list[Hypothesis]:
        """One for each place of its indices."""
        own, p = Writer(self.values, self.numbers, h.for_all) if h.for_all else self, h.relation.polynomial
        bound = frozenset(entry for v in h.for_all for entry in own.entries(v))
        written = dict.fromkeys(own.written(p, sorted(p.free_indices)))
        return [Hypothesis(Relation(q, h.relation.kind), bound) for q in written if q]

    def polynomials(self, batch: Batch) -> list[Polynomial]:
        """Of a batch whose like terms are merged."""
        examples, kinds = distinct(keys_of(batch.monomials))
        monomials = self.ring.powers(batch.monomials[examples])
        terms: list[dict[Monomial, fmpq]] = [{} for _ in range(batch.count)]
        for owner, kind, c in zip(
            batch.owners.tolist(), kinds.tolist(), _decimals(batch.coefficients), strict=True
        ):
            terms[owner][monomials[kind]] = c
        return list(map(Polynomial, terms))

    def products(self, factors: Factors, axes: Sequence[str]) -> list[Polynomial]:
        return [Polynomial({m: ONE}) for m in self.ring.powers(self.monomials(factors, axes))]

    def _written_exactly(self, p: Polynomial, axes: Sequence[str]) -> list[Polynomial]:
        """Each term by a contraction in integers where that suits it, and the rest entry by entry."""
        values, tables = self.values, dict[Variable, list[Polynomial]]()
        given = {**values.arrays, **values.exact}
        for v in p.symbols & (self.numbers.keys() | given.keys()):
            tables[v] = list(map(Polynomial.of, self.entries(v) if v in self.numbers else given[v].flat))
        written_out, places = instantiator(values.sizes, tables), placements(tuple(axes), values.sizes)
        data = {
            v: _over_one_denominator(tables[v], values.shape(v.indices))
            for v in tables
            if all(entry.is_constant for entry in tables[v])
        }
        parts = {m: self._contracted_exactly(m, c, data, axes) for m, c in p.terms.items()}
        rest = Polynomial({m: c for m, c in p.terms.items() if parts[m] is None})
        columns = zip((written_out(rest, at) for at in places), *filter(None, parts.values()), strict=True)
        return list(map(Polynomial.sum, columns))

    def _contracted_exactly(
        self, m: Monomial, weight: fmpq, data: Mapping[Variable, tuple[Any, int]], axes: Sequence[str]
    ) -> list[Polynomial] | None:
        """None unless it is a sum of numbers times unknowns, with a tensor that is small enough."""
        factors, bound = opened_averages(m, frozenset(v for atom, _ in m for v in atom.symbols))
        own, operands, values = Factors(), list[Operand](), self.values
        for atom, exponent in factors:
            if isinstance(atom, Size):
                weight *= fmpq(values.sizes[atom.name]) ** exponent
            elif not isinstance(atom, Variable) or exponent < 0:
                return None
            elif atom.symbol in data:
                integers, denominator = data[atom.symbol]
                operands.append((np.asarray(integers**exponent, dtype=object), atom.indices))
                weight /= denominator**exponent
            elif atom.symbol in self.numbers:
                own.append((atom, exponent))
            else:
                return None
        every, held = list(dict.fromkeys([*axes, *indices_of(own)])), {i for _, at in operands for i in at}
        size, count = prod(values.shape(every)), prod(values.shape(axes))
        if not held or not bound or prod(values.shape(held.union(every))) > _MOST_PRODUCTS:
            return None
        numerators = contract(operands, tuple(i for i in every if i in held))
        numerators = numerators.reshape([values.sizes[sort_of(i)] if i in held else 1 for i in every])
        numerators = np.broadcast_to(numerators, values.shape(every)).reshape(count, -1)
        monomials = self.monomials(own, every).reshape(count, size // count, -1)
        weight /= prod(values.shape(bound))
        found = []
        for rows, row in zip(monomials, numerators, strict=True):
            examples, kinds = distinct(keys_of(rows))
            require_within("terms", len(examples))
            sums = np.zeros(len(examples), dtype=object)
            np.add.at(sums, kinds, row)
            found.append(
                Polynomial(
                    dict(
                        zip(self.ring.powers(rows[examples]), map(weight.__mul__, sums.tolist()), strict=True)
                    )
                )
            )
        return found


def _over_one_denominator(entries: Sequence[Polynomial], shape: tuple[int, ...]) -> tuple[Any, int]:
    integers, denominator = fmpq_mat(1, len(entries), [p.constant_term for p in entries]).numer_denom()
    return np.array(list(map(int, integers.entries())), dtype=object).reshape(shape), int(denominator)


def entry_numbers(shape: tuple[int, ...], is_symmetric: bool) -> Integers:
    """From 0, in the order of the array. An entry and its mirror image share one."""
    if not is_symmetric:
        return np.arange(prod(shape)).reshape(shape)
    (rows, columns, _), numbers = triangle(shape[-1]), np.empty(shape, dtype=np.int64)
    upper = np.arange(prod(shape[:-2]) * len(rows)).reshape(*shape[:-2], -1)
    numbers[..., rows, columns] = numbers[..., columns, rows] = upper
    return numbers


def cancels(terms: Iterable[Floats], sums: Floats) -> bool:
    largest = max((np.abs(part).max(initial=0) for part in terms), default=0)
    return bool(np.abs(sums).max(initial=0) < _CANCELLED * largest)


def _decimals(numbers: Floats) -> list[fmpq]:
    shifts = np.clip(_DIGITS - 1 - np.floor(np.log10(np.abs(numbers))), -300, 300)
    units = {shift: fmpq(10) ** -int(shift) for shift in np.unique(shifts).tolist()}
    digits = np.rint(numbers * 10.0**shifts).astype(np.int64)
    return [units[shift] * n for n, shift in zip(digits.tolist(), shifts.tolist(), strict=True)]
