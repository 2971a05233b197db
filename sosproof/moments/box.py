"""The box that constraints put around the variables, in floats."""

from collections.abc import Sequence
from math import inf

import numpy as np

from sosproof.algebra import Atom, Relation
from sosproof.sdp.program import Floats

_FLOAT_BITS = 500  # a quotient of two such numbers is still a float


def bounding_box(relations: Sequence[Relation], atoms: Sequence[Atom]) -> tuple[Floats, Floats]:
    """Bounds on each atom from the constraints in it alone, and then from the linear ones, one at a time."""
    place = {atom: k for k, atom in enumerate(atoms)}
    low, high = np.full(len(atoms), -inf), np.full(len(atoms), inf)
    relations = [r for r in relations if r.polynomial.height_bits < _FLOAT_BITS]
    for r in relations:
        if len(r.polynomial.atoms) == 1 < r.polynomial.total_degree:
            k, (left, right) = place[min(r.polynomial.atoms)], _hull(r)
            low[k], high[k] = max(low[k], left), min(high[k], right)
    linear = [r for r in relations if r.polynomial.total_degree == 1]
    forms = [r.polynomial for r in linear] + [-r.polynomial for r in linear if r.kind == "=="]
    for p in sorted(forms, key=lambda p: len(p.atoms)) * 2:
        slopes = [(place[m[0][0]], float(c)) for m, c in p.terms.items() if m]
        tops = np.array([slope * (high[k] if slope > 0 else low[k]) for k, slope in slopes])
        for own, (k, slope) in enumerate(slopes):
            limit = -(float(p.constant_term) + np.delete(tops, own).sum()) / slope
            if slope > 0:
                low[k] = max(low[k], limit)
            else:
                high[k] = min(high[k], limit)
    return low, high


def _hull(relation: Relation) -> tuple[float, float]:
    """An interval around the solutions of a relation in one variable."""
    p = relation.polynomial
    coefficients = np.zeros(p.total_degree + 1)
    for m, c in p.terms.items():
        coefficients[-1 - sum(e for _, e in m)] = float(c)
    roots, equal, lead = np.roots(coefficients).real, relation.kind == "==", coefficients[0]
    closed_left, closed_right = equal or lead * (-1) ** p.total_degree < 0, equal or lead < 0
    return float(roots.min()) if closed_left else -inf, float(roots.max()) if closed_right else inf
