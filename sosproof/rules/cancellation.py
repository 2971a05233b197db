"""Raising both sides of an inequality to a power, and cancelling one, within sum-of-squares."""

from collections.abc import Callable

from sosproof import kernel
from sosproof.algebra import InputError, Polynomial
from sosproof.kernel import Step
from sosproof.rules.derived import square
from sosproof.rules.means import even_tangent_gap, signed_power, tangent_gap
from sosproof.rules.sums import total
from sosproof.rules.support import Given, Premises, specialised
from sosproof.rules.terms import Argument, Term, constant_of, exponent_of


def cancel(a: Argument, bound: Argument, t: Argument, *, given: Given = None) -> Step:
    """`a^(2t) <= C^(2t)` from `a^t <= C*a^(t-1)` and, for odd t, `a >= 0`. The bound C has any sign."""
    a, c, t, need = Term(a), Term(bound), exponent_of(t, "cancel's t"), Premises("cancel", given)
    factor = signed_power(need(a >= 0), t) if t % 2 else square(a.polynomial ** (t // 2))
    used = factor * need(a**t <= c * a ** (t - 1))
    step = kernel.add([specialised(even_tangent_gap, [c.polynomial, a.polynomial], 2 * t), used], [1, 2 * t])
    return need.conclude(step, a ** (2 * t) <= c ** (2 * t), a, c, t)


def cancel_power(a: Argument, t: Argument, bound: Argument = 1, *, given: Given = None) -> Step:
    """`a^2 <= C^2` from `a^(2t) <= C^(2t)`, for a number C other than 0."""
    a, t, need = Term(a), exponent_of(t, "cancel_power's t"), Premises("cancel_power", given)
    c = constant_of(bound, "cancel_power's bound")
    if not c:
        raise InputError("cancel_power's bound cannot be 0")
    powered = need(a ** (2 * t) <= Term(bound) ** (2 * t))
    step = kernel.add([powered, tangent_gap(square(a.polynomial), square(c), t)], [c ** (2 - 2 * t) / t] * 2)
    return need.conclude(step, a**2 <= Term(bound) ** 2, a, t, *([Term(bound)] if c != 1 else []))


def power(a: Argument, b: Argument, t: Argument, *, given: Given = None) -> Step:
    """`a^t <= b^t` from `a <= b` and, for even t, `a >= 0`."""
    a, b, t, need = Term(a), Term(b), exponent_of(t, "power's t"), Premises("power", given)
    gap = need(a <= b)
    cofactor = _cofactor(a, b, t, lambda: (sign := need(a >= 0), sign + gap))
    return need.conclude(gap * cofactor, a**t <= b**t, a, b, t)


def powering(a: Argument, b: Argument, z: Argument, t: Argument, *, given: Given = None) -> Step:
    """`(a^t - b^t)*Z <= 0` from `(a - b)*Z <= 0` and, for even t, `a >= 0` and `b >= 0`."""
    a, b, z, t, need = Term(a), Term(b), Term(z), exponent_of(t, "powering's t"), Premises("powering", given)
    cofactor = _cofactor(a, b, t, lambda: (need(a >= 0), need(b >= 0)))
    return need.conclude(need((a - b) * z <= 0) * cofactor, (a**t - b**t) * z <= 0, a, b, z, t)


def _cofactor(a: Term, b: Term, t: int, signs: Callable[[], tuple[Step, Step]]) -> Step:
    """`(a^t - b^t)/(a - b) >= 0`. Only an even t asks for the signs of a and b."""
    if t % 2:
        return specialised(_even_cofactor, [a.polynomial, b.polynomial], t)
    x, y = signs()
    return total(signed_power(x, k) * signed_power(y, t - 1 - k) for k in range(t))


def _even_cofactor(pair: list[Polynomial], t: int) -> Step:
    """For odd t that quotient is a sum of squares."""
    (a, b), half = pair, t // 2
    roots = [a**half, b**half, *((a + b) * a**k * b ** (half - 1 - k) for k in range(half))]
    return kernel.squares((0.5, root) for root in roots)
