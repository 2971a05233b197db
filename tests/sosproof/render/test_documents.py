"""LaTeX, HTML and pictures."""

import os
import re
import shutil
import subprocess
from base64 import b64encode
from hashlib import sha256
from html.parser import HTMLParser
from itertools import combinations
from xml.etree import ElementTree

import pytest

from sosproof import kernel, render
from sosproof.algebra import variables
from sosproof.algebra.system import relation
from sosproof.proof import Proof
from sosproof.render.readers.layout import layout
from sosproof.render.readers.outline import outline


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def stated(text):
    claim = relation(text)
    return Proof(kernel.assume(claim), claim)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2*3*x <= 1/2", r"2 \cdot 3\,x \le \tfrac{1}{2}"),
        ("2*(1/2) >= x1*eps", r"2 \cdot \tfrac{1}{2} \ge x_{1}\,\varepsilon{}"),
        ("(x/2)^2 != -(a - b)", r"(\frac{x}{2})^{2} \ne -(a - b)"),
        ("x1 + x_1 > abs(y')^3", r"\texttt{x1} + \texttt{x\_1} > \lvert {y'}\rvert ^{3}"),
    ],
)
def test_latex_formulas_keep_their_meaning(text, expected):
    assert expected in render.latex(stated(text))


def test_markup_is_text_in_latex(proofs):
    document = render.latex(proofs["marked_up"], full=True)
    assert document.isascii() and r"\input" not in document and r"\bad" not in document


@pytest.mark.parametrize("make", [render.html, Proof._repr_html_])
def test_markup_is_text_in_html(proofs, make):
    page = Page(make(proofs["marked_up"]))
    assert page.tags.count("script") == (make is render.html)
    assert "<script>alert(1)</script> </div> $x$" in page.text


def test_the_page_loads_nothing_and_its_links_lead_somewhere(proof):
    attributes = Page(render.html(proof)).attributes
    ids = [value for name, value in attributes if name == "id"]
    links = [value for name, value in attributes if name in ("href", "src")]
    assert len(ids) == len(set(ids)) and {f"#{i}" for i in ids}.issuperset(links)


def test_the_picture_has_a_box_for_each_line_and_none_overlap(proof):
    plan = outline(proof)
    boxes = layout(plan).boxes
    assert len(ElementTree.fromstring(render.svg(proof)).findall("{*}g")) == len(boxes)
    assert len(boxes) == len(plan.lines) + len(proof.hypotheses)
    for a, b in combinations(boxes, 2):
        assert a.centre[1] != b.centre[1] or abs(a.centre[0] - b.centre[0]) >= (a.width + b.width) / 2
    height = {box.line: box.centre[1] for box in boxes}
    assert all(height[premise] < height[line] for line in plan.lines for premise in line.premises)


def test_a_large_picture_says_what_it_leaves_out():
    (x,) = variables("x")
    parts = [kernel.note(kernel.squares([(1, x - k)]), name="rule") for k in range(200)]
    assert "81 earlier steps are left out" in render.svg(Proof(kernel.add(parts)))


@pytest.mark.filterwarnings("ignore:Glyph")
def test_markup_is_text_in_a_png(proofs):
    assert render.export(proofs["marked_up"], "png").startswith(b"\x89PNG")


@pytest.mark.external
@pytest.mark.parametrize("full", [False, True])
def test_the_latex_compiles(proofs, tmp_path, full):
    documents = [render.latex(proof, full=full) for proof in proofs.values()]
    bodies = [text[text.index("% To use") : text.index("% Copy up")] for text in documents[1:]]
    (tmp_path / "all.tex").write_text(documents[0].replace("% Copy up", "\n".join(bodies) + "% Copy up"))
    command = [
        program("pdflatex"),
        "-interaction=nonstopmode",
        "-halt-on-error",
        "-no-shell-escape",
        "all.tex",
    ]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=300
    )
    assert done.returncode == 0, done.stdout[-2000:]


READER = """
const rows = [...document.querySelectorAll(".line > .row")];
const named = (label) => rows.find((row) => row.firstChild.textContent == label);
const labels = (selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent).join("");
const seen = [];
const by = (rule) => rows.find((row) => row.querySelector(".reason").textContent.startsWith(rule));
by("cases").click();
seen.push(labels("#premises .label"), labels(".line.premise > .row .label"));
seen.push(document.querySelectorAll("g.premise").length, named("(spread.1)").checkVisibility());
named("(spread)").parentNode.querySelector("summary").click();
seen.push(named("(spread.1)").checkVisibility());
const box = document.querySelector(`g[data-line="${by("instance").parentNode.id}"] rect`);
box.dispatchEvent(new Event("click", {bubbles: true}));
seen.push(labels("#premises .label"));
document.title = seen.join("|");
"""


@pytest.mark.external
def test_the_page_works_in_a_browser(proofs, tmp_path):
    digest = b64encode(sha256(READER.encode()).digest()).decode()
    page = render.html(proofs["averages"]).replace("script-src", f"script-src 'sha256-{digest}'")
    (tmp_path / "page.html").write_text(page.replace("</body>", f"<script>{READER}</script></body>"), "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = [program("chromium"), *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "page.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=300).stdout
    assert re.search("<title>(.*?)</title>", dom)[1] == "(3)(5)|(3)(5)|2|false|true|(h3)"
