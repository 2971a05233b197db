import random
from fractions import Fraction

import pytest

from sosproof import InputError, Proof, ProofError, kernel, matrix, relation, rules, samples, variables
from sosproof.algebra import Polynomial, average, rename
from sosproof.proof import loads
from sosproof.writing import dumps

a, b, c, x, y = variables("a b c x y")
(eps,) = variables("eps", weight=0)
f, g, w, z = samples("f g w z")
(k,) = samples("k", indices=2)
KINDS = dict.fromkeys("fgwz", "sample") | {"eps": "param", "x": "real"}
A, B, P = matrix("A", 2), matrix("B", 2), matrix("P", 2, symmetric=True)

# A rule, what it concludes, the hypotheses that it asks for, and its degree.
CASES = [
    (lambda: rules.holder(f, g, 2), "E[f*g]^2 <= E[f^2]*E[g^2]", [], 4),
    (lambda: rules.holder(f - x, 1 - z, 4), "E[(f-x)*(1-z)^3]^4 <= E[(f-x)^4]*E[(1-z)^4]^3", [], 16),
    (lambda: rules.holder(f * g, eps, 6), "E[f*g*eps^5]^6 <= E[(f*g)^6]*eps^30", [], 12),
    (lambda: rules.holder(f, g, 8), "E[f*g^7]^8 <= E[f^8]*E[g^8]^7", [], 64),
    (lambda: rules.holder(f, g, 12), "E[f*g^11]^12 <= E[f^12]*E[g^12]^11", [], 144),
    (lambda: rules.holder(f, g, 4, weight=w), "E[w*f*g^3]^4 <= E[w*f^4]*E[w*g^4]^3", ["w >= 0"], 20),
    (lambda: rules.holder(k, f, 2, over="j"), "E_j[k[i,j]*f[i]]^2 <= E_j[k[i,j]^2]*f[i]^2", [], 4),
    (
        lambda: rules.holder(k, f, 2, over=["j", "i"]),
        "E_i[E_j[k[i,j]*f[i]]]^2 <= E_i[E_j[k[i,j]^2]]*E[f^2]",
        [],
        4,
    ),
    (
        lambda: rules.cauchy_schwarz(k, 1, weight=rename(w, {"i": "j"}), over="j"),
        "E_j[w[j]*k[i,j]]^2 <= E_j[w[j]*k[i,j]^2]*E[w]",
        ["w[j] >= 0"],
        4,
    ),
    (lambda: rules.cauchy_schwarz(f - average(f), g), "E[(f-E[f])*g]^2 <= E[(f-E[f])^2]*E[g^2]", [], 4),
    (lambda: rules.holder_product(f, g, w, z), "E[f*g*w*z]^4 <= E[f^4]*E[g^4]*E[w^4]*E[z^4]", [], 16),
    (lambda: rules.holder_product(f, g, g), "E[f*g^2]^3 <= E[f^3]*E[g^3]^2", ["f >= 0", "g >= 0"], 9),
    (lambda: rules.holder_product(k, f, over="j"), "E_j[k[i,j]*f[i]]^2 <= E_j[k[i,j]^2]*f[i]^2", [], 4),
    (lambda: rules.holder_indicator(z, f, 2), "E[z*f]^2 <= E[z]*E[f^2]", ["z^2 == z"], 4),
    (lambda: rules.holder_indicator(1 - z, f, 4), "E[(1-z)*f]^4 <= E[1-z]^3*E[f^4]", ["z^2 == z"], 12),
    (lambda: rules.holder_indicator(z, f, 4, inside=True), "E[z*f]^4 <= E[z]^3*E[z*f^4]", ["z^2 == z"], 12),
    (lambda: rules.jensen(f * g, 6), "E[f*g]^6 <= E[(f*g)^6]", [], 12),
    (lambda: rules.jensen(f, 3), "E[f]^3 <= E[f^3]", ["f >= 0"], 3),
    (lambda: rules.young(a, b, 6), "6*a*b^5 <= a^6 + 5*b^6", [], 6),
    (lambda: rules.young(a, b, 3), "3*a*b^2 <= a^3 + 2*b^3", ["a >= 0", "b >= 0"], 3),
    (lambda: rules.triangle(2, a, b, c), "(a+b+c)^2 <= 3*(a^2+b^2+c^2)", [], 2),
    (lambda: rules.triangle(6, a, x * y, 1), "(a+x*y+1)^6 <= 243*(a^6+(x*y)^6+1)", [], 12),
    (lambda: rules.triangle(3, a, b), "(a+b)^3 <= 4*(a^3+b^3)", ["a >= 0", "b >= 0"], 3),
    (lambda: rules.am_gm(a, b), "a*b <= ((a+b)/2)^2", [], 2),
    (lambda: rules.am_gm(a, b, c, x**2), "a*b*c*x^2 <= ((a+b+c+x^2)/4)^4", ["a >= 0", "b >= 0", "c >= 0"], 8),
    (lambda: rules.hurwitz(a, b, c, x), "a*b*c*x <= (a^4+b^4+c^4+x^4)/4", [], 4),
    (lambda: rules.hurwitz(a, b, c, x, y, 1, 2, 3), "6*a*b*c*x*y <= (a^8+b^8+c^8+x^8+y^8+6818)/8", [], 8),
    (lambda: rules.cancel(a, x + y, 3), "a^6 <= (x+y)^6", ["a >= 0", "a^3 <= (x+y)*a^2"], 6),
    (lambda: rules.cancel(a, c, 4), "a^8 <= c^8", ["a^4 <= c*a^3"], 8),
    (lambda: rules.cancel_power(a, 3), "a^2 <= 1", ["a^6 <= 1"], 6),
    (lambda: rules.cancel_power(a + b, 2, 3), "(a+b)^2 <= 9", ["(a+b)^4 <= 81"], 4),
    (lambda: rules.power(a, b, 4), "a^4 <= b^4", ["a >= 0", "a <= b"], 4),
    (lambda: rules.power(a, b, 5), "a^5 <= b^5", ["a <= b"], 5),
    (lambda: rules.powering(a, b, c, 4), "(a^4-b^4)*c <= 0", ["a >= 0", "b >= 0", "(a-b)*c <= 0"], 5),
    (lambda: rules.powering(a, b, c, 3), "(a^3-b^3)*c <= 0", ["(a-b)*c <= 0"], 4),
    (lambda: rules.operator_norm([[2, 1], [1, 2]], [x, y], 3), "2*x^2+2*x*y+2*y^2 <= 3*(x^2+y^2)", [], 2),
    (lambda: rules.frobenius_product([[a, b]], [[x], [y]]), "(a*x+b*y)^2 <= (a^2+b^2)*(x^2+y^2)", [], 4),
    (lambda: rules.frobenius_left([[0.5, 0.5], [0.5, 0.5]], [[x], [y]]), "(x+y)^2/2 <= x^2+y^2", [], 2),
    (lambda: rules.frobenius_right([[x, y]], [[3], [4]], 5), "(3*x+4*y)^2 <= 25*(x^2+y^2)", [], 2),
    (
        lambda: rules.frobenius_projection([[a, b], [b, c]], [[x], [y]]),
        "(a*x+b*y)^2 + (b*x+c*y)^2 <= x^2+y^2",
        ["a^2+b^2 == a", "a*b+b*c == b", "b^2+c^2 == c"],
        4,
    ),
    (lambda: rules.univariate(x**4 - x + 1 > 0), "x^4-x+1 > 0", [], 4),
    (
        lambda: rules.univariate((x**2 - 2) ** 2 * (x**6 - 3 * x + 3) >= 0),
        "(x^2-2)^2*(x^6-3*x+3) >= 0",
        [],
        10,
    ),
    (lambda: rules.univariate((a * b + 1) ** 2 + 1 >= a * b + 1, a * b + 1), "(a*b+1)^2 >= a*b", [], 4),
    (lambda: rules.interval(x**3 <= x, x, 0, 1), "x^3 <= x", ["x >= 0", "x <= 1"], 3),
    (lambda: rules.interval(x**4 < 17, x, -1, 2), "x^4 < 17", ["x >= -1", "x <= 2"], 4),
    (lambda: rules.interval(x**3 + 2 >= 3 * x, x, -2, None), "x^3 + 2 >= 3*x", ["x >= -2"], 3),
    (lambda: rules.interval(x**3 <= 1, x, None, 1), "x^3 <= 1", ["x <= 1"], 3),
    (lambda: rules.boolean(z <= 1), "z <= 1", ["z^2 == z"], 2),
    (lambda: rules.boolean(((z * w) ** 3).equals(z * w)), "(z*w)^3 == z*w", ["z^2 == z", "w^2 == w"], 6),
    (lambda: rules.boolean(z + w - 1 <= z * w), "z + w - 1 <= z*w", ["z^2 == z", "w^2 == w"], 4),
    (lambda: rules.boolean(average(z) < 2), "E[z] < 2", ["z^2 == z"], 2),
    (
        lambda: rules.boolean(z * f**2 <= f**2, given=[kernel.assume(z.equals(z**2))]),
        "z*f^2 <= f^2",
        ["z == z^2"],
        4,
    ),
]


