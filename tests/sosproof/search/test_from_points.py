"""The route from the point, against brute force, a solver and plain arithmetic."""

import random
from fractions import Fraction
from itertools import combinations, combinations_with_replacement, product
from math import prod

import numpy as np
import pytest
from flint import fmpq

import sosproof
from sosproof import kernel, minimize, prove
from sosproof.algebra import Polynomial, Variable, variables
from sosproof.algebra.system import read
from sosproof.moments import relaxation
from sosproof.moments.sparsity import chordal_cliques
from sosproof.sdp.projection import OptimalFace
from sosproof.search.certificate.bound import prove_bound
from sosproof.search.certificate.pivots import moments_at
from sosproof.search.points.landscape import Landscape
from sosproof.search.prover.direct import by_cliques
from sosproof.search.reductions.goal import Goal
from sosproof.search.run.budget import Budget

N = 13
X = [f"x{k}" for k in range(N)]
NORM, TOTAL = " + ".join(f"{x}^2" for x in X), " + ".join(X)
SIGNS = [f"{x}^2 == 1" for x in X]


def dense(degrees, seed, size=N):
    rng = random.Random(seed)
    return {m: rng.randint(-9, 9) for d in degrees for m in combinations_with_replacement(range(size), d)}


def text(terms):
    return " + ".join("*".join([str(c), *(f"x{k}" for k in m)]) for m, c in terms.items())


def least_over(terms, points):
    values = sum(c * points[:, m].prod(axis=1) for m, c in terms.items())
    return int(values.min()), {tuple(row) for row in points[values == values.min()].tolist()}


def corners(*values):
    return np.array(list(product(values, repeat=N)))


def used_no_solver(found):
    return all("from the best point" in attempt for attempt in found.attempts if "relaxation" in attempt)


@pytest.mark.parametrize(
    ("terms", "assume"),
    [
        (dense([1, 2, 3], 0) | {(k,) * 4: 10 * N for k in range(N)}, []),
        (dense([4], 1), [f"{NORM} == 1"]),
        (dense([1, 2, 3, 4], 2), [f"{NORM} <= 1"]),
        (dense([1, 2, 3], 3), [f"{NORM} == 4", "x0*x1 + x2*x3 == 1/3", "x4 + x5^2 >= 1"]),
    ],
    ids=["free", "sphere", "ball", "mixed"],
)
def test_a_tight_relaxation_needs_no_solver_and_gives_the_solvers_value(terms, assume, tmp_path):
    found = minimize(text(terms), assume)
    assert found.status == "optimal" and used_no_solver(found)
    value = relaxation(assume, 4, text(terms)).solve().value
    assert float(found.lower_bound) == pytest.approx(value, rel=1e-4)
    found.save(tmp_path / "bound.json")
    sosproof.check(tmp_path / "bound.json", f"{text(terms)} >= {found.lower_bound}", assume)


@pytest.mark.parametrize(
    ("terms", "assume", "points"),
    [
        (dense([1, 2], 4), SIGNS, corners(-1, 1)),
        (dense([2], 5), SIGNS, corners(-1, 1)),
        (dense([1, 2], 6), [f"{x}^2 == {x}" for x in X], corners(0, 1)),
        (dense([1, 2], 7), [*SIGNS, f"{TOTAL} == 1"], corners(-1, 1)[corners(-1, 1).sum(axis=1) == 1]),
    ],
    ids=["signs", "cut", "bits", "balanced"],
)
def test_on_a_finite_set_the_bound_is_exact_and_every_minimiser_is_listed(terms, assume, points):
    least, minimisers = least_over(terms, points)
    found = minimize(text(terms), assume)
    assert (found.lower_bound, found.exact) == (least, True) and used_no_solver(found)
    assert {tuple(round(point[x]) for x in X) for point in found.minimizers} == minimisers


def test_a_loose_relaxation_is_left_to_a_solver():
    terms = dense([2], 8)
    found = minimize(text(terms), SIGNS, degree=2)
    assert found.status == "bounded" and found.lower_bound < least_over(terms, corners(-1, 1))[0] - 1
    assert float(found.lower_bound) == pytest.approx(
        relaxation(SIGNS, 2, text(terms)).solve().value, rel=1e-5
    )


def test_a_face_has_a_dual_only_at_the_least_points():
    terms, signs = dense([1, 2], 9, 6), SIGNS[:6]
    compiled = relaxation(signs, 4, text(terms)).compile()
    assembly, cost = compiled.assembly, compiled.objective_rows.toarray()[0]
    moments = moments_at(assembly, np.array(list(product([-1.0, 1.0], repeat=6))))
    values = moments @ cost
    for value in np.unique(values)[:4]:
        face = OptimalFace(assembly.matrix, assembly.cones, moments[values == value])
        target = cost - value * np.eye(1, len(cost))[0]
        y = face.inside(target, lambda: None)
        assert (y is not None) == (value == values.min())
        if y is not None:
            assert assembly.matrix.T @ y == pytest.approx(target, abs=1e-8)
            assert assembly.cones.violation(y) < 1e-8


