"""Proving, refuting, optimising and solving."""

import json
from functools import partial

import families
import numpy as np
from scipy import optimize

import sosproof
from feature_rows.case import BARE_PYTHON, Case, Draw, Peer
from sosproof.moments import relaxation
from sosproof.proof import loads
from sosproof.writing import dumps

SIZES = {"quartic": (3, 20), "sphere": (3, 16), "cube": (5, 16), "max_cut": (8, 100)}


def _problem(
    draw: Draw, family: str, sizes: tuple[int, int] | None = None
) -> tuple[str, families.Problem, Peer]:
    n = draw.size(*sizes or SIZES[family])
    problem = getattr(families, family)(n, draw.seed())
    _ = problem.scs_input, problem.text  # off the clock
    return f"{n} variables", problem, Peer("bare SCS", problem.bare_scs, "scs")


def _assuming(constraints: list[str]) -> list[str]:
    return [word for constraint in constraints for word in ("--assume", constraint)]


def _local_minimum(problem: families.Problem, n: int) -> float:
    """By BFGS, on a polynomial that NumPy evaluates."""
    places = np.array([(*m, *[n] * (4 - len(m))) for m in problem.objective])
    coefficients = np.array(list(problem.objective.values()))
    return optimize.minimize(lambda x: coefficients @ np.r_[x, 1][places].prod(axis=1), np.zeros(n)).fun


def _textbook(draw: Draw, n: int) -> tuple[str, str]:
    """Engel's form of the Cauchy-Schwarz inequality, with random numerators."""
    roots = draw.rng.integers(1, 9, n).tolist()
    names = [f"x{k}" for k in range(n)]
    left = " + ".join(f"{root**2}/{name}" for root, name in zip(roots, names, strict=True))
    return f"{left} >= {sum(roots) ** 2}/({' + '.join(names)})", f"{', '.join(names)} > 0"


def inequality(draw: Draw) -> Case:
    claim, assume = _textbook(draw, n := draw.size(2, 5))
    target = sosproof.to_sympy(sosproof.relation(claim).polynomial)

    def by_triples() -> None:
        import triples

        triples.sum_of_squares(target, sorted(target.free_symbols, key=str))

    return Case(
        f"{n} fractions",
        Peer("triples", by_triples, "triples"),
        lambda: bool(sosproof.prove(claim, assume)),
        ["prove", claim, "--assume", assume],
    )


def dense_claim(draw: Draw) -> Case:
    size, problem, scs = _problem(draw, "quartic", (3, 12))
    claim = f"{problem.text} >= {int(1.1 * problem.bare_scs().value) - 2}"
    return Case(size, scs, lambda: bool(sosproof.prove(claim)), ["prove", claim])


def refutation(draw: Draw) -> Case:
    size, problem, _ = _problem(draw, "quartic", sizes := (3, 15))
    descent = partial(_local_minimum, problem, draw.size(*sizes))
    claim = f"{problem.text} >= {0.99 * descent():.6f}"
    peer = Peer("SciPy's BFGS, inexact", descent, "scipy.optimize")
    return Case(size, peer, lambda: sosproof.prove(claim).status == "refuted", ["prove", claim], 1)


