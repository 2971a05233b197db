from dataclasses import replace
from itertools import combinations, combinations_with_replacement
from math import prod

import numpy as np
import pytest
from scipy import sparse

from sosproof import Polynomial, vector
from sosproof.cores import granting
from sosproof.moments import relaxation
from sosproof.sdp import Cones, ConicProgram, Status, admm_solver, choice, pack, solve, suitable_solvers
from sosproof.sdp.equilibration import RowScaling

x = vector("x", 12)
SIGNS, SPHERE = [(v * v).equals(1) for v in x], [(x @ x).equals(1)]


def random_polynomial(seed, *degrees):
    rng = np.random.default_rng(seed)
    terms = (prod(m) for degree in degrees for m in combinations_with_replacement(x, degree))
    return Polynomial.sum(int(rng.integers(-5, 6)) * m for m in terms)


def conic(constraints, degree, objective):
    return relaxation(constraints, degree, objective).compile().conic


def assert_optimal(solution, error):
    """By the optimality conditions, computed afresh."""
    program, residuals = solution.program, solution.residuals
    assert solution.status is Status.OPTIMAL
    assert (
        program.cones.violation(np.where(np.arange(len(program.b)) < program.cones.zero, 0, solution.y))
        < 1e-9
    )
    assert residuals.primal < error * (1 + abs(program.b).max())
    assert residuals.dual < error * (1 + abs(program.c).max())
    assert residuals.gap < error * (1 + abs(solution.value))


@pytest.mark.parametrize(
    ("constraints", "objective"),
    [
        ([], random_polynomial(0, 1, 2, 3) + Polynomial.sum(50 * x**4)),
        (SPHERE, random_polynomial(1, 4)),
        (SIGNS, random_polynomial(2, 1, 2)),
        ([x @ x <= 1, (x[0] * x[1]).equals(x[2] * x[3])], random_polynomial(3, 1, 3, 4)),
    ],
    ids=["free", "sphere", "signs", "ball"],
)
def test_large_blocks_are_solved_to_the_tolerance(constraints, objective):
    solution = solve(conic(constraints, 4, objective), tolerance=1e-8)
    assert solution.solver == "admm"
    assert_optimal(solution, 1e-7)


def test_a_solution_of_high_rank():
    v = vector("v", 60)
    cliques = (a * b for k in range(0, 60, 20) for a, b in combinations(v[k : k + 20], 2))
    solution = solve(conic([(a * a).equals(1) for a in v], 2, Polynomial.sum(cliques)), "admm")
    assert_optimal(solution, 1e-5)
    assert solution.value == pytest.approx(-30, abs=1e-4)


def small_blocks(count, order=6):
    """The sum of the least eigenvalues of random matrices, and a program for it."""
    matrices = [m + m.T for m in np.random.default_rng(0).normal(size=(count, order, order))]
    traces = sparse.kron(sparse.eye_array(count), pack(np.eye(order))[None])
    A = sparse.csc_array(sparse.vstack([traces, -sparse.eye_array(traces.shape[1])]))
    b, cones = np.r_[np.ones(count), np.zeros(traces.shape[1])], Cones(count, psd=(order,) * count)
    program = ConicProgram(np.concatenate(list(map(pack, matrices))), A, b, cones)
    return np.linalg.eigvalsh(matrices)[:, 0].sum(), program


def test_threads_share_many_small_blocks_and_change_nothing():
    optimum, program = small_blocks(900)
    with granting(1):
        alone = solve(program, "admm", max_iterations=40)
    with granting(2):
        assert solve(program, "admm", max_iterations=40).x == pytest.approx(alone.x, abs=1e-9)
    assert alone.value == pytest.approx(optimum, rel=1e-2)


def test_many_small_blocks_go_to_admm_first_only_on_data_and_for_few_digits():
    _, program = small_blocks(400, 10)
    on_data = replace(program, has_arbitrary_unit=True)
    assert suitable_solvers(on_data, tolerance=1e-6) == ["admm", "clarabel", "scs"]
    assert suitable_solvers(on_data)[0] == suitable_solvers(program, tolerance=1e-6)[0] == "clarabel"


