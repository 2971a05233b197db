import random
from fractions import Fraction

import pytest

from sosproof import Infeasible, InputError, Polynomial, pseudo_distribution, sdp, variables, vector
from sosproof.moments import MomentProgram, SolverFailure, Unbounded, largest, norm, relaxation, squared_norm
from sosproof.search.certificate.bound import prove_infeasible
from sosproof.search.pseudo.unbounded import shown_unbounded
from sosproof.search.pseudo.verdicts import is_sound_ray
from sosproof.search.run.budget import Budget

x, y, z = variables("x y z")
GOLDSTEIN_PRICE = (1 + (x + y + 1) ** 2 * (19 - 14 * (x + y) + 3 * (x + y) ** 2)) * (
    30 + (2 * x - 3 * y) ** 2 * (18 - 16 * (2 * x - 3 * y) + 3 * (2 * x - 3 * y) ** 2)
)
TOWER = ["a >= 2", "b >= a^2", "c >= b^2", "d >= c^2", "f >= d^2", "g >= f^2"]


@pytest.mark.parametrize("solver", [None, "cvxopt", "clarabel", "scs", "admm"])
def test_a_thin_valley_is_not_unbounded(solver):
    E = pseudo_distribution(minimize="(1000x - 1001y)^4 + x^2 + x", solver=solver)
    assert E.value == pytest.approx(-0.25, abs=1e-5)
    assert E([x, y]) == pytest.approx([-0.5, -500 / 1001], abs=1e-3)
    assert -0.2501 < E.bound <= Fraction(-1, 4)


def test_a_thin_valley_that_falls_has_no_optimum():
    with pytest.raises(Unbounded):
        pseudo_distribution(minimize="(1000x - 1001y)^4 + x")


@pytest.mark.parametrize(
    "problem",
    [
        {"minimize": "x^4*y^2 + x^2*y^4 + z^6 - 3x^2*y^2*z^2"},
        {"constraints": ["x*y == 1"], "minimize": "x", "psd": [[[1, z], [z, 1]]]},
        {"constraints": ["0 <= x <= 1"], "maximize": "x^2", "products": 1},
        {"constraints": ["for all v: v^4 + a*v^2 + 1 >= 0"], "maximize": "a"},
        {"psd": [[[x, y], [y, 1]]], "minimize": y},
        {"minimize": largest([x, y])},
        {"minimize": norm([x]) + 2 * x},
        {"minimize": squared_norm([x]) + y},
    ],
)
def test_unboundedness_without_a_curve_is_checked_exactly(problem):
    with pytest.raises(Unbounded, match="checked exactly") as raised:
        pseudo_distribution(**problem)
    assert raised.value.curve is None


def test_a_curve_is_given_where_real_points_run_away():
    with pytest.raises(Unbounded, match="real points") as raised:
        pseudo_distribution(["y >= x^2"], 4, "x")
    assert raised.value.curve == {"x": "-t", "y": "t^2"}


@pytest.mark.parametrize(
    "problem",
    [
        {"constraints": ["x^2 <= 0"], "minimize": "x*y"},  # no bound has a certificate, yet the optimum is 0
        {"constraints": ["x^2 <= -1"], "minimize": "y"},
        {"minimize": "(x - y)^2 + x^2/10^30 + x"},
        {"minimize": "(x*y - 1)^2 + x^2"},
        {"minimize": norm([x]) + x},
        {"minimize": squared_norm([x]) + x},
    ],
)
def test_the_check_for_unboundedness_refuses_near_misses(problem):
    assert shown_unbounded(relaxation(**problem).compile(), Budget.of(60)) is None


@pytest.mark.parametrize("seed", range(10))
def test_badly_scaled_squares_are_never_unbounded(seed):
    rng = random.Random(seed)
    forms = [
        Polynomial.sum(rng.randint(-9, 9) * 10 ** rng.randint(0, 5) * v for v in (x, y, 1)) for _ in "ab"
    ]
    objective = forms[0] ** 4 + forms[1] ** 2 / 10 ** rng.randint(0, 12) + forms[1]
    assert shown_unbounded(relaxation(minimize=objective).compile(), Budget.of(60)) is None


def test_huge_moments_are_not_taken_for_infeasibility():
    compiled = relaxation(TOWER, 2).compile()
    for solver in ("cvxopt", "clarabel"):
        solution = sdp.solve(compiled.conic, solver)
        assert solution.status == "infeasible"
        assert not is_sound_ray(compiled, compiled.dual(solution))
    assert prove_infeasible(compiled, Budget.of(60)) is None
    assert pseudo_distribution(TOWER, 2)("g") >= 2**32


def test_a_programs_own_verdict_is_numerical_and_can_be_checked():
    unscaled = relaxation(TOWER, 2, scaling={})
    for feasible in (unscaled, unscaled.compile()):
        with pytest.raises(Infeasible, match="numerical") as raised:
            feasible.solve()
        assert raised.value.numerical
        with pytest.raises(SolverFailure, match="which no check confirmed"):
            pseudo_distribution(feasible)
    blocks = MomentProgram(["x^2 + y^2 <= 1", "x + y >= 2"])
    blocks.add_block([1, x, y])
    with pytest.raises(Infeasible) as raised:
        pseudo_distribution(blocks)
    assert not raised.value.numerical
    with pytest.raises(InputError, match="degree="):
        pseudo_distribution(blocks, 4)

    falling = relaxation(minimize=x * y)
    for solve, numerical in ((MomentProgram.solve, True), (pseudo_distribution, False)):
        with pytest.raises(Unbounded) as raised:
            solve(falling)
        assert raised.value.numerical == numerical


def test_a_true_ray_is_sound():
    compiled = relaxation(["x^2 + y^2 <= 1", "x + y >= 2"]).compile()
    assert is_sound_ray(compiled, compiled.dual(sdp.solve(compiled.conic)))


@pytest.mark.parametrize("constraints", [["x >= 1", "x <= 0.999999"], ["for all v: a*v^4 - v^2 - 1 >= 0"]])
def test_thin_and_singular_contradictions_are_refuted(constraints):
    with pytest.raises(Infeasible) as raised:
        pseudo_distribution(constraints)
    assert raised.value.proof is not None


def test_a_bound_whose_certificates_are_singular_along_slanted_lines():
    E = pseudo_distribution(minimize=GOLDSTEIN_PRICE)
    assert 2.999 < E.bound <= 3
    assert E.proof.degree == 8


def test_running_out_of_time_is_a_failure_and_no_verdict():
    s = vector("s", 30)
    with pytest.raises(SolverFailure, match="time.limit"):
        pseudo_distribution([(v * v).equals(1) for v in s], 4, s[0] * s[1], time_limit=1e-6)
