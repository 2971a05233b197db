"""Statements by the method that each needs. They run in this process, with time to spare."""

import random
import re
from fractions import Fraction

import pytest
import sympy

from sosproof.algebra import InputError
from sosproof.algebra.system import read
from sosproof.proof import Proof, loads
from sosproof.search.run.budget import Budget, OutOfTime
from sosproof.search.settle import settle
from sosproof.writing import dumps

MOTZKIN = "x^4*y^2 + x^2*y^4 + z^6 - 3*x^2*y^2*z^2"
CYCLE = " + ".join(f"x{k}*(x{k} - x{(k + 1) % 30})" for k in range(30))
NINE = [f"x{k}" for k in range(9)]
CHAIN = " + ".join(f"x{k}^4 - x{k}*x{k + 1}^2" for k in range(19))


def decide(claim, assume="", degree=None, solver=None, seconds=60):
    return settle(read(claim, assume or ()), degree, Budget.of(seconds, solver))


def cyclic(term, names="abc"):
    def shifted(k):
        return re.sub(r"\b[abc]\b", lambda letter: names[("abc".index(letter[0]) + k) % len(names)], term)

    return " + ".join(map(shifted, range(len(names))))


def simplex(names, total):
    return f"{', '.join(names)} > 0 and {' + '.join(names)} = {total}"


