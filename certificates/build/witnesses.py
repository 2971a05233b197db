"""Polynomials that witness anti-concentration: at least 1 near 0, and small on average."""

from math import comb, factorial
from typing import NamedTuple

from flint import fmpq, fmpq_poly

from sosproof import kernel
from sosproof.algebra import InputError, Polynomial, ProofError
from sosproof.certificates.build.signs import gaussian_moment
from sosproof.kernel import Step
from sosproof.rules.one_variable import squares_on_line
from sosproof.rules.support import fresh
from sosproof.rules.terms import Term


class Witness(NamedTuple):
    """An even p of degree m with `x^2 + delta^2*p(x)^2 >= delta^2`, and its mean square under a Gaussian."""

    p: fmpq_poly
    delta: fmpq
    gamma: fmpq

    def at(self, a: Term, length: Term) -> Term:
        """`|v|^m*p(a/|v|)`, where `length` is |v|^2."""
        return homogenised(self.p.coeffs()[::2], a**2, length, self.p.degree() // 2)

    def covers(self, a: Term, length: Step) -> Step:
        """`|v|^(2m-2)*a^2 + delta^2*p^2 >= delta^2*|v|^(2m)`, from `|v|^2 >= 0`."""
        gap = fmpq_poly([0, 0, 1]) + self.delta**2 * (self.p**2 - 1)
        squares, half = _squares(gap), self.p.degree() // 2
        x, y = fresh(0, a.polynomial.degree), fresh(1, length.polynomial.degree)
        terms = {x: a.polynomial, y: length.polynomial}

        # The gap is even, so the even and odd parts of each square can be squared apart.
        def part(odd: int) -> Step:
            forms = [
                (w, homogenised(q.coeffs()[odd::2], Term(x) ** 2, Term(y), half - odd)) for w, q in squares
            ]
            general = kernel.squares((w, (Term(x) ** odd * q).polynomial) for w, q in forms)
            return kernel.substitute(general, terms)

        return kernel.note(part(0) + part(1) * length, length, name="univariate")


def hermite_witness(m: int, delta: fmpq) -> Witness:
    """`He_(m+1)(x)/x`, scaled to 1 at 0. No polynomial of its degree has a smaller Gaussian mean square."""
    if not delta > 0 or m * delta**2 > 3:
        raise InputError(f"a witness of degree {m} needs delta > 0 and delta^2 <= 3/{m}, not delta = {delta}")
    half, coefficients = m // 2, [fmpq(0)] * (m + 1)
    for k in range(half + 1):
        coefficients[2 * k] = fmpq((-2) ** k * comb(half, k) * factorial(k), factorial(2 * k + 1))
    p = fmpq_poly(coefficients)
    gamma = sum((c * gaussian_moment(k) for k, c in enumerate((p * p).coeffs())), fmpq(0))
    return Witness(p, delta, gamma)


def homogenised(coefficients: list[fmpq], top: Term, bottom: Term, degree: int) -> Term:
    """`bottom^degree` times the polynomial at `top/bottom`."""
    return Term.sum(Term(c) * top**k * bottom ** (degree - k) for k, c in enumerate(coefficients) if c)


def nonnegative_form(p: fmpq_poly, top: Term, bottom: Term) -> Step:
    """The binary form of a polynomial that is nonnegative on the line."""
    x, y = (fresh(k, term.polynomial.degree) for k, term in enumerate((top, bottom)))
    forms: list[tuple[fmpq, Polynomial]] = [
        (w, homogenised(q.coeffs(), Term(x), Term(y), p.degree() // 2).polynomial) for w, q in _squares(p)
    ]
    step = kernel.substitute(kernel.squares(forms), {x: top.polynomial, y: bottom.polynomial})
    return kernel.note(step, name="univariate")


def _squares(p: fmpq_poly) -> list[tuple[fmpq, fmpq_poly]]:
    squares = squares_on_line(p)
    if squares is None:
        raise ProofError(f"{p} is negative somewhere")
    return squares
