"""What the worker does for an SoS program: find the optimum numerically, then exact values at or near it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from math import inf

from flint import fmpq

from sosproof.algebra import Polynomial, Variable, rational, substitute
from sosproof.algebra.polynomial import ZERO
from sosproof.moments.frame import Frame, yardstick
from sosproof.search.exact.numbers import as_float, decimal_below, simple_near, simplest_between
from sosproof.search.run.budget import Budget, OutOfTime
from sosproof.search.sos_program_result import Values
from sosproof.search.synthesis import Requirement
from sosproof.search.synthesis.denominators import Multiplied
from sosproof.search.synthesis.identity import Identity, frames_for, least_degree

_MOST_EXTRA_DEGREE, _HIGHEST_POWER = 8, 2
_GAIN_OF_A_DENOMINATOR = 1e-4  # a proof with one has no degree, so it must gain more than a solver's error
_FAR_BETTER = 1000  # times the first value found
_LEAST_LEVEL = 0.1  # beside the coefficients; nearer to zero, a solver's error is no smaller
_SECONDS_FOR_SHORT_NUMBERS = 1.0
_SECONDS_FOR_A_BETTER_OPTIMUM = 0.5  # the largest estimate at which a solved program is tried again


def search(
    requirements: Sequence[Requirement],
    unknowns: Sequence[Variable],
    gain: Polynomial | None,
    max_degree: int | None,
    tolerance: float,
    budget: Budget,
) -> Values:
    """`gain` is the objective to be maximised."""
    gain = None if gain is None or gain.is_constant else gain
    best, reason = None, "no certificate was found at any degree that was tried"
    frames = [frames_for(r, unknowns) for r in requirements]
    choices = [[own[k] for own in frames] for k in (0, -1)[: max(map(len, frames))]]
    for power in range(1 + _HIGHEST_POWER * (max_degree is None)):
        multiplied, stalls = Multiplied(requirements, unknowns, power), 0
        if power and not any(multiplied.denominators):
            break
        for degrees in _rising_degrees(multiplied.requirements, unknowns, max_degree):
            before = best
            for identity in _identities(multiplied.requirements, unknowns, choices, degrees):
                budget.check()
                is_optional, size = max_degree is None and (best or power), identity.size
                if is_optional and size.seconds > _SECONDS_FOR_A_BETTER_OPTIMUM:
                    continue
                if size.seconds > 3 * budget.remaining:
                    reason = f"at degree {max(degrees)} it is too large for the time limit, with {size}"
                    return replace(best or Values(), reason=reason)
                how = ", on cliques" * identity.has_cliques + ", with denominators" * bool(power)
                budget.report(f"certificates of degree {max(degrees)}{how}")
                reason = reason if power else f"no certificate of degree up to {max(degrees)} was found"
                if found := _improved(best, identity, multiplied, gain, tolerance, budget):
                    budget.offer(best := found)
                    if gain is None or found.ceiling == inf:
                        return found
            stalls = stalls + 1 if best is before else 0
            if max_degree is None and (best or power) and stalls > (not power):
                break
    return best or Values(reason=reason)


def _identities(
    requirements: Sequence[Requirement],
    unknowns: Sequence[Variable],
    choices: list[list[Frame]],
    degrees: list[int],
) -> Iterator[Identity]:
    for frames in choices:
        yield (sparse := Identity(requirements, unknowns, frames, degrees, is_sparse=True))
        if sparse.has_cliques:
            yield Identity(requirements, unknowns, frames, degrees, is_sparse=False)


def _improved(
    best: Values | None,
    identity: Identity,
    multiplied: Multiplied,
    gain: Polynomial | None,
    tolerance: float,
    budget: Budget,
) -> Values | None:
    def solved(pinned: Polynomial) -> Values | None:
        found = identity.solved(pinned, {}, budget)
        return found and multiplied.restored(_simplified(found, identity, pinned, budget), budget)

    if gain is None:
        return solved(Polynomial.of(0))
    if (ceiling := identity.ceiling(gain, budget)) is None:
        return None
    if (
        ceiling.level == inf
    ):  # a solver says so of a badly scaled program too, so far better values must exist
        found = best or solved(Polynomial.of(0))
        if found and identity.solved(gain - _FAR_BETTER * (1 + abs(_at(gain, found))), {}, budget):
            return replace(found, ceiling=inf)
        return None if best else found
    top = ceiling.origin + ceiling.unit * rational(ceiling.level)
    size = yardstick(top, ceiling.unit * rational(max(_LEAST_LEVEL, abs(ceiling.level))), ceiling.unit / 1000)
    values = _values_below(top, ceiling.origin, size, tolerance)
    if best:
        least = rational(max(tolerance, _GAIN_OF_A_DENOMINATOR * any(multiplied.denominators)))
        values = takewhile((_at(gain, best) + least * size).__lt__, values)
    found = next(filter(None, (solved(gain - value) for value in values)), None)
    return found and replace(found, ceiling=as_float(top))


def _at(gain: Polynomial, found: Values) -> fmpq:
    return substitute(gain, {u: Polynomial.of(c) for u, c in found.numbers.items()}).constant_term


def _simplified(found: Values, identity: Identity, pinned: Polynomial, budget: Budget) -> Values:
    """Fix one unknown after another at a short number near its value, where a certificate remains."""
    chosen: dict[Variable, fmpq] = {}
    most = int(_SECONDS_FOR_SHORT_NUMBERS / identity.size.seconds)
    free = [u for u in identity.unknowns if {u} != pinned.atoms]
    with suppress(OutOfTime):
        for u in free[:most]:
            if all(found.numbers[other].q <= 16 for other in free):
                break
            value = found.numbers[u]
            short = {u: simplest_between(value - abs(value) / 20, value + abs(value) / 20)}
            if short[u] == value:
                chosen |= short
            elif simpler := identity.solved(pinned, chosen | short, budget.share(0.5)):
                found, chosen = simpler, chosen | short
    return found


def _rising_degrees(
    requirements: Sequence[Requirement], unknowns: Sequence[Variable], max_degree: int | None
) -> Iterator[list[int]]:
    """A degree for each requirement. Without hypotheses nothing can cancel, so a higher one is of no use."""
    least, previous = [least_degree(r, unknowns) for r in requirements], None
    has_odd = any(h.polynomial.total_degree % 2 for r in requirements for h in r.hypotheses)
    most = _MOST_EXTRA_DEGREE if max_degree is None else max_degree
    for extra in range(0, most + 1, 1 if has_odd else 2):
        degrees = [
            d + (extra + d % 2 * (not has_odd)) * bool(r.hypotheses)
            for d, r in zip(least, requirements, strict=True)
        ]
        degrees = degrees if max_degree is None else [min(d, max_degree) for d in degrees]
        if degrees == previous:
            return
        yield (previous := degrees)


def _values_below(top: fmpq, origin: fmpq, size: fmpq, tolerance: float) -> Iterator[fmpq]:
    """The simple rational that the optimum seems to be, then decimals that are further and further inside."""
    near = (
        (start, simple_near(top - start, size / 10**digits))
        for digits in (8, 7, 5)
        for start in (ZERO, origin)
    )
    yield from dict.fromkeys(start + rest for start, rest in near if rest is not None)
    if (rough := simple_near(top, size / 10**4)) is not None and rough > top + size / 10**5:
        yield rough  # where every certificate is singular, a solver stops well short
    error = rational(tolerance) / 4
    while error < 1:
        yield decimal_below(top - size * error, size * error)
        error *= 20
