"""A short input that asks for a huge computation is stopped, wherever that computation is."""

import json
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from click.testing import CliRunner

import sosproof
from sosproof import render
from sosproof.algebra import allowance, call
from sosproof.cli.main import main
from sosproof.render.readers.identity import printed_length

SUM = " + ".join(f"x{k}" for k in range(12))
NAMES = SUM.replace(" +", ",")
HEAVY = " + ".join(f"({SUM} + {k})^9" for k in range(1, 200))  # each power is within the limits
POWER_80 = Path(__file__).parent / "render" / "power80_proof.json"


def heavy_proof_file(products):
    steps = [
        {"id": 0, "rule": "squares", "squares": [["1", {str(k): "1" for k in range(12)}]]},
        {"id": 1, "rule": "product", "from": [0, 0]},
        {"id": 2, "rule": "product", "from": [1, 0]},
        *({"id": 4 + k, "rule": "product", "from": [2, 0]} for k in range(products)),
        {"id": 3, "rule": "squares", "squares": []},
    ]
    theorem = {"name": "", "comment": "", "assume": [], "claims": [["0", ">=", "0"]], "roots": [3]}
    atoms = [{"name": f"x{k}", "indices": [], "weight": 1} for k in range(12)]
    theorems = [theorem | {"domains": [], "degree": None}]
    return json.dumps(
        {"format": "sosproof", "version": 1, "theorems": theorems, "atoms": atoms, "steps": steps}
    )


@pytest.fixture(autouse=True)
def among_heavy_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("heavy.json").write_text(heavy_proof_file(300))
    Path("imports.sos").write_text('import "heavy.json"\ntheorem t\nshow 1 >= 0 by sum')
    steps = "".join(f"have h{k}: ({SUM} + {k})^8 >= 0 by square(({SUM} + {k})^4)\n" for k in range(300))
    Path("heavy.sos").write_text(f"theorem t\nreal {NAMES}\n{steps}show 1 >= 0 by sum")
    Path("problem.sos").write_text(f"real {NAMES}\nassume {HEAVY} >= 0\nminimize x1")
    Path("batch.txt").write_text(f"{HEAVY} >= 0")


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "heavy.json"],
        ["check", "heavy.sos"],
        ["check", "imports.sos"],
        ["check", str(POWER_80), "--claim", f"{HEAVY} >= 0"],
        ["export", "heavy.json"],
        ["export", "heavy.sos"],
        ["prove", f"{HEAVY} >= 0"],
        ["prove", "--batch", "batch.txt", "--json"],
        ["minimize", HEAVY],
        ["minimize", "problem.sos"],
        ["solve", "problem.sos"],
    ],
    ids=lambda arguments: " ".join(arguments)[:24],
)
def test_the_time_limit_covers_reading(arguments):
    result = CliRunner().invoke(main, [*arguments, "--time-limit", "0.1"])
    assert result.exit_code == 3 and result.output.count("time limit") == 1


def test_in_python_too():
    with pytest.raises(sosproof.ProofError, match=r"step \d+: the time limit of 0.1 s"):
        sosproof.check("heavy.json", time_limit=0.1)
    with pytest.raises(sosproof.SolverFailure, match="while reading"):
        sosproof.pseudo_distribution([f"{HEAVY} >= 0"], time_limit=0.1)
    assert sosproof.minimize(HEAVY, time_limit=0.1).to_json()["status"] == "unknown"
    assert sosproof.prove("x^2 >= 0").status == "proved"


@pytest.mark.parametrize("name", ["heavy.json", "heavy.sos", "imports.sos"])
def test_the_memory_limit_is_for_the_whole_file(name):
    command = [sys.executable, "-m", "sosproof", "check", name, "--limit", "memory=30"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 2 and (run.stdout + run.stderr).count("--limit memory=N") == 1


def test_a_file_within_the_limits_is_checked():
    Path("light.json").write_text(heavy_proof_file(1))
    assert str(sosproof.check("light.json").claim) == "0 >= 0"


def test_a_search_is_not_charged_to_the_file(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(allowance, "monotonic", lambda: clock[0])
    with allowance.time_allowance(10):
        with allowance.unmetered():
            clock[0] += 100
            allowance.check_allowances()
        allowance.check_allowances()
        clock[0] += 11
        with pytest.raises(sosproof.SosproofError, match="limit of 10 s"):
            allowance.check_allowances()
    allowance.check_allowances()


def test_a_result_that_is_too_slow_to_print_is_still_proved(monkeypatch):
    result = sosproof.prove("x^2 + 1 >= 2*x")
    monkeypatch.setattr(allowance, "monotonic", count(step=10).__next__)
    assert str(result).startswith("proved\n") and "too long to show" in str(result)


@pytest.mark.parametrize("to", ["text", "latex", "html", "svg"])
@pytest.mark.parametrize("full", [False, True])
def test_a_chain_of_products_prints_at_a_length_like_its_file(to, full):
    printed = render.export(sosproof.check(POWER_80), to, full=full)
    assert len(printed) < (10 * POWER_80.stat().st_size if full or to == "html" else 10_000)


def test_the_length_of_a_call_counts_what_is_inside():
    p = sosproof.polynomial(f"({SUM})^2")
    for _ in range(2):
        p = call("abs", p) * sosproof.polynomial("x0 + x1 + x2")
    assert len(str(p)) / 2 < printed_length(p) < 2 * len(str(p))


@pytest.mark.parametrize("limit", [None, 0, float("nan")])
def test_a_bad_time_limit_is_named(limit):
    with pytest.raises(sosproof.InputError, match="time_limit must be"):
        sosproof.check(POWER_80, time_limit=limit)
    assert CliRunner().invoke(main, ["check", str(POWER_80), "--time-limit", str(limit)]).exit_code == 2
