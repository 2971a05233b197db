import json
import subprocess
import sys
from pathlib import Path

import networkx
import pytest

import sosproof
from sosproof import kernel
from sosproof.algebra import InputError, LimitError, Polynomial, ProofError, limits, variables
from sosproof.kernel.reader import _RULES
from sosproof.proof import load, loads
from sosproof.rules.derived import square
from sosproof.writing import dumps

x, y = variables("x y")
SAVED = Path(__file__).with_name("version_1.json")


@pytest.fixture
def proof():
    total = kernel.assume((x + y).equals(1))
    steps = [kernel.squares([("1/4", x - y)]), kernel.multiply(total, -(x + y + 1) / 4)]
    return kernel.Proof(kernel.add(steps), x * y <= Polynomial.of("1/4"))


@pytest.fixture
def saved(proof, tmp_path):
    proof.save(tmp_path / "proof.json")
    return tmp_path / "proof.json"


def test_check_returns_the_theorem(saved):
    theorem = sosproof.check(saved, claim="4*x*y <= 1", assume=["1 = y + x", "x >= 7"])
    assert str(theorem) == "  assume x + y == 1\n  show   x*y <= 1/4\n  degree 2"
    assert networkx.is_directed_acyclic_graph(theorem.graph)


@pytest.mark.parametrize(
    ("claim", "assume", "message"),
    [
        ("x*y <= 1/5", ["x + y == 1"], "proves x\\*y <= 1/4, not"),
        ("x*y < 1/4", ["x + y == 1"], "not x\\*y < 1/4"),
        ("x*y >= 1/4", ["x + y == 1"], "not"),
        ("x*y <= 1/4", [], "also assumes x \\+ y == 1"),
        ("x*y <= 1/4", None, "also assumes"),
        ("x*y <= 1/4", ["x + y >= 1"], "also assumes"),
        ("x*y + 1/x - 1/x <= 1/4", ["x + y == 1"], "x != 0"),
    ],
)
def test_check_insists_on_the_statement(saved, claim, assume, message):
    with pytest.raises(ProofError, match=message):
        sosproof.check(saved, claim=claim, assume=assume)


def step(document, rule):
    return next(record for record in document["steps"] if record["rule"] == rule)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: step(d, "squares")["squares"][0].__setitem__(0, "1/3"), "at step 3: .*the residual is"),
        (
            lambda d: step(d, "squares")["squares"][0].__setitem__(0, "-1/4"),
            "step 0: squares: a weight is negative",
        ),
        (lambda d: step(d, "squares")["squares"][0].__setitem__(0, 0.25), "step 0 is malformed"),
        (
            lambda d: step(d, "multiply").update({"from": [0]}),
            "step 2: multiply: the premise is not an equality",
        ),
        (lambda d: step(d, "multiply").update({"from": [3]}), "cycle"),
        (lambda d: step(d, "multiply").update({"from": [9]}), "step 9, which does not exist"),
        (lambda d: step(d, "multiply").update({"from": [1, 1]}), "takes 1 premises"),
        (lambda d: step(d, "multiply").update(rule="__import__"), "no rule"),
        (lambda d: step(d, "multiply").update(id=0), "same id"),
        (lambda d: d["theorems"][0].update(assume=[]), "rests on x \\+ y == 1, which is not a hypothesis"),
        (lambda d: d["theorems"][0].update(degree=1), "states degree 1, but its steps give 2"),
        (lambda d: d["theorems"][0].update(claims=[], roots=[]), "at least one claim"),
        (lambda d: d.update(theorems=[]), "empty"),
        (lambda d: d.update(version=3), "format version 3"),
        (lambda d: d["atoms"][0].update(indices=["#0"]), "cannot name an index"),
    ],
)
def test_a_rejection_names_its_cause(proof, change, message):
    document = json.loads(dumps([proof]))
    change(document)
    with pytest.raises(ProofError, match=message):
        loads(json.dumps(document))


def test_steps_may_come_in_any_order(proof):
    document = json.loads(dumps([proof]))
    document["steps"].reverse()
    assert loads(json.dumps(document))[0].claim == proof.claim


