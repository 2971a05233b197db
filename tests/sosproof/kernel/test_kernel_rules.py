import pytest

from sosproof import kernel
from sosproof.algebra import (
    FALSE,
    Call,
    Hypothesis,
    LimitError,
    Polynomial,
    ProofError,
    Relation,
    average,
    rename,
    samples,
    variables,
)
from sosproof.algebra.system import relation
from sosproof.kernel import Step, assume
from sosproof.proof import Proof
from sosproof.rules.derived import by_contradiction, constant, root, square, suppose

x, y, v, c = variables("x y v c")
(eps,) = variables("eps", weight=0)
f, g = samples("f g")
(a,) = samples("a", weight=0)


def symbol(p):
    (only,) = p.symbols
    return only


def test_degree_of_hypotheses_squares_sums_and_products():
    cubic, squares = assume(x**3 >= y), kernel.squares([(1, x * y), (2, x)])
    assert (cubic.degree, squares.degree) == (3, 4)
    assert (cubic + squares).degree == 4
    assert (cubic * squares).degree == 7
    assert kernel.average(assume(f**3 >= 0)).degree == 3


def test_cancellation_does_not_lower_a_degree():
    assert (assume(x**4 + x >= 0) + assume(x**4 <= 0)).degree == 4


def test_an_equality_from_two_inequalities_pays_twice_for_a_factor():
    given = assume((x**3).equals(0))
    derived = kernel.equate(assume(x**3 >= 0), assume(x**3 <= 0))
    assert kernel.multiply(given, x).degree == 4
    assert kernel.multiply(derived, x).degree == 5
    assert kernel.multiply(derived + given, x).degree == 5
    # Nor can the doubling be dodged by proving the lemma first.
    assert kernel.transitivity(kernel.multiply(given, x), derived).degree >= 5


def test_weights():
    (b,) = variables("b", weight=2)
    assert square(eps * x).degree == 2
    assert square(b).degree == 4
    assert kernel.average(square(a * f)).degree == 2


def test_substitution_multiplies_the_degree_at_most():
    lemma = square(x - y)
    assert kernel.substitute(lemma, {symbol(x): v**3}).degree == 6
    assert kernel.substitute(square(eps * x), {symbol(eps): eps**2}).degree == 2
    assert kernel.substitute(square(eps * x), {symbol(eps): y}).degree is None


def test_transitivity_costs_at_most_the_product():
    lemma = assume(x >= 0) * assume(x >= 0) * square(y)
    proof = assume(x >= v**4) + square(v**2)
    combined = kernel.transitivity(lemma, proof)
    assert combined.hypotheses == {Hypothesis(x >= v**4)}
    assert combined.degree == 10 < lemma.degree * proof.degree


def test_real_reasoning_has_a_degree_only_on_weight_zero():
    for t, keeps in [(eps, True), (y, False)]:
        divided = kernel.divide(assume(t * x >= 0), assume(t > 0), x)
        split = kernel.cases(suppose(t >= 0) * suppose(t >= 0), suppose(t < 0) * suppose(t < 0), t)
        assert not split.hypotheses
        assert (divided.degree is not None, split.degree is not None) == (keeps, keeps)


def test_a_contradiction_pays_for_the_squares_of_its_conclusion():
    (b,) = variables("b", weight=2)
    assert kernel.absurd(assume(FALSE), x**3 >= 0).degree == 4
    assert kernel.absurd(assume(FALSE), b >= 0).degree == 4  # 4*b = (b + 1)^2 - (b - 1)^2


def test_strictness():
    assert (assume(x > 0) + square(y)).kind == ">"
    assert (assume(x > 0) * square(y)).kind == ">="
    assert kernel.squares([(1, x), (0, 1)]).kind == ">="
    assert kernel.squares([(1, x), (1, 1)]).kind == ">"


def test_derived_rules():
    assert root(assume(x**2 <= 0), x).conclusion == x.equals(0)
    step = by_contradiction(x >= 0, suppose(x < 0) + assume(x >= 1))
    assert (step.conclusion, step.hypotheses) == (x >= 0, {Hypothesis(x >= 1)})


