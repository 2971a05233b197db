"""Parts that the papers' constraint systems share, written with averages so that they hold for every n."""

from typing import NamedTuple

from sosproof import kernel
from sosproof.algebra import rename
from sosproof.certificates.build.drafting import Draft, Rewrite, have
from sosproof.certificates.build.notation import matrix, mean, points, sample, upper, vector
from sosproof.kernel import Step
from sosproof.rules.arrays import Matrix, Vector
from sosproof.rules.derived import square
from sosproof.rules.terms import Term


class Corruption(NamedTuple):
    z: Term  # the indicator of the points that are both kept and clean
    overlap: Step  # E[z] >= 1 - 2*eps
    sign: Step  # eps >= 0
    pointwise: list[Rewrite]  # at the indices i and j


def corruption(
    draft: Draft, eps: Term, unknown: list[Term], observed: list[Term], clean: list[Term]
) -> Corruption:
    """The unknown sample is the observed one where w is 1, which is the clean one where the data u is 1."""
    w, u = sample("w"), sample("u", 0)
    kept, size = draft.equate("indicator", w**2, w), draft.equate("size", mean(w), Term(1) - eps)
    pointwise: list[Rewrite] = [(w**2, kept)]
    for a, (guess, seen) in enumerate(zip(unknown, observed, strict=True), 1):
        pointwise.append(draft.rewrite(f"matches_{a}", w * (guess - seen), 0, w * guess))
    pointwise.append(draft.rewrite("clean_indicator", u**2, u))
    most = draft.assume("clean_size", mean(u) >= Term(1) - eps)
    for a, (seen, true) in enumerate(zip(observed, clean, strict=True), 1):
        pointwise.append(draft.rewrite(f"clean_{a}", u * (seen - true), 0, u * seen))

    dropped = Term(1) - w
    lost = dropped * (Term(1) - u)
    neither = have("neither", lost >= 0, square(lost.polynomial), modulo=pointwise)
    counted: list[Rewrite] = [(mean(w**2), kernel.average(kept)), (mean(w), size)]
    overlap = have("overlap", mean(w * u) >= Term(1) - 2 * eps, kernel.average(neither), most, modulo=counted)
    sign = have("sign", eps >= 0, kernel.average(square(dropped.polynomial)), modulo=counted)
    return Corruption(w * u, overlap, sign, [*pointwise, *map(_at_j, pointwise)])


def _at_j(rule: Rewrite) -> Rewrite:
    return rename(Term(rule[0]).polynomial, {"i": "j"}), kernel.rename(rule[1], {"i": "j"})


class Parameters(NamedTuple):
    mu: Vector
    sigma: Matrix
    root: Matrix  # the symmetric Pi whose square is Sigma
    moments: list[Rewrite]  # averages to mu and Sigma
    squares: list[Rewrite]  # Sigma to Pi


def parameters(draft: Draft, name: str, d: int, weight: int, share: Term | None = None) -> Parameters:
    """The mean and covariance of the points `name`, each counted `share` times, and the covariance's root."""
    x, w = points(name, d, weight), share or Term(1)
    mu, sigma, root = vector("mu", d), matrix("Sigma", d, symmetric=True), matrix("Pi", d, symmetric=True)
    moments: list[Rewrite] = []
    for a, b in upper(d):
        spread = mean(w * (x[a] - mu[a]) * (x[b] - mu[b]))
        moments.append(
            draft.rewrite(f"covariance_{a + 1}{b + 1}", spread, sigma[a][b], mean(w * x[a] * x[b]))
        )
    moments += [draft.rewrite(f"mean_{a + 1}", mean(w * x[a]), mu[a]) for a in range(d)]
    squared = root @ root
    squares = [
        draft.rewrite(f"root_{a + 1}{b + 1}", squared[a][b], sigma[a][b], sigma[a][b]) for a, b in upper(d)
    ]
    return Parameters(mu, sigma, root, moments, squares)
