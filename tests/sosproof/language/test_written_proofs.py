"""What the language accepts, and at which degree."""

import re
from pathlib import Path

import pytest

import sosproof
from sosproof.certificates.catalog import labelled
from sosproof.language.written import check_file, check_text
from sosproof.writing import dumps

HERE = Path(__file__).parent
DOCS = HERE.parents[2] / "docs"


def proved(body, header="theorem t\n"):
    return check_text(header + body.replace(";", "\n")).require()[-1]


@pytest.mark.parametrize(
    ("name", "degree", "step"), [("cancellation", 6, "power"), ("robust_mean", 4, "split")]
)
def test_the_reference_proofs_check(name, degree, step):
    report = check_file(HERE / "accept" / f"{name}.sos")
    assert (report.status, report.diagnostics) == ("proved", [])
    assert report.proofs[0].degree == degree
    assert report.theorems[0].decisive_step.label == step


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: re.sub(" +", "\t", text),
        lambda text: re.sub(" +", "\u00a0", text),
        lambda text: text.replace("\n", '  # Hölder, "déjà vu": have it by heart from `Łukasz\n'),
        lambda text: text.replace("<=", "≤").replace("^2", "²").replace("*", "·").rstrip(),
    ],
)
@pytest.mark.parametrize("name", ["accept/cancellation", "accept/robust_mean", "reject/wrong_constant"])
def test_the_way_a_file_is_saved_changes_nothing(tmp_path, name, spoil):
    def outcome(report):
        proofs = [(p.claims, p.assumptions, p.degree) for p in report.proofs]
        return report.status, proofs, [(d.span.line, d.counterexample) for d in report.diagnostics]

    clean = HERE / f"{name}.sos"
    (tmp_path / "spoilt.sos").write_bytes(spoil(clean.read_text()).encode())
    assert outcome(check_file(tmp_path / "spoilt.sos")) == outcome(check_file(clean))


@pytest.mark.parametrize("page", ["language", "rules", "averages"])
def test_the_manual_s_examples_check(page):
    blocks = re.findall(r"```sos\n(.*?)```", (DOCS / f"{page}.md").read_text("utf-8"), re.DOTALL)
    assert blocks
    for block in blocks:
        report = check_text(block)
        assert not report.diagnostics, str(report)


@pytest.mark.parametrize(
    ("body", "degree"),
    [
        ("real x, y; assume a: x >= 1; assume b: y > x; show 2*y > 2 by sum from a, b", 1),
        ("real x, y; assume a: x >= 1; assume b: y >= 0; show 2*x + y/3 >= 2 by sum(2, 1/3) from a, b", 1),
        ("real x; assume a: 0 <= x <= 1; show x^2 <= x by product from a", 2),
        ("real x; assume a: x <= 1; assume b: x >= 1; show x == 1 by sum from a, b", 1),
        ("real x, y; assume a: x == y; show x^2 == y^2 by times(x + y) from a", 2),
        ("real x, y; show (x + y)^2 == x^2 + 2x*y + y^2 by algebra", 0),
        ("real x, y; show x^2 + y^2 + 1 >= x*y + x + y by square(x - y, x - 1, y - 1)", 2),
        ("sample z, a, b; assume h: z*(a - b) == 0; show E[z*a^2]^2 == E[z*b^2]^2 by linear from h", 6),
        ("sample k[i,j]; assume h: k >= 1; show E_j[k] >= 1 by average(j) from h", 1),
        ("sample k[i,j]; assume h: k >= 1; show E[E_j[k]] >= 1 by average from h", 1),
        ("sample f; assume h: f >= 0; show E[f]*f[j] >= 0 by sum from E[h]*h[j]", 2),
        ("sample k[i,j]; let d = k - E_j[k]; show d[j,i] == k[j,i] - E_l[k[j,l]] by algebra", 0),
        ("sample f; let m(t, p) = E[t^p]; let s = 2; show m(f, s)^2 <= m(f^s, 2) by jensen(f^s, 2)", 4),
        ("let s = 2; real q weight s + 1; assume h: q >= 1; show (q - 1)^s >= 0 by sum from h^s", 6),
        ("param c; real x; assume p: c > 0; assume h: c*x >= c; show x >= 1 by divide(c) from h, p", 1),
        ("real c, x; assume p: c > 0; assume h: c*x >= c; show x >= 1 by divide from h, p", None),
        ("real x; assume h: x >= 0; show sqrt(x)^2 == x by definition(sqrt(x)) from h", None),
        ("real x; assume h: x > 1; show x*(1/x) == 1 by definition(1/x) from h", None),
        ("real x; assume h: x > 1; show 1/x < 1 by sos from h", None),
        ("real x, y; show x^4*y^2 + x^2*y^4 + 1 >= 3*x^2*y^2 by sos", None),
        ("real x; assume a: x >= 1; assume b: x <= 0; show false by sum from a, b", 1),
        (
            "sample f, w; assume h: w >= 0"
            "; show E[w*f]^2 <= E[w]*E[w*f^2] by holder(f, 1, 2, weight = w) from h",
            4,
        ),
        ("sample k[i,j]; show E_j[k]^2 <= E_j[k^2] by jensen(k, 2)", 2),
        ("sample k[i,j]; show E_i[k]^2 <= E_i[k^2] by cauchy_schwarz(k, 1, over = i)", 2),
        (
            "sample z, f; assume h: z^2 == z"
            "; show E[z*f]^2 <= E[z]*E[z*f^2] by holder_indicator(z, f, 2) from h",
            6,
        ),
        ("real a, b; assume p: a >= 0; assume q: a <= b; show a^4 <= b^4 by power(4) from p, q", 4),
        ("real x, y; show 2*x*y <= x^2 + y^2 by operator_norm([[0, 1], [1, 0]], [x, y], 1)", 2),
        ("real x; assume h: x >= -2; show x^3 + 2 >= 3*x by interval(x, -2, inf) from h", 3),
        ("sample f; show E[f]^4 + 3 >= 4*E[f] by univariate(E[f])", 4),
        ("sample z; assume h: z^2 == z; show 0 <= z <= 1 by boolean from h", 2),
        ("sample a; assume h: for all v: E[(v*a)^2] <= v^2; show E[a^2] <= 1 by sum from h(1)", 2),
        ("sample a; assume h: for all v: E[(v*a)^2] <= v^2; show E[a^2] <= 1 by sos from h", 2),
        (
            "real x; have g: for all v: v^2 + 1 >= 2*v by square(v - 1)"
            "; show x^4 + 1 >= 2*x^2 by sum from g(x^2)",
            4,
        ),
        (
            "param c; real x; suppose up: c >= 0; suppose down: c < 0"
            "; have a: c^2*x^2 + c^4 >= 0 by sum from up^4; have b: c^2*x^2 + c^4 >= 0 by sum from down^4"
            "; show c^2*x^2 + c^4 >= 0 by cases from b, a",
            2,
        ),
        (
            "real x, y; assume h: x^2*y >= 0; assume g: y + x^2 >= 0; suppose zero: x == 0"
            "; suppose other: x != 0"
            "; have a: y >= 0 by linear from g, zero; have b: y >= 0 by divide(x^2) from h, other"
            "; show y >= 0 by cases from a, b",
            None,
        ),
        (
            "sample f; assume h: f^3 >= 0; suppose low: 2*f < 0; have no: false by sum from low^3, h"
            "; have each: f >= 0 by contradiction from no; show E[f] >= 0 by average from each",
            None,
        ),
    ],
)
def test_each_kind_of_step(body, degree):
    assert proved(body).degree == degree


