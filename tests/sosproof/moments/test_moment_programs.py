import pickle
from itertools import product

import numpy as np
import pytest

from sosproof import InputError, Polynomial, matrix, variables, vector
from sosproof.algebra import Variable, evaluate
from sosproof.moments import (
    BeyondDegree,
    MomentProgram,
    ProgramTooLarge,
    largest,
    norm,
    quadratic_form,
    relaxation,
    squared_norm,
)
from sosproof.moments.frame import Frame
from sosproof.moments.reduction import Reduction, monomial_counts, monomials
from sosproof.moments.space import Ring

x, y, z = variables("x y z")
ATOMS = [Variable(name) for name in "xyz"]


def bits(w):
    return [(v * v).equals(v) for v in w]


def random_polynomial(rng, degree):
    return Polynomial.sum(int(rng.integers(-3, 4)) * m for m in monomials(ATOMS, degree))


@pytest.mark.parametrize("scaling", [None, {ATOMS[0]: (2, 4), ATOMS[2]: (-1, 0.5)}])
@pytest.mark.parametrize(
    "equalities",
    [
        [x * x - x, y**3 - 2],
        [x * x + 2 * y * y + z * z - 1],
        [x * x - 1, x + y + 3 * z - 1],
        [x - y, y - z, z - x],
    ],
)
def test_array_rewriting_agrees_with_exact_division(equalities, scaling):
    reduction, p = Reduction(equalities), random_polynomial(np.random.default_rng(0), 5)
    remainder, quotients = reduction.divide(p)
    assert remainder + Polynomial.sum(h * q for h, q in quotients.items()) == p
    assert all((h * q).total_degree <= 5 for h, q in quotients.items())
    ring = Ring(
        ATOMS, reduction, MomentProgram(variables="x y z", scaling=scaling).frame if scaling else Frame()
    )
    found = ring.reduced(ring.batch([p]))
    expected = {m: float(c) for m, c in ring.frame.inward(remainder).terms.items()}
    assert dict(zip(ring.powers(found.monomials), found.coefficients, strict=True)) == pytest.approx(expected)


def test_monomials_are_counted_without_listing_them():
    caps = {ATOMS[0]: 1, ATOMS[2]: 2}
    assert monomial_counts(ATOMS, 6, caps) == [len(set(monomials(ATOMS, k, caps))) for k in range(7)]


def test_the_moments_of_a_feasible_point_satisfy_every_kind_of_part():
    w, point = vector("w", 3), {"w_0": 1, "w_1": 0, "w_2": 1, "x": 2, "y": -1}
    program = MomentProgram([*bits(w), w.sum().equals(2), x >= 1, y <= 0, (x * y).equals(-2)])
    program.add_clique([x, y, w[0]], 4)
    program.add_block([1, x + y, *w], times=[1 - w[1], x - 1])
    program.add_block([[x, w[0]], [y, 2 * w[1]]])
    program.add_products(w, 1 - w)
    program.add_expectations([x * w[2] >= 2, y.equals(-1)])
    program.add_psd([[x, y], [y, 1]], basis=[1, w[0]])
    compiled = program.compile()
    moments = np.array([float(evaluate(m, point)) for m in compiled.index.labels()])
    assert compiled.assembly.cones.violation(compiled.assembly.matrix @ moments) < 1e-9


@pytest.mark.parametrize("degree", [2, 3, 4, 5])
def test_the_size_before_building_is_the_compiled_size(degree):
    program = relaxation(["0 <= x <= 1", "y^2 <= x", "z^2 == 1"], degree)
    before, after = program.size, program.compile().size
    assert (before.moments, before.blocks, before.inequalities) == (
        after.moments,
        after.blocks,
        after.inequalities,
    )


def test_a_huge_program_is_sized_and_refused_without_being_built():
    program = relaxation(bits(vector("w", 200)), 12)
    assert program.size.largest_block > 10**10
    with pytest.raises(ProgramTooLarge, match="GB.*lower degree"):
        program.compile()
    with pytest.raises(ProgramTooLarge, match="products=1"):
        relaxation([v >= 0 for v in vector("w", 12)], 4).compile(memory_limit=10**6)


def test_products_of_constraints_are_enforced_unless_limited():
    box = ["0 <= x <= 1", "0 <= y <= 1", "x^2 + y^2 <= 4"]
    assert relaxation(box, 2, "x*y").solve().value == pytest.approx(0, abs=1e-6)
    assert relaxation(box, 2, "x*y", products=1).solve().value < -1


