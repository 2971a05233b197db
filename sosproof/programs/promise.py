"""A theorem's hypotheses and conclusions, with numbers for whatever the data and the solution settle."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from sosproof.algebra import Expression, Hypothesis, Polynomial, Relation
from sosproof.algebra.expression import joined
from sosproof.algebra.notation.printing import relation_text
from sosproof.algebra.notation.pseudo import is_hidden
from sosproof.algebra.notation.shapes import shape
from sosproof.sdp.program import Floats

# Its value, or the size of its terms before any of them cancel; None where that needs hidden data.
Evaluate = Callable[[Polynomial, list[str]], Floats | None]
# Relative errors: of a side, of a term that has a solver's moment in it, and of a term in data alone.
_OF_A_SIDE, _OF_A_MOMENT, _OF_DATA = 1e-5, 1e-6, 1e-12
_expanded = lru_cache(maxsize=256)(Expression.polynomial)
_RESIDUALS = 100  # a claim is a sum of many constraints, each of which may be missed by the residual


@dataclass(frozen=True)
class Conclusion:
    """A relation of the theorem at one solution. A side that needs hidden data is None.

    An unknown outside of pE[.] stands for the pseudo-expectation of its whole side.
    """

    hypothesis: Hypothesis
    evaluate: Evaluate = field(repr=False, compare=False)
    left: Any
    right: Any
    slack: Any = 0.0  # by how much rounding could make it seem to fail

    @property
    def relation(self) -> Relation:
        return self.hypothesis.relation

    @cached_property
    def text(self) -> str:
        return _text(self.hypothesis, self.evaluate)

    @property
    def holds(self) -> bool | None:
        """Numerically, at every index; None where that needs hidden data."""
        if self.left is None or self.right is None:
            return None
        operator = self.relation.stated.operator
        gap = self.right - self.left if "<" in operator else self.left - self.right
        if operator in ("==", "!="):
            return bool(np.all(np.abs(gap) <= self.slack if operator == "==" else gap != 0))
        return bool(np.all(gap >= -self.slack if "=" in operator else gap > 0))

    def __str__(self) -> str:
        return self.text


class _Decimal(float):
    """Stands in an expression's number node, to be printed."""

    q = 1

    def __str__(self) -> str:
        return f"{self:.4g}"


def in_numbers(h: Hypothesis, evaluate: Evaluate, size: Evaluate, residual: float) -> Conclusion:
    sides = list(map(_expanded, h.relation.stated[::2]))
    axes = sorted(sides[0].free_indices | sides[1].free_indices)
    values = [None if h.for_all & p.symbols else evaluate(p, axes) for p in sides]
    first, second = (v if v is None or v.ndim else float(v) for v in values)
    if first is None or second is None:
        return Conclusion(h, evaluate, first, second)
    terms = [size(p, axes) for p in sides]
    total = np.nan_to_num(sum(np.abs(t) for t in terms if t is not None), posinf=0)  # a call may be undefined
    is_solved = any(v.weight or is_hidden(v) for v in h.relation.polynomial.symbols)
    slack = (_OF_A_MOMENT if is_solved else _OF_DATA) * total
    slack += is_solved * _RESIDUALS * residual
    slack += _OF_A_SIDE * max(np.abs(first).max(), np.abs(second).max())
    return Conclusion(h, evaluate, first, second, slack)


def _text(h: Hypothesis, evaluate: Evaluate) -> str:
    def number(e: Expression) -> Expression | None:
        if e.operator in ("index", "all", "number") or e.free_indices or shape(e) or h.for_all & e.symbols:
            return None
        p = e.polynomial()
        if p.degree or p.free_indices or (value := evaluate(p, [])) is None:
            return None
        size = Expression("number", value=_Decimal(abs(value)))
        return Expression("-", (size,)) if value < 0 else size

    def folded(e: Expression) -> Expression:
        if e.operator in ("identity", "wick"):
            return e
        if (found := number(e)) or e.operator == "pE":
            return found or e
        if e.operator in ("*", "+"):
            known = [operand for operand in e.operands if operand.operator == "number" or number(operand)]
            if len(known) > 1 and (found := number(joined(e.operator, known))):
                rest = [folded(operand) for operand in e.operands if operand not in known]
                return joined(e.operator, [found, *rest] if e.operator == "*" else [*rest, found])
        return e._replace(operands=tuple(map(folded, e.operands)))

    left, operator, right = h.relation.stated
    return str(h).removesuffix(str(h.relation)) + relation_text(folded(left), operator, folded(right))
