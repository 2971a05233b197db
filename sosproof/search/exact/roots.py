"""Real roots of a squarefree polynomial, by Sturm's theorem. Complex roots close to the line cost nothing."""

from itertools import chain, count, pairwise

from flint import fmpq, fmpq_mpoly, fmpq_poly

Interval = tuple[fmpq, fmpq]


def isolating_intervals(p: fmpq_poly) -> list[Interval]:
    """An interval around each real root, from the left. No end is a root."""
    sturm = [p, p.derivative()]
    while sturm[-1].degree() > 0:
        remainder = (sturm[-2] % sturm[-1]).numer()
        sturm.append(-fmpq_poly(remainder) / remainder.content())

    def changes(x: fmpq) -> int:
        signs = [value > 0 for q in sturm if (value := q(x))]
        return sum(a != b for a, b in pairwise(signs))

    bound = cauchy_bound(p)
    pending, found = [(-bound, changes(-bound), bound, changes(bound))], []
    while pending:
        low, at_low, high, at_high = pending.pop()
        if at_low - at_high == 1:
            found.append((low, high))
        elif at_low > at_high:
            others = (low + (high - low) / k for k in count(3))
            cut = next(x for x in chain([_between(low, high)], others) if p(x))
            at_cut = changes(cut)
            pending += [(cut, at_cut, high, at_high), (low, at_low, cut, at_cut)]
    return found


def cauchy_bound(p: fmpq_poly | fmpq_mpoly) -> fmpq:
    """More than the size of every root of a polynomial in one variable."""
    return fmpq(2 + max((abs(c / p.leading_coefficient()) for c in p.coeffs()), default=fmpq(0)).ceil())


def narrowed(p: fmpq_poly, interval: Interval, bits: int) -> Interval:
    """An isolating interval, bisected until it is no wider than 2^-bits."""
    (low, high), width = interval, fmpq(1, 2**bits)
    if p.degree() == 1:
        return -p[0] / p[1] - width / 2, -p[0] / p[1] + width / 2
    rising = p(high) > 0
    while high - low > width:
        cut = _between(low, high)
        low, high = (low, cut) if (p(cut) > 0) == rising else (cut, high)
    return low, high


def _between(low: fmpq, high: fmpq) -> fmpq:
    """The middle or, where the ends differ by orders of magnitude, the middle one of those."""
    if low < 0 < high:
        return fmpq(0)
    if high <= 0:
        return -_between(-high, -low)
    small, large = low.floor().bit_length(), high.floor().bit_length()
    return fmpq(2) ** int((small + large) // 2) if large - small > 3 else (low + high) / 2
