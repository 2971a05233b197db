"""The interior-point method on a table of rows agrees with a general solver on the same program."""

import numpy as np
import pytest
from scipy import sparse

from sosproof.sdp import Cones, ConicProgram, Status, solve
from sosproof.sdp.program import pack
from sosproof.sdp.row_program import RowInequality, WeightProgram
from sosproof.sdp.weights import solve_weights


def random_program(seed, n, orders, curved=False):
    """The least s that bounds some moments of 80% of the rows. Some rows count against their matrix."""
    rng, matrices = np.random.default_rng(seed), []
    for d in orders:
        rows = rng.standard_t(4, size=(n, d)) / np.sqrt(n)
        signs = np.where(rng.uniform(size=n) < 0.1 * (seed % 2), 1.0, -1.0)
        matrices.append(RowInequality(np.zeros((d, d)), np.eye(d)[None], rows, signs))
    cost, curvature = np.r_[rng.uniform(size=n) / n, 1], np.r_[np.full(n, curved / n), 0]
    size, floor = np.r_[-0.8 * n, np.ones(n), 0], np.r_[0, rng.normal(size=n) / n, 1]
    return WeightProgram(n, cost, curvature, size[None], floor[None], tuple(matrices))


def in_conic_form(program):
    n, units = program.count, np.eye(program.count + 1)
    affine = [
        program.equalities,
        program.inequalities,
        np.c_[np.zeros(n), units[:n]],
        np.c_[np.ones(n), -units[:n]],
    ]
    affine += [
        np.transpose([pack(m.constant), *(pack(m.linear_part(x)) for x in units)]) for m in program.matrices
    ]
    rows, orders = np.vstack(affine), tuple(len(m.constant) for m in program.matrices)
    P = sparse.csc_array(np.diag(2 * program.curvature)) if program.curvature.any() else None
    return ConicProgram(
        program.cost, sparse.csc_array(-rows[:, 1:]), rows[:, 0], Cones(1, 2 * n + 1, psd=orders), P
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n", "orders"), [(60, ()), (80, (2, 3, 2)), (20, (7,)), (25, (5, 5))])
def test_it_finds_the_general_solvers_optimum(seed, n, orders):
    program = random_program(seed, n, orders, curved=seed > 1)
    found, conic = solve_weights(program), in_conic_form(program)
    assert found.status is Status.OPTIMAL and found.residuals.primal < 1e-5
    assert conic.objective(found.x) == pytest.approx(solve(conic, "clarabel").value, abs=2e-5)
    assert [len(dual) for dual in found.duals] == list(orders)
    for m, dual in zip(program.matrices, found.duals, strict=True):
        assert np.linalg.eigvalsh(dual)[0] > -1e-9
        assert abs(np.sum(dual * (m.constant + m.linear_part(found.x)))) < 1e-4


@pytest.mark.parametrize("far", [1, 1e3, 1e6])
def test_far_rows_do_not_make_an_empty_program_feasible(far):
    rows = np.random.default_rng(0).normal(size=(50, 3))
    rows[:5] += far
    tight = RowInequality(5 * np.eye(3), np.zeros((0, 3, 3)), rows, -np.ones(50))
    size = np.r_[-42, np.ones(50)][None]
    program = WeightProgram(50, np.zeros(50), np.zeros(50), size, size[:0], (tight,))
    assert solve_weights(program).status is Status.INFEASIBLE


def test_an_unbounded_cost_and_a_limit_on_the_steps():
    program = random_program(0, 30, (3,))
    assert solve_weights(program, max_iterations=2).status is Status.INACCURATE
    program.cost[-1] = -1
    assert solve_weights(program).status is Status.UNBOUNDED


@pytest.mark.parametrize("far", [1e3, 1e9, 1e30, 1e100])
def test_far_rows_leave_the_optimum_right_or_marked_inaccurate(far):
    rows, size = np.random.default_rng(0).normal(size=(40, 3)), np.r_[-34, np.ones(40), 0][None]

    def least_bound(distance):
        moved = rows + distance * (np.arange(40) < 4)[:, None]
        tight = RowInequality(np.zeros((3, 3)), np.eye(3)[None], moved, -np.ones(40))
        return solve_weights(WeightProgram(40, np.eye(41)[-1], np.zeros(41), size, size[:0], (tight,)))

    found, is_in_reach = least_bound(far), far < 1e50
    assert (found.status is Status.OPTIMAL) == is_in_reach
    assert not is_in_reach or found.x[-1] == pytest.approx(least_bound(100).x[-1], rel=1e-4)
