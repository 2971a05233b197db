"""The monomials that a multiplier needs, as rows of exponents: by degree, grade, Newton polytope, sign."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from flint import nmod_mat

from sosproof.algebra import Atom, Polynomial, Relation
from sosproof.algebra.polynomial import ONE
from sosproof.sdp.program import Floats, Integers
from sosproof.search.exact.lattice import orthogonal_lattice

MOST_MONOMIALS = 200_000
_MOST_FOR_A_LATTICE = 60


def exponents(p: Polynomial, atoms: Sequence[Atom]) -> Integers:
    position = {atom: k for k, atom in enumerate(atoms)}
    rows = np.zeros((len(p.terms), len(atoms)), dtype=int)
    for row, m in enumerate(p.terms):
        for atom, exponent in m:
            rows[row, position[atom]] = exponent
    return rows


@lru_cache(maxsize=64)
def up_to_degree(variables: int, degree: int) -> Integers:
    """Highest degree first, so that a square found by elimination reads in the usual order."""
    if comb(variables + degree, degree) > MOST_MONOMIALS * min(1, 50 / max(variables, 1)):
        raise OverflowError("too many monomials")
    picks = np.array(list(combinations_with_replacement(range(variables + 1), degree)), dtype=int)
    rows = np.zeros((len(picks), variables + 1), dtype=int)
    np.add.at(rows, (np.arange(len(picks))[:, None], picks), 1)
    return rows[np.argsort(rows[:, -1], kind="stable"), :-1]


class Shapes:
    """What the supports of a claim and its facts say about its certificates."""

    def __init__(
        self, claim: Relation, facts: Sequence[Relation], atoms: Sequence[Atom], graded: bool
    ) -> None:
        self.target, self.facts, self.atoms = claim.polynomial, facts, atoms
        supports = [exponents(r.polynomial, self.atoms) for r in (claim, *facts)]
        steps = np.vstack([support - support[:1] for support in supports])
        # A certificate can be averaged over every scaling and every flip of signs that fixes the problem.
        self.gradings = np.zeros((0, len(self.atoms)), dtype=int)
        if graded and len(self.atoms) > _MOST_FOR_A_LATTICE:
            self.gradings = np.ones((int(not steps.sum(axis=1).any()), len(self.atoms)), dtype=int)
        elif graded and self.atoms:
            self.gradings = orthogonal_lattice((steps.T @ steps).tolist()).astype(int)
        self.flips = sign_flips([claim, *facts], atoms)
        # An equality in one variable, such as x^2 == x, rewrites that variable's higher powers.
        self.highest = np.full(len(self.atoms), np.inf)
        for h in (f.polynomial for f in facts if f.kind == "==" and len(f.polynomial.atoms) == 1):
            self.highest[self.atoms.index(min(h.atoms))] = h.total_degree - 1

    def exponent(self, p: Polynomial) -> Integers:
        """That of any one term: all have the same grades and signs."""
        return np.asarray(exponents(Polynomial(dict([next(iter(p.terms.items()))])), self.atoms)[0])

    def grade(self, p: Polynomial) -> tuple[int, ...]:
        return tuple((self.gradings @ self.exponent(p)).tolist())

    def square_bases(self, room: int, gap: Integers) -> list[Integers]:
        """Bases of squares of degree at most `room`, whose grade is that of the exponent `gap`."""
        return self.squares_among(up_to_degree(len(self.atoms), room // 2), gap)

    def squares_among(self, rows: Integers, gap: Integers) -> list[Integers]:
        rows = rows[~((2 * rows - gap) @ self.gradings.T).any(axis=1) & (rows <= self.highest).all(axis=1)]
        if not len(self.flips) or len(rows) < 2:
            return [rows] if len(rows) else []
        classes = np.unique(rows @ self.flips.T % 2, axis=0, return_inverse=True)[1].ravel()
        return [rows[classes == k] for k in range(classes.max() + 1)]

    def free_basis(self, room: int, gap: Integers) -> Integers:
        return self.multipliers_among(up_to_degree(len(self.atoms), room), gap)

    def multipliers_among(self, rows: Integers, gap: Integers) -> Integers:
        wrong = ((rows - gap) @ self.gradings.T).any(axis=1) | ((rows - gap) @ self.flips.T % 2).any(axis=1)
        return np.asarray(rows[~wrong])

    @cached_property
    def directions(self) -> Floats | None:
        """Directions that cut out the Newton polytope, if nothing can cancel outside it."""
        if any(len(f.polynomial.terms) > 1 or f.polynomial.total_degree > 1 for f in self.facts):
            return None
        size = len(self.atoms)
        fixed = np.vstack([np.eye(size, dtype=int), np.ones((1, size), dtype=int)])
        return np.vstack([fixed, -fixed, np.random.default_rng(0).integers(-3, 4, (60, size))], dtype=float)

    @cached_property
    def reach(self) -> Floats:
        """How far the target's Newton polytope goes in each direction."""
        assert self.directions is not None
        return np.asarray((exponents(self.target, self.atoms) @ self.directions.T).max(axis=0))

    def polynomials(self, rows: Integers) -> tuple[Polynomial, ...]:
        order = sorted(range(len(self.atoms)), key=self.atoms.__getitem__)
        return tuple(
            Polynomial({tuple([(self.atoms[k], row[k]) for k in order if row[k]]): ONE})
            for row in rows.tolist()
        )


def sign_flips(relations: Sequence[Relation], atoms: Sequence[Atom]) -> Integers:
    """A basis of the sets of variables whose signs can be flipped with no change to any relation."""
    supports = ((exponents(r.polynomial, atoms), r.kind == "==") for r in relations)
    rows, size = np.vstack([support - equal * support[:1] for support, equal in supports]), len(atoms)
    if not size or not len(rows):
        return np.eye(size, dtype=int)
    kernel, nullity = nmod_mat(np.unique(rows % 2, axis=0).tolist(), 2).nullspace()
    return np.array([[int(kernel[i, k]) for i in range(size)] for k in range(nullity)], dtype=int).reshape(
        -1, size
    )