def averages(draw: Draw) -> Case:
    n = draw.size(2, 6)
    f, g = (
        " + ".join(f"{c}*{name}{k}" for k, c in enumerate(draw.rng.integers(1, 9, n // 2))) for name in "fg"
    )
    claim = f"E[({f})*({g})]^2 <= E[({f})^2]*E[({g})^2]"
    saved = dumps([sosproof.prove(claim).proof])
    floor = Peer("replaying the proof", partial(loads, saved))
    return Case(f"{n} sample variables", floor, lambda: bool(sosproof.prove(claim)), ["prove", claim])


def batch(draw: Draw) -> Case:
    claims = [_textbook(draw, 2 + k % 2) for k in range(draw.size(3, 60))]
    problems = [{"id": str(k), "claim": claim, "assume": assume} for k, (claim, assume) in enumerate(claims)]
    file = draw.file("batch.jsonl", "\n".join(map(json.dumps, problems)))
    return Case(
        f"{len(claims)} claims",
        Peer("a loop of `prove`", lambda: [sosproof.prove(*claim) for claim in claims]),
        lambda: all(result.status == "proved" for result in sosproof.prove_batch(problems)),
        ["prove", "--batch", file],
    )


def minimum(family: str, draw: Draw) -> Case:
    size, problem, scs = _problem(draw, family)
    return Case(
        size,
        scs,
        lambda: sosproof.minimize(problem.text, problem.constraints).status == "optimal",
        ["minimize", problem.text, *_assuming(problem.constraints)],
    )


def chain(draw: Draw) -> Case:
    n = draw.size(10, 2000)
    pull, tie = draw.rng.integers(1, 9, n), draw.rng.integers(1, 9, n - 1)
    terms = [f"x{k}^4 + x{k}^2 - {c}*x{k}" for k, c in enumerate(pull)]
    text = " + ".join(terms + [f"{c}*(x{k} - x{k + 1})^2" for k, c in enumerate(tie)])

    def value_and_slope(x: np.ndarray) -> tuple[float, np.ndarray]:
        force = 2 * tie * np.diff(x)
        value = (x**4 + x**2 - pull * x).sum() + force @ np.diff(x) / 2
        return value, 4 * x**3 + 2 * x - pull - np.diff(np.r_[0, force, 0])

    descent = partial(optimize.minimize, value_and_slope, np.zeros(n), jac=True, method="L-BFGS-B")
    return Case(
        f"{n:,} variables",
        Peer("SciPy's L-BFGS, no bound", descent, "scipy.optimize"),
        lambda: sosproof.minimize(text).status == "optimal",
        ["minimize", draw.file("chain.sos", f"real {', '.join(f'x{k}' for k in range(n))}\nminimize {text}")],
    )


def distribution(family: str, draw: Draw) -> Case:
    size, problem, scs = _problem(draw, family)
    solve = partial(sosproof.pseudo_distribution, problem.constraints, problem.degree, minimize=problem.text)
    return Case(size, scs, solve)


def unknown_bound(draw: Draw) -> Case:
    size, problem, scs = _problem(draw, "quartic", sizes := (2, 8))

    def solve() -> bool:
        program = sosproof.SosProgram()
        program.unknown("c")
        program.require(f"{problem.text} >= c")
        program.maximize("c")
        return bool(program.solve())

    names = ", ".join(f"x{k}" for k in range(draw.size(*sizes)))
    file = draw.file("problem.sos", f"real {names}\nunknown c\nrequire {problem.text} >= c\nmaximize c")
    return Case(size, scs, solve, ["solve", file])


def sdpa(draw: Draw) -> Case:
    size, problem, _ = _problem(draw, "quartic")
    ours, theirs, entries = draw.file("a.dat-s"), draw.file("b.dat-s"), problem.scs_input[0]["A"].tocoo()
    floor = partial(np.savetxt, theirs, np.c_[entries.col, entries.row, entries.data], "%d %d %.17g")
    return Case(
        size,
        Peer("NumPy's `savetxt` of the entries", floor),
        lambda: relaxation([], 4, minimize=problem.text).compile().write_sdpa(ours),
    )


def refusal(draw: Draw) -> Case:
    """Input that is short, and would fill the machine."""
    exponent = draw.rng.integers(10**4, 10**5)
    name, claim = draw.size(
        ("a huge power", f"(a + b + c + d)^{exponent} >= 10^10^10"),
        ("5,000 nested brackets", f"{'(' * 5000}x^{exponent}{')' * 5000} >= 0"),
    )
    return Case(name, BARE_PYTHON, command=["prove", claim], status=2)


def time_limit(draw: Draw) -> Case | None:
    if not draw.is_large:
        return None
    names, seconds = [f"x{k}" for k in draw.rng.permutation(11)], 2
    cyclic = (f"{a}/({names[k - 1]} + {names[k - 2]})" for k, a in enumerate(names))
    claim, assume = f"{' + '.join(cyclic)} >= 11/2", f"{', '.join(names)} > 0"
    return Case(
        "Shapiro's inequality in 11 variables",
        Peer("the limit", lambda: None, seconds=seconds),
        lambda: sosproof.prove(claim, assume, time_limit=seconds).status == "unknown",
        ["prove", claim, "--assume", assume, "--time-limit", seconds],
        3,
    )


FEATURES = {
    "prove an inequality": inequality,
    "prove a dense quartic": dense_claim,
    "prove with averages": averages,
    "prove a batch": batch,
    "refute": refutation,
    **{f"minimize, {family}": partial(minimum, family) for family in families.FAMILIES},
    "minimize, chain": chain,
    **{f"pseudo_distribution, {family}": partial(distribution, family) for family in SIZES},
    "SosProgram": unknown_bound,
    "export SDPA": sdpa,
    "refuse": refusal,
    "stop at the time limit": time_limit,
}