def test_an_equality_is_multiplied_by_all_that_fits():
    w = vector("w", 6)
    program = MomentProgram([*bits(w), w.sum().equals(2)])
    program.add_block([1, *w])
    program.add_products(w)
    program.maximize(quadratic_form(w, np.kron(np.eye(3), np.ones((2, 2)))) - squared_norm(w))
    E = program.solve()
    assert E.outer(w) == pytest.approx(np.kron(np.eye(3), np.ones((2, 2))) / 3, abs=1e-4)
    assert E.outer(w).sum(axis=1) == pytest.approx(2 * E(w))
    assert E.condition(w[0]).mean(w) == pytest.approx([1, 1, 0, 0, 0, 0], abs=1e-3)
    with pytest.raises(BeyondDegree, match="w_0\\*w_1\\*w_2"):
        E(w[0] * w[1] * w[2])
    assert pickle.loads(pickle.dumps(E))(w[0]) == E(w[0])


def test_a_homogeneous_program_finds_the_least_eigenvalue():
    u, form = vector("u", 3), np.array([[2, 1, 0], [1, 3, 1], [0, 1, 5]])
    program = MomentProgram()
    program.add_block(u)
    program.normalize(u @ u)
    compiled = program.compile()
    first = compiled.minimizing(quadratic_form(u, form)).solve(solver="scs")
    second = compiled.maximizing(u @ form @ u).solve(solver="scs", warm_start=first)
    assert [first.value, second.value] == pytest.approx(np.linalg.eigvalsh(form)[::2], abs=1e-4)
    with pytest.raises(BeyondDegree):
        first(1)


@pytest.mark.parametrize("solver", ["cvxopt", "clarabel", "scs", "admm"])
@pytest.mark.parametrize(
    ("objective", "optimum"),
    [
        (squared_norm([x - 3, y - 4]), 16),
        (2 * norm([x - 3, y - 4]) + 1, 9),
        (largest([x, y]), -(0.5**0.5)),
        (norm([z - 2]) + largest([y, -y]) + squared_norm([z - 2]) + norm([x]), 0),
    ],
)
def test_convex_objectives(objective, optimum, solver):
    E = relaxation([x * x + y * y <= 1], 2, objective).solve(solver=solver)
    assert (E.value, E.dual_value) == pytest.approx((optimum, optimum), abs=2e-3)


def test_a_psd_matrix_is_localised():
    E = relaxation([], 4, maximize="x^2 + y^2", psd=[[["1 - x", "y"], ["y", "1 + x"]], [[2 - x * x]]]).solve()
    assert E(1 - x) * E(1 + x) >= E(y) ** 2 - 1e-6
    assert E((1 - x) * y * y) >= -1e-6


def test_for_all_imposes_hypercontractivity():
    points, v = np.array([[1, 0], [0, 1], [1, 1], [1, -1]]), vector("v", 2)
    (c,) = variables("c")
    along = points @ v
    program = relaxation([], 2, c)
    program.add_sos(c * ((along**2).sum() / 4) ** 2 - (along**4).sum() / 4, v)
    angles = np.linspace(0, np.pi, 2001)
    values = points @ [np.cos(angles), np.sin(angles)]
    assert program.solve().value == pytest.approx(
        ((values**4).mean(0) / (values**2).mean(0) ** 2).max(), abs=1e-5
    )


def test_for_all_holds_pointwise_and_not_only_on_average():
    # v^2 + 2*a*v + b >= 0 for all v means b >= a^2. The mean a == 0 alone would allow b == 0.
    E = relaxation(["for all v: v^2 + 2*a*v + b >= 0", "a^2 == 1"], 4, "b").solve()
    assert E.value == pytest.approx(1, abs=1e-6)
    assert [v.name for v in E.variables] == ["a", "b"]


def test_correlative_sparsity_follows_a_chordal_extension():
    w = vector("w", 7)
    cut = Polynomial.sum((1 - w * np.roll(w, 1)) / 2)
    program = relaxation([(v * v).equals(1) for v in w], 4, maximize=cut, sparsity="correlative")
    E = program.solve()
    assert E.compiled.size.blocks == {7: 5}
    assert E.value == pytest.approx(6, abs=1e-6)


