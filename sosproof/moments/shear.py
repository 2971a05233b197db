"""Linear forms to put in the place of variables, where no scaling of single variables would help."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from flint import fmpq, fmpq_mat

from sosproof.algebra import Atom, Monomial, Polynomial, fraction, rational
from sosproof.algebra.atoms import monomial
from sosproof.algebra.polynomial import ZERO

Shear = Mapping[Atom, Polynomial]  # independent linear forms in these same variables
_CANCELLED = fmpq(1, 10**4)  # of a squared length, so the valley is a hundred times longer than wide


def inverse(shear: Shear) -> Shear:
    variables = list(shear)
    return _of_rows(variables, fmpq_mat([slopes(shear[v], variables) for v in variables]).inv().table())


def guessed_shear(free: Sequence[Atom], polynomials: Sequence[Polynomial]) -> Shear:
    """Empty unless the terms of top degree vanish, or nearly, along a direction that is no axis."""
    curved = [p for p in polynomials if p.total_degree > 1]
    shear = _repeated_factors(free, curved) or _completed_squares(free, curved)
    return shear if any(len(form.terms) > 1 for form in shear.values()) else {}


def _repeated_factors(free: Sequence[Atom], polynomials: Sequence[Polynomial]) -> Shear:
    """With these as variables, the squares that no certificate can use are plain monomials."""
    rows: list[list[fmpq]] = []
    for top in map(_top, polynomials):
        for factor, power in top.to_flint(free).factor()[1] if top.atoms <= set(free) else ():
            if power > 1 and factor.total_degree() == 1:
                row = slopes(Polynomial.from_flint(factor, free), free)
                if fmpq_mat([*rows, row]).rank() > len(rows):
                    rows.append([c / max(row, key=abs) for c in row])
    if not any(sum(map(bool, row)) > 1 for row in rows):
        return {}
    for k in range(len(free)):
        if fmpq_mat([*rows, axis := [fmpq(j == k) for j in range(len(free))]]).rank() > len(rows):
            rows.append(axis)
    return _of_rows(free, rows)


def _completed_squares(free: Sequence[Atom], polynomials: Sequence[Polynomial]) -> Shear:
    """Those of the sum of the squared gradients, if completing them cancels nearly all of some variable."""
    rows = [row for p in polynomials for row in _top_gradient(p)]
    gradients = fmpq_mat(len(rows), len(free), [row.get(v, ZERO) for row in rows for v in free])
    gram = start = gradients.transpose() * gradients
    forms, is_skewed = [[fmpq(v == w) for w in free] for v in free], False
    for k in sorted(range(len(free)), key=lambda k: -start[k, k]):
        is_skewed |= gram[k, k] < _CANCELLED * start[k, k]
        if gram[k, k]:
            row = fmpq_mat([gram.table()[k]])
            forms[k] = [rational(fraction(c / gram[k, k]).limit_denominator(10**9)) for c in row.entries()]
            gram = gram - row.transpose() * row / gram[k, k]
    return _of_rows(free, forms) if is_skewed else {}


def _top_gradient(p: Polynomial) -> list[dict[Atom, fmpq]]:
    """For each monomial just below the top degree, how shifts of the variables change it."""
    top = _top(p).terms
    size = max(map(abs, top.values()))
    gradient: dict[Monomial, dict[Atom, fmpq]] = defaultdict(dict)
    for m, c in top.items():
        for v, exponent in m:
            gradient[monomial([*m, (v, -1)])][v] = exponent * c / size
    return list(gradient.values())


def _top(p: Polynomial) -> Polynomial:
    return Polynomial({m: c for m, c in p.terms.items() if sum(e for _, e in m) == p.total_degree})


def slopes(form: Polynomial, variables: Sequence[Atom]) -> list[fmpq]:
    return [form.terms.get(((v, 1),), ZERO) for v in variables]


def _of_rows(variables: Sequence[Atom], rows: Sequence[Sequence[fmpq]]) -> Shear:
    return {
        v: Polynomial({((w, 1),): c for w, c in zip(variables, row, strict=True)})
        for v, row in zip(variables, rows, strict=True)
    }
