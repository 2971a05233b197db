"""The normal form of a long sum, without a polynomial for each of its terms and factors."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING

from sosproof.algebra.allowance import collector_paused
from sosproof.algebra.atoms import Atom
from sosproof.algebra.bounds import Limits, current_limits
from sosproof.algebra.functions import Call
from sosproof.algebra.polynomial import ONE, Polynomial, Term

if TYPE_CHECKING:
    from sosproof.algebra.expression import Expression

_LONG_TERM = 100  # nodes; a tree that shares its branches can be far larger than its text


@collector_paused()
def sum_and_calls(terms: Iterable[Expression]) -> tuple[Polynomial, list[Call]]:
    calls, most = list[Call](), current_limits()
    parts = (_as_one_term(e, most) or e.polynomial(calls).terms.items() for e in terms)
    return Polynomial.collected(chain.from_iterable(parts)), calls


def _as_one_term(e: Expression, most: Limits) -> list[Term] | None:
    """A product of numbers and powers of variables, in one pass. None for any other, or one near a limit."""
    coefficient, bits, powers, factors = ONE, 0, dict[Atom, int](), [e]
    for operator, operands, value in factors:  # which grow as it goes
        if operator == "variable":
            powers[value] = powers.get(value, 0) + 1
        elif operator == "number" and (bits := bits + value.height_bits()) < most.digits:
            coefficient *= value
        elif operator == "^" and len(operands) == 1 and operands[0].operator == "variable" and value > 0:
            powers[operands[0].value] = powers.get(operands[0].value, 0) + value
        elif len(factors) > _LONG_TERM:
            return None
        elif operator == "*" and operands:
            factors += operands
        elif operator == "-" and len(operands) == 1:
            coefficient = -coefficient
            factors += operands
        elif operator == "/" and len(operands) == 2 and operands[1][0] == "number" and operands[1].value:
            factors += operands[0], operands[1]._replace(value=1 / operands[1].value)
        else:
            return None
    return [(tuple(sorted(powers.items())), coefficient)] if sum(powers.values()) <= most.degree else None
