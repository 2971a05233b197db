"""What one caller of `find` gains, all do."""

from fractions import Fraction

import pytest
from flint import fmpq

import sosproof
from sosproof import InputError, Polynomial, kernel
from sosproof.algebra import Variable
from sosproof.moments import MomentProgram, relaxation
from sosproof.moments.reduction import monomials
from sosproof.search.certificate.bound import at_level
from sosproof.search.certificate.find import find
from sosproof.search.certificate.parts import Part, total
from sosproof.search.certificate.program import ProgramRelaxation
from sosproof.search.certificate.relaxation import Relaxation
from sosproof.search.run.budget import Budget

x, y, z = sosproof.variables("x y z")
ATOMS = [Variable(name) for name in "xyz"]


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize(("least", "is_true"), [(fmpq(-3, 5), True), (fmpq(-2, 5), False)])
def test_both_back_ends_take_the_same_parts(is_sparse, least, is_true):
    disc, plane = kernel.assume(x**2 + y**2 <= 1), kernel.assume(z.equals(x * y))
    parts = [
        Part((), monomials(ATOMS, 2)),
        Part((disc,), monomials(ATOMS, 1)),
        Part((plane,), monomials(ATOMS, 2)),
    ]
    found = find(Relaxation(z - least, parts, is_sparse=is_sparse), Budget.of(300))
    assert total(found.pieces).polynomial == z - least if is_true else found is None


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize(
    "program",
    [
        relaxation(["x^2 + y^2 + z^2 == 1", "x, y >= 0"], 4, "x*y + z"),
        relaxation(["(x - 500)^2 <= 1"], 4, "x - 500", scaling="auto"),
        relaxation([], 2, "x", psd=[[[1 - x, y], [y, 1 + x]]]),
        relaxation([], 4, "x", expectations=["x^2 <= 1"]),
    ],
)
def test_both_back_ends_take_the_same_programs(program, is_sparse):
    def bound(level):
        return at_level(ProgramRelaxation(program.compile(), level, is_sparse=is_sparse), Budget.of(300))

    proved = bound(fmpq(-11, 10))
    assert proved.proof.claim == (proved.lagrangian >= fmpq(-11, 10))
    assert bound(fmpq(-9, 10)) is None


def test_symmetries_serve_a_moment_program():
    program = relaxation(["x^2 + y^2 + z^2 <= 1"], 6, "x^2*y^2*z^2 - x^4 - y^4 - z^4")
    whole = ProgramRelaxation(program.compile(), fmpq(-1), is_sparse=False)
    parts, symmetry = whole.reduced
    assert len(symmetry) == 6 and max(len(part.basis) for part in parts) == 4
    assert at_level(whole, Budget.of(300)).bound == -1


def test_lattice_reduction_finds_a_face_with_large_coefficients():
    program = relaxation(minimize="(137*x^2 - 211*y^2 + 301*x*y)^2/10^5 + x^2 + y^2 - x", scaling={})
    E = program.solve()
    assert 0 <= E.value - sosproof.prove_bound(E).bound + 1e-6 < 1e-3


def test_cliques_serve_an_sos_program():
    v, program = sosproof.vector("v", 20), sosproof.SosProgram()
    program.maximize(c := program.unknown("c"))
    program.require(Polynomial.sum((v[1:] ** 2 - v[:-1]) ** 2 + v[:-1] ** 4) + 1 >= c)
    solution = program.solve()
    assert "on cliques" in solution.attempts[0] and 0.999 < solution.objective <= 1


@pytest.mark.parametrize(
    ("claim", "assume", "value"),
    [
        ("x^4 - 3*x^2 + x + 4 >= 0", [], 0.4861),
        ("x^4 + y^4 >= x*y^3", [], None),
        ("E[f*g]^2 <= 2*E[f^2]*E[g^2]", [], None),
        ("x + 1/x >= 1", ["x > 0"], None),
    ],
)
def test_the_attempt_that_gave_a_proof_is_a_picos_problem_with_that_bound(claim, assume, value):
    model = sosproof.prove(claim, assume).to_picos()
    model.problem.solve(solver="cvxopt", primals=None)
    assert model.problem.value > -1e-6
    assert value is None or model.problem.value == pytest.approx(value, abs=1e-4)


def test_an_attempt_that_failed_shows_why():
    result = sosproof.prove("a*b + b*c + c*a >= -1", ["a^2 == 1", "b^2 == 1", "c^2 == 1"], degree=2)
    model = result.to_picos(result.attempts.index("degree 2, plain"))
    model.problem.solve(solver="cvxopt")
    assert model.pseudo_distribution()("a*b + b*c + c*a") == pytest.approx(-1.5, abs=1e-6)
    with pytest.raises(InputError, match="there is no attempt 99"):
        result.to_picos(99)
    with pytest.raises(InputError, match="no semidefinite program"):
        result.to_picos(result.attempts.index("a search for a counterexample"))


@pytest.mark.parametrize("level", ["-4.123456789", "7/3", "1e-9"])
def test_a_bound_whose_certificate_is_zero(level):
    program = MomentProgram()
    program.add_block([x])
    program.normalize(x**2)
    program.minimize(f"{level}*x^2")
    assert sosproof.prove_bound(program.solve()).bound == pytest.approx(Fraction(level), abs=1e-8)
