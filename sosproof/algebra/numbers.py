"""Exact rationals from what users hand in."""

import re
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational, Real

from flint import fmpq, fmpz

from sosproof.algebra.bounds import require_within
from sosproof.algebra.errors import InputError

Number = int | float | Fraction | Decimal | fmpz | fmpq

_FRACTION = re.compile(r"-?[0-9]+(/0*[1-9][0-9]*)?")
_DECIMAL = re.compile(r"([-+]?)(?=\.?[0-9])([0-9]*)\.?([0-9]*)(?:[eE]([-+]?)([0-9]+))?")


def rational(value: object) -> fmpq:
    """The exact value of a number. A float means the decimal that it prints as: 0.1 is 1/10."""
    if isinstance(value, fmpq):
        return value
    if isinstance(value, int | fmpz):
        return fmpq(value)
    if isinstance(value, str):
        return _from_text(value)
    if isinstance(value, Rational):
        return fmpq(int(value.numerator), int(value.denominator))
    if isinstance(value, Real | Decimal):
        return _from_text(str(value))
    raise InputError(f"{value!r:.80} is not a rational number")


def whole_number(name: str, value: object, least: int = 0, most: int | None = None) -> int:
    """An integer of any type, such as NumPy's, as Python's own."""
    number = int(value) if isinstance(value, Integral | fmpz) and not isinstance(value, bool) else None
    if number is not None and least <= number and (most is None or number <= most):
        return number
    allowed = f", {least} or more" if most is None else f" from {least} to {most}"
    raise InputError(f"{name} must be a whole number{allowed}, not {value!r:.40}")


def require_positive(**settings: float | None) -> None:
    for name, value in settings.items():
        if value is not None and not (isinstance(value, Real) and value > 0):
            raise InputError(f"{name} must be a positive number, not {value!r}")


def fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def binary_exponent(value: fmpq) -> int:
    """The logarithm of its size to base 2, to within 1, and exactly for a power of two."""
    return int(value.p.bit_length() - value.q.bit_length())


def _from_text(text: str) -> fmpq:
    # FLINT reads the digits, since Python's int refuses more than 4,300 of them.
    require_within("digits", len(text) // 2)
    if _FRACTION.fullmatch(text):
        return fmpq(text)
    match = _DECIMAL.fullmatch(text)
    if not match:
        raise InputError(f"{text!r:.80} is not a finite rational number")
    sign, whole, decimals, exponent_sign, exponent = match.groups("")
    shift = int(fmpz(exponent or "0"))
    require_within("digits", shift)
    shift = (-shift if exponent_sign == "-" else shift) - len(decimals)
    size = fmpq(fmpz(whole + decimals)) * fmpq(10) ** shift
    return -size if sign == "-" else size
