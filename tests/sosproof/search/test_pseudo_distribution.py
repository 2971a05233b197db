from fractions import Fraction

import numpy as np
import pytest

import sosproof
from sosproof import Infeasible, Polynomial, kernel, pseudo_distribution, variables, vector
from sosproof.algebra import Variable
from sosproof.moments import MomentProgram, Unbounded, largest, norm, quadratic_form, relaxation, squared_norm
from sosproof.moments.reduction import monomials
from sosproof.rules.derived import square
from sosproof.search.certificate.bound import prove_bound
from sosproof.search.run import worker

x, y, z = variables("x y z")
MOTZKIN = "x^4*y^2 + x^2*y^4 - 3*x^2*y^2 + 1"


def bits(w):
    return [(v * v).equals(v) for v in w]


def random_polynomial(rng, degree):
    return Polynomial.sum(
        int(rng.integers(-3, 4)) * m for m in monomials([Variable("x"), Variable("y")], degree)
    )


@pytest.mark.parametrize(("degree", "cut"), [(2, (25 + 5 * 5**0.5) / 8), (4, 4)])
def test_max_cut_of_the_five_cycle(degree, cut, tmp_path):
    s = vector("s", 5)
    system, objective = [(v * v).equals(1) for v in s], Polynomial.sum(1 - s * np.roll(s, 1)) / 2
    E = pseudo_distribution(system, degree, maximize=objective)
    assert E.value == pytest.approx(cut, abs=1e-6)
    assert cut <= E.bound < cut + 1e-6
    assert E.proof.degree == degree
    E.proof.save(tmp_path / "cut.json")
    sosproof.check(tmp_path / "cut.json", claim=objective <= E.bound, assume=system)


def test_knapsack_is_satisfied_at_degree_four_and_refuted_at_eight():
    w = vector("w", 7)
    system = [*bits(w), w.sum().equals(Fraction(7, 2))]
    E = pseudo_distribution(system, 4)
    assert E(w.sum() ** 4) == pytest.approx(3.5**4)
    assert E.residuals.primal < 1e-7
    with pytest.raises(Infeasible, match="checked refutation") as raised:
        pseudo_distribution(system, 8)
    assert raised.value.proof.claim.is_false
    assert raised.value.proof.degree == 8


def test_infeasible_expectations_give_a_pointwise_inequality_and_not_false():
    with pytest.raises(Infeasible, match="p <= -1") as raised:
        pseudo_distribution(["x^2 <= 1"], 2, expectations=["x == 2"])
    assert raised.value.proof.claim.holds({"x": 1})


def test_infeasibility_from_the_solver_alone_says_numerical():
    with pytest.raises(Infeasible, match="numerical") as raised:
        relaxation(["x^2 <= -1"]).solve()
    assert raised.value.numerical


@pytest.mark.parametrize(
    ("constraints", "degree", "objective"),
    [
        ([], 2, "x"),
        ([], 6, MOTZKIN),
        ([], 8, MOTZKIN),
        ([], 3, "x^3"),
        (["y >= x^2"], 4, "x"),
        ([], 2, "(x - y)^2 + x"),
    ],
)
def test_unbounded(constraints, degree, objective):
    with pytest.raises(Unbounded, match="unbounded below"):
        pseudo_distribution(constraints, degree, objective)


def test_the_error_in_a_guessed_centre_is_not_taken_for_a_scale():
    program = relaxation(["2*x + 3*z <= 0", "y >= 2"], 4, "x^3*z - x^2*y^2 + 3*x*y^2 - x^3", scaling="auto")
    assert all(1 <= 64 * radius <= 64**2 for _, radius in program.frame.scaling.values())


def test_an_infeasible_system_is_not_called_unbounded():
    with pytest.raises(Infeasible):
        pseudo_distribution(["x^2 <= -1"], 2, "y")


def test_motzkin_is_bounded_by_zero_with_a_denominator():
    program, denominator = relaxation([], 8, variables="x y"), 1 + x * x + y * y
    program.normalize(denominator)
    program.minimize(denominator * sosproof.polynomial(MOTZKIN))
    assert -1e-6 < prove_bound(program.compile()).bound <= 0