@pytest.mark.parametrize(("rule", "claim", "hypotheses", "degree"), CASES, ids=[case[1] for case in CASES])
def test_a_rule_gives_its_statement_at_its_degree(rule, claim, hypotheses, degree):
    (proof,) = loads(dumps([Proof(rule())]))
    assert proof.claim == relation(claim, KINDS)
    assert {h.relation for h in proof.hypotheses} == {relation(h, KINDS) for h in hypotheses}
    assert proof.degree == degree


@pytest.mark.parametrize(
    ("rule", "error", "message"),
    [
        (lambda: rules.holder(f, g, 3), InputError, "even"),
        (lambda: rules.holder(f, g, x), InputError, "must be a number"),
        (lambda: rules.hurwitz(a, b, c), InputError, "even"),
        (lambda: rules.am_gm(a, b, c, given=[]), rules.MissingFact, "needs a >= 0"),
        (lambda: rules.am_gm(1, 1, -1, -1), rules.MissingFact, "needs -1 >= 0"),
        (lambda: rules.cancel(a, c, 3, given=[kernel.assume(a**3 <= c * a**2)]), ProofError, "a >= 0"),
        (lambda: rules.operator_norm([[2, 1], [1, 2]], [x, y], 2.999), ProofError, "eigenvalue"),
        (lambda: rules.operator_norm([[0, 1], [1, 0]], [x, y], 0), ProofError, "eigenvalue"),
        (lambda: rules.frobenius_left([[1, 1], [0, 1]], B), ProofError, "operator norm"),
        (lambda: rules.frobenius_product(A, [[x, y]]), InputError, "cannot multiply"),
        (lambda: rules.frobenius_projection(A, B), InputError, "symmetric"),
        (lambda: rules.univariate((x**2 - 2) ** 2 >= Fraction(1, 10**40)), ProofError, "fails"),
        (lambda: rules.univariate((x**2 - 2) ** 2 > 0), ProofError, "fails"),
        (lambda: rules.univariate(x**2 + y**2 >= 0, x + y), InputError, "not a polynomial in"),
        (lambda: rules.interval(x**3 <= x, x, 0, 1.001), ProofError, "fails"),
        (lambda: rules.interval(x**2 > 0, x, -1, 1), ProofError, "fails"),
        (lambda: rules.boolean(z + w <= 1), ProofError, "w = 1, z = 1"),
    ],
)
def test_a_misapplied_rule_says_why(rule, error, message):
    with pytest.raises(error, match=message):
        rule()


