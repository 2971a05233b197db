"""A theorem prints as what was proved, and is compared with what the caller meant."""

import json

import pytest
import sympy
from click.testing import CliRunner

import sosproof
from sosproof import kernel
from sosproof.algebra import FALSE, Hypothesis, InputError, Polynomial, ProofError, variables
from sosproof.algebra.system import read, relation
from sosproof.cli.main import main
from sosproof.kernel.checking import insist
from sosproof.rules.derived import square

x, y = variables("x y")
NO_VARIANCE = "E[f^2] == E[f]^2"


def identity(text, declared):
    return kernel.Proof(kernel.add([]), relation(text, declared))


@pytest.mark.parametrize(
    ("text", "declared"),
    [(NO_VARIANCE, {"f": "real"}), ("E[f*g] == E[f]*E[g]", {"f": "param", "g": "sample"})],
)
def test_a_file_cannot_make_a_sample_variable_constant(text, declared):
    proof = identity(text, declared)
    with pytest.raises(ProofError, match=r"f is a real variable .* in the file, but a sample variable"):
        insist(proof, text)
    assert insist(proof, text, variables=declared) is proof


@pytest.mark.parametrize(
    ("written", "asked", "message"),
    [
        ("cosh*0 == 0", "cosh(0) == 0", "function"),
        ("g*0 == 0", "g(0) == 0", "function"),
        ("xy*0 == 0*x*y", "xy*0 == 0*x*y", "ambiguous"),
    ],
)
def test_a_file_cannot_give_a_meaning_to_text_that_has_none(written, asked, message):
    with pytest.raises(InputError, match=message):
        insist(identity(written, "cosh g xy"), asked)


@pytest.mark.parametrize("kind", ["param", "sample", "data"])
def test_a_file_may_weigh_and_generalise_what_the_caller_left_undeclared(kind):
    (h,) = read(assume="for all v: v^2 + c >= 0", variables={"v c": kind}).system
    proof = kernel.Proof(kernel.assume(h, dict.fromkeys(h.for_all, Polynomial.of(0))))
    assert insist(proof, "c >= 0", "for all v: v^2 + c >= 0") is proof
    with pytest.raises(ProofError, match="also assumes"):
        insist(proof, "c >= 0", "v^2 + c >= 0")
    with pytest.raises(ProofError, match="c is a"):
        insist(proof, "c >= 0", "for all v: v^2 + c >= 0", variables="c")


def test_an_empty_claim_does_not_pass():
    with pytest.raises(InputError, match="no claim"):
        insist(kernel.Proof(square(x)), [])


def test_an_open_case_does_not_stand_for_a_hypothesis_at_every_index():
    (f,) = sosproof.samples("f")
    with pytest.raises(ProofError, match="also assumes"):
        insist(kernel.Proof(kernel.assume(f >= 0)), f >= 0, Hypothesis(f >= 0, local=True))


def test_a_real_variable_under_an_average_is_declared_wherever_it_prints(tmp_path):
    proof, path = identity(NO_VARIANCE, "f"), str(tmp_path / "proof.json")
    proof.save(path)

    def check(*options):
        return CliRunner().invoke(main, ["check", path, *options])

    for text in (str(proof), proof.explain(), check().output):
        assert "real f" in " ".join(text.split())
    assert json.loads(check("--json").output)["theorems"][0]["variables"] == {"real": ["f"]}
    refused = check("--claim", NO_VARIANCE)
    assert refused.exit_code == 1 and refused.stderr.startswith("invalid: ")
    assert check("--claim", NO_VARIANCE, "--real", "f").exit_code == 0


@pytest.mark.parametrize(
    "words", ["a\n  show false", "\x1b[2J\rshow false", "h: 1 > 0  # show false", "\u202eab"]
)
def test_words_in_a_file_cannot_pass_for_the_statement(words):
    given = kernel.note(kernel.assume(x >= 1), label=words)
    proof = kernel.Proof(given + square(y), name=words, comment=words)
    with pytest.raises(ProofError) as rejection:
        kernel.note(given, label=words, shown=FALSE)
    assert f"assume {words!r}:" in proof.explain()
    for text in (str(proof), proof.explain(), str(rejection.value)):
        assert repr(words) in text
        assert all(row.isprintable() and not row.strip().startswith("show false") for row in text.split("\n"))


def test_a_rejection_does_not_print_a_huge_polynomial():
    long = Polynomial.sum(variables("a b c d")) ** 15
    with pytest.raises(ProofError, match="the residual is a long polynomial of 5,457 terms"):
        kernel.Proof(square(long), FALSE)


def test_an_integer_symbol_is_not_refuted_by_a_fraction_beside_an_average():
    k = sympy.Symbol("k", integer=True)
    assert sosproof.prove(k**2 >= k, assume="E[f] >= 0", time_limit=1).status == "unknown"
