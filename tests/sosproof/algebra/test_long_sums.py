"""A long text means what it would if it were read term by term, and that is what Python makes of it."""

import pickle
import random
import re
from fractions import Fraction

import pytest

from sosproof.algebra import InputError, LimitError, ParseError, evaluate, fraction, limits
from sosproof.algebra.parsing import long_sums
from sosproof.algebra.parsing.scope import Scope
from sosproof.algebra.system import polynomial, read
from sosproof.language.problem import parse_problem

NAMES = ["x", "y", "z1", "z12", "w_3", "u[4]", "u[1, 2]"]
NUMBERS = ["0", "1", "3", "17", "0.25", "2.", ".5", "1e-2", "3E+1"]
ARITHMETIC = [
    "#*$*$",
    "$",
    "#",
    "#/7*$^2",
    "$**3*$/4",
    "-#*$ ^ 2",
    "#*($ - $^2)^2",
    "(-#)*$^0",
    "$*-$",
    "$^1",
]
ODD = [
    "#$", "# $ $", "$^2$", "$^2e1", "$^2.0", "$^-1", "$^2^2", "$^(2)", "$^$", "$(#)", "#($ + #)", "($)($)",
    "$^2($)", "# #", "$/#$", "$/$", "$/0", "sqrt($)", "|$|", "sin $", "$ and $", "$'", "$.$", "$ >= #",
    "$, $", "E[$]", "E[#]", "f(#)", "xy", "e", "$²", "α$", "`a + b + a + b + a + b`", "($", "$)", "$*",
    "{$ + $ + $ + $ + $ + $}", "_$",
    "($ + $ - # + $ - $ + # + $*$ + $*$ - $*$ + $*$ + $*$ - $*$ + $*$ + $*$ - $*$)^2", "false", "$^2000",
    "$#", "$−#",
]  # fmt: skip


def sum_of(rng, shapes, length, gaps=(" ",)):
    text = "$" + "".join(f"{rng.choice(gaps)}{rng.choice('+-')} {rng.choice(shapes)}" for _ in range(length))
    return re.sub("[#$]", lambda mark: rng.choice(NUMBERS if mark[0] == "#" else NAMES), text)


def outcome(monkeypatch, long_text, **problem):
    monkeypatch.setattr(long_sums, "LONG_TEXT", long_text)
    try:
        reading = read(**problem)
    except InputError as error:
        return type(error), str(error)
    return reading.terms, [claim.stated for claim in reading.claims], reading.variables


@pytest.mark.parametrize("odd", ODD)
def test_abridging_changes_no_reading_and_no_error(odd, monkeypatch):
    rng = random.Random(odd)
    for frame in ("{}", "{} >= 0", "0 <= {} <= 1", "y > 0 and -{} == 2*({})"):
        parts = [sum_of(rng, [odd, *rng.sample(ARITHMETIC, 2)], 12, ("", " ", " ", "\n")) for _ in range(2)]
        problem = {"terms": parts[:1]} if frame == "{}" else {"claim": frame.format(*parts)}
        assert outcome(monkeypatch, 0, **problem) == outcome(monkeypatch, 10**9, **problem)


@pytest.mark.parametrize("seed", range(10))
def test_the_normal_form_has_the_value_that_python_computes(seed):
    rng = random.Random(seed)
    text = sum_of(rng, ARITHMETIC if seed % 2 else ARITHMETIC[:8], 300)
    assert long_sums.Abridged(text, Scope()).runs
    point = {re.sub(r"\W+", "_", name).rstrip("_"): Fraction(rng.randint(1, 99), 7) for name in NAMES}
    python = re.sub(r"u\[(\d)(, \d)?\]", lambda m: "u_1_2" if m[2] else "u_4", text).replace("^", "**")
    python = re.sub(r"(?<![\w.])(\d+\.?\d*|\.\d+)([eE][-+]\d)?", r"F('\g<0>')", python)
    (written,) = read(terms=[text]).terms
    for e in (written, written, pickle.loads(pickle.dumps(written))):
        assert fraction(evaluate(e.polynomial(), point)) == eval(python, point | {"F": Fraction})


