import doctest
import json
import random
from fractions import Fraction
from itertools import combinations_with_replacement, product

import numpy as np
import pytest
import sympy

import sosproof
from sosproof import InputError, maximize, minimize
from sosproof.algebra import evaluate, fraction
from sosproof.algebra.system import read
from sosproof.search import optimize as module
from sosproof.search.minimize_result import number_text
from sosproof.search.points.candidates import Candidates
from sosproof.search.points.curves import escaping_curve
from sosproof.search.run.budget import Budget

MOTZKIN = "x^4*y^2 + x^2*y^4 - 3*x^2*y^2 + 1"
CUT = "(5 - a*b - b*c - c*d - d*f - f*a)/2"
SIGNS = [f"{name}^2 == 1" for name in "abcdf"]


def rosenbrock(n):
    return " + ".join(
        f"100*x{k}^4 - 200*x{k}^2*x{k + 1} + 100*x{k + 1}^2 + (x{k} - 2)*x{k} + 1" for k in range(n - 1)
    )


def replayed(found, tmp_path):
    found.save(tmp_path / "bound.json")
    claim = f"{found.objective} {'<=' if found.maximizes else '>='} {found.bound}"
    return sosproof.check(tmp_path / "bound.json", claim=claim, assume=found.system)


def test_the_docstring_examples_run():
    assert doctest.testmod(module) == (0, 3)


@pytest.mark.parametrize(
    ("objective", "assume", "optimum", "point"),
    [
        ("3", [], 3, {}),
        ("x - x + y^2", [], 0, {"x": 0, "y": 0}),
        ("x^4 - 4x^3 + 6x^2 - 4x", [], -1, {"x": 1}),
        ("x^2 - 2000000x", [], -(10**12), {"x": 10**6}),
        (
            "-x*y*z",
            ["x + y + z == 1", "x, y, z >= 0"],
            Fraction(-1, 27),
            dict.fromkeys("xyz", Fraction(1, 3)),
        ),
        ("-x^2 - 3y", ["0 <= x <= 7", "y >= 0", "10x + y <= 90"], -270, {"x": 0, "y": 90}),
        ("x + 1/x", ["x > 0"], 2, {"x": 1}),
        ("abs(x - 1) + abs(2x + 1)", [], Fraction(3, 2), {"x": Fraction(-1, 2)}),
        ("x", ["x^2 <= 0"], 0, {"x": 0}),
    ],
)
def test_a_simple_rational_optimum_is_exact(objective, assume, optimum, point, tmp_path):
    found = minimize(objective, assume)
    assert (found.status, found.lower_bound, found.exact_point, found.gap) == ("optimal", optimum, point, 0)
    assert found.minimizers == [pytest.approx({name: float(value) for name, value in point.items()})]
    assert found.upper_bound is None and not found.maximizers
    replayed(found, tmp_path)


def test_an_exact_optimum_at_irrational_points():
    found = minimize("x^4 - x^2")
    assert found.lower_bound == Fraction(-1, 4) and found.exact_point["x"] ** 2 == sympy.Rational(1, 2)
    assert [point["x"] for point in found.minimizers] == pytest.approx([-(0.5**0.5), 0.5**0.5])


@pytest.mark.parametrize("solver", [None, "scs", "cvxopt"])
@pytest.mark.parametrize("scale", ["1", "1e-12", "1e12"])
def test_an_irrational_optimum_is_within_the_tolerance_at_any_scale(scale, solver, tmp_path):
    found = maximize(f"{scale}*(x + y)", ["x^2 + y^2 == 1"], solver=solver)
    assert 2 < (found.upper_bound / Fraction(scale)) ** 2 < 2.00001 and not found.exact
    assert found.maximizers == [pytest.approx({"x": 0.5**0.5, "y": 0.5**0.5})]
    assert replayed(found, tmp_path).degree == 2


def test_max_cut_of_the_five_cycle_has_a_gap_at_degree_two_only():
    low, high = maximize(CUT, SIGNS, degree=2), maximize(CUT, SIGNS, degree=4)
    assert (low.status, low.maximizers, low.best_value, low.proof.degree) == ("bounded", [], 4, 2)
    assert low.upper_bound == pytest.approx(4.52254, abs=1e-4) and low.gap == pytest.approx(0.52254, abs=1e-4)
    assert "a gap of 0.523" in str(low) and "allow a higher one" in low.reason
    assert (high.upper_bound, high.proof.degree, len(high.maximizers)) == (4, 4, 10)


def test_a_relaxation_that_is_not_tight_gives_its_own_simple_value():
    found = maximize("(3 - a*b - b*c - c*a)/2", SIGNS[:3], degree=2)
    assert (found.upper_bound, found.best_value, found.exact) == (Fraction(9, 4), 2, False)


def test_motzkin_needs_a_denominator():
    plain, found = minimize(MOTZKIN, degree=6), minimize(MOTZKIN)
    assert (plain.status, plain.lower_bound, plain.minimizers, plain.best_value) == ("unknown", None, [], 0)
    assert (found.lower_bound, found.proof.degree, len(found.minimizers)) == (0, None, 4)


