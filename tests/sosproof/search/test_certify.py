import doctest
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import sympy

import sosproof
from sosproof import InputError, ProofError, certify
from sosproof.search import certify as module

QUARTIC = "2*x^4 + 2*x^3*y - x^2*y^2 + 5*y^4 >= 0"
BASIS, GRAM = ["x^2", "y^2", "x*y"], [[2, -3, 1], [-3, 5, 0], [1, 0, 5]]
MOTZKIN = "x^4*y^2 + x^2*y^4 + 1 >= 3*x^2*y^2"


def test_the_docstring_example_runs():
    assert doctest.testmod(module) == (0, 1)


@pytest.mark.parametrize(
    "squares",
    [
        "(2x^2 - 3y^2 + x*y)^2/2 + 0.5*y^2*(y + 3x)^2",
        "((2x^2 - 3y^2 + x*y)^2 + (y^2 + 3x*y)^2)/2",
        [(Fraction(1, 2), "2x^2 - 3y^2 + x*y"), ("1/2", "y^2 + 3x*y")],
        {"basis": BASIS, "gram": GRAM},
        {"basis": "x^2, y^2, x*y", "gram": "2 -3 1; -3 5 0; 1, 0, 5"},
        {"basis": sympy.Matrix(sympy.sympify(BASIS)), "gram": sympy.Matrix(GRAM)},
        {"basis": BASIS, "gram": np.array(GRAM, float)},
    ],
)
def test_each_form_of_a_sum_of_squares_gives_a_proof_that_replays(squares, tmp_path):
    certify(QUARTIC, squares=squares).save(tmp_path / "p.json")
    assert sosproof.check(tmp_path / "p.json", claim=QUARTIC, assume=[]).degree == 4


def test_multipliers_of_inequalities_and_their_products():
    assert certify("x^2 <= x", "0 <= x <= 1", multipliers={("x >= 0", "x <= 1"): 1}).degree == 2
    assert certify("x^2 <= x", "0 <= x <= 1", multipliers={"0 <= x <= 1": 1}).degree == 2
    gram = {"basis": ["x", 1], "gram": [[1, -1], [-1, 1]]}
    assert certify("x^3 + x >= 2x^2", ["3x >= 0"], multipliers={"x >= 0": gram}).degree == 3


def test_strict_equal_and_false_claims():
    assert certify("2x^2 - 2x + 1 > 0", squares=["x", "x - 1"]).claim.kind == ">"
    assert certify("x^2 + x + 1 > 0", basis=[1, "x"], gram=[[1, 0.5], [0.5, 1]]).claim.kind == ">"
    assert certify("x^2 == y^2", ["x == y"], multipliers={"y == x": "-x - y"}).claim.kind == "=="
    assert str(certify("false", ["x^2 <= -3"], ["x"], multipliers={"x^2 <= -3": 1}).claim) == "false"


def test_a_denominator_that_vanishes_needs_no_solver():
    squares = "x^2*y^2*(x^2 + y^2 + 1)*(x^2 + y^2 - 2)^2 + (x^2 - y^2)^2"
    script = (
        "import sys, sosproof\n"
        f"proof = sosproof.certify({MOTZKIN!r}, squares={squares!r}, denominator='(x^2 + y^2)^2')\n"
        "assert proof.degree is None and not {'numpy', 'scs', 'picos', 'sympy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_positive_denominator():
    proof = certify("x >= 0", ["x^3 + x >= 0"], multipliers={"x^3 + x >= 0": 1}, denominator=["x", 1])
    assert proof.degree is None


def test_a_claim_that_fails_only_where_the_denominator_vanishes_is_rejected():
    with pytest.raises(ProofError, match="where the denominator vanishes, and there the claim fails at"):
        certify("y >= 0", ["x^2*y >= 0"], multipliers={"x^2*y >= 0": 1}, denominator=["x"])


def test_the_zeros_of_a_denominator_may_need_the_hypotheses():
    proof = certify("y >= 0", ["x^2*y >= 0", "y >= x"], multipliers={"x^2*y >= 0": 1}, denominator=["x"])
    assert len(proof.hypotheses) == 2


@pytest.mark.parametrize(
    ("claim", "parts", "message"),
    [
        ("x^2 + y^2 >= 3x*y", {"squares": ["x - y"]}, r"the residual is -x\*y$"),
        ("x^2/3 >= 0", {"squares": [(0.333333, "x")]}, "look rounded"),
        ("x*y >= 0", {"basis": "x, y", "gram": [[0, 0.5], [0.5, 0]]}, r"v\^T G v = -1 for v = \[-1, 1\]"),
        ("x^2 >= y^2", {"squares": "x^2 - y^2"}, "negative weight -1"),
        ("x >= 0", {"multipliers": {"x >= 0": 1}}, "not one of the hypotheses"),
        ("x^2 > 0", {"squares": ["x"]}, "shows only >= and not >"),
        ("x^2 == 0", {"squares": ["x"]}, "shows only >= and not =="),
        ("x >= 0", {"denominator": [0]}, "the denominator is zero"),
        ("false", {"squares": [1]}, "the residual is -2"),
    ],
)
def test_a_rejection_says_why(claim, parts, message):
    with pytest.raises(ProofError, match=message):
        certify(claim, **parts)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"squares": "x - y"}, "x is not written as a square"),
        ({"squares": ["xy"]}, "ambiguous"),
        ({"squares": [(1, 2, "x")]}, "a pair of a weight"),
        ({"basis": ["x"]}, "both a basis and a Gram matrix"),
        ({"basis": ["x"], "gram": [[1, 0], [0, 1]]}, "is 2 by 2, but its basis has 1"),
        ({"basis": ["x", "y"], "gram": [[1, -2], [0, 1]]}, "not symmetric"),
        ({"basis": ["x"], "gram": [1]}, "a list of rows"),
        ({"basis": ["x"], "gram": [[float("nan")]]}, "not a finite rational"),
        ({"multipliers": ["x"]}, "must map each hypothesis"),
    ],
)
def test_a_malformed_certificate_is_bad_input(parts, message):
    with pytest.raises(InputError, match=message):
        certify("x^2 + y^2 >= 2x*y", **parts)


@pytest.mark.parametrize("relation", [">=", ">"])
def test_a_large_gram_matrix_is_checked_whole(relation):
    order = 24
    basis = [*(f"x{k}" for k in range(order - 1)), "1"]
    gram = [[1000 * min(i + 1, j + 1) + (i == j) for j in range(order)] for i in range(order)]
    terms = (f"{gram[i][j]}*{a}*{b}" for i, a in enumerate(basis) for j, b in enumerate(basis))
    claim = f"{' + '.join(terms)} {relation} 0"
    assert certify(claim, basis=basis, gram=gram).degree == 2
    gram[3][3] -= 900
    with pytest.raises(ProofError, match="not positive semidefinite"):
        certify(claim, basis=basis, gram=gram)
