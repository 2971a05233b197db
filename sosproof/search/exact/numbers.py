"""Choosing short rational numbers."""

from collections.abc import Iterable, Iterator
from math import floor, log2

import numpy as np
from flint import fmpq

from sosproof.algebra.polynomial import ONE
from sosproof.moments.frame import logarithm
from sosproof.sdp.program import Floats

_ODDS = 300  # against a rational so simple being so near by chance


def exact_floats(values: Floats) -> list[fmpq]:
    return [fmpq(*float(value).as_integer_ratio()) for value in values]


def as_float(value: fmpq) -> float:
    return float(max(-fmpq(10**308), min(value, fmpq(10**308))))


def as_floats(values: Iterable[fmpq]) -> Floats:
    return np.array(list(map(as_float, values)))


def simplest_between(low: fmpq, high: fmpq) -> fmpq:
    """The rational of least denominator in a closed interval."""
    if low <= 0 <= high:
        return fmpq(0)
    if high < 0:
        return -simplest_between(-high, -low)
    wholes = []
    while low.ceil() > high:
        wholes.append(whole := low.floor())
        low, high = 1 / (high - whole), 1 / (low - whole)
    value = fmpq(low.ceil())
    for whole in reversed(wholes):
        value = whole + 1 / value
    return value


def roundings(values: list[fmpq], digits: Iterable[float]) -> Iterator[list[fmpq]]:
    """Distinct rational points near the given one, the simplest first."""
    previous = None
    for count in digits:
        radius = fmpq(1, 2 ** int(count * 3.32))
        point = [
            simplest_between(v - radius * max(fmpq(1), abs(v)), v + radius * max(fmpq(1), abs(v)))
            for v in values
        ]
        if point != previous:
            yield (previous := point)


def decimal_below(value: fmpq, error: fmpq) -> fmpq:
    unit = fmpq(10) ** floor(logarithm(error) + 1e-9)
    return (value / unit).floor() * unit


def simple_near(value: fmpq, error: fmpq) -> fmpq | None:
    """A rational within the error whose denominator is too small for that to be chance.

    2,000,000 is as simple as 2, so a power of ten is free.
    """
    digits = round(logarithm(value)) if value else 0
    for power in (ONE, fmpq(10) ** digits) if abs(digits) > 2 else (ONE,):
        simplest = simplest_between((value - error) / power, (value + error) / power)
        if is_no_accident(simplest, error / power):
            return simplest * power
    return None


def is_no_accident(simple: fmpq, error: fmpq) -> bool:
    return bool(_ODDS * error * simple.q**2 < 1)


def dyadic_unit(error: float) -> fmpq:
    """The largest power of two that is at most `error`."""
    return fmpq(2) ** floor(log2(error))


def in_units(values: Floats, unit: fmpq) -> list[list[int]]:
    """The rows of a matrix, each entry as the nearest whole number of units."""
    return [[int(entry) for entry in row] for row in np.rint(values / float(unit)).tolist()]