@pytest.mark.parametrize(
    ("constraints", "degree", "objective", "optimum"),
    [
        (["1000 <= x <= 1001"], 4, "x", 1000),
        (["x, y >= 100", "x + y <= 300"], 4, "x*y", 10_000),
        (["(x - 1000)^2 + (y - 2000)^2 <= 1"], 4, "x", 999),
        (["x <= 1e6"], 4, "-x", -1e6),
        ([], 4, "(x - 1000)^4 + 4*x", 3997),
        (["-1 <= x <= 1"], 2, "1e-9*x", -1e-9),
        (["x >= 1000"], 4, "(x - 5000)^2 + 1000", 1000),
        (["x == 1"], 2, "x", 1),
    ],
)
def test_scale_does_not_change_the_verdict(constraints, degree, objective, optimum):
    E = pseudo_distribution(constraints, degree, objective)
    assert (E.value, E(objective), E.bound) == pytest.approx((optimum,) * 3, rel=1e-4, abs=0)
    assert E.bound <= optimum


def random_theorem(rng, facts, depth):
    """A random derivation by the SoS rules."""
    rule = rng.integers(5) if depth else rng.integers(2)
    if rule == 0:
        return facts[rng.integers(len(facts))]
    if rule == 1:
        return square(random_polynomial(rng, int(rng.integers(2))))
    first, second = (random_theorem(rng, facts, depth - 1) for _ in range(2))
    if rule == 2 and first.kind == "==":
        return kernel.multiply(first, random_polynomial(rng, 1))
    return kernel.add([first, second]) if rule == 3 else kernel.product(first, second)


@pytest.mark.parametrize("seed", range(6))
def test_a_theorem_of_degree_d_holds_in_every_pseudo_distribution_of_degree_d(seed):
    rng = np.random.default_rng(seed)
    through_origin = [(p := random_polynomial(rng, k)) - p.constant_term for k in (1, 1, 2, 2)]
    relations = [p >= -1 for p in through_origin[:3]] + [through_origin[3].equals(0), x * x + y * y <= 2]
    facts = [kernel.assume(relation) for relation in relations]
    programs = {degree: relaxation(relations, degree).compile() for degree in range(2, 7)}
    theorems = (random_theorem(rng, facts, 3) for _ in range(400))
    useful = [
        t for t in theorems if 2 <= t.degree <= 6 and t.cost.factors > 1 and t.kind != "==" and t.polynomial
    ][:8]
    assert len(useful) == 8
    for theorem in useful:
        size = max(map(abs, theorem.polynomial.terms.values()))
        worst = programs[theorem.degree].minimizing(theorem.polynomial / size).solve()
        assert worst.value > -1e-5


def test_an_equality_from_two_inequalities_needs_the_doubled_degree():
    system = [x**3 >= 0, x**3 <= 0, x * x <= 1]
    theorem = kernel.multiply(kernel.equate(*map(kernel.assume, system[:2])), x)
    assert relaxation(system, 4, maximize=x**4).solve().value == pytest.approx(1, abs=1e-6)
    assert relaxation(system, theorem.degree, maximize=x**4).solve().value < 1e-3


DISC = [x * x + y * y <= 1]