LEMMAS = """
lemma scaled
  param c
  real u
  assume sign: c >= 0
  assume low: u >= 1
  show c*u >= c   by product from sign, low
  show u >= 0     by sum from low

lemma direction
  sample a
  assume bounded: for all v: E[(v*a)^2] <= v^2
  show E[a^2] <= 1   by sum from bounded(v = 1)

theorem t
"""


@pytest.mark.parametrize(
    ("body", "degree"),
    [
        ("real x; assume h: x >= 1; show x >= 0 by scaled(u = x, c = 0) from h", 1),
        ("real u, y; let c = y^2; assume h: u >= 1; show c*u >= c by scaled from h", 3),
        (
            "sample f; assume h: f >= 2; have each: 3*f >= 3 by scaled(u = f, c = 3) from h"
            "; show E[f] >= 1 by average from each",
            1,
        ),
        ("sample b; assume h: for all w: E[(w*b)^2] <= w^2; show E[b^2] <= 1 by direction(a = b) from h", 2),
    ],
)
def test_applying_a_lemma_counts_the_degree_exactly(body, degree):
    assert proved(body, LEMMAS).degree == degree


def test_imports_of_written_and_frozen_files(tmp_path):
    (tmp_path / "lemmas.sos").write_text(LEMMAS + "show 1 >= 0 by algebra")
    (tmp_path / "frozen.json").write_text(dumps(check_file(tmp_path / "lemmas.sos").require()))
    body = "\ntheorem t\n real u\n assume h: u >= 1\n show 2*u >= 2 by {}(c = 2) from h"
    for header, name, status in [
        ("import lemmas", "scaled", "proved"),
        ('import "frozen.json"', "scaled", "proved"),
        ('import lemmas, "frozen.json"', "scaled", "invalid"),
        ('import lemmas, "frozen.json"', "frozen.scaled", "proved"),
        ("import nowhere", "scaled", "unreadable"),
    ]:
        assert check_text(header + body.format(name), folder=tmp_path).status == status


def test_the_library_is_imported_by_name():
    assert check_text("import toolkit\ntheorem t\n show 1 > 0 by algebra").status == "proved"


def test_descriptions_and_labels_survive_freezing(tmp_path):
    proved(
        '"""Two lines,;   # both kept."""; real x; assume low: x >= 1'
        "; have step: x >= 0 by sum from low; show x > -1 by sum from step"
    ).save(tmp_path / "t.json")
    proof = sosproof.check(tmp_path / "t.json")
    assert proof.comment == "Two lines,\n# both kept."
    assert {label: str(step.conclusion) for label, step in labelled(proof).items()} == {
        "low": "x >= 1",
        "step": "x >= 0",
    }
    assert proved("show 1 >= 0 by algebra", "# Said above.\ntheorem t\n").comment == "Said above."


def test_check_takes_written_proofs():
    path = HERE / "accept" / "cancellation.sos"
    assert (
        sosproof.check(path, claim="a^6 <= 32*u^6 + 32*v^6", assume=["a >= 0", "a^3 <= (u + v)*a^2"]).degree
        == 6
    )
    with pytest.raises(sosproof.ProofError, match="also assumes"):
        sosproof.check(path, claim="a^6 <= 32*u^6 + 32*v^6", assume=["a >= 0"])
    with pytest.raises(sosproof.ProofError, match="wrong_constant.sos:4"):
        sosproof.check(HERE / "reject" / "wrong_constant.sos")