TRUE = {
    "inside the cone": ("x^4 + y^4 + z^4 - 4*x*y*z + x + y + z + 3 >= 0", ""),
    "sparse, of high degree": ("x^60*y^2 + x^2*y^60 + 1 >= x^31*y^31", ""),
    "rational zeros": ("(x^2 - 3*x + 2)^2*(1 + y^2) >= -(x*y - 2)^2*x^2", ""),
    "irrational zeros": ("(a^2 + b^2 + c^2)^2 >= 3*(a^3*b + b^3*c + c^3*a)", ""),
    "a zero at infinity": ("x^2*y^2 - 2*x*y + 1 + x^2 > 0", ""),
    "a denominator": (f"{MOTZKIN} >= 0", ""),
    "a bad point": ("x^4*y^2*w^2 + y^4*z^2*w^2 + x^2*z^4*w^2 + z^8 >= 3*x^2*y^2*z^2*w^2", ""),
    "no power is a sum of squares": ("x^3*z^3 + (y^2*z - x^3 - x*z^2)^2 >= 0", ""),
    "Schur": ("a*(a - b)*(a - c) + b*(b - a)*(b - c) + c*(c - a)*(c - b) >= 0", "a, b, c >= 0"),
    "five symmetric variables": ("(a + b + c + d + e)^5 >= 3125*a*b*c*d*e", "a, b, c, d, e >= 0"),
    "cyclic": ("a^2*b + b^2*c + c^2*a + a*b*c <= 4", "a, b, c >= 0 and a + b + c = 3"),
    "a triangle": ("a*b*c >= (a + b - c)*(b + c - a)*(c + a - b)", "a + b > c and b + c > a and c + a > b"),
    "a product is one": ("a + b + c >= 3", "a, b, c > 0 and a*b*c = 1"),
    "a curved equality": ("a*b + b*c + c*a - a*b*c <= 2", "a, b, c >= 0 and a^2 + b^2 + c^2 + a*b*c = 4"),
    "products of hypotheses": ("x*y*z >= 8", "x, y, z >= 2"),
    "a far box": ("x*y - x^2/4 >= 748500", "1000 <= x <= 1001 and 999 <= y <= 1002"),
    "a quadratic interval": ("x^3 <= 8", "(2 - x)*(x + 5) >= 0"),
    "a far centre": ("(x - 100)^4*(y - 7)^2 + (x - 100)^2*(y - 7)^4 + 1 >= 3*(x - 100)^2*(y - 7)^2", ""),
    "numbers beyond floats": ("1e400*x^2 + 1e-400*y^2 >= 2*x*y", ""),
    "a thin rational margin": ("x^4 + y^4 - 4*x*y + 2 + 1e-25 > 0", ""),
    "a thin irrational margin": ("x^4 - 3*x^2 + x + 3.5139050389347891 + y^2 - 2*x*y + x^2 >= 0", ""),
    "ill-conditioned in one variable": ("*".join(f"(x - {k})" for k in range(1, 21)) + " + 1.2e16 >= 0", ""),
    "written as squares": ("((x - y + z)^5 - x*y*z + 3)^2 + (x^7 - y)^2*(1 + z^2) >= 0", ""),
    "strict": ("x*y > x + y - 1", "x, y > 1"),
    "strict by division": ("y > 0", "x > 0 and x*y > 0"),
    "not equal": ("x != 0", "x*y = 1"),
    "an identity": ("(x + y)^2 == x^2 + 2*x*y + y^2", ""),
    "an equality over the reals": ("x == y", "x^3 = y^3"),
    "a hidden equality": ("x*y == 0", "x^2 + y^2 <= 0"),
    "a cusp": ("1 - x^2 >= 0", "(1 - x^2)^3 >= 0"),
    "false": ("false", "b^2 < 4*a*c and a*x^2 + b*x + c = 0"),
    "a false constant from false hypotheses": ("0 > 0", "x > 0 and x*y > 0 and y <= 0"),
    "two claims": ("0 <= x*(1 - x) <= 1/4", "0 <= x <= 1"),
    "constants": ("2 > 1", ""),
    "the zero polynomial": ("x - x >= 0", ""),
    "unused variables": ("x^2 >= 0", "y^3 + z >= 7"),
    "Nesbitt": ("a/(b + c) + b/(a + c) + c/(a + b) >= 3/2", "a, b, c > 0"),
    "a denominator of either sign": ("x^2 + 1/x^2 >= 2 + 1/x - 1/x", "x != 0"),
    "a fraction in a hypothesis": ("a + b >= 4", "1/a + 1/b = 1 and a, b > 0"),
    "nested fractions": ("1/(1 + 1/x) < 1", "x > 0"),
    "a triangle in the plane": ("sqrt(a^2 + b^2) + sqrt(c^2 + d^2) >= sqrt((a + c)^2 + (b + d)^2)", ""),
    "roots of numbers": ("sqrt(2) + sqrt(3) < sqrt(10)", ""),
    "abs": ("||x| - |y|| <= |x - y|", ""),
    "min and max": ("max(a, b) + min(a, b) == a + b", ""),
    "Holder, term by term": (cyclic("a/sqrt(a^2 + 8*b*c)") + " >= 1", "a, b, c > 0"),
    "roots that may vanish": (cyclic("sqrt(a^2 + b^2) - sqrt(2)*a", "abcd") + " >= 0", ""),
    "a lone root that may vanish": (
        "sqrt(a^2 + x^2) + sqrt(b^2 + y^2) + sqrt(c^2 + z^2) >= sqrt((a + b + c)^2 + (x + y + z)^2)", ""
    ),
    "no lone root": (cyclic("(a^2 - b*c)/sqrt(a^2 + 2*b^2 + 2*c^2)") + " >= 0", "a, b, c > 0"),
    "roots below the line": (cyclic("a/sqrt(1 - a)", "abcd") + " >= 2/sqrt(3)", simplex("abcd", 1)),
    "a strict sum of roots": (cyclic("sqrt(a/(b + c))") + " > 2", "a, b, c > 0"),
    "roots that cancel": (cyclic("a*sqrt(1 + a)/sqrt(1 + a)") + " >= 3", "a, b, c > 0 and a*b*c = 1"),
    "a coefficient that cancels": (
        cyclic("a*sqrt(a^2 + 2*b*c) - 3*a*b + (a + b + c - 3)*sqrt(a)") + " >= -4", simplex("abc", 3)
    ),
    "names like the terms' own": (cyclic("sqrt(a^2 + 3)", ["t1", "t1'", "t"]) + " >= 6", "t1 + t1' + t = 3"),
    "tangent lines": (cyclic("sqrt(a)", NINE) + " <= 9", simplex(NINE, 9)),
    "AM-GM with a product": (cyclic("a", NINE) + " >= 9", f"{', '.join(NINE)} > 0 and {'*'.join(NINE)} = 1"),
    "AM-GM with weights": (cyclic("a^7 - a^4*b^3", NINE) + " + 1/2 > 0", f"{', '.join(NINE)} >= 0"),
    "many absolute values": (f"{cyclic('abs(a)', NINE)} + abs(y) >= abs({cyclic('a', NINE)} + y)", ""),
    "abs of a cubic": ("abs((a - b)*(b - c)*(c - a)) <= sqrt(3)/18", simplex("abc", 1)),
    "in terms of the roots": (cyclic("sqrt(a - 1)") + " <= sqrt(c*(a*b + 1))", "a, b, c >= 1"),
    "a needless positive term": (
        "x^2 + sqrt(y^2/(1 + x^2)^2 + x)/(1 + x^2/(1 + max(x, y)^2)^2) >= z - 3", simplex("xyz", 3)
    ),
    "braking in time": (
        "x + v^2/(2b) <= m",
        "b > 0 and A, w, v >= 0 and 0 <= t <= h and -b <= a <= A and v = w + a*t and x = y + w*t + a*t^2/2"
        " and y + w^2/(2b) + (A/b + 1)*(A*h^2/2 + h*w) <= m",
    ),
    "a singular quadratic": (f"{CYCLE} >= 0", ""),
    "a chain of 20 variables": (f"{CHAIN} + x19^4 >= -9", ""),
}  # fmt: skip