@pytest.mark.parametrize("solver", ["cvxopt", "clarabel", "scs", "admm"])
@pytest.mark.parametrize(
    ("program", "optimum", "pointwise"),
    [
        (
            relaxation(["x^2 + y^2 + z^2 == 1", "x, y >= 0", "x + y == 1"], 4, "x*y + z"),
            0.25 - 0.5**0.5,
            True,
        ),
        (relaxation(["x*y == 1", "x + y + z == 3", "x - z == 0", "x^2 + y^2 <= 5"], 4, "x"), 0.5, True),
        (relaxation([], 4, "(x - y)^4 + 4*x - 4*y"), -3, True),
        (relaxation(DISC, 4, "x^4 - y^2", sparsity="term"), -1, True),
        (relaxation(DISC, 2, squared_norm([x - 3, y - 4])), 16, False),
        (relaxation(DISC, 2, norm([x - 3, y - 4]) + largest([z, -z])), 4, False),
        (relaxation([], 4, "x^4", expectations=["x == 1", "x^2 >= 2"]), 4, False),
        (relaxation([], 2, "x + y", psd=[[[1 - x, y], [y, 1 + x]]]), -(2**0.5), False),
        (relaxation(["for all v: v^4 + x*v^2 + 1 >= 0", "x^2 <= 9"], 4, "x"), -2, False),
    ],
)
def test_the_proved_bound_is_just_below_the_optimum(program, optimum, pointwise, solver):
    proved = prove_bound(program.solve(solver=solver, max_iterations=2000), max_iterations=2000)
    assert optimum - 1e-3 < proved.bound <= optimum
    assert proved.is_pointwise == pointwise
    assert proved.proof.claim == (proved.lagrangian >= proved.bound)
    assert {v.name for v in proved.proof.variables} <= {"x", "y", "z"}


def test_the_lagrangian_is_the_objective_less_its_multiples_of_the_constraints():
    proved = pseudo_distribution([], 4, "x^4", expectations=["x == 1", "x^2 >= 2"]).proved
    assert all(weight >= 0 for relation, weight in proved.multipliers.items() if relation.kind == ">=")
    assert proved.lagrangian == x**4 - Polynomial.sum(r.polynomial * w for r, w in proved.multipliers.items())


def test_a_rough_first_order_solution_is_repaired():
    rng, w = np.random.default_rng(0), vector("w", 10)
    affinity = np.round(rng.normal(size=(10, 10)), 2)
    program = MomentProgram([*bits(w), w.sum().equals(5)])
    program.add_block([1, *w])
    program.add_products(w)
    program.maximize(quadratic_form(w, affinity))
    proved = prove_bound(program.solve(solver="scs", tolerance=1e-3))
    assert 0 <= proved.bound - program.solve().value + 1e-6 < 0.5
    point = {f"w_{k}": k % 2 for k in range(10)}
    assert proved.proof.claim.holds(point)


def test_a_homogeneous_program_with_two_blocks_a_point():
    rows, w, u = np.array([[1, 1], [2, 2], [3, 4], [1, -5]]), vector("w", 4), vector("u", 2)
    program = MomentProgram([*bits(w), w.sum().equals(3)])
    for v in w:
        program.add_block(u, times=v)
        program.add_block(u, times=1 - v)
    program.normalize(u[1] ** 2)
    program.minimize(w @ (rows @ u) ** 2)
    E = program.solve()
    proved = prove_bound(E)
    assert proved.bound == pytest.approx(E.value, abs=1e-5)
    assert proved.proof.claim == (w @ (rows @ u) ** 2 >= proved.bound * u[1] ** 2)


def test_a_basis_of_vectors():
    program = MomentProgram([(x * x + y * y).equals(1), (z * z).equals(2)])
    program.add_block([[x, y], [z, 2 * z], [1, 0]])
    program.minimize(x * z + 2 * y * z)
    assert prove_bound(program.compile()).bound == pytest.approx(-(10**0.5), abs=1e-6)


def test_chained_rosenbrock_whose_last_gram_matrix_is_singular():
    v = vector("v", 40)
    chain = Polynomial.sum(100 * (v[1:] - v[:-1] ** 2) ** 2 + (1 - v[:-1]) ** 2)
    proved = prove_bound(relaxation([], 4, chain, sparsity="correlative").compile())
    assert -1e-4 < proved.bound <= 0
    assert proved.proof.claim == (chain >= proved.bound)


def test_only_a_proof_is_charged_for_the_time_to_check_it(monkeypatch):
    monkeypatch.setattr(worker, "_BYTES_CHECKED_PER_SECOND", 1)
    E = sosproof.pseudo_distribution(["x^2 == 1"], degree=2, minimize="x")
    assert E.value == pytest.approx(-1) and E.proof is None