def test_a_dense_claim_is_decided_from_its_minimum():
    terms = dense([1, 2], 10)
    least = least_over(terms, corners(-1, 1))[0]
    assert prove(f"{text(terms)} >= {least}", SIGNS).status == "proved"
    point = prove(f"{text(terms)} > {least}", SIGNS).counterexample
    assert sum(c * prod(point[f"x{k}"] for k in m) for m, c in terms.items()) == least


def test_a_dense_claim_on_the_sphere_is_refuted_at_a_point_on_it():
    form, sphere = text(dense([4], 11)), [f"{NORM} == 1"]
    least = minimize(form, sphere).lower_bound
    assert prove(f"{form} >= {least - Fraction(1, 100)}", sphere).status == "proved"
    point = prove(f"{form} >= {least + Fraction(1, 100)}", sphere).counterexample
    assert sum(value**2 for value in point.values()) == 1


def test_a_long_valley_takes_one_solve():
    chain = " + ".join(
        f"100*x{k}^4 - 200*x{k}^2*x{k + 1} + 100*x{k + 1}^2 + x{k}^2 - 2*x{k} + 1" for k in range(250)
    )
    for tilt, exact in (("", True), (" + x0/3", False)):
        found = minimize(chain + tilt)
        assert (found.status, found.exact) == ("optimal", exact)
        assert found.attempts[1:] == ["the relaxation of degree 4, on 250 cliques"]


def test_a_long_chain_of_constraints_has_its_minimiser_found():
    size = 200
    discs = [f"x{k}^2 + x{k + 1}^2 <= 1" for k in range(size - 1)]
    found = sosproof.maximize(" + ".join(f"x{k}" for k in range(size)), discs)
    assert found.status == "optimal" and float(found.upper_bound) == pytest.approx(size / 2**0.5, rel=1e-6)


def test_unlike_denominators_do_not_lengthen_a_whole_matrix():
    x, rng = variables("a b c d f"), random.Random(0)
    lower = (
        fmpq(rng.randint(-(10**9), 10**9), rng.randint(10**9, 2 * 10**9)) * prod(m)
        for m in combinations_with_replacement([*x, 1], 3)
    )
    E = relaxation(minimize=Polynomial.sum([*lower, *(4 * v**4 for v in x)])).solve()
    proved = prove_bound(E)
    assert float(proved.bound) == pytest.approx(E.value, abs=1e-4)
    matrices = [
        s.arguments["squares"].matrix
        for s in proved.proof.steps
        if hasattr(s.arguments.get("squares"), "matrix")
    ]
    assert matrices and max(abs(c) for matrix in matrices for row in matrix for c in row) < 2**100


@pytest.mark.parametrize("degrees", [[0, 1, 2], [0, 1, 2, 3, 5]], ids=["term by term", "in halves"])
def test_values_and_slopes_agree_with_exact_arithmetic(degrees):
    atoms = [Variable(f"x{k}") for k in range(6)]
    polynomials = [read(terms=[text(dense(degrees, seed, 6))]).terms[0].polynomial() for seed in range(3)]
    landscape, point = Landscape(polynomials, atoms), [fmpq(k - 2, 3 + k) for k in range(6)]
    values, jacobian = landscape.at(np.array(point, dtype=float))
    for p, scale, value, row in zip(polynomials, landscape.scales, values, jacobian, strict=True):
        exact = (p / scale).to_flint(atoms)
        assert value == pytest.approx(float(exact(*point)))
        assert row == pytest.approx([float(exact.derivative(k)(*point)) for k in range(6)])
    assert landscape.exactly(point) == polynomials[0].to_flint(atoms)(*point)


@pytest.mark.parametrize("seed", range(20))
def test_cliques_are_maximal_cover_each_group_and_come_in_tree_order(seed):
    rng, names = random.Random(seed), [Variable(f"x{k}") for k in range(15)]
    groups = [rng.sample(names, rng.choice([1, 2, 2, 3])) for _ in range(rng.randint(0, 25))]
    cliques = list(map(set, chordal_cliques(names, groups)))
    assert all(any(clique.issuperset(group) for clique in cliques) for group in [*groups, *zip(names)])
    assert not any(a <= b or b <= a for a, b in combinations(cliques, 2))
    for k, clique in enumerate(cliques[1:], 1):
        assert any(clique & set().union(*cliques[:k]) <= earlier for earlier in cliques[:k])


def test_a_bound_by_cliques_may_rest_on_a_strict_hypothesis():
    fact = kernel.assume(sum(x**2 for x in variables(" ".join(X))) < 1)
    claim = read(f"{TOTAL} >= -4").claims[0]
    step = by_cliques(Goal(claim, [fact]), 0, Budget.of(600))
    assert step.conclusion.implies(claim) and step.hypotheses == fact.hypotheses