@pytest.mark.parametrize(
    ("rule", "attempt"),
    [
        ("squares", lambda: kernel.squares([(-1, x)])),
        ("add", lambda: kernel.add([assume(x >= 0)], [-1])),
        ("add", lambda: kernel.add([assume(x > 0)], [0])),
        ("multiply", lambda: kernel.multiply(assume(x >= 0), y)),
        ("equate", lambda: kernel.equate(assume(x >= 0), assume(y <= 0))),
        ("divide", lambda: kernel.divide(assume(x * y >= 0), assume(x >= 0), y)),
        ("divide", lambda: kernel.divide(assume(x * y >= 0), assume(x > 0), v)),
        ("cases", lambda: kernel.cases(assume(x >= 0), assume(y >= 0), v)),
        ("absurd", lambda: kernel.absurd(constant(0), FALSE)),
        ("absurd", lambda: kernel.absurd(assume(x**2 < 0), FALSE)),
        ("transitivity", lambda: kernel.transitivity(assume(x > 0), assume(x >= 0))),
        ("define", lambda: kernel.define(call=Call("sqrt", [x]), fact=0)),
        ("define", lambda: kernel.define(square(x), call=Call("inverse", [x]), fact=0)),
        ("assume", lambda: assume(x >= 0, {symbol(x): y})),
        ("note", lambda: kernel.note(assume(x >= 0), shown=x > 0)),
    ],
)
def test_a_misused_rule_fails_under_its_own_name(rule, attempt):
    with pytest.raises(ProofError, match=f"^{rule}: "):
        attempt()


def test_an_index_in_an_open_case_cannot_be_averaged():
    with pytest.raises(ProofError, match="open assumption"):
        kernel.average(suppose(f >= 0))
    assert kernel.average(assume(f >= 0)).conclusion == (average(f) >= 0)


def test_an_index_is_not_captured_under_an_average():
    # E[c*f] with c := g[i] is g[i]*E[f], not E[g*f].
    step = kernel.substitute(square(average(c * f)), {symbol(c): g})
    assert step.polynomial == (g * average(f)) ** 2
    (k,) = samples("k", indices=2)
    inner = kernel.substitute(square(average(f)), {symbol(f): k})
    assert inner.polynomial.free_indices == {"j"}


def test_an_indexed_term_cannot_replace_a_variable_of_a_hypothesis():
    above = kernel.average(assume(f >= c))
    for term in (f, rename(f, {"i": "j"})):
        with pytest.raises(ProofError, match="capture"):
            kernel.substitute(above, {symbol(c): term})


def test_a_hypothesis_that_gains_an_index_is_open_at_it():
    step = kernel.substitute(assume(c >= 0), {symbol(c): f})
    with pytest.raises(ProofError, match="open"):
        kernel.average(step)
    with pytest.raises(ProofError, match="open"):
        Proof(step)
    assert kernel.average(kernel.transitivity(step, assume(f >= 0))).conclusion == (average(f) >= 0)


def test_for_all():
    everywhere = Hypothesis(v**2 + c >= 0, frozenset({symbol(v)}))
    step = assume(everywhere, {symbol(v): x * y})
    assert step.polynomial == (x * y) ** 2 + c
    with pytest.raises(ProofError, match="capture"):
        kernel.substitute(step, {symbol(c): v})
    with pytest.raises(ProofError, match="supplies no hypothesis"):
        kernel.transitivity(step, assume(v**2 + c >= 0))
    assert kernel.transitivity(step, square(v) + assume(c >= 0)).hypotheses == {Hypothesis(c >= 0)}


def test_a_case_does_not_supply_a_hypothesis_at_every_index():
    with pytest.raises(ProofError, match="supplies no hypothesis"):
        kernel.transitivity(kernel.average(assume(f >= 0)), suppose(f >= 0))


def test_steps_cannot_be_forged():
    with pytest.raises(ProofError):
        Step(object(), conclusion=FALSE)
    with pytest.raises(ProofError):
        square(x).conclusion = FALSE


def test_a_proof_keeps_its_statement():
    proof = Proof(square(x))
    for name, value in {"claims": (FALSE,), "assumptions": (), "variables": []}.items():
        with pytest.raises(ProofError):
            setattr(proof, name, value)


def test_a_sample_too_large_to_write_out_is_refused():
    six = Polynomial.sum(rename(f, {"i": index}) for index in "ijklmn")
    with pytest.raises(LimitError):
        kernel.instantiate(assume(six >= 0), 8, {symbol(f): [x] * 8}, dict.fromkeys("ijklmn", 0))


def test_a_proof_matches_its_statement():
    with pytest.raises(ProofError, match="residual is -1"):
        Proof(square(x), x**2 >= 1)
    with pytest.raises(ProofError, match="not a hypothesis"):
        Proof(assume(x >= 0), x >= 0, [])
    with pytest.raises(ProofError, match="two different variables called x"):
        Proof(square(x - variables("x", weight=0)[0]))
    with pytest.raises(ProofError, match="defined only if x != 0"):
        Proof(kernel.add([]), relation("1/x - 1/x >= 0"))


def test_a_long_chain_needs_no_recursion():
    step = constant(0)
    for k in range(3000):
        step += assume(Relation(Polynomial.of(k) + x, ">="))
    proof = Proof(step)
    assert (len(proof.hypotheses), proof.graph.number_of_nodes()) == (3000, 6001)