@pytest.mark.parametrize("name", TRUE)
def test_a_true_statement_is_proved(name):
    claim, assume = TRUE[name]
    proof = decide(claim, assume)
    assert isinstance(proof, Proof)
    assert loads(dumps([proof]))[0].claims == read(claim, assume or ()).claims


FALSE = {
    "odd degree": ("x^3 + x*y >= 0", ""),
    "a constant": ("0 > 0", ""),
    "only at equality": ("x^2 + y^2 > 2*x*y", "x > 0"),
    "at the centre of a simplex": ("(a - b)^6 + (b - c)^6 > 0", "a + b + c = 1 and a, b, c > 0"),
    "by 1e-30": ("a + b + c >= 3 + 1e-30", "a, b, c > 0 and a*b*c = 1"),
    "a narrow dip": ("(x - 1.234567)^2 >= 1e-40", ""),
    "far away": ("x^2 - x^4/10^40 + 1 >= 0", ""),
    "towards infinity": ("(x*y - 1)^2 + x^2 >= 1e-30", ""),
    "near an open boundary": ("x*y >= 1e-20", "x, y > 0 and x + y = 1"),
    "where a multiplier vanishes": ("y >= 0", "x >= 0 and x*y >= 0"),
    "at an isolated point": ("x >= 1", "y^2 = x^2*(x - 1)"),
    "at the only feasible point": ("false", "x^2 + y^2 <= 1 and 5*x + 12*y >= 13"),
    "a root at the first cut": ("x^3 + 2*x^2 - 2*x != 0", "x > 0"),
    "at an irrational point": ("(x^2 - 2)^2 > 0", ""),
    "in a field of degree 4": ("false", "x^2 = 2 and y^2 = 3"),
    "at the root in the claim": ("x + y < sqrt(2)", "x^2 + y^2 = 1"),
    "an equality": ("x == y", "x^2 = y^2"),
    "functions": ("sqrt(a + b) >= sqrt(a) + sqrt(b)", "a, b >= 0"),
    "off the grid, with max": ("-2 - 2*y <= 5", "x^2 + x <= 0 and max(y, -x) != 0 and 2*x*y + y >= 0"),
    "far out on a curve": ("x <= 1e8", "y^2 = x^3 + 17 and y > 0"),
    "far out on two surfaces": ("x*y*z >= -1e20", "x^2 + y^2 - z^2 = 1 and x + 2*y^2 = z*w and w >= 1"),
    "in a limit, with roots": ("sqrt(x^2 + x) - x <= 1/2 - 1e-20", "x >= 0"),
    "beside an excluded maximiser": (
        "a^3*b + b^3*c + c^3*a <= 27/256 - 1e-25",
        "a + b + c = 1 and a, b, c > 0",
    ),
    "the second claim": ("0 <= x^2 <= 1", ""),
}


