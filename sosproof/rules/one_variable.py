"""Nonnegative polynomials in one term, on the line and on intervals. Roots take the place of a solver."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from flint import acb, acb_poly, arb, ctx, fmpq, fmpq_poly

from sosproof import kernel
from sosproof.algebra import InputError, Polynomial, ProofError, Relation
from sosproof.algebra.polynomial import ZERO
from sosproof.kernel import Step
from sosproof.kernel.messages import brief
from sosproof.rules.derived import product_of
from sosproof.rules.sums import total
from sosproof.rules.support import Given, Premises, fresh
from sosproof.rules.terms import Argument, Term, constant_of

Squares = list[tuple[fmpq, fmpq_poly]]
_GUARD_BITS = 50  # so that the roots' own error stays below that of the rounding
_X, _ONE = fmpq_poly([0, 1]), fmpq_poly([1])


def univariate(claim: Relation, term: Argument | None = None) -> Step:
    """A claim `p(t) >= 0` or `> 0` that holds for every real t. A lone variable t may be left out."""
    t = _term(claim, term)
    step = _nonnegative(claim, t, None, None, Premises("univariate"))
    return Premises("univariate").conclude(step, claim, t)


def interval(
    claim: Relation, term: Argument, low: Argument | None, high: Argument | None, *, given: Given = None
) -> Step:
    """The same for `low <= t <= high`, from those two facts. The ends are numbers, or None for no end."""
    t, need = Term(term), Premises("interval", given)
    a, b = (None if end is None else constant_of(end, "an end of the interval") for end in (low, high))
    if a is not None and b is not None and a >= b:
        raise InputError(f"the interval from {a} to {b} has no inside")
    ends = ("-inf" if a is None else a, "inf" if b is None else b)
    return need.conclude(_nonnegative(claim, t, a, b, need), claim, t, *ends)


def squares_on_line(p: fmpq_poly) -> Squares | None:
    """Weighted squares that sum to p, or None if p is somewhere negative."""
    if not p:
        return []
    _, factors = p.factor_squarefree()
    root = _ONE
    for factor, multiplicity in factors:
        root *= factor ** (multiplicity // 2)
    rest = p // (root * root)
    return [(w, q * root) for w, q in _positive_squares(rest)] if _is_positive(rest) else None


def _term(claim: Relation, term: Argument | None) -> Term:
    if term is None and len(claim.polynomial.atoms) > 1:
        raise InputError("the claim has several variables: name the term, as in univariate(x - y)")
    return Term(min(claim.polynomial.atoms, default=0) if term is None else term)


def _nonnegative(claim: Relation, t: Term, low: fmpq | None, high: fmpq | None, need: Premises) -> Step:
    if claim.kind == "==":
        raise InputError(f"{need.rule} concludes an inequality")
    p = _in_powers_of(t, claim.polynomial)
    pieces = _pieces(p, low, high)
    if pieces is not None and claim.kind == ">":
        pieces = _with_margin(p, low, high)
    if pieces is None:
        where = "real value" if low is None and high is None else "value in the interval"
        raise ProofError(f"{brief(claim)} fails at some {where} of {t}")
    x, parts = fresh(0, t.polynomial.degree), []
    for squares, above_low, below_high in pieces:
        if squares:
            general = kernel.squares((w, at_term(q, Polynomial.of(x))) for w, q in squares)
            signs = [need(t >= low)] if above_low and low is not None else []
            signs += [need(t <= high)] if below_high and high is not None else []
            parts.append(product_of([kernel.substitute(general, {x: t.polynomial}), *signs]))
    return total(parts)


Pieces = list[tuple[Squares, bool, bool]]  # squares, and whether t - low and high - t multiply them


def _with_margin(p: fmpq_poly, low: fmpq | None, high: fmpq | None) -> Pieces | None:
    if not p or any(end is not None and not p(end) for end in (low, high)):
        return None
    repeated = p.gcd(p.derivative())  # a nonnegative p vanishes inside only at a repeated root
    simple = repeated // repeated.gcd(repeated.derivative())
    for k in count():
        if pieces := _pieces(p - fmpq(1, 2**2**k), low, high):
            return [*pieces, ([(fmpq(1, 2**2**k), _ONE)], False, False)]
        if k == 0 and _pieces(simple, low, high) is None and _pieces(-simple, low, high) is None:
            break
    return None


def _pieces(p: fmpq_poly, low: fmpq | None, high: fmpq | None) -> Pieces | None:
    """With y = u/v running over y >= 0, the squares of p in sqrt(y) split into even and odd parts."""
    if low is None and high is None:
        whole = squares_on_line(p)
        return None if whole is None else [(whole, False, False)]
    n = max(p.degree(), 0)
    if low is not None and high is not None:
        u, v = _X - low, high - _X
        r = _homogenised(p.coeffs(), high * _X + low, _X + 1, n) / (high - low) ** n
    elif low is not None:
        u, v, r = _X - low, _ONE, p(_X + low)
    else:
        assert high is not None
        u, v, r = high - _X, _ONE, p(high - _X)
    squares = squares_on_line(r(_X * _X))
    if squares is None:
        return None
    even, odd = (
        [(w, _homogenised(q.coeffs()[k::2], u, v, (n - k) // 2)) for w, q in squares if any(q.coeffs()[k::2])]
        for k in (0, 1)
    )
    if low is None or high is None:
        return [(even, False, False), (odd, True, True)]
    return [(even, False, n % 2 == 1), (odd, True, n % 2 == 0)]


def _homogenised(coefficients: Sequence[fmpq], u: fmpq_poly, v: fmpq_poly, degree: int) -> fmpq_poly:
    return sum((c * u**k * v ** (degree - k) for k, c in enumerate(coefficients)), fmpq_poly([]))


def _is_positive(p: fmpq_poly) -> bool:
    return bool(p(0) > 0) and not any(root.imag.is_zero() for root in _roots(p))


def _roots(p: fmpq_poly) -> list[acb]:
    found: Any = p.complex_roots()
    return [root for root, multiplicity in found for _ in range(multiplicity)]


def _positive_squares(p: fmpq_poly) -> Squares:
    """p less a margin is nearly |s|^2, where s has half of its roots; the margin absorbs the error."""
    half = p.degree() // 2
    if half == 0:
        return [(p(0), _ONE)]
    if half == 1:
        shift = p[1] / (2 * p[2])
        return [(p[2], _X + shift), (p(-shift), _ONE)]
    if found := _dominated(p):
        return found
    padding = fmpq_poly([1, 0] * half + [1]) * min(p[0], p[2 * half])
    inner = next(q for q in (p - padding / 2**2**k for k in count()) if _is_positive(q))
    lead = inner.leading_coefficient()
    for bits in (2**k for k in count(2)):
        with ctx.workprec(2 * bits + 4 * half + _GUARD_BITS):
            upper = [root for root in _roots(inner) if root.imag > 0]
            factor = acb_poly.from_roots(upper).coeffs()
            parts = [
                fmpq_poly([_dyadic(getattr(c, part), bits) for c in factor]) for part in ("real", "imag")
            ]
        if found := _dominated(p - lead * (parts[0] ** 2 + parts[1] ** 2)):
            return [(lead, part) for part in parts if part] + found
    raise AssertionError


def _dominated(p: fmpq_poly) -> Squares | None:
    """The squares of p, if its even coefficients outweigh their odd neighbours."""
    squares, even = [], [p[k] for k in range(0, p.degree() + 2, 2)]
    for k in range(len(even) - 1):
        if odd := p[2 * k + 1]:
            squares.append((abs(odd) / 2, _X**k * (_X + (1 if odd > 0 else -1))))
            even[k], even[k + 1] = even[k] - abs(odd) / 2, even[k + 1] - abs(odd) / 2
    return None if min(even) < 0 else squares + [(w, _X**k) for k, w in enumerate(even) if w]


def _dyadic(value: arb, bits: int) -> fmpq:
    mantissa, exponent = value.mid().man_exp()
    return fmpq((mantissa * fmpq(2) ** (int(exponent) + bits) + fmpq(1, 2)).floor(), 2**bits)


def at_term(p: fmpq_poly, x: Polynomial) -> Polynomial:
    return Polynomial.combination((c, x**k) for k, c in enumerate(p.coeffs()) if c)


def _in_powers_of(t: Term, p: Polynomial) -> fmpq_poly:
    """The coefficients of p as a polynomial in t, by dividing again and again."""
    atoms = sorted(p.atoms | t.polynomial.atoms)
    if p.is_constant:
        return fmpq_poly([p.constant_term])
    rest, divisor, coefficients = p.to_flint(atoms), t.polynomial.to_flint(atoms), []
    while rest and not divisor.is_constant():
        rest, remainder = divmod(rest, divisor)
        if not remainder.is_constant():
            break
        coefficients.append(remainder.coeffs()[0] if remainder else ZERO)
    else:
        if not rest:
            return fmpq_poly(coefficients)
    raise InputError(f"the claim is not a polynomial in {t} with numbers as coefficients")
