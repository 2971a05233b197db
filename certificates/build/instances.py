"""The covariance, regression and subspace lemmas on small samples, from their papers' constraint systems.

The kernel writes each theorem out on the data and checks what it asks of the data, so only the constraints on
the unknowns remain. Each sample is just large enough for the conclusion to bound the error.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from flint import fmpq

from sosproof.algebra import Expression
from sosproof.algebra.evaluation import tables_by_name
from sosproof.algebra.substitution import instantiator
from sosproof.certificates.build.covariance import covariance_frobenius_inequality
from sosproof.certificates.build.drafting import Draft, for_all_at, have, use, written
from sosproof.certificates.build.notation import matrix, mean, points, real, sample, upper, vector
from sosproof.certificates.build.projectors import subspace_recovery
from sosproof.certificates.build.systems import corruption
from sosproof.kernel import Step
from sosproof.proof import Proof
from sosproof.rules.arrays import Vector
from sosproof.rules.terms import Term, with_sides

CORNERS = [(1, 1), (1, -1), (-1, 1), (-1, -1)]  # isotropic, with bounded variance and kurtosis at 2
OUTLIER = 1000


def columns(name: str, rows: Sequence[Sequence[int]]) -> dict[str, list[int]]:
    return {f"{name}{a}": list(column) for a, column in enumerate(zip(*rows, strict=True), 1)}


def on_data(proof: Proof, n: int, data: Mapping[str, Any], name: str, comment: str, *facts: Step) -> Proof:
    """The theorem on n points. `facts` are the sums of squares that certify what it asks of the data."""
    instance = proof.instantiate(n, **data).given(*map(Proof, facts))
    point = {"w": [real(f"w_{k}").polynomial for k in range(n)], **data}
    written_out = instantiator(*tables_by_name(proof.variables, point))

    def shaped(e: Expression) -> Expression:
        """Only the averages and the variables are written out, so that the claim keeps its shape."""
        if e.operator in ("E", "variable"):
            return Expression.of(written_out(e.polynomial(), {}))
        return e._replace(operands=tuple(map(shaped, e.operands)))

    claims = [with_sides(claim, shaped) for claim in proof.claims]
    return Proof(instance.roots, claims, instance.hypotheses, name=name, comment=comment)


def covariance_instance() -> Proof:
    clean, q = CORNERS * 10, matrix("Q", 2, symmetric=True)
    n, observed = len(clean), [(OUTLIER, 0), *clean[1:]]
    data = {**columns("x", clean), **columns("y", observed), "u": [0] + [1] * (n - 1)}
    return on_data(
        covariance_frobenius_inequality(2),
        n,
        {**data, "eps": fmpq(1, n), "c": 2},
        "covariance_instance",
        f"Robust covariance on {n} points in the plane, one of them corrupted. The clean covariance is I, "
        "and p is the unknown sample. Source: Bakshi and Kothari 2020, (2.91) and Lemma 2.6.1.",
        Vector([q[0][0], q[1][1]]).norm_sign * 2,
    )


def regression_instance() -> Proof:
    design, fit = CORNERS * 6, (1, 0)
    n, responses = len(design), [first + first * second for first, second in design]
    data = {**columns("x", design), **columns("X", [(OUTLIER, 0), *design[1:]]), "u": [0] + [1] * (n - 1)}
    first, second = vector("Theta", 2) - fit
    return on_data(
        _regression(fit),
        n,
        {**data, "eps": fmpq(1, n), "y": responses, "Y": [-OUTLIER, *responses[1:]]},
        "regression_instance",
        f"Robust regression on {n} points in the plane, one of them corrupted. The clean fit is {fit}. "
        "The unknown sample is (p, q), with second moments Sigma and loss sigma. "
        "Source: Bakshi and Prasad 2021, the system of section 4.4 and Lemma 4.4.3.",
        Vector([first**2 - second**2]).norm_sign,
    )


def subspace_instance() -> Proof:
    first, second = vector("v", 2)
    return on_data(
        subspace_recovery(3, (1, 1), k=4, t=6),
        len(CORNERS),
        {"gamma": fmpq(5, 9), **columns("x", CORNERS)},
        "subspace_instance",
        "Subspace recovery with 4 inliers on a plane in space, among any outliers. It uses no constraint on "
        "those. Source: Bakshi and Kothari 2021, (5.2) with a symmetric projector, and Lemma 5.4.1.",
        Vector([first**2 - second**2]).norm_sign * fmpq(1, 9),
    )


def _regression(fit: Sequence[int]) -> Proof:
    """Identifiability from the paper's system for every n, where X, Y is observed and x, y is clean."""
    d, draft, eps = len(fit), Draft(), real("eps", 0)
    x, y, unknown, response = points("x", d, 0), sample("y", 0), points("p", d), sample("q")
    agreement = corruption(draft, eps, [*unknown, response], [*points("X", d, 0), sample("Y", 0)], [*x, y])
    theta, v, loss = vector("Theta", d), vector("v", d), real("sigma")
    sigma = matrix("Sigma", d, symmetric=True)
    residual, error = response - unknown @ theta, theta - fit
    gradient = [
        draft.rewrite(f"gradient_{a}", mean(p * residual), 0, mean(p * response))
        for a, p in enumerate(unknown, 1)
    ]
    named = [draft.rewrite("loss", mean(residual**2), loss, mean(response**2))]
    for j, k in upper(d):
        named.append(draft.rewrite(f"moment_{j + 1}{k + 1}", mean(unknown[j] * unknown[k]), sigma[j][k]))
    negatively = mean((unknown @ v) ** 4 * residual**4) <= 2 * sigma.form(v) ** 2 * loss**2
    correlated = for_all_at(draft.assume("correlated", negatively, for_all=v), v, error)

    a, r = x @ error, y - x @ fit
    terms = {"a": a, "b": unknown @ error, "r": r, "s": residual, "z": agreement.z}
    applied = use(
        written("regression")["regression_identifiability"],
        {**terms, "eps": 2 * eps, "c": Term(2), "nu": Term(2)},
        [agreement.overlap, correlated],
        [*agreement.pointwise, *named, *gradient],
    )
    noise = mean(a**2) ** 2 * mean(r**2) ** 2 + sigma.form(error) ** 2 * loss**2
    claim = (Term(1) - 432 * eps**2) * mean(a**2) ** 4 <= 432 * eps**3 * noise
    return draft.theorem("", "", have("identified", claim, applied, modulo=named))
