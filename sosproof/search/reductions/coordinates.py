"""Affine changes of variables: a box becomes [-1, 1], a simplicial cone the orthant, and sizes level."""

from collections.abc import Mapping

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof import kernel
from sosproof.algebra import Atom, Polynomial, Relation, Variable
from sosproof.algebra.numbers import binary_exponent
from sosproof.algebra.polynomial import ZERO
from sosproof.algebra.substitution import map_atoms
from sosproof.kernel import Step
from sosproof.search.certificate.bases import exponents
from sosproof.search.exact.rewriting import coefficients, fresh_variables
from sosproof.search.reductions.goal import Goal, Reduction, discharge


def straighten(goal: Goal) -> Reduction | None:
    if "centred" in goal.stage:
        return None
    forms = _cone_forms(goal) or _box_forms(goal)
    if all(form == Polynomial.of(atom) for atom, form in forms.items()):
        forms = _centred_forms(goal) or _level_forms(goal)
    if all(form == Polynomial.of(atom) and isinstance(atom, Variable) for atom, form in forms.items()):
        return None
    return in_coordinates(goal, forms, replaces=True)


def in_coordinates(goal: Goal, forms: Mapping[Atom, Polynomial], replaces: bool, *done: str) -> Reduction:
    """The goal in new variables that stand for these independent affine forms, one for each atom."""
    atoms = goal.atoms
    fresh = fresh_variables("u", len(atoms), atoms)
    inverse = fmpq_mat([_slopes(forms[atom], atoms) for atom in atoms]).inv().table()
    centred = [Polynomial.of(u) - forms[atom].constant_term for u, atom in zip(fresh, atoms, strict=True)]
    images = [Polynomial.combination(zip(row, centred, strict=True)).to_flint(fresh) for row in inverse]

    def moved(relation: Relation) -> Relation:
        composed = relation.polynomial.to_flint(atoms).compose(*images)
        return Relation(Polynomial.from_flint(composed, fresh), relation.kind)

    def finish(lemma: Step) -> Step:
        terms = {u: forms[atom] for u, atom in zip(fresh, atoms, strict=True)}
        return discharge(kernel.substitute(lemma, terms), goal.facts)

    child = goal.child(
        moved(goal.claim), [kernel.assume(moved(fact.conclusion)) for fact in goal.facts], *done
    )
    return Reduction("", [child], finish, share=1.0 if replaces else 0.5, replaces=replaces)


def _slopes(form: Polynomial, atoms: list[Atom]) -> list[fmpq]:
    return [form.terms.get(((atom, 1),), ZERO) for atom in atoms]


def _cone_forms(goal: Goal) -> dict[Atom, Polynomial] | None:
    """The linear facts themselves, if they are independent, completed by some of the variables."""
    linear = [fact.polynomial for fact in goal.generators if fact.polynomial.total_degree == 1]
    if not 0 < len(linear) <= len(goal.atoms):
        return None
    echelon, rank = fmpq_mat([_slopes(p, goal.atoms) for p in linear]).rref()
    if rank < len(linear):
        return None
    linear = [p / max(map(abs, _slopes(p, goal.atoms))) for p in linear]
    if all(len(p.terms) == 1 and p.terms[max(p.terms)] > 0 for p in linear):
        return None
    pivots = [next(atom for atom, c in zip(goal.atoms, row, strict=True) if c) for row in echelon.table()]
    return {atom: Polynomial.of(atom) for atom in goal.atoms} | dict(zip(pivots, linear, strict=True))


def _box_forms(goal: Goal) -> dict[Atom, Polynomial]:
    forms = {atom: Polynomial.of(atom) for atom in goal.atoms}
    for atom, bounds in goal.intervals.items():
        low, high = (-f.polynomial.constant_term / f.polynomial.terms[((atom, 1),)] for f in bounds)
        if low < high and (low != 0 or high != 1):
            forms[atom] = (2 * forms[atom] - low - high) / (high - low)
    return forms


def _centred_forms(goal: Goal) -> dict[Atom, Polynomial] | None:
    """Shifts that cancel each variable's second-highest power, if they make the numbers much shorter."""
    polynomials = [goal.target, *(fact.polynomial for fact in goal.essentials)]
    if max(p.height_bits for p in polynomials) < 10:
        return None
    shifts = dict.fromkeys(goal.atoms, ZERO)
    bounded = {a for f in goal.generators if f.polynomial.total_degree == 1 for a in f.polynomial.atoms}
    for atom in goal.atoms:
        parts = next((parts for p in polynomials if len(parts := coefficients(p, atom)) > 2), None)
        if parts and atom not in bounded:
            top = max(parts[-1].terms, key=lambda m: sum(e for _, e in m))
            shifts[atom] = parts[-2].terms.get(top, ZERO) / parts[-1].terms[top] / (len(parts) - 1)
    if not any(abs(shift) > 3 for shift in shifts.values()):
        return None
    shifted = [map_atoms(p, lambda atom: Polynomial.of(atom) - shifts[atom]) for p in polynomials]
    before, after = (
        sum(c.height_bits() for p in side for c in p.terms.values()) for side in (polynomials, shifted)
    )
    return {a: Polynomial.of(a) + shift for a, shift in shifts.items()} if after < 0.7 * before else None


def _level_forms(goal: Goal) -> dict[Atom, Polynomial]:
    """Powers of two that bring each polynomial's coefficients together, if they are far apart."""
    forms = {atom: Polynomial.of(atom) for atom in goal.atoms}
    polynomials = [p for p in (goal.target, *(fact.polynomial for fact in goal.essentials)) if p]
    if max(p.height_bits for p in polynomials) < 10:
        return forms
    free = [k for k, atom in enumerate(goal.atoms) if atom not in goal.intervals]
    rows = [exponents(p, goal.atoms)[:, free] for p in polynomials]
    sizes = [np.array([binary_exponent(c) for c in p.terms.values()]) for p in polynomials]
    matrix, right = (
        np.vstack([r - r.mean(axis=0) for r in rows]),
        np.concatenate([s - s.mean() for s in sizes]),
    )
    shifts = np.rint(np.linalg.lstsq(matrix, right)[0])
    if np.abs(shifts).max(initial=0) >= 3 and np.linalg.norm(right - matrix @ shifts) < 0.7 * np.linalg.norm(
        right
    ):
        for k, shift in zip(free, shifts, strict=True):
            forms[goal.atoms[k]] *= fmpq(2) ** int(shift)
    return forms