def test_an_infeasible_program_has_a_ray_in_the_cone():
    program = conic([*SPHERE, x[0] + x[1] + x[2] >= 2], 4, random_polynomial(0, 4))
    solution = solve(program, "admm")
    assert solution.status is Status.INFEASIBLE and program.b @ solution.y == pytest.approx(-1)
    assert max(abs(program.A.T @ solution.y).max(), program.cones.violation(solution.y)) < 1e-7


def test_an_unbounded_program_has_a_ray_in_the_cone():
    program = conic([], 4, random_polynomial(0, 4))
    solution = solve(program, "admm")
    assert solution.status is Status.UNBOUNDED and program.c @ solution.x == pytest.approx(-1)
    assert program.cones.violation(-program.A @ solution.x) < 1e-7


@pytest.mark.parametrize(
    ("constraints", "degree", "objective"),
    [
        ([], 2, "x"),
        ([], 4, "x^3 + y^4"),
        ([], 6, "x^4*y^2 + x^2*y^4 - 3*x^2*y^2"),
        (["x*y >= 1", "x == 0"], 2, "y"),
    ],
)
def test_no_optimum_is_found_where_there_is_none_and_no_clear_ray(constraints, degree, objective):
    assert solve(conic(constraints, degree, objective), "admm").status is not Status.OPTIMAL


@pytest.mark.parametrize("limit", [{"max_iterations": 7}, {"time_limit": 0.02, "tolerance": 1e-30}])
def test_a_limit_leaves_the_last_iterate(limit):
    solution = solve(conic(SIGNS, 4, random_polynomial(0, 2)), "admm", **limit)
    assert solution.status is Status.INACCURATE or "no time is left" in solution.message
    assert solution.iterations == limit.get("max_iterations", solution.iterations)


def test_the_next_solver_takes_over_from_a_stall(monkeypatch):
    monkeypatch.setattr(admm_solver, "_PATIENCE", 3)
    program = conic(SIGNS, 4, random_polynomial(0, 2))
    assert solve(program, "admm").message == "stalled"
    solution = solve(program)
    assert (solution.solver, solution.status) == ("scs", Status.OPTIMAL)


def test_an_interior_point_method_takes_over_from_a_trial(monkeypatch):
    monkeypatch.setattr(choice, "_TRIAL_ITERATIONS", 3)
    monkeypatch.setattr(choice, "_CLARABEL_SECONDS_ON_DATA", 0)
    optimum, program = small_blocks(3, 10)
    solution = solve(replace(program, has_arbitrary_unit=True), tolerance=1e-6)
    assert not choice.is_first_order(solution.solver) and solution.value == pytest.approx(optimum, rel=1e-5)


def test_an_unknown_option_is_named():
    solution = solve(small_blocks(2)[1], "admm", options={"alpha": 1})
    assert solution.status is Status.FAILED and "alpha" in solution.message


def test_scaling_the_rows_keeps_the_cones():
    rng, cones = np.random.default_rng(0), Cones(1, 2, (3,), (4, 2))
    A = sparse.csc_array(rng.normal(size=(cones.rows, 3)) * 10 ** rng.uniform(-3, 3, (cones.rows, 1)))
    scaling = RowScaling(ConicProgram(np.ones(3), A, np.ones(cones.rows), cones))
    scaling.rebalance(*10 ** rng.uniform(-3, 3, (2, cones.rows)))
    edge = np.r_[0, 0, 1, 5, 3, 4, pack(np.ones((4, 4))), pack(np.ones((2, 2)))]
    assert max(cones.violation(edge * scaling.factors**power) for power in (1, -1)) < 1e-9


def test_a_dual_that_is_only_rounding_error_is_no_ray():
    A, cones = np.zeros((7, 5)), Cones(1, psd=(3,))
    A[0, 3], A[2:] = -0.65948003, -np.diag(pack(np.ones((3, 3)))[1:])
    b, c = np.array([-0.52, 1, 0, 0, 0, 0, 0]), np.array([0, 0, 62418.34809116, 0, 47645.42936288])
    assert_optimal(solve(ConicProgram(c, sparse.csc_array(A), b, cones), "admm"), 1e-5)


def test_loose_bounds_do_not_excuse_a_rough_answer():
    box = ["x >= -100", "x <= 300", "y >= -200", "y <= 100"]
    assert relaxation(box, 4, "x^4 - 4*x + (y - x)^2").solve(solver="admm").value == pytest.approx(
        -3, abs=1e-4
    )
