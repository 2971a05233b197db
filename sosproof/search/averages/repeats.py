"""Refuting a statement about averages by a large sample that repeats a few points.

A wrong constant or power of eps often shows only on a rare event. Giving each point a mass keeps that search
as small as one on two or three points.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import lcm
from typing import Any

import numpy as np

from sosproof.algebra import Atom, Average, Call, Hypothesis, Polynomial, Relation, Variable, average
from sosproof.algebra.functions import call
from sosproof.algebra.substitution import map_atoms
from sosproof.search.averages.samples import SampleSearch, with_domains
from sosproof.search.run.budget import Budget

_LARGEST_SAMPLE = 10_000
_SIZES = (4, 10, 20, 100, 1_000, _LARGEST_SAMPLE)
_MASS = Variable("mass of a point", ("i",))  # its mean is 1


def find_repeating_sample(
    claim: Relation, hypotheses: Sequence[Hypothesis], budget: Budget
) -> dict[str, Any] | None:
    """As `find_sample`, on up to 10,000 points of which at most three differ."""
    symbols = claim.symbols.union(*(h.relation.symbols for h in hypotheses))
    # A function that a hypothesis ranges over could tell the copies of a point apart.
    if max((len(v.indices) for v in symbols), default=0) != 1 or any(
        v.indices for h in hypotheses for v in h.for_all
    ):
        return None
    mass = Polynomial.of(_MASS)
    stated = [Hypothesis(_weighted(h.relation), h.for_all) for h in with_domains(claim, hypotheses)]
    stated += [Hypothesis(average(mass).equals(1)), Hypothesis(mass * _LARGEST_SAMPLE >= 2)]
    free = claim.symbols.union(*(h.relation.symbols - h.for_all for h in hypotheses))
    search = SampleSearch(_weighted(claim), stated, budget, also=free)
    for counts in _likely_counts(search):
        budget.report(f"looking for a counterexample on {sum(counts):,} points of {len(counts)} kinds")
        masses = [Polynomial.of(Fraction(count * len(counts), sum(counts))) for count in counts]
        if (point := search.on(len(counts), {_MASS: masses})) is not None:
            del point[_MASS.name]
            return {k: np.repeat(v, counts).tolist() if isinstance(v, list) else v for k, v in point.items()}
    return None


def _likely_counts(search: SampleSearch) -> Iterator[list[int]]:
    """One rare point; then the proportions found by a search in which the masses are unknown too."""
    for size in _SIZES:
        yield [1, size - 1]
    for kinds in (2, 3):
        if (point := search.on(kinds)) is not None:
            masses = [m if isinstance(m, Fraction) else Fraction(float(m)) for m in point[_MASS.name]]
            exact = lcm(*((m / kinds).denominator for m in masses))
            for size in sorted(size for size in {*_SIZES, exact} if size <= _LARGEST_SAMPLE):
                counts = [round(size * m / kinds) for m in masses]
                if all(counts) and sum(counts) <= _LARGEST_SAMPLE:
                    yield counts


def _weighted(relation: Relation) -> Relation:
    def image(atom: Atom) -> Polynomial:
        if isinstance(atom, Call):
            return call(atom.function, *(map_atoms(argument, image) for argument in atom.arguments))
        if isinstance(atom, Average):
            masses = [(_MASS.renamed({"i": index}), 1) for index in atom.bound]
            return Polynomial.of(Average([*atom.body, *masses], atom.bound))
        return Polynomial.of(atom)

    return Relation(map_atoms(relation.polynomial, image), relation.kind)
