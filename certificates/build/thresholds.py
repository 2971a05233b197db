"""A square polynomial that acts as a threshold, so that a proof by cases keeps a degree."""

from math import comb
from typing import NamedTuple

from flint import fmpq, fmpq_poly

from sosproof import rules
from sosproof.algebra import InputError, Polynomial, rational
from sosproof.algebra.numbers import Number
from sosproof.algebra.polynomial import ONE, ZERO
from sosproof.certificates.build.drafting import Draft, have
from sosproof.certificates.build.notation import real
from sosproof.proof import Proof
from sosproof.rules.derived import square
from sosproof.rules.one_variable import at_term
from sosproof.rules.terms import Term

MOST_TRIALS = 60
_SCALE = fmpq(7, 5)  # its square is just below 2


class Threshold(NamedTuple):
    """J is `root` squared, a polynomial in x."""

    root: Polynomial
    below: Proof  # J <= rho on [0, c]
    above: Proof  # 1 <= J <= 2 on [2c, 1]
    gate: Proof  # 0 <= J <= 2, J*(x - c) >= -c*rho and J*x >= x - 2c on [0, 1]


def threshold(c: Number | str = "1/4", rho: Number | str = "1/10") -> Threshold:
    """The root is a binomial tail, so by Chernoff's bound J has degree O(log(1/rho)/c)."""
    level, error = rational(c), rational(rho)
    if not (0 < level < fmpq(1, 2) and 0 < error < 1):
        raise InputError(f"a threshold needs 0 < c < 1/2 and 0 < rho < 1, not c = {level} and rho = {error}")
    x = real("x")
    root = at_term(_tail(level, error), x.polynomial)
    j = Term(root) ** 2

    def on(low: fmpq, high: fmpq, name: str, says: str, lemma: str, **claims: tuple[Term, Term]) -> Proof:
        draft = Draft()
        ends = [draft.assume("low", x >= low), draft.assume("high", x <= high)]
        steps = []
        for label, (small, large) in claims.items():
            plain = small.polynomial == 0 and large is j
            step = square(root) if plain else rules.interval(small <= large, x, low, high, given=ends)
            steps.append(have(label, small <= large, step))
        source = f"Bakshi and Kothari 2020, Lemma {lemma} at c = {level} and rho = {error}"
        return draft.theorem(
            f"threshold_{name}", f"The threshold polynomial {says}. Source: {source}.", *steps
        )

    zero, one, two = Term(0), Term(1), Term(2)
    below = on(ZERO, level, "below", "is at most rho up to c", "2.3.9", small=(j, Term(error)))
    above = on(
        2 * level, ONE, "above", "is between 1 and 2 from 2c on", "2.3.9", large=(one, j), bounded=(j, two)
    )
    shuts, opens = (Term(-level * error), j * (x - level)), (x - 2 * level, j * x)
    claims = {"J_low": (zero, j), "J_high": (j, two), "J_shuts": shuts, "J_opens": opens}
    gate = on(ZERO, ONE, "gate", "stands in for the case x >= c", "2.3.10", **claims)
    return Threshold(root, below, above, gate)


def _tail(c: fmpq, rho: fmpq) -> fmpq_poly:
    """A multiple of the chance of enough successes in the fewest trials that tell c from 2c."""
    x = fmpq_poly([0, 1])
    for trials in range(1, MOST_TRIALS + 1):
        tail = fmpq_poly([])
        for successes in range(trials, 0, -1):
            tail += _SCALE * comb(trials, successes) * x**successes * (1 - x) ** (trials - successes)
            if tail(2 * c) >= 1 and tail(c) ** 2 <= rho:
                return tail
    raise InputError(f"c = {c} and rho = {rho} need a degree above {2 * MOST_TRIALS}; raise either")
