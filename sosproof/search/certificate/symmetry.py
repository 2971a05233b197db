"""The permutations of variables that fix a problem, and the blocks that they split a Gram matrix into."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from itertools import compress

import numpy as np
from flint import fmpz_mat

from sosproof.algebra import Atom, Monomial, Polynomial
from sosproof.kernel import Step
from sosproof.search.certificate.bases import exponents, sign_flips
from sosproof.search.certificate.parts import Part
from sosproof.search.exact.lattice import IntegerRows, identity, orthogonal_lattice, reduced

Permutation = dict[Atom, Atom]
# The group is listed element by element, so it is at most that of six variables.
_LARGEST_ORDER, _MOST_VARIABLES, _MOST_TERMS_TO_MOVE = 720, 16, 200_000


def permuted_monomial(g: Permutation, m: Monomial) -> Monomial:
    return tuple(sorted([(g[atom], exponent) for atom, exponent in m]))


def permuted(g: Permutation, p: Polynomial) -> Polynomial:
    return Polynomial({permuted_monomial(g, m): c for m, c in p.terms.items()})


def fixes(g: Permutation, p: Polynomial) -> bool:
    return all(p.terms.get(permuted_monomial(g, m)) == c for m, c in p.terms.items())


class Symmetry:
    """A group that fixes the target and permutes the facts. `elements[0]` is the identity."""

    def __init__(self, elements: list[Permutation], facts: Sequence[Step]) -> None:
        self.elements, self.facts = elements, facts
        self._fixing: dict[object, Symmetry] = {}
        self._position = {fact: k for k, fact in enumerate(facts)}
        self._representatives: dict[Monomial, Monomial] = {}

    @staticmethod
    def of(target: Polynomial, facts: Sequence[Step], atoms: Sequence[Atom]) -> Symmetry:
        elements = [{atom: atom for atom in atoms}]
        if len(atoms) > _MOST_VARIABLES:
            return Symmetry(elements, facts)
        colours = {atom: _colour(atom, target, facts) for atom in atoms}
        known, links = _by_polynomial(facts), _links(target, facts)

        def is_symmetry(g: Permutation) -> bool:
            return fixes(g, target) and all((permuted(g, f.polynomial), f.kind) in known for f in facts)

        # A group too large to list gives way to the subgroup that fixes the first few variables.
        for fixed in range(len(atoms)):
            candidates = _candidates(atoms, fixed, colours, links)
            if candidates is not None and len(candidates) * len(target.terms) <= _MOST_TERMS_TO_MOVE:
                elements = [g for g in candidates if is_symmetry(g)]
                break
        return Symmetry(elements, facts)

    def fixing(self, factors: Sequence[Polynomial], facts: Sequence[Step]) -> Symmetry:
        """The subgroup that permutes the factors of a product, with further facts, which it fixes."""
        key = frozenset(Counter(factors).items()), tuple(facts)
        if key not in self._fixing:
            moved = ({(permuted(g, p), k) for p, k in key[0]} for g in self.elements)
            elements = [g for g, image in zip(self.elements, moved, strict=True) if image == key[0]]
            is_same = len(elements) == len(self) and not facts
            self._fixing[key] = self if is_same else Symmetry(elements, [*self.facts, *facts])
        return self._fixing[key]

    def __len__(self) -> int:
        return len(self.elements)

    def representative(self, m: Monomial) -> Monomial:
        if m not in self._representatives:
            self._representatives.update((permuted_monomial(g, m), m) for g in self.elements)
        return self._representatives[m]

    @cached_property
    def fact_maps(self) -> list[dict[Step, Step]]:
        """For each element, the fact that each fact becomes; an equality, up to sign."""
        known = _by_polynomial(self.facts)
        return [{f: known[permuted(g, f.polynomial), f.kind] for f in self.facts} for g in self.elements]

    def images(self, facts: tuple[Step, ...]) -> Iterator[tuple[Permutation, tuple[Step, ...]]]:
        for g, moved in zip(self.elements, self.fact_maps, strict=True):
            yield g, tuple(sorted((moved[fact] for fact in facts), key=self._position.__getitem__))

    def representatives(self, parts: Iterable[Part]) -> list[Part]:
        """One part of each orbit. Their bases are monomials."""
        kept, seen = [], set()
        for part in parts:
            monomials = [m for b in part.basis for m in b.terms]
            own = next(self.images(part.facts))[1]
            if (own, len(monomials), min(monomials)) not in seen:
                kept.append(part)
                for g, facts in self.images(part.facts):
                    seen.add((facts, len(monomials), min(permuted_monomial(g, m) for m in monomials)))
        return kept

    def split(self, part: Part, monomials: Sequence[Monomial]) -> list[IntegerRows]:
        """Subspaces of the basis whose squares, once permuted, give every invariant sum of squares."""
        position = {m: k for k, m in enumerate(monomials)}
        own = next(self.images(part.facts))[1]
        stabiliser = [
            (g, [position[permuted_monomial(g, m)] for m in monomials])
            for g, facts in self.images(part.facts)
            if facts == own and all(permuted_monomial(g, m) in position for m in monomials)
        ]
        if len(monomials) == 1 or len(stabiliser) == 1:
            return [identity(len(monomials))]
        # Each orbit of monomials spans an invariant subspace, so the work is on small matrices.
        orbits = {tuple(sorted({action[k] for _, action in stabiliser})) for k in range(len(monomials))}
        operators, classes = _commuting_operators([g for g, _ in stabiliser])
        pieces: dict[tuple[object, ...], list[IntegerRows]] = {}
        for orbit in sorted(orbits):
            local = {k: at for at, k in enumerate(orbit)}
            actions = [[local[action[k]] for k in orbit] for _, action in stabiliser]
            for labels, rows in _joint_eigenspaces(operators, actions):
                spread = np.zeros((len(rows), len(monomials)), dtype=int).astype(object)
                spread[:, list(orbit)] = rows
                pieces.setdefault(labels, []).append(spread)
        # Labels that differ by order within a class are tableaux of one shape: one of them is enough.
        best: dict[object, IntegerRows] = {}
        for labels, spaces in pieces.items():
            shape = frozenset(Counter(zip(classes, labels, strict=True)).items())
            rows = np.vstack(spaces)
            if shape not in best or np.abs(rows).sum() < np.abs(best[shape]).sum():
                best[shape] = rows
        return list(best.values())


def with_symmetries(
    target: Polynomial, parts: Sequence[Part], rules: Sequence[Step]
) -> tuple[list[Part], Symmetry]:
    """Parts with monomial bases, split by the signs that can be flipped; and the group that permutes them."""
    used = dict.fromkeys([*rules, *(fact for part in parts for fact in part.facts)])
    facts = sorted(used, key=lambda fact: fact.kind != "==")  # an equality must stay its part's first fact
    polynomials = [target, *(f.polynomial for f in facts), *(b for part in parts for b in part.basis)]
    atoms = sorted({atom for p in polynomials for atom in p.atoms})
    flips, split = sign_flips([target >= 0, *(fact.conclusion for fact in facts)], atoms), []
    for part in parts:
        signs = [
            tuple(exponents(b * part.factor if part.is_free else b, atoms)[0] @ flips.T % 2)
            for b in part.basis
        ]
        for sign in dict.fromkeys(sign for sign in signs if not (part.is_free and any(sign))):
            split.append(replace(part, basis=tuple(compress(part.basis, (own == sign for own in signs)))))
    whole, products = Symmetry.of(target, facts, atoms), {frozenset(part.facts) for part in parts}
    maps = zip(whole.elements, whole.fact_maps, strict=True)
    kept = [g for g, moved in maps if all(frozenset(map(moved.get, own)) in products for own in products)]
    return split, Symmetry(kept or whole.elements[:1], facts)


def _by_polynomial(facts: Sequence[Step]) -> dict[tuple[Polynomial, str], Step]:
    negated = {(-f.polynomial, f.kind): f for f in facts if f.kind == "=="}
    return negated | {(f.polynomial, f.kind): f for f in facts}


def _colour(atom: Atom, target: Polynomial, facts: Sequence[Step]) -> object:
    def profile(p: Polynomial) -> frozenset[object]:
        return frozenset(
            Counter((e, len(m), abs(c.p), c.q) for m, c in p.terms.items() for a, e in m if a == atom).items()
        )

    return atom.degree, profile(target), frozenset(Counter(profile(f.polynomial) for f in facts).items())


def _links(target: Polynomial, facts: Sequence[Step]) -> Counter[tuple[Atom, Atom]]:
    """How often two variables share a term or a fact. A symmetry keeps these counts."""
    groups = [[atom for atom, _ in m] for p in (target, *(f.polynomial for f in facts)) for m in p.terms]
    groups += [list(f.polynomial.atoms) for f in facts]
    return Counter((a, b) for group in groups for a in group for b in group)


def _candidates(
    atoms: Sequence[Atom], fixed: int, colours: dict[Atom, object], links: Counter[tuple[Atom, Atom]]
) -> list[Permutation] | None:
    partial: list[Permutation] = [{atom: atom for atom in atoms[:fixed]}]
    for atom in atoms[fixed:]:
        alike = [other for other in atoms[fixed:] if colours[other] == colours[atom]]
        partial = [
            g | {atom: other}
            for g in partial
            for other in alike
            if other not in g.values() and all(links[atom, a] == links[other, b] for a, b in g.items())
        ]
        if len(partial) > _LARGEST_ORDER:
            return None
    return partial


def _commuting_operators(group: list[Permutation]) -> tuple[list[list[int]], list[object]]:
    """Commuting self-adjoint sums of group elements, each with a name for the family that it is in.

    They are the Jucys-Murphy elements of each set of freely permuted variables and, if those sets do not
    account for the whole group, the sums of its conjugacy classes.
    """
    moved = [[a for a in g if g[a] != a] for g in group]
    swaps = {frozenset(pair): k for k, pair in enumerate(moved) if len(pair) == 2}
    operators: list[list[int]] = []
    classes: list[object] = []
    covered = 1
    for atom in group[0]:
        earlier = [a for a in group[0] if a < atom and frozenset((a, atom)) in swaps]
        if earlier:
            operators.append([swaps[frozenset((a, atom))] for a in earlier])
            classes.append(min(earlier))
            covered *= len(earlier) + 1
    if covered < len(group) <= 72:
        number = {tuple(g.values()): k for k, g in enumerate(group)}
        unseen = set(range(1, len(group)))
        while unseen:
            g = group[min(unseen)]
            both = (g, {b: a for a, b in g.items()})
            conjugates = [{h[a]: h[b] for a, b in x.items()} for x in both for h in group]
            members = {number[tuple(c[a] for a in g)] for c in conjugates}
            operators.append(sorted(members))
            classes.append(len(classes))
            unseen -= members
    return operators, classes


_EIGENSPACES: dict[object, list[tuple[tuple[object, ...], IntegerRows]]] = {}


def _joint_eigenspaces(
    operators: list[list[int]], actions: list[list[int]]
) -> list[tuple[tuple[object, ...], IntegerRows]]:
    """The rational joint eigenspaces, each labelled by its eigenvalues' minimal polynomials."""
    key = tuple(tuple(tuple(actions[k]) for k in operator) for operator in operators), len(actions[0])
    if key not in _EIGENSPACES:
        size = len(actions[0])
        spaces: list[tuple[tuple[object, ...], IntegerRows]] = [((), identity(size))]
        for operator in operators:
            matrix = sum(identity(size)[actions[k]] for k in operator)
            refined = []
            for factor, _ in fmpz_mat(matrix.tolist()).minpoly().factor()[1]:  # type: ignore[union-attr]
                coefficients = [int(c) for c in reversed(factor.coeffs())]
                value = reduce(lambda total, c: total @ matrix + c * identity(size), coefficients, 0 * matrix)
                for labels, rows in spaces:
                    if len(inside := orthogonal_lattice(value @ rows.T)):
                        refined.append(((*labels, tuple(coefficients)), reduced(inside @ rows)))
            spaces = refined
        _EIGENSPACES[key] = spaces
    return _EIGENSPACES[key]