def test_a_rule_keeps_its_name_and_written_form():
    step = rules.triangle(4, a, b)
    assert step.arguments["name"] == "triangle(4, a, b)"
    assert str(step.conclusion) == "(a + b)^4 <= 8*(a^4 + b^4)"


def test_a_rule_is_proved_once_for_all_arguments():
    first, second = rules.holder(f, g, 4), rules.holder(f + w, g - x, 4)
    assert first.premises[0].premises[0] is second.premises[0].premises[0]


def test_random_nonnegative_polynomials_are_proved_and_lowered_ones_are_not():
    rng = random.Random(0)
    for _ in range(25):
        p, q = (Polynomial.sum(rng.randint(-9, 9) * x**e for e in range(rng.randint(1, 6))) for _ in "pq")
        touching = (p * p + q * q + 1) * (3 * x - 1) ** 2
        assert rules.univariate(touching >= 0).degree == touching.degree
        assert rules.interval(touching * (x + 2) >= 0, x, -2, 5).degree == touching.degree + 1
        with pytest.raises(ProofError):
            rules.interval(touching >= Fraction(1, 10**30), x, 0, 1)


def test_combination_finds_weights_whenever_they_exist():
    rng = random.Random(1)
    for _ in range(60):
        forms = [Polynomial.sum(rng.randint(-3, 3) * t for t in (a, b, c, x * y, 1)) for _ in range(7)]
        facts = [kernel.assume(rng.choice([p >= 0, p > 0, p.equals(0)])) for p in forms]
        weights = [rng.randint(-2 if fact.kind == "==" else 0, 2) for fact in facts]
        p = Polynomial.sum(weight * form for weight, form in zip(weights, forms, strict=True)) + a**2
        assert rules.combination(p >= 0, facts).conclusion.implies(p >= 0)
        assert rules.combination(p + 1 > 0, facts).conclusion.implies(p + 1 > 0)


def test_combination_refuses_what_is_no_sum():
    fact = kernel.assume(x >= 0)
    assert rules.combination(x > 0, [fact]) is None
    assert rules.combination(-x >= 0, [fact]) is None
    assert rules.combination(x.equals(0), [fact]) is None
    assert rules.combination(average(f * g) >= 0) is None
