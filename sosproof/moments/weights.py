"""The polynomials that a pseudo-distribution can be reweighted by."""

from __future__ import annotations

from typing import Any

from sosproof.algebra import InputError, Polynomial
from sosproof.kernel.messages import brief
from sosproof.moments.reading import Names
from sosproof.moments.reduction import Reduction, monomials


def indicator_of(event: Any, names: Names, reduction: Reduction) -> Polynomial:
    """The polynomial that is 1 on the event and 0 off it."""
    if not (getattr(event, "is_Relational", False) or set("=<>≤≥≠") & set(str(event))):
        p = names.polynomial(event)
        if not reduction.is_indicator(p):
            raise InputError(f"{brief(p)} is not an indicator: no constraint makes it equal to its square")
        return p
    indicator = Polynomial.of(1)
    for h in names.hypotheses(event):
        gap = h.relation.polynomial
        rule = reduction.rules.get(min(gap.atoms)) if len(gap.atoms) == gap.total_degree == 1 else None
        if h.relation.kind != "==" or rule is None or len(rule.equality.atoms) > 1:
            raise InputError(
                f"cannot condition on {h}: an event sets a variable to one of the few values that a "
                "constraint such as x^2 == 1 leaves it. For anything else, use reweight"
            )
        at_event = Reduction([gap])
        leftover, quotients = at_event.divide(rule.equality)
        height = at_event.remainder(quotients[gap])
        if leftover or not height:
            raise InputError(f"cannot condition on {h}: it is not a simple root of {rule.equality}")
        indicator *= quotients[gap] / height
    return indicator


def square_degree(p: Polynomial, reduction: Reduction) -> int:
    """The least degree at which p is a sum of squares modulo the rules. A solver decides hard cases."""
    if all(c > 0 and not any(e % 2 for _, e in m) for m, c in p.terms.items()):
        return p.total_degree
    if reduction.is_indicator(p):
        return 2 * p.total_degree
    from sosproof.moments.program import MomentProgram

    variables = sorted(p.atoms)
    rules = [h.equals(0) for h in reduction.equalities if h.atoms <= p.atoms]
    for half in range((p.total_degree + 1) // 2, p.total_degree + 1):
        program = MomentProgram(rules, reduce=rules)
        basis = monomials(variables, half, program.reduction.caps(variables))
        program.add_block(basis)
        program.normalize(Polynomial.sum(m * m for m in basis))
        program.minimize(p / max(map(abs, p.terms.values())))
        if program.solve().value > -1e-6:  # the least eigenvalue of the best Gram matrix
            return 2 * half
        if not rules:
            break
    raise InputError(f"cannot reweight by {brief(p)}: it is not a sum of squares")
