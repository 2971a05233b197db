"""A matrix that contracts vectors contracts the Frobenius norm."""

from sosproof.algebra.numbers import whole_number
from sosproof.certificates.build import signs
from sosproof.certificates.build.drafting import Draft, for_all_at, have
from sosproof.certificates.build.notation import matrix, real, vector
from sosproof.proof import Proof
from sosproof.rules.derived import mean_of

_MOST_T = {1: 6, 2: 4, 3: 2}  # by dimension; past it the expanded statement takes minutes


def frobenius_contraction(d: int = 2, t: int = 2) -> Proof:
    """`beta*|A*B|^(2t) <= (2t - 1)!!*Delta*|B|^(2t)` for d x d matrices, from that bound on vectors."""
    d = whole_number("d", d, 1, 6)
    t = whole_number(f"in dimension {d}, t", t, 1, _MOST_T.get(d, 1))
    a, b, v, draft = matrix("A", d), matrix("B", d), vector("v", d), Draft()
    beta, delta = real("beta"), real("Delta", 0)
    beta_low, delta_low = draft.assume("beta_low", beta >= 0), draft.assume("Delta_low", delta >= 0)
    contracts = draft.assume("contracts", beta * a.image(v).norm ** t <= delta * v.norm**t, for_all=v)

    at_signs = mean_of([for_all_at(contracts, v, b.image(g)) for g in signs.sign_vectors(d)])
    claim = beta * (a @ b).flat.norm ** t <= signs.gaussian_moment(2 * t) * delta * b.flat.norm**t
    lower, upper = signs.jensen_over_signs(a @ b, t), signs.khintchine(b, t)
    return draft.theorem(
        "frobenius_contraction",
        f"A {d} x {d} matrix that contracts vectors contracts the Frobenius norm. "
        "The constant (2t - 1)!! is at most the paper's t^t. "
        f"Source: Bakshi and Kothari 2020, Lemma 2.8.1 at t = {t}, with signs added.",
        have("frobenius", claim, beta_low * lower, at_signs, delta_low * upper),
    )