@pytest.mark.parametrize("text", ["", "[1, 2]", "{", '{"format": "other"}', "[" * 100_000])
def test_other_files_are_bad_input(text):
    with pytest.raises(InputError, match="not a proof file"):
        loads(text)


@pytest.mark.parametrize("base", [x, x + y + 1, Polynomial.of(3), sum(variables("a b c d e f g h"))])
def test_repeated_squaring_is_refused(base):
    document = json.loads(dumps([kernel.Proof(square(base))]))
    document["steps"] += [{"id": k + 1, "rule": "product", "from": [k, k]} for k in range(60)]
    with pytest.raises(LimitError, match="the limit is"):
        loads(json.dumps(document))


def test_a_limit_can_be_raised():
    with limits(degree=3000):
        text = dumps([kernel.Proof(square(x**1000))])
        assert loads(text)[0].degree == 2000
    with pytest.raises(LimitError, match="limits\\(degree=N\\)"):
        loads(text)


def test_long_numbers_survive(tmp_path):
    huge = Polynomial.of(10**5000 + 1) / (10**4400 + 3)
    proof = kernel.Proof(square(x - huge), (x - huge) ** 2 >= 0)
    proof.save(tmp_path / "long.json")
    assert sosproof.check(tmp_path / "long.json", claim=str(proof.claim)).claim == proof.claim


def test_windows_line_ends_and_a_byte_order_mark(saved):
    saved.write_bytes(b"\xef\xbb\xbf" + saved.read_bytes().replace(b"\n", b"\r\n"))
    assert sosproof.check(saved).degree == 2


def test_a_failed_save_keeps_the_old_file(proof, saved, monkeypatch):
    before = saved.read_bytes()

    def full_disk(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(InputError, match="No space left"):
        proof.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_checking_loads_no_solver(saved):
    script = "import sys, sosproof; sosproof.check(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, saved], capture_output=True, text=True, check=True)
    assert not {"scipy", "sympy", "picos", "cvxopt", "scs", "sosproof.search"} & set(loaded.stdout.split())


def test_a_file_of_format_version_1_opens_whole():
    """This file was saved by release 0.1.0 and must never be regenerated."""
    proofs = load(SAVED)
    assert {step.rule for proof in proofs for step in proof.steps} == set(_RULES) - {"delta", "gram"}
    assert [(proof.name, str(proof.claims[0]), proof.degree) for proof in proofs] == [
        ("am_gm", "x*y <= 1/4", 2),
        ("functions", "sqrt(x^2) + 1/(1 + y^2) + abs(x) + max(y, 0) > min(x, 0)", None),
        ("cauchy_schwarz", "E[f*g]^2 <= E[f^2]*E[g^2]", 4),
        ("two_points", "1/4*f_1^2 + 1/4*f_2^2 >= 1/2*f_1*f_2", 2),
        ("for_all", "c + y^4 >= 0", 8),
        ("zero_root", "x == 0", None),
    ]
    assert proofs[0].comment == "The product of two numbers with sum 1."


def test_a_file_of_format_version_2_opens_whole():
    """This file has every form that version 2 adds, and must never be regenerated."""
    proofs = load(SAVED.with_name("version_2.json"))
    assert {"delta", "instantiate"} <= {step.rule for proof in proofs for step in proof.steps}
    assert proofs.pop(2).claim.holds(
        {"A_0_0": 1, "A_0_1": 0} | {f"B_{a}_{b}": a + b for a in (0, 1) for b in (0, 1)}
    )
    assert [(proof.name, str(proof.claims[0]), proof.degree) for proof in proofs] == [
        ("trace_bound", "tr(A)^2 <= d*|A|^2", 2),
        ("contraction", "|A*B|^2 <= |B|^2", 2),
        ("apart", "sum_{r != s}[W[r]*W[s]] <= k - 1", 2),
        ("wick", "E_i[<g[i], v>^4] == 3*|v|^4", 4),
        ("rounded", "|pE[mu]|^2 <= 1", 2),
    ]
