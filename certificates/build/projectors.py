"""A projector that fits many anti-concentrated inliers is close to theirs, in a given dimension."""

from collections.abc import Sequence

from flint import fmpq

from sosproof import kernel, rules
from sosproof.algebra import InputError, rational
from sosproof.algebra.numbers import Number, whole_number
from sosproof.certificates.build import signs
from sosproof.certificates.build.drafting import Draft, Rewrite, for_all_at, have, use, written
from sosproof.certificates.build.notation import matrix, mean, points, real, sample, upper, vector
from sosproof.certificates.build.witnesses import hermite_witness
from sosproof.proof import Proof
from sosproof.rules.arrays import Matrix
from sosproof.rules.derived import mean_of, square
from sosproof.rules.means import signed_power
from sosproof.rules.terms import Term


def subspace_recovery(d: int = 3, scales: Sequence[Number | str] = (1, 1), k: int = 4, t: int = 6) -> Proof:
    """`E[w]^t*|Pi - Pi*|^k <= (k - 1)!!*(2*r*kappa)^(k/2)*gamma^t`, for every number of inliers.

    The inliers span the first r = len(scales) coordinates: their a-th one is `scales[a]` times the data x_a,
    so kappa is the squared ratio of the extreme scales. x is anti-concentrated at degree k, with
    gamma = C*delta.
    """
    d, t, sizes = whole_number("d", d, 2, 4), whole_number("t", t, 1, 20), list(map(rational, scales))
    if not 0 < len(sizes) < d or min(sizes) <= 0:
        raise InputError(
            f"scales needs from 1 to {d - 1} positive numbers, one for each direction of the subspace"
        )
    if k not in (4, 8) or (k == 8 and d > 2):
        raise InputError(f"k must be 4, or 8 in dimension 2; not {k!r:.40} in dimension {d}")
    r, m, least, most = len(sizes), k // 2, min(sizes) ** 2, max(sizes) ** 2
    w, x, v, gamma = sample("w"), points("x", r, 0), vector("v", r), real("gamma", 0)
    projector, witness, draft = matrix("Pi", d, symmetric=True), hermite_witness(m, fmpq(1, 2)), Draft()
    complement = projector.less_identity()  # minus the projector on the orthogonal complement
    scaled = Matrix([Term(size) * e for e in row] for size, row in zip(sizes, complement, strict=False))

    indicator = draft.equate("indicator", w**2, w)
    residuals = [x @ column for column in scaled.transposed]
    fits = [draft.equate(f"fits_{a}", w * residual, 0) for a, residual in enumerate(residuals, 1)]
    squared = projector @ projector
    idempotent = {
        (a, b): draft.equate(f"projects_{a + 1}{b + 1}", squared[a][b], projector[a][b]) for a, b in upper(d)
    }
    rank = draft.equate("rank", Term.sum(projector[a][a] for a in range(d)), r)
    anti = draft.assume("anti", mean(witness.at(x @ v, v.norm) ** 2) <= gamma * v.norm**m, for_all=v)
    gamma_low = draft.assume("gamma_low", gamma >= 0)

    # The chosen inliers have no variance along v = Sigma^(1/2)*(I - Pi)*g, so they are few or v is 0.
    lemma, few = written("subspaces")["covariance_of_subsets"], []
    for g in signs.sign_vectors(d):
        direction = scaled.image(g)
        a, length = x @ direction, direction.norm
        terms = {"a": a, "length": length, "scale": length ** (m - 1), "p": witness.at(a, length)}
        facts = [indicator, witness.covers(a, direction.norm_sign), for_all_at(anti, v, direction)]
        spread = use(lemma, {**terms, "delta": witness.delta}, facts)
        flat_along = kernel.multiply(kernel.add(fits, g), -(length ** (m - 1) * a).polynomial)
        both = kernel.add([spread, kernel.average(flat_along)], [witness.delta**-2] * 2)
        few.append(have("few", (mean(w) - gamma) * length**m <= 0, both))
    moment = Term.sum(scaled.image(g).norm ** m for g in signs.sign_vectors(d)) / len(few)
    share = kernel.average(have("chosen", w >= 0, square(w.polynomial), modulo=[(w**2, indicator)]))
    powered = rules.powering(mean(w), gamma, moment, t, given=[mean_of(few), share, gamma_low])

    diagonal: list[Rewrite] = [(projector[a][a] ** 2, idempotent[a, a]) for a in range(d)]
    size, error = scaled.flat.norm, projector.less_identity(r).flat.norm
    rows = [row.norm_sign for row in complement[:r]]
    spare = [row * (s**2 - least) for row, s in zip(rows, sizes, strict=True)]
    traced = kernel.multiply(rank, -least / 2)
    above = have("above", Term(least / 2) * error <= size, *spare, traced, modulo=diagonal)
    unused = [row.norm_sign * s**2 for row, s in zip(projector, sizes, strict=False)]
    below = have("below", size <= most * r, *unused, modulo=diagonal)
    distance = projector.less_identity(r).flat.norm_sign
    raised = rules.power(Term(least / 2) * error, size, m, given=[distance, above])
    lower = signs.jensen_over_signs(scaled, m) + raised
    ceiling = rules.power(size, most * r, m, given=[scaled.flat.norm_sign, below])
    higher = signs.khintchine(scaled, m) + ceiling * signs.gaussian_moment(k)
    total = powered + signed_power(share, t) * lower + signed_power(gamma_low, t) * higher
    claim = mean(w) ** t * error**m <= Term(signs.gaussian_moment(k) * (2 * r * most / least) ** m) * gamma**t
    return draft.theorem(
        "subspace_recovery",
        f"A projector of rank {r} in dimension {d} that fits more than a gamma fraction of the inliers is "
        "close to theirs. Averages run over the inliers, and gamma is C*delta. "
        f"Source: Bakshi and Kothari 2021, Lemma 5.4.1 at k = {k} and t = {t}, corrected.",
        have("close", claim, total * (2 / least) ** m),
    )
