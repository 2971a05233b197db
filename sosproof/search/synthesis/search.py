"""What the worker does for an SoS program: find the optimum numerically, then exact values at or near it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from math import inf

from flint import fmpq

from sosproof.algebra import Polynomial, Variable, rational
from sosproof.search.exact.points import simplest_between
from sosproof.search.optimize.bracket import decimal_below, simple_near
from sosproof.search.optimize.relaxations import seconds_for
from sosproof.search.run.budget import Budget, OutOfTime
from sosproof.search.sos_program_result import Values
from sosproof.search.synthesis import Requirement
from sosproof.search.synthesis.denominators import Multiplied
from sosproof.search.synthesis.identity import Identity, least_degree

_MOST_EXTRA_DEGREE, _HIGHEST_POWER = 8, 2
_GAIN_OF_A_DENOMINATOR = 1e-4
_SECONDS_FOR_SHORT_NUMBERS = 1.0
_SECONDS_FOR_A_BETTER_OPTIMUM = (
    0.5  # the largest estimate at which a solved program is tried at a higher degree
)


def search(
    requirements: Sequence[Requirement],
    unknowns: Sequence[Variable],
    gain: Polynomial | None,
    max_degree: int | None,
    tolerance: float,
    budget: Budget,
) -> Values:
    """`gain` is the objective to be maximised."""
    state = _Search(
        unknowns, None if gain is None or gain.is_constant else gain, max_degree, tolerance, budget
    )
    for power in range(1 + _HIGHEST_POWER * (max_degree is None)):
        multiplied = Multiplied(requirements, unknowns, power)
        if state.is_finished or (power and not any(multiplied.denominators)):
            break
        state.climb(multiplied)
    return state.best or Values(reason=state.reason)


class _Search:
    def __init__(
        self,
        unknowns: Sequence[Variable],
        gain: Polynomial | None,
        max_degree: int | None,
        tolerance: float,
        budget: Budget,
    ) -> None:
        self.unknowns, self.gain, self.max_degree = unknowns, gain, max_degree
        self.tolerance, self.budget = tolerance, budget
        self.best: Values | None = None
        self.reached, self.reason = -inf, "no certificate was found at any degree that was tried"

    @property
    def is_finished(self) -> bool:
        return self.reached == inf

    def climb(self, multiplied: Multiplied) -> None:
        budget, stalls, is_plain = self.budget, 0, not any(multiplied.denominators)
        for degrees in _rising_degrees(multiplied.requirements, self.unknowns, self.max_degree):
            budget.check()
            identity = Identity(multiplied.requirements, self.unknowns, degrees)
            cost = seconds_for(identity.size)
            is_optional = self.max_degree is None and (self.best or not is_plain)
            if is_optional and (stalls > is_plain or cost > _SECONDS_FOR_A_BETTER_OPTIMUM):
                return
            if cost > 3 * budget.remaining:
                self.reason = (
                    f"at degree {max(degrees)} it is too large for the time limit, with {identity.size}"
                )
                self.best = self.best and replace(self.best, reason=self.reason)
                return
            budget.report(f"certificates of degree {max(degrees)}{'' if is_plain else ', with denominators'}")
            if is_plain:
                self.reason = f"no certificate of degree up to {max(degrees)} was found"
            stalls = 0 if self._improve(identity, multiplied) else stalls + 1
            if self.is_finished:
                return

    def _improve(self, identity: Identity, multiplied: Multiplied) -> bool:
        gain, budget = self.gain, self.budget
        ceiling = inf if gain is None else identity.ceiling(gain, budget)
        if ceiling is None:
            return False
        targets = [(Polynomial.of(0), inf)]
        if gain is not None and ceiling < inf:
            unit = min(1, float(identity.size_of(gain)))
            # A proof with a denominator has no degree, so it must gain more than a solver's error.
            least = max(self.tolerance, _GAIN_OF_A_DENOMINATOR * any(multiplied.denominators))
            enough = self.reached + least * max(unit, abs(self.reached)) if self.best else -inf
            values = takewhile(lambda v: float(v) > enough, _values_below(ceiling, unit, self.tolerance))
            targets = [(gain - value, float(value)) for value in values]
        for pinned, value in targets:
            found = identity.solved(pinned, {}, budget)
            if found := found and multiplied.restored(_simplified(found, identity, pinned, budget), budget):
                self.best, self.reached = replace(found, ceiling=None if gain is None else ceiling), value
                budget.offer(self.best)
                return True
        return False


def _simplified(found: Values, identity: Identity, pinned: Polynomial, budget: Budget) -> Values:
    """Fix one unknown after another at a short number near its value, where a certificate remains."""
    chosen: dict[Variable, fmpq] = {}
    most = int(_SECONDS_FOR_SHORT_NUMBERS / seconds_for(identity.size))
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


def _values_below(ceiling: float, unit: float, tolerance: float) -> Iterator[fmpq]:
    """The simple rational that the optimum seems to be, then decimals that are further and further inside."""
    top, size = rational(ceiling), rational(max(unit, abs(ceiling)))
    guesses = (simple_near(top, size / 10**digits) for digits in (8, 7, 5))
    yield from dict.fromkeys(guess for guess in guesses if guess is not None)
    if (rough := simple_near(top, size / 10**4)) is not None and rough > top + size / 10**5:
        yield rough  # where every certificate is singular, a solver stops well short
    error = rational(tolerance) / 4
    while error < 1:
        yield decimal_below(top - size * error, size * error)
        error *= 20