def test_cliques_of_ones_own():
    E = relaxation(["x^2 + y^2 <= 1", "y^2 + z^2 == 1"], 4, "x*y + y*z", cliques=["x y", [y, z]]).solve()
    assert E.value == pytest.approx(-1, abs=1e-6)
    with pytest.raises(BeyondDegree):
        E(x * z)


@pytest.mark.parametrize("constraints", [[], ["x^2 + y^2 + z^2 == 1"], ["x*y == z", "x^2 <= 2"]])
def test_term_sparsity_keeps_the_bound_with_smaller_blocks(constraints):
    objective = "x^4 + y^4 + z^4 + 3*x*y*z - x^2"
    dense, sparse, first = (
        relaxation(constraints, 4, objective, **how).solve()
        for how in ({}, {"sparsity": "term"}, {"sparsity": "both", "term_rounds": 1})
    )
    assert sparse.compiled.size.largest_block < dense.compiled.size.largest_block
    assert sparse.value == pytest.approx(dense.value, abs=1e-6)
    assert first.value <= dense.value + 1e-6


def test_two_equalities_on_bits_give_the_true_optimum_at_full_degree():
    w, costs = vector("w", 4), np.array([3, -1, 2, 5])
    system = [*bits(w), w.sum().equals(2), (w[0] + w[1]).equals(w[2] + w[3])]
    feasible = [p for p in product((0, 1), repeat=4) if sum(p) == 2 and p[0] + p[1] == 1]
    best = min(costs @ p + 9 * p[1] * p[2] for p in feasible)
    assert relaxation(system, 4, costs @ w + 9 * w[1] * w[2]).solve().value == pytest.approx(best, abs=1e-6)


def test_the_picos_problem_can_be_extended():
    model = relaxation(["x^2 + y^2 <= 1"], 2, maximize=x + y - squared_norm([x - y]) + 1).compile().to_picos()
    model.problem.add_constraint(model.expectation([[x * x, y], [y, 1]])[0, 0] <= 0.01)
    model.problem.add_constraint(model.expectation(y) <= 0.25)
    model.problem.solve(solver="cvxopt", primals=None)
    E = model.pseudo_distribution()
    assert E([x, y]) == pytest.approx([0.1, 0.25], abs=1e-3)
    assert model.problem.value == pytest.approx(E.value, abs=1e-5)


def test_printing_abridges_families_and_keeps_the_rest():
    w = vector("w", 30)
    program = MomentProgram([*bits(w), x >= 1])
    for v in w:
        program.add_block([1, x], times=v)
    assert str(program).count("27 more like these") == 2
    assert "x >= 1" in str(program)
    assert all(f"w_{k}^2 == w_{k}" in program.text() for k in range(30))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: relaxation(["x^6 <= 1"], 4), "x\\^6 <= 1 has degree 6"),
        (lambda: relaxation([], 2, "x^4"), "objective has degree 4"),
        (lambda: relaxation([], 2.5), "whole number"),
        (lambda: relaxation([], 2, "x", "x"), "not both"),
        (lambda: relaxation([], 2, ["x", "y"]), "one polynomial"),
        (lambda: relaxation([], 2, maximize=norm([x])), "convex"),
        (lambda: relaxation(["sqrt(x) <= 1"]), "sqrt"),
        (lambda: relaxation(["E[f] <= 1"]), "real variables"),
        (lambda: relaxation([], sparsity="dense"), "correlative"),
        (lambda: relaxation([], scaling={"x": (0, 0)}), "radius"),
        (lambda: relaxation([], psd=[matrix("A", 2)]), "symmetric"),
        (lambda: relaxation([], psd=[[x, y]]), "square"),
        (lambda: relaxation(minimize=10**400 * x).compile(), "too large"),
        (lambda: relaxation([x >= 0]).solve(solver="nothing"), "cvxopt"),
        (lambda: relaxation([x >= 0]).solve(tolerance=-1), "positive"),
        (lambda: relaxation([x >= 0]).add_block([1, y], times=y), "not one of the program's constraints"),
        (lambda: relaxation([x >= 0]).add_multiples(x, [1]), "not one of the program's constraints"),
        (lambda: relaxation([x >= 0]).add_sos(x * x + y, [x]), "rename"),
        (lambda: relaxation([], 2, x * y, cliques=["x", "y"]).compile(), "no moment of x\\*y"),
        (lambda: MomentProgram([x >= 0]).compile(), "no moment matrix"),
        (lambda: quadratic_form([x, y], np.eye(3)), "2 by 2"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises(InputError, match=message):
        build()
