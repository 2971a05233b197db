"""Theorems about recovered subspaces: each is the only good fit to its rows, and the program has a floor."""

from dataclasses import replace
from fractions import Fraction
from math import sqrt
from typing import Any

import numpy as np
from flint import fmpq

from sosproof.algebra import Polynomial, Relation, SosproofError, fraction, matrix, substitute, vector
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.certificate import Certificate
from sosproof.algorithms.common.exact import Exact, linear, written, written_powers
from sosproof.algorithms.common.forms import Forms
from sosproof.algorithms.common.frames import unit_rows
from sosproof.algorithms.common.progress import Progress
from sosproof.algorithms.common.rows import subsample
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.subspaces.program import RESIDUAL_WEIGHT, projector_constraints, subspace_program
from sosproof.kernel import Step, add, assume, multiply, squares
from sosproof.proof import Proof
from sosproof.search.certificate.bound import prove_bound

_MOST_ROWS = 5000
_MARGIN = 1e-7


def certify_subspaces(
    X: Array, bases: Array, nearest: list[Rows], program_rows: Rows, size: int, progress: Progress
) -> Certificate:
    """The best subspace's theorem, with the program's bound and the other subspaces' as its checks."""
    fits = []
    for number, (basis, rows) in enumerate(zip(bases, nearest, strict=True)):
        progress.step(f"subspace {number}")
        fits.append(_only_good_fit(X, np.sort(rows[subsample(len(rows), _MOST_ROWS, 0)]), basis, number))
    progress.step("the program's objective")
    return replace(fits[0], checks=(_objective_bound(X, program_rows, size, bases[0]), *fits[1:]))


def _exact_projector(basis: Array) -> Exact:
    B = exact.exact(basis.round(9))
    return exact.product(exact.product(B.T, exact.inverse(exact.product(B, B.T))), B)


def _point(projector: Exact) -> dict[str, Fraction]:
    upper = zip(*np.triu_indices(len(projector)), strict=True)
    return {f"P_{a}_{b}": fraction(projector[a, b]) for a, b in upper}


def _objective_bound(X: Array, rows: Rows, size: int, basis: Array) -> Certificate:
    U = unit_rows(X[rows]).round(8)
    program = subspace_program(U, len(basis), size, tight=True).compile()
    proved = prove_bound(program, 600, solver="scs", tolerance=1e-4, max_iterations=600)
    if proved is None:
        raise SosproofError("the program's solution is too inaccurate to give a proof")
    chosen = np.argsort(-np.linalg.norm(U @ basis.T, axis=1))[:size]
    point = _point(_exact_projector(basis)) | {f"w_{i}": Fraction(i in chosen) for i in range(len(U))}
    guarantee = (
        f"For every distribution over subspaces and choices w of {size} of the program's {len(U)} rows, "
        f"{RESIDUAL_WEIGHT} times the expected residual plus |E w|^2 is at least "
        f"{float(exact.round_down(proved.bound)):g}; up to {size**2 / len(U):.4g} is trivial."
    )
    return Certificate(proved.proof, guarantee, rows, point, proved.bound)


def _only_good_fit(X: Array, rows: Rows, basis: Array, number: int) -> Certificate:
    """`mean |x - Px|^2 >= least + growth * |P - found|^2` for every projector P of the same rank."""
    rank, d = basis.shape
    data, found, P = (
        exact.exact(X[rows]),
        exact.exact((basis.T @ basis).round(9)),
        matrix("P", d, symmetric=True),
    )
    second = exact.product(data.T, data) / len(rows)
    values = np.linalg.eigvalsh(exact.floats(second))[::-1]
    growth = exact.round_down(max(values[rank - 1] - values[rank], 0) / 4, 2)
    constraints = projector_constraints(P, rank)
    loss = np.trace(second) - linear(second.flat, P.flat)
    distance = written_powers(list((P - found).flat), 2)

    # On projectors |P - found|^2 is linear in P, so the claim bounds one inner product with P.
    step = _ky_fan(second - 2 * growth * found, P, constraints, rank, values[0])
    upper = zip(constraints, *np.triu_indices(d), strict=False)
    diagonal = [multiply(assume(h), -growth) for h, a, b in upper if a == b]
    step = add([step, *diagonal, multiply(assume(constraints[-1]), -growth)])
    proved = (loss - distance.polynomial() * growth - step.polynomial).constant_term
    least = exact.round_down(float(proved) - 1e-12 * values[0], 6)
    step = add([step, squares([(proved - least, 1)])])
    claim = Relation.between(loss, ">=", written("+", least, written("*", growth, distance)))

    projector, shown = _exact_projector(basis), max(float(exact.round_down(least)), 0)
    achieved = float(np.trace(second) - (second * projector).sum())
    guarantee = (
        f"Subspace {number}: its {len(rows)} nearest rows have a mean squared distance of {achieved:.4g} "
        f"from it, and at least {shown:g} from every subspace of rank {rank}"
    )
    radius = sqrt((2 * achieved - float(least)) / float(growth)) if growth else np.inf
    if radius**2 < 2 * min(rank, d - rank):  # no two projectors are farther apart than that
        guarantee += (
            f"; every one that fits them at most twice as badly has its projector within "
            f"{float(exact.round_up(radius, 2)):g} of this one's, in Frobenius norm"
        )
    proof = Proof(step, claim, constraints, name=f"subspace_{number}")
    return Certificate(proof, f"{guarantee}.", rows, _point(projector), fraction(least))


def _ky_fan(A: Exact, P: Any, constraints: list[Relation], rank: int, scale: float) -> Step:
    """`c - <A, P> >= 0`, for c just above the sum of the `rank` largest eigenvalues of A.

    With A = tI + above - below and both parts positive definite, <above, I - P> and <below, P> are sums
    of squares of the columns of I - P and of P.
    """
    d = len(A)
    values, vectors = np.linalg.eigh(exact.floats(A))
    middle, identity = values[[-rank, -rank - 1]].mean(), exact.exact(np.eye(d, dtype=int))
    top = vectors * (np.maximum(values - middle, 0) + _MARGIN * scale) @ vectors.T
    above, (level,) = exact.exact((top + top.T) / 2), exact.exact([middle])
    below = level * identity + above - A
    u, found = list(vector("u", d)), []
    for part, columns in ((above, identity - P), (below, P)):
        positive = Forms(u, 1).prove(exact.quadratic(part, u))
        if positive is None:
            raise SosproofError("the rows are too ill-conditioned to give a proof")
        for column in columns:
            at = dict(zip(map(exact.symbol, u), map(Polynomial.of, column), strict=True))
            found += [(weight, substitute(q, at)) for weight, q in positive.arguments["squares"]]
    upper = zip(constraints, *np.triu_indices(d), strict=False)
    steps = [multiply(assume(h), -(above + below)[a, b] * fmpq(1 if a == b else 2)) for h, a, b in upper]
    return add([squares(found), *steps, multiply(assume(constraints[-1]), -level)])
