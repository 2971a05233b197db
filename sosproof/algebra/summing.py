"""The normal form of a long sum, without a polynomial for each of its terms and factors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from math import comb
from typing import TYPE_CHECKING, NamedTuple

from flint import fmpq

from sosproof.algebra.allowance import collector_paused
from sosproof.algebra.atoms import Atom
from sosproof.algebra.bounds import Limits, current_limits
from sosproof.algebra.errors import LimitError
from sosproof.algebra.functions import Call
from sosproof.algebra.gram import Square, expand_squares
from sosproof.algebra.polynomial import ONE, Polynomial, Term

if TYPE_CHECKING:
    from sosproof.algebra.expression import Expression

_MOST_TERMS_HELD = 200_000  # in squares that wait, which bounds their memory
_LONG_TERM = 100  # nodes; a tree that shares its branches can be far larger than its text


class _Power(NamedTuple):
    weight: fmpq
    base: Expression
    exponent: int


@collector_paused()
def sum_and_calls(terms: Iterable[Expression]) -> tuple[Polynomial, list[Call]]:
    calls: list[Call] = []
    return Polynomial.collected(chain.from_iterable(_parts(terms, calls))), calls


def _parts(terms: Iterable[Expression], calls: list[Call]) -> Iterator[Iterable[Term]]:
    """Squares are put aside, since one matrix product expands many of them."""
    most, squares, held = current_limits(), list[Square](), 0
    for e in terms:
        if single := _as_one_term(e, most):
            yield single
        elif (power := _as_even_power(e)) is None:
            yield e.polynomial(calls).terms.items()
        elif _is_near_a_limit(base := power.base.polynomial(calls), power, most):
            yield (base**power.exponent * power.weight).terms.items()
        else:
            squares.append((power.weight, root := base ** (power.exponent // 2)))
            if (held := held + len(root.terms)) > _MOST_TERMS_HELD:
                yield from _expanded(squares)
                squares, held = [], 0
    yield from _expanded(squares)


def _as_even_power(e: Expression) -> _Power | None:
    weight = ONE
    if e.operator == "*" and len(e.operands) == 2 and e.operands[0].operator == "number":
        weight, e = e.operands[0].value, e.operands[1]
    is_even = e.operator == "^" and len(e.operands) == 1 and e.value >= 2 and e.value % 2 == 0
    return _Power(weight, e.operands[0], e.value) if is_even else None


def _is_near_a_limit(base: Polynomial, power: _Power, most: Limits) -> bool:
    size, exponent = len(base.terms), power.exponent
    bits = exponent * (base.height_bits + size.bit_length()) + power.weight.height_bits()
    if exponent * base.total_degree > most.degree or bits >= most.digits:
        return True
    return comb(size + exponent - 1, exponent) > most.terms


def _expanded(squares: list[Square]) -> Iterator[Iterable[Term]]:
    try:
        yield expand_squares(squares).terms.items()
    except LimitError:  # on one product, which those of single squares may be within
        yield from ((q * q * weight).terms.items() for weight, q in squares)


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