def holds_by_sympy(relation, point):
    from sosproof import to_sympy

    value = sympy.simplify(to_sympy(relation.polynomial).subs({sympy.Symbol(k): v for k, v in point.items()}))
    if not value.is_Rational:  # simplify does not always see that an algebraic number is zero
        value = 0 if sympy.minimal_polynomial(value).is_Symbol else value.evalf(30, maxn=1000)
    return {">=": value >= 0, ">": value > 0, "==": value == 0}[relation.kind]


@pytest.mark.parametrize("name", FALSE)
def test_a_false_statement_is_refuted(name):
    claim, assume = FALSE[name]
    reading, point = read(claim, assume or ()), decide(claim, assume)
    assert isinstance(point, dict)
    assert all(holds_by_sympy(relation, point) for relation in reading.system.relations)
    assert not all(holds_by_sympy(relation, point) for relation in reading.claims)


@pytest.mark.parametrize(
    ("claim", "assume", "message"),
    [
        ("1/x^2 >= 0", "", "denominator x\\^2 vanishes at x = 0"),
        ("x/x == 1", "", "denominator x vanishes"),
        ("0*sqrt(x) >= 0", "", "radicand x is negative"),
        ("y >= 0", "1/x > 0 and y >= 1", "denominator x vanishes"),
        ("1/(x^2 - 2) != 0", "", "vanishes at x = -?sqrt\\(2\\)"),
    ],
)
def test_an_undefined_term_is_reported(claim, assume, message):
    with pytest.raises(InputError, match=message):
        decide(claim, assume)


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("a^2 + b^2 + c^2 >= a*b + b*c + c*a", {"a - b", "a - c", "b - c"}),
        ("(a^2 + b^2)*(c^2 + d^2) >= (a*c + b*d)^2", {"a*d - b*c"}),
        ("a^2 + b^2 + 1 >= a*b + a + b", {"a - b", "1 - a", "1 - b"}),
        ("x^4 + y^4 + z^4 + w^4 >= 4*x*y*z*w", None),
    ],
)
def test_a_textbook_inequality_gets_few_small_squares(claim, expected):
    squares = [s for step in decide(claim).steps if step.rule == "squares" for s in step.arguments["squares"]]
    assert all(len(q.terms) == 2 and q.height_bits == 1 and w.height_bits() <= 3 for w, q in squares)
    assert len(squares) <= 9
    if expected:
        assert {min(str(q), str(-q)) for _, q in squares} == expected


@pytest.mark.parametrize(
    ("claim", "count"),
    [
        ("a^2 + b^2 + c^2 + d^2 + e^2 >= a*(b + c + d + e)", 4),
        ("(a^2 + b^2 + c^2)^2 >= 3*(a^3*b + b^3*c + c^3*a)", 2),
        ("x^2 + x + 1 > 0", 2),
    ],
)
def test_squares_are_as_few_as_in_a_textbook(claim, count):
    assert sum(len(step.arguments.get("squares", ())) for step in decide(claim).steps) == count


def test_a_strict_claim_gets_small_numbers_too():
    squares = [s for step in decide("x^4 - x + 1/2 > 0").steps for s in step.arguments.get("squares", ())]
    assert max(q.height_bits + w.height_bits() for w, q in squares) < 30


def test_degree():
    assert decide("x*y <= 1/4", "x + y = 1").degree == 2
    assert decide(f"{MOTZKIN} >= 0").degree is None
    assert decide(f"(x^2 + y^2 + z^2)*({MOTZKIN}) >= 0").degree == 8
    assert decide(f"{MOTZKIN} >= 0", degree=10) is None
    assert decide("x*y*z >= 0", "x, y, z >= 0", degree=2) is None
    assert decide("x*y*z >= 0", "x, y, z >= 0", degree=3).degree == 3


