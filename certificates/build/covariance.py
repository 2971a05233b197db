"""Robust covariance in the Frobenius norm, in a given dimension and for every sample size.

The hypotheses are the paper's system (2.91) on the unknown points p and the observed ones y, and what it
asks of the clean points x, in the coordinates that make those isotropic.
"""

from functools import cache
from typing import NamedTuple

from sosproof import rules
from sosproof.algebra.numbers import whole_number
from sosproof.certificates.build.drafting import Draft, for_all_at, have, use, written
from sosproof.certificates.build.notation import matrix, mean, points, real, upper
from sosproof.certificates.build.systems import corruption, parameters
from sosproof.kernel import Step
from sosproof.proof import Proof
from sosproof.rules.derived import constant, square
from sosproof.rules.terms import Term

_EPS, _C = real("eps", 0), real("c", 0)
_NAMES = "The clean points x are isotropic, y is observed, u marks where those agree, and p is unknown."


class _Derivation(NamedTuple):
    draft: Draft
    error: Term  # |Sigma - I|^2
    inequality: Step
    eps_times_c: Step  # eps*c >= 0


def covariance_frobenius_inequality(d: int = 2) -> Proof:
    """With `N = |Sigma - I|^2`, `(1 - 4*eps - 8*eps*(c + 2))*N^2 <= 12*eps*(c + 2)*N`."""
    derived = _derive(whole_number("d", d, 1, 4))
    return derived.draft.theorem(
        "covariance_frobenius_inequality",
        f"The bound along a quadratic form, at Q = Sigma - I in dimension {d}. {_NAMES} "
        "Source: Bakshi and Kothari 2020, (2.91) and (2.106).",
        derived.inequality,
    )


def robust_covariance(d: int = 2) -> Proof:
    """`|Sigma - I|^4 <= (24*eps*(c + 2))^2` once `eps*(c + 2) <= 1/20`."""
    derived, draft = _derive(whole_number("d", d, 1, 4)), Draft()
    draft.assumptions += derived.draft.assumptions
    small = draft.assume("small", 20 * _EPS * (_C + 2) <= 1)
    error, bound = derived.error, 24 * _EPS * (_C + 2)
    slack = (small * constant(0.5) + derived.eps_times_c * 2) * square(error.polynomial)
    closed = have("closed", error**2 <= bound * error, derived.inequality * 2, slack * 2)
    return draft.theorem(
        "robust_covariance",
        f"The covariance of any solution in dimension {d} is O(sqrt(eps)) from the clean one, in the "
        f"Frobenius norm. {_NAMES} Source: Bakshi and Kothari 2020, Lemma 2.6.1 at t = 2.",
        have("frobenius", error**2 <= bound**2, closed * 2, square((error - bound).polynomial)),
    )


@cache
def _derive(d: int) -> _Derivation:
    draft, q = Draft(), matrix("Q", d, symmetric=True)
    x, unknown = points("x", d, 0), points("p", d)
    agreement = corruption(draft, _EPS, unknown, points("y", d, 0), x)
    mu, sigma, root, moments, squares = parameters(draft, "p", d, 1)
    centred, centred_j = unknown - mu, points("p", d, index="j") - mu
    deviation = q.form(centred) - sigma.flat @ q.flat
    size = (root @ (q @ root)).flat.norm
    bounded = draft.assume("bounded", mean(deviation**2) <= _C * size, for_all=q.flat)

    isotropic = [draft.rewrite(f"centred_{a}", mean(e), 0) for a, e in enumerate(x, 1)]
    for a, b in upper(d):
        isotropic.append(draft.rewrite(f"isotropic_{a + 1}{b + 1}", mean(x[a] * x[b]), int(a == b)))
    spread = mean(q.form(x) ** 2) - mean(q.form(x)) ** 2
    clean_bounded = draft.assume("clean_bounded", spread <= _C * q.flat.norm, for_all=q.flat)
    c_low = draft.assume("c_low", _C >= 0)

    g, h = q.form(x, points("x", d, 0, "j")), q.form(centred, centred_j)
    terms = {"eps": 2 * _EPS, "z": agreement.z, "g": g, "h": h}
    facts, averages = [agreement.overlap, clean_bounded, bounded], [*moments, *isotropic]
    lemma = written("moments")["covariance_along_form"]
    applied = use(lemma, terms, facts, [*agreement.pointwise, *averages, *squares])
    gap, rate = sigma.less_identity(), _EPS * (_C + 2)
    weighted = (q @ sigma).flat @ (sigma @ q).flat
    claim = (Term(1) - 4 * _EPS) * (gap.flat @ q.flat) ** 2 <= 4 * rate * (q.flat.norm + weighted)
    along = have("along", claim, applied, modulo=averages)

    # At Q = Sigma - I, the weighted norm is |Q + Q^2|^2 <= 2*|Q|^2 + 2*|Q|^4.
    apart = (gap.flat - (gap @ gap).flat).norm_sign + rules.frobenius_product(gap, gap) * 2
    error = gap.flat.norm
    inequality = have(
        "inequality",
        (Term(1) - 4 * _EPS - 8 * rate) * error**2 <= 12 * rate * error,
        for_all_at(along, q.upper, gap.upper),
        agreement.sign * (c_low + constant(2)) * apart * 4,
    )
    return _Derivation(draft, error, inequality, agreement.sign * c_low)