@pytest.mark.parametrize(
    "assume", [["x^2 <= -1"], ["x >= 1", "x <= 0"], ["x > 1", "x < 1"], ["1 <= 0"], ["false"]]
)
def test_an_empty_set_is_proved_empty(assume):
    found = minimize("x", assume)
    assert (found.status, found.lower_bound, str(found.proof.claim)) == ("infeasible", None, "false")


@pytest.mark.parametrize(
    ("objective", "assume"),
    [("x^3", []), ("x*y + x", []), ("x", ["y == x^2"]), ("-x - y", ["y >= 1", "x <= y^2"])],
)
def test_an_unbounded_objective_comes_with_a_curve(objective, assume):
    found = minimize(objective, assume)
    assert found.status == "unbounded" and found.proof is None
    point = {name: evaluate(sosproof.polynomial(text), {"t": 10**6}) for name, text in found.curve.items()}
    assert found.system.holds(point) and evaluate(sosproof.polynomial(objective), point) < -1000


@pytest.mark.parametrize(
    ("objective", "assume"),
    [
        ("x", ["x*y == 1"]),
        ("x", ["x^2 - y^2 == 1"]),
        ("-x", ["y^2 == x^3 + x + 1"]),
        ("1/x", ["x < 0"]),
        ("-z", ["x^2 + y^2 == 1", "z*x == 1"]),
        ("-x", ["1/2 < x*y < 1"]),
        ("(x^2 - 2*y^2)^2 - x", []),
        ("sqrt(2 + x^2) - y", ["x*y + 3*x^2 == -2"]),
        ("2*x + abs(x - 1)", []),
    ],
)
def test_a_curve_may_be_rational_or_algebraic(objective, assume):
    found = minimize(objective, assume)
    assert found.status == "unbounded"
    s = sympy.Symbol("s")
    names = {"t": sympy.Integer(10**8), "root": lambda p, k: sympy.Poly(p, s).real_roots()[k - 1]}
    point = {name: sympy.sympify(text, names).evalf(80) for name, text in found.curve.items()}
    assert sympy.sympify(objective, point) < -1000
    for h in found.system.relations:
        value = sympy.sympify(str(h.polynomial), point)
        assert abs(value) < 1e-40 if h.kind == "==" else value > 0


@pytest.mark.parametrize(
    ("objective", "assume"),
    [
        ("x", ["x*y == 1", "x >= 0"]),  # it falls for ever, to a finite limit
        ("x - y", ["y^2 == x^2 + 10^9*x", "x >= 0"]),
        ("-x", ["x*y == 1", "10^30*y >= 1"]),  # the curve leaves the set very late
        ("-x", ["x^2 + y^2 == 10^40"]),
    ],
)
def test_a_long_descent_is_not_taken_for_unboundedness(objective, assume):
    reading = read(assume=assume, terms=[objective])
    candidates = Candidates(reading.terms[0].polynomial(), reading.system.relations, reading.variables)
    candidates.runaways = [np.array(x) * 1e6 for x in product([-1, 0, 1], repeat=2) if any(x)]
    assert escaping_curve(candidates, Budget.of(60)) is None


def test_no_point_beyond_a_cusp_is_taken_for_feasible():
    reading = read(assume=["y <= (1 - x)^3", "y >= 0"], terms=["-x"])
    candidates = Candidates(reading.terms[0].polynomial(), reading.system.relations, reading.variables)
    candidates.admit(np.array([1.00007, 0]))
    assert candidates.found[0].x == pytest.approx([1, 0], abs=1e-7)


def test_a_minimiser_on_a_large_boundary_is_inside_it():
    found = minimize("x*y", ["x^2 + y^2 <= 10^12"])
    assert found.minimizers
    assert all(Fraction(p["x"]) ** 2 + Fraction(p["y"]) ** 2 <= 10**12 for p in found.minimizers)


@pytest.mark.parametrize(
    ("objective", "assume", "least"),
    [("x*y", ["x^2 + y^2 <= 10^12"], -5 * 10**11), ("x", ["x*y == 1", "x >= 0"], 0), ("x^2", ["x != 0"], 0)],
)
def test_a_round_number_or_an_infimum_is_the_exact_bound(objective, assume, least):
    found = minimize(objective, assume)
    assert found.status == "optimal" and found.lower_bound == least


@pytest.mark.parametrize("assume", [["0*x > 0"], ["y <= 0", "x^2*(y - 3) > 0"]])
def test_a_closure_that_is_unbounded_hides_no_contradiction(assume):
    assert minimize("x + y", assume).status == "infeasible"


def test_a_sum_of_distances_is_bounded_by_supposing_it_small():
    found = minimize("sqrt(x^2 + 1) + sqrt((x - 3)^2 + 4)")
    assert found.status == "optimal" and 17.9999 < found.lower_bound**2 < 18
    assert not found.proof.assumptions


def test_a_strict_hypothesis_holds_at_each_point():
    found = minimize("x", ["x > 1"])
    assert found.lower_bound == 1 and not found.exact and 1 < found.minimizers[0]["x"] < 1.000001


