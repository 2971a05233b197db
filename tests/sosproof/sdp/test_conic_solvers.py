import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from sosproof import Polynomial, vector
from sosproof.moments import relaxation
from sosproof.sdp import Cones, ConicProgram, Status, choose_solver, pack, solve, unpack

each_solver = pytest.mark.parametrize("solver", ["cvxopt", "clarabel", "scs", "admm"])


def program_of(c, A, b, P=None, **cones):
    P = None if P is None else sparse.csc_array(np.array(P, float))
    return ConicProgram(
        np.array(c, float), sparse.csc_array(np.array(A, float)), np.array(b, float), Cones(**cones), P
    )


def planted(seed, quadratic=False):
    """A program with every kind of cone and a repeated equality, built around a known optimal pair."""
    rng = np.random.default_rng(seed)
    frame = np.linalg.qr(rng.normal(size=(4, 4)))[0]
    inside, normal = frame[:, :2] @ frame[:, :2].T, frame[:, 2:] @ frame[:, 2:].T
    slack = np.concatenate([[0, 0, 0], [1, 0], [5, 3, 4], pack(inside), [2]])
    dual = np.concatenate([[1, -2, 0], [0, 3], [5, -3, -4], pack(normal), [0]])
    A, x = rng.normal(size=(len(slack), 7)), rng.normal(size=7)
    A[2] = 2 * A[0]
    factor = rng.normal(size=(3, 7)) * quadratic
    P = factor.T @ factor
    cones = {"zero": 3, "nonnegative": 2, "second_order": (3,), "psd": (4, 1)}
    program = program_of(-A.T @ dual - P @ x, A, A @ x + slack, P if quadratic else None, **cones)
    return program, program.objective(x)


def test_packing_keeps_inner_products():
    first, second = (m + m.T for m in np.random.default_rng(0).normal(size=(2, 5, 5)))
    assert pack(first) @ pack(second) == pytest.approx(np.trace(first @ second))
    assert unpack(pack(first), 5) == pytest.approx(first)


@each_solver
@pytest.mark.parametrize("quadratic", [False, True])
def test_planted_optimum(solver, quadratic):
    program, optimum = planted(1, quadratic)
    solution = solve(program, solver, tolerance=1e-8)
    assert solution.status is Status.OPTIMAL
    assert solution.value == pytest.approx(optimum, abs=1e-5)
    assert solution.dual_value == pytest.approx(optimum, abs=1e-3)
    assert max(solution.residuals.primal, solution.residuals.dual) < 1e-3
    assert np.linalg.eigvalsh(solution.dual_blocks[0])[0] > -1e-7


@each_solver
@pytest.mark.parametrize(
    "program",
    [
        program_of([0], [[1], [0], [-1], [0]], [3, 1, 0, 1], zero=1, psd=(2,)),
        program_of([0], [[1], [2], [1]], [1, 1, 5], zero=2, nonnegative=1),
    ],
)
def test_infeasible_program_has_a_farkas_ray(solver, program):
    solution = solve(program, solver)
    assert solution.status is Status.INFEASIBLE
    assert program.A.T @ solution.y == pytest.approx(0, abs=1e-6)
    assert program.b @ solution.y == pytest.approx(-1)


@each_solver
def test_unbounded(solver):
    assert solve(program_of([1], [[1]], [0], nonnegative=1), solver).status is Status.UNBOUNDED


@each_solver
def test_failure_is_a_status(solver):
    program, _ = planted(0)
    assert solve(replace(program, c=program.c * np.nan), solver).status is Status.FAILED


@pytest.mark.parametrize("solver", ["scs", "admm"])
def test_warm_start_saves_iterations(solver):
    program, _ = planted(2)
    cold = solve(program, solver, tolerance=1e-9)
    assert solve(program, solver, tolerance=1e-8, warm_start=cold).iterations < cold.iterations


def test_the_choice_follows_the_size():
    v = vector("v", 150)
    chain = Polynomial.sum((v[1:] - v[:-1] ** 2) ** 2)
    programs = [relaxation(variables=v[:3], degree=4), relaxation([], 4, chain, sparsity="correlative")]
    programs.append(relaxation(variables=v[:14], degree=4))
    assert [choose_solver(program.compile().conic) for program in programs] == ["cvxopt", "clarabel", "admm"]


@pytest.mark.parametrize("solver", ["scs", "clarabel"])
def test_ctrl_c_inside_a_solver_is_a_keyboard_interrupt(solver):
    script = f"""
import os, signal, threading, scs, clarabel
from sosproof import Polynomial, sdp, vector
from sosproof.moments import relaxation
signal.signal(signal.SIGINT, signal.default_int_handler)
v = vector("v", 300)
chain = Polynomial.sum((v[1:] - v[:-1] ** 2) ** 2 + v[1:] ** 2)
conic = relaxation([], 4, chain, sparsity="correlative").compile().conic
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    while True:
        sdp.solve(conic, {solver!r}, tolerance=1e-15)
except KeyboardInterrupt:
    print("interrupted")
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert run.stdout.splitlines()[-1] == "interrupted"


@pytest.mark.parametrize(("count", "solver"), [(4, "cvxopt"), (40, "clarabel"), (60, "clarabel")])
def test_a_chain_of_small_blocks_goes_to_the_sparse_solver(count, solver):
    chain = " + ".join(f"(x{k + 1} - x{k}^2)^2 + (1 - x{k})^2" for k in range(count))
    assert choose_solver(relaxation(minimize=chain, sparsity="correlative").compile().conic) == solver


@each_solver
def test_a_second_order_cone_of_size_one_is_a_half_line(solver):
    program = ConicProgram(np.ones(1), sparse.csc_array([[-1.0]]), -np.ones(1), Cones(second_order=(1,)))
    assert solve(program, solver).value == pytest.approx(1, abs=1e-5)
