"""A dual solution with a margin, rounded to an exact identity and built from kernel steps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations_with_replacement

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof import kernel
from sosproof.algebra import Polynomial, Relation
from sosproof.algebra.polynomial import ONE, ZERO
from sosproof.kernel import Step
from sosproof.moments import Dual, MomentProgram
from sosproof.moments.parts import Block, Expectations, MatrixBlock, Multiples, Products
from sosproof.rules.derived import product_of, square
from sosproof.sdp.program import Floats
from sosproof.search.certificate.pivots import Pivots
from sosproof.search.exact.dominance import (
    WeightedVector,
    dominant_vectors,
    dyadic_unit,
    in_units,
    sparse_vectors,
    squares_in,
)


class Identity:
    """A growing sum of what the constraints make nonnegative: at every point, or only in expectation."""

    def __init__(self, program: MomentProgram) -> None:
        self.program = program
        self._stated = {(r.polynomial, r.kind == "=="): r for r in program.system.relations}
        self._facts: dict[Polynomial, Step] = {}
        self._rescaled = {program.frame.normalized(g): g for g in program.inequalities}
        self._steps: list[tuple[fmpq, Step]] = []
        self._multipliers: dict[Polynomial, list[Polynomial]] = defaultdict(list)
        self._in_expectation: list[Polynomial] = []
        self.multipliers: dict[Relation, fmpq] = defaultdict(fmpq)  # of the constraints on expectations

    def _fact(self, g: Polynomial) -> Step:
        if g not in self._facts:
            if g in self.program.inequalities:
                self._facts[g] = kernel.assume(self._stated[g, False])
            elif g in self._rescaled:
                stated = self._rescaled[g]
                self._facts[g] = kernel.add([self._fact(stated)], [self.program.frame.unit(stated)])
            else:  # an indicator is its own square
                _, quotients = self.program.reduction.divide(g - g * g)
                self._facts[g] = kernel.add([square(g), *self._multiples(quotients)])
        return self._facts[g]

    def _multiples(self, quotients: Mapping[Polynomial, Polynomial]) -> list[Step]:
        return [kernel.multiply(kernel.assume(self._stated[h, True]), q) for h, q in quotients.items() if q]

    def add_vectors(self, part: Block | MatrixBlock, vectors: list[WeightedVector]) -> None:
        if not vectors:
            return
        if isinstance(part, Block):
            bases = (part.basis[k :: part.components] for k in range(part.components))
            squares = kernel.squares([s for basis in bases for s in squares_in(basis, vectors) if s[1]])
            self._steps.append((ONE, product_of([*map(self._fact, part.factors), squares])))
            return
        places = range(part.order)
        plain = fmpq_mat([[vector.get(k, ZERO) for k in places] for _, vector in vectors])
        weighted = fmpq_mat([[weight * vector.get(k, ZERO) for k in places] for weight, vector in vectors])
        gram = plain.transpose() * weighted
        pairs = combinations_with_replacement(places, 2)
        entries = ((gram[i, j] * (1 + (i != j)), part.entry(i, j)) for i, j in pairs)
        self._in_expectation.append(Polynomial.combination(entries))

    def add_weights(self, part: Products | Multiples | Expectations, weights: Mapping[int, fmpq]) -> None:
        chosen = [(weight, row) for row, weight in weights.items() if weight]
        if isinstance(part, Products):
            self._steps += [(weight, product_of(map(self._fact, part.chosen(row)))) for weight, row in chosen]
        elif isinstance(part, Multiples):
            multiplier = Polynomial.combination((weight, part.multipliers[row]) for weight, row in chosen)
            self._multipliers[part.equality].append(multiplier)
        else:
            self._in_expectation.append(Polynomial.combination((w, part.entry(row)) for w, row in chosen))
            for weight, row in chosen:
                stated = part.stated[row]
                unit = self.program.frame.unit(stated)
                self.multipliers[Relation(stated, "==" if part.equal else ">=")] += weight * unit

    def _without_auxiliaries(self, parts: Iterable[Polynomial]) -> Polynomial:
        """Variables from quantifier elimination cancel in the whole identity, so they can be set to 0."""
        known, terms = self.program.names.known, Polynomial.sum(parts).terms
        return Polynomial({m: c for m, c in terms.items() if all(v in known for v, _ in m)})

    def error(self, target: Polynomial) -> Polynomial:
        others = [*self._in_expectation, *(h * Polynomial.sum(qs) for h, qs in self._multipliers.items())]
        parts = [*((-w, step.polynomial) for w, step in self._steps), *((-ONE, p) for p in others)]
        return self.program.reduction.remainder(Polynomial.combination([(ONE, target), *parts]))

    def in_expectation(self) -> Polynomial:
        """The summands whose pseudo-expectation is nonnegative, though they need not be at a point."""
        return self._without_auxiliaries(self._in_expectation)

    def step(self, target: Polynomial) -> Step | None:
        """`target >= 0`, if the pointwise summands make it up modulo the rewriting equalities."""
        multipliers = {h: self._without_auxiliaries(qs) for h, qs in self._multipliers.items()}
        summands = [*self._steps, *((ONE, step) for step in self._multiples(multipliers))]
        total = kernel.add([step for _, step in summands], [weight for weight, _ in summands])
        remainder, quotients = self.program.reduction.divide(target - total.polynomial)
        if remainder:
            return None
        return kernel.add([total, *self._multiples(quotients)]) if quotients else total


def exact_identity(
    program: MomentProgram, target: Polynomial, dual: Dual, pivots: Pivots, margin: float, error: float
) -> Identity | None:
    """Round each weight to within `error`, and let the pivots make the sum equal to `target`."""
    identity, unit, spare = Identity(program), dyadic_unit(error), dyadic_unit(0.75 * margin)
    weights = dual.weights.copy()
    weights[pivots.rows] = 0  # the exact solve below gives a scalar pivot all of its weight
    set_aside = []
    for number, (part, values) in enumerate(dual.terms):
        if not isinstance(part, Block | MatrixBlock):
            (units,) = in_units(weights[None, dual.assembly.rows[number]], unit)
            identity.add_weights(part, {row: n * unit for row, n in enumerate(units)})
            continue
        if number in pivots.blocks:
            try:
                factor: Floats = np.linalg.cholesky(values - float(spare) * np.eye(part.order)).T.astype(
                    float
                )
            except np.linalg.LinAlgError:  # the margin was only rounding error
                return None
            set_aside += [(spare, part.entry(k, k)) for k in range(part.order)]
        else:
            eigenvalues, vectors = np.linalg.eigh(values)
            factor = (vectors * np.sqrt(eigenvalues.clip(min=0))).T[eigenvalues > error]
        finer = dyadic_unit(error / np.sqrt(max(error, np.diag(values).max())))
        identity.add_vectors(part, sparse_vectors(in_units(factor, finer), finer))

    corrections = pivots.combination(identity.error(target - Polynomial.combination(set_aside)))
    if corrections is None:
        return None
    by_part: dict[int, dict[tuple[int, ...], fmpq]] = defaultdict(dict, {k: {} for k in pivots.blocks})
    for row, weight in corrections.items():
        number, position = pivots.place(row)
        by_part[number][position] = weight
    for number, entries in by_part.items():
        part = dual.assembly.parts[number]
        if isinstance(part, Block | MatrixBlock):
            diagonal = [spare + entries.get((k, k), ZERO) for k in range(part.order)]
            rest = dominant_vectors(diagonal, {(i, j): c / 2 for (i, j), c in entries.items() if i != j})
            if rest is None:
                return None
            identity.add_vectors(part, rest)
        elif dual.assembly.rows[number].start >= dual.assembly.cones.zero and min(entries.values()) < 0:
            return None
        else:
            identity.add_weights(part, {row: weight for (row,), weight in entries.items()})
    return identity
