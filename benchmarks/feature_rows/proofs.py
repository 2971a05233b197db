"""Reading, checking and exporting proofs."""

import json
from functools import partial

import families
import numpy as np
from flint import fmpq_mpoly, fmpq_mpoly_ctx, fmpz_mat

import sosproof
from feature_rows.case import BARE_PYTHON, Case, Draw, Peer
from sosproof import Proof, kernel, render
from sosproof.certificates import catalog
from sosproof.proof import load, loads
from sosproof.writing import dumps


def _json_floor(*texts: str) -> Peer:
    return Peer("`json.loads`", lambda: list(map(json.loads, texts)))


def reading(draw: Draw) -> Case:
    problem = families.sphere(n := draw.size(3, 25), draw.seed())
    ring = fmpq_mpoly_ctx.get([f"x{k}" for k in range(n)], "lex")
    peer = Peer("FLINT's parser", partial(fmpq_mpoly, problem.text.replace("+ -", "- "), ring), "flint")
    return Case(f"{len(problem.objective):,} terms", peer, partial(sosproof.polynomial, problem.text))


def _many_steps(draw: Draw) -> tuple[str, Proof]:
    """Squares, products, averages and sums, each round resting on the one before."""
    (x,), (f,) = sosproof.variables("x"), sosproof.samples("f")
    step = sign = kernel.assume(f >= 0)
    for slope in draw.rng.integers(1, 10**4, draw.size(2, 2500)).tolist():
        step = step + kernel.average(sign * kernel.squares([(1, f - slope * x + 1)]))
    return f"{len(Proof(step).steps):,} steps", Proof(step)


def _dense(draw: Draw) -> tuple[str, Proof]:
    problem = families.quartic(n := draw.size(2, 10), draw.seed())
    return f"a quartic in {n} variables", sosproof.minimize(problem.text).proof


def saved(make, draw: Draw) -> Case:
    size, proof = make(draw)
    file = draw.file("proof.json", text := dumps([proof]))
    return Case(size, _json_floor(text), partial(sosproof.check, file), ["check", file])


def squaring(draw: Draw) -> Case | None:
    if draw.is_large:
        return None
    a, b, c, d = sosproof.variables("a b c d")
    document = json.loads(dumps([Proof(kernel.squares([(1, a + b + c + d + draw.seed() % 9 + 1)]))]))
    document["steps"] += [{"id": k + 1, "rule": "product", "from": [k, k]} for k in range(60)]
    file = draw.file("squaring.json", json.dumps(document))
    return Case("60 squarings", BARE_PYTHON, command=["check", file], status=2)


def _written(draw: Draw, size: str, lines: list[str]) -> Case:
    file = draw.file("written.sos", "\n".join(lines))
    floor = Peer("replaying its proof file", partial(loads, dumps([sosproof.check(file)])))
    return Case(size, floor, partial(sosproof.check, file), ["check", file])


def written_steps(draw: Draw) -> Case:
    """Each step bounds the same average by a little more, from the step before and a new square."""
    steps, c = draw.size(3, 2000), draw.rng.integers(2, 99)
    lines = ["theorem long", "real x", "sample f", "assume b0: x*E[f] <= 1"]
    lines += [
        f"have b{k}: x*E[f] <= 1 + {k}*E[(f - {c}*x)^2] by sum(1, 1) from b{k - 1}, E[square(f - {c}*x)]"
        for k in range(1, steps)
    ]
    last = f"show x*E[f] <= 2 + {steps - 1}*E[(f - {c}*x)^2] by sum from b{steps - 1}"
    return _written(draw, f"{steps:,} steps", [*lines, last])


def written_vectors(draw: Draw) -> Case:
    lines = ["index i in [n]", "dimension d"]
    for k, c in enumerate(draw.rng.integers(2, 99, theorems := draw.size(1, 20))):
        lines += [f"theorem t{k}", "sample x[i] in R^d", "real u, v in R^d"]
        lines += [f"show E_i[<x[i], u + {c}*v>]^2 <= E_i[<x[i], u + {c}*v>^2] by jensen"]
    return _written(draw, f"{theorems} theorem{'s' * (theorems > 1)}", lines)


def own_certificate(draw: Draw) -> Case:
    basis = ["*".join(f"x{k}" for k in m) or "1" for m in families.quartic(draw.size(2, 10)).basis]
    root = draw.rng.integers(-9, 10, (len(basis), len(basis)))
    gram = (root @ root.T + np.eye(len(basis), dtype=int)).tolist()
    rows = (
        " + ".join(f"{c}*{b}*{a}" for b, c in zip(basis, row, strict=True))
        for a, row in zip(basis, gram, strict=True)
    )
    claim = f"{' + '.join(rows)} >= 0"
    file = draw.file("certificate.json", json.dumps({"basis": basis, "gram": gram}))
    return Case(
        f"order {len(basis)}",
        Peer("FLINT's exact elimination", fmpz_mat(gram).fflu, "flint"),
        partial(sosproof.certify, claim, basis=basis, gram=gram),
        ["certify", claim, "--file", file],
    )


def exported(to: str, draw: Draw) -> Case:
    size, proof = _dense(draw)
    file = draw.file("proof.json", text := dumps([proof]))
    floor = Peer("replaying the proof", partial(loads, text))
    return Case(size, floor, partial(render.export, proof, to), ["export", file, "--to", to])


def library(draw: Draw) -> Case:
    groups = draw.size(["classics"], list(catalog.GROUPS))
    paths = list(map(catalog.frozen_path, groups))
    return Case(
        draw.size("one group", "all groups"),
        _json_floor(*(path.read_text("utf-8") for path in paths)),
        lambda: list(map(load, paths)),
        ["library", *draw.size(groups, []), "--check"],
    )


FEATURES = {
    "read a polynomial": reading,
    "check a proof file of steps": partial(saved, _many_steps),
    "check a proof file of squares": partial(saved, _dense),
    "check a .sos file": written_steps,
    "check a .sos file with vectors": written_vectors,
    "refuse a file": squaring,
    "certify a Gram matrix": own_certificate,
    **{f"export {to}": partial(exported, to) for to in ("text", "html", "latex", "coq", "lean")},
    "replay the library": library,
}