@pytest.mark.parametrize("seed", range(6))
def test_no_point_of_a_grid_is_below_the_bound_and_the_minimisers_attain_it(seed):
    rng, (x, y) = random.Random(seed), sosproof.variables("x y")
    p = sum(rng.randint(-9, 9) * x**i * y**j for i in range(5) for j in range(5 - i))
    assume = [x >= -2, x <= 1 + seed, y * y <= 4, x * y <= 1]
    found = minimize(p, assume)
    assert found.status == "optimal"
    for a, b in product([Fraction(k, 2) for k in range(-4, 13)], repeat=2):
        assert (
            not found.system.holds({"x": a, "y": b})
            or fraction(evaluate(p, {"x": a, "y": b})) >= found.lower_bound
        )
    for point in found.minimizers:
        assert all(float(evaluate(relation.polynomial, point)) > -1e-9 for relation in assume)
        assert float(evaluate(p, point)) == pytest.approx(found.lower_bound, rel=2e-6, abs=2e-6)


def test_a_dense_quartic_is_tight(tmp_path):
    rng, names = random.Random(0), [f"x{k}" for k in range(10)]
    terms = [
        f"{rng.randint(-9, 9)}*{'*'.join(m)}" for d in (2, 3) for m in combinations_with_replacement(names, d)
    ]
    found = minimize(" + ".join(terms + [f"100*{name}^4" for name in names]))
    assert found.status == "optimal" and replayed(found, tmp_path).degree == 4


def test_a_long_chain_is_solved_on_cliques(tmp_path):
    exact, tilted = minimize(rosenbrock(40)), minimize(rosenbrock(40) + " + x0/3")
    assert exact.lower_bound == 0 and set(exact.exact_point.values()) == {1}
    assert tilted.status == "optimal" and "on 39 cliques" in tilted.attempts[-1]
    replayed(tilted, tmp_path)


def test_a_sparse_problem_with_symmetric_optima_is_rounded_along_its_cliques():
    found = minimize(" + ".join(f"x{k}*x{k + 1}" for k in range(39)), [f"x{k}^2 == 1" for k in range(40)])
    assert found.status == "optimal" and found.best_value == -39


def test_when_time_runs_out_the_answer_says_so():
    found = minimize(rosenbrock(300), time_limit=0.01)
    assert (found.status, found.reason) == ("unknown", "the time limit was reached")


def test_sympy_input_and_json_output():
    x = sympy.Symbol("x", nonnegative=True)
    record = json.loads(json.dumps(minimize(x**3 - 3 * x).to_json()))
    assert (record["lower_bound"], record["exact_point"], record["minimizers"]) == (
        "-2",
        {"x": "1"},
        [{"x": 1.0}],
    )


@pytest.mark.parametrize(
    ("objective", "options", "message"),
    [
        ("x >= 0", {}, "unexpected '>='"),
        ("E[f^2]", {}, "f is a sample variable"),
        ("1/x", {}, "the denominator x vanishes"),
        ("x^4", {"degree": 2}, "above degree=2"),
        ("x^2", {"tolerance": 0}, "tolerance must be between"),
        ("x^2", {"time_limit": -1}, "time_limit must be"),
        ("x^2", {"solver": "abacus"}, "no solver called 'abacus'"),
        ("x", {"assume": "for all v: x >= -v^2"}, "takes no 'for all'"),
        (sympy.Symbol("n", integer=True) ** 2, {}, "over the reals"),
    ],
)
def test_bad_input_is_named(objective, options, message):
    with pytest.raises(InputError, match=message):
        minimize(objective, **options)


def test_numbers_print_exactly():
    values = [Fraction(-1, 4), Fraction(-3, 10**7), Fraction(1234567, 1000), Fraction(1, 127), Fraction(7)]
    assert list(map(number_text, values)) == ["-1/4", "-0.0000003", "1234.567", "1/127", "7"]


def test_the_bound_is_exact_beyond_the_general_provers_size():
    x = sosproof.vector("x", 36)
    objective = sosproof.Polynomial.sum(x[1:] ** 2 - x[1:] * x[:-1] / 2 - 3 * x[1:])
    found = sosproof.minimize(objective, [side for v in x for side in (v >= 0, v <= 1)])
    assert found.lower_bound == Fraction(-175, 2) and found.exact


def test_max_cut_of_the_petersen_graph_is_exact():
    edges = [pair for k in range(5) for pair in ((k, (k + 1) % 5), (k, k + 5), (k + 5, (k + 2) % 5 + 5))]
    cut = " + ".join(f"(1 - x{i}*x{j})/2" for i, j in edges)
    found = sosproof.maximize(cut, [f"x{k}^2 == 1" for k in range(10)])
    assert found.upper_bound == 12 and found.exact


@pytest.mark.parametrize(
    ("objective", "point"),
    [
        ("(1000x - 1001y)^4 + x^2 + x", {"x": Fraction(-1, 2), "y": Fraction(-500, 1001)}),
        ("(x - 10^6)^2/10^9 + 10^9*y^2", {"x": 10**6, "y": 0}),
    ],
)
def test_the_exact_point_in_a_thin_valley(objective, point):
    assert sosproof.minimize(objective).exact_point == point