@pytest.mark.parametrize("held", [20, 10**6])
def test_a_long_sum_of_even_powers_has_their_value(held, monkeypatch):
    monkeypatch.setattr("sosproof.algebra.summing._MOST_TERMS_HELD", held)
    rng, names = random.Random(held), "abcdfghk"
    point = {name: Fraction(rng.randint(-9, 9), 7) for name in names}
    rows = [
        {name: rng.randint(-3, 3) for name in rng.sample(names, rng.choice([1, 2, 8]))} for _ in range(50)
    ]
    powers = [(rng.randint(0, 3), row, rng.choice([0, 2, 2, 3, 4])) for row in rows]
    text = " + ".join(f"{w}*({' + '.join(f'{c}*{v}' for v, c in row.items())})^{e}" for w, row, e in powers)
    value = sum(w * sum(c * point[v] for v, c in row.items()) ** e for w, row, e in powers)
    assert fraction(evaluate(polynomial(text), point)) == value
    with limits(products=1_400):  # enough for any one power, and too few for all at once
        assert fraction(evaluate(polynomial(text), point)) == value


def test_terms_with_nothing_in_them_are_a_parse_error():
    with pytest.raises(ParseError, match="column 6"):
        polynomial("x" + " + ()" * 300)


def test_a_text_shrinks_to_its_shapes():
    text = " + ".join(f"{k}*x{k}^2*y[{k}] - (x{k} - 1)^2" for k in range(500))
    assert len(long_sums.Abridged(text, Scope()).text) < 120


@pytest.mark.parametrize(
    ("limit", "term"),
    [
        ({"degree": 5}, "x^3*y^3"),
        ({"degree": 5}, "0*x^6"),
        ({"degree": 5}, "0*(x + 1)^6"),
        ({"digits": 10}, "(999999*x + 1)^2"),
        ({"digits": 10}, "999999*999999*x"),
        ({"nesting": 6}, "2*(2*(2*(2*(2*(2*x)))))"),
        ({"terms": 100}, "y{}"),
    ],
)
def test_every_limit_holds_inside_a_long_sum(limit, term):
    text = " + ".join(["x"] * 9 + [term.format(k) for k in range(300)] + ["x"] * 9)
    assert polynomial(text)
    with limits(**limit), pytest.raises(LimitError, match=min(limit)):
        polynomial(text)


def test_a_kept_normal_form_keeps_the_calls_and_names_that_cancel():
    (written,) = read(terms=[" + ".join(["x"] * 400) + " + 1/y - 1/y + 0*z"]).terms
    for _ in range(2):
        assert written.polynomial(calls := []) == polynomial("400*x")
        assert {call.function for call in calls} == {"inverse"}
    assert {v.name for v in written.symbols} == {"x", "y", "z"}
    assert written._replace(operands=written.operands[:40]).polynomial() == polynomial("40*x")


def test_a_problem_file_reads_long_sums_alike(monkeypatch):
    def objective(text, long_text):
        monkeypatch.setattr(long_sums, "LONG_TEXT", long_text)
        try:
            problem = parse_problem(f"real x, y, z1, z12, w_3, u_4, u_1_2\nlet q = x*y\n{text}")
        except InputError as error:
            return str(error)
        return problem.objective, [h.relation.stated for h in problem.hypotheses]

    rng = random.Random(0)
    for odd in ("$", "q*$", "t", "$/0"):
        # The two sums are abridged to one text, and must not be taken for each other.
        first, second = (f"x + x + {sum_of(rng, [odd], 20).replace('-', '+')} + x" for _ in range(2))
        text = f"assume {first} >= 0\nassume {second} >= 0\nminimize {sum_of(rng, ARITHMETIC[:8], 40)}"
        assert objective(text, 0) == objective(text, 10**9)