@pytest.mark.parametrize("solver", ["cvxopt", "scs"])
def test_a_named_solver(solver, monkeypatch):
    from sosproof.sdp import interior

    used, solve = [], interior.solve
    monkeypatch.setattr(
        interior,
        "solve",
        lambda program, name, **options: used.append(name) or solve(program, name, **options),
    )
    assert isinstance(decide("x^4 + 2*y^4 + z^4 - 4*x*y*z + x + y - z + 5 >= 0", solver=solver), Proof)
    assert set(used) == {solver}


def test_cvxopt_takes_over_when_the_first_solver_fails(monkeypatch):
    from sosproof.sdp import interior

    monkeypatch.setattr(interior._Path, "follow", lambda *_: None)
    assert isinstance(decide("x^4 + 2*y^4 + z^4 - 4*x*y*z + x + y - z + 5 >= 0"), Proof)


def test_a_lying_solver_gives_no_verdict(monkeypatch):
    """The claim is false, the counterexample search is blind, and the solver calls every program feasible."""
    import numpy as np

    from sosproof.sdp.interior import Depth
    from sosproof.search.certificate import gram_numerics
    from sosproof.search.points import counterexample

    monkeypatch.setattr(counterexample.Refuter, "search", lambda *_: None)
    monkeypatch.setattr(
        gram_numerics, "deepest_point", lambda _, orders, *rest: Depth(list(map(np.eye, orders)), 1, 1)
    )
    assert decide("x^4 + y^4 + 1 >= 3*x*y", degree=4) is None


def test_a_large_program_goes_to_scs():
    rng, names = random.Random(0), [f"x{k}" for k in range(9)]
    cubic = " + ".join(
        f"({rng.randint(-9, 9)})*" + "*".join(rng.choices(names, k=rng.randint(1, 3))) for _ in range(150)
    )
    quartic = " + ".join(f"40*{name}^4" for name in names)
    assert decide(f"{quartic} + {cubic} >= -200", "x0 + x1^2 = 1 and x2*x3 >= -1").degree == 4


def test_the_proof_does_not_depend_on_the_order_or_scale_of_hypotheses():
    first = decide("x*y + y*z + z*x >= 9*x*y*z", "x, y, z >= 0 and x + y + z = 1")
    second = decide(
        "x*y + y*z + z*x >= 9*x*y*z", "3 = 3*z + 3*y + 3*x and z/7 >= 0 and 1000*x >= 0 and y >= 0"
    )

    def squares(proof):
        return [step.conclusion for step in proof.steps if step.rule == "squares" and step.degree]

    assert squares(first) == squares(second)


def test_random_statements_get_true_verdicts():
    rng, verdicts = random.Random(7), []

    def random_polynomial(degree):
        terms = [
            [f"({rng.choice([-2, -1, 1, 2])})", *rng.choices("xyz", k=rng.randint(0, degree))]
            for _ in range(3)
        ]
        return " + ".join(map("*".join, terms))

    for _ in range(60):
        claim = f"({random_polynomial(2)})^2 + {random_polynomial(1)} {rng.choice(['>=', '>'])} -2"
        assume = " and ".join(f"{random_polynomial(k)} {rng.choice(['>=', '>', '='])} 0" for k in (1, 2))
        reading = read(claim, assume)
        try:
            outcome = decide(claim, assume, seconds=1)
        except OutOfTime:
            continue
        verdicts.append(type(outcome))
        if isinstance(outcome, Proof):
            for _ in range(40):
                point = {name: Fraction(rng.randint(-4, 4), 2) for name in "xyz"}
                assert not reading.system.holds(point) or reading.claims[0].holds(point)
        elif outcome and all(isinstance(value, Fraction) for value in outcome.values()):
            assert reading.system.holds(outcome)
            assert not reading.claims[0].holds(outcome)
    assert {Proof, dict} <= set(verdicts)
