"""`sosproof.prove`, through its worker process."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
import sympy

import sosproof
from sosproof.search.run import worker

# True, and far beyond any search.
HARD = " + ".join(f"x{k}/(x{(k + 1) % 11} + x{(k + 2) % 11})" for k in range(11)) + " >= 11/2"
POSITIVE = ", ".join(f"x{k}" for k in range(11)) + " > 0"


def test_a_proof_saves_and_checks(tmp_path):
    result = sosproof.prove("x*y <= 1/4", assume=["x + y == 1"])
    assert (result.status, result.proof.degree, result.counterexample) == ("proved", 2, None)
    assert "1/4*(x - y)^2" in str(result)
    result.proof.save(tmp_path / "proof.json")
    assert sosproof.check(tmp_path / "proof.json", claim="x*y <= 1/4", assume=["x + y == 1"]).degree == 2


def test_a_counterexample_names_every_variable():
    result = sosproof.prove("x^2 + y - y >= x")
    assert (result.status, result.counterexample) == ("refuted", {"x": Fraction(1, 2), "y": 0})
    assert result.to_json()["counterexample"] == {"x": "1/2", "y": "0"}
    assert not result


def test_a_counterexample_of_many_digits_prints():
    result = sosproof.prove("x != 10^5000")
    assert result.counterexample == {"x": 10**5000}
    assert "1" + "0" * 5000 in str(result)


def test_unknown_says_what_was_tried_and_what_to_try():
    result = sosproof.prove("x^4*y^2 + x^2*y^4 + 1 >= 3*x^2*y^2", degree=6)
    assert result.status == "unknown"
    assert "degree 6, plain" in result.attempts
    assert "next: allow a degree above 6" in str(result)
    assert json.loads(json.dumps(result.to_json()))["tried"] == result.attempts


def test_the_time_limit_ends_a_search_and_the_next_one_works():
    result = sosproof.prove(HARD, POSITIVE, time_limit=1.5)
    assert result.status == "unknown"
    assert "time limit" in result.reason
    assert sosproof.prove("x^2 >= 0").status == "proved"


def stuck(budget):
    budget.offer("so far")
    while True:
        sum(range(10**7))


def crashing(budget):
    os._exit(1)


@pytest.fixture
def importable(monkeypatch):
    monkeypatch.syspath_prepend(os.path.dirname(__file__))
    monkeypatch.setattr(worker, "_idle", [])


def test_a_search_that_ignores_its_budget_is_stopped(importable):
    outcome = worker.run("test_prover_interface:stuck", time_limit=1)
    assert outcome.stopped == "the time limit was reached"
    assert outcome.value in (None, "so far")
    assert not worker._idle


def test_a_crash_is_an_outcome(importable):
    assert "died" in worker.run("test_prover_interface:crashing", time_limit=120).stopped


def test_an_interrupt_stops_the_worker(monkeypatch):
    taken, take = [], worker._take_worker
    monkeypatch.setattr(worker, "_take_worker", lambda: taken.append(take()) or taken[-1])

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sosproof.prove(HARD, POSITIVE, progress=interrupt)
    assert taken[0].process.poll() is not None


def test_threads():
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(sosproof.prove, [f"x^2 + {k} >= 2*x" for k in range(-1, 3)]))
    assert [result.status for result in results] == ["refuted", "refuted", "proved", "proved"]


def test_the_same_input_gives_the_same_file(tmp_path, monkeypatch):
    files = []
    for name in "ab":
        monkeypatch.setattr(worker, "_idle", [])
        sosproof.prove("a^3 + b^3 + c^3 + 4 >= 2*(a + b + c)", "a, b, c >= 0").proof.save(tmp_path / name)
        worker._stop_idle_workers()
        files.append((tmp_path / name).read_bytes())
    assert files[0] == files[1]


def test_sympy_input():
    a, n = sympy.Symbol("a", positive=True), sympy.Symbol("n", integer=True)
    assert sosproof.prove(a + 1 / a >= 2).status == "proved"
    assert sosproof.prove(a > 0).status == "proved"
    assert sosproof.prove(a < 0).status == "refuted"
    assert sosproof.prove(a >= 1).counterexample["a"] > 0
    assert sosproof.prove(n**2 >= n, degree=2).status == "unknown"
    assert sosproof.prove(n**2 > n).counterexample["n"] in (0, 1)


def test_raised_limits_reach_the_worker():
    with sosproof.limits(degree=3000):
        assert sosproof.prove("x^2000 + 1 >= 2*x^1000").status == "proved"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_limit": 0}, "time_limit"),
        ({"time_limit": float("nan")}, "time_limit"),
        ({"degree": -1}, "degree"),
        ({"solver": "oracle"}, "no solver called"),
        ({"variables": {"x": "complex"}}, "the kinds are"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sosproof.InputError, match=message):
        sosproof.prove("x^2 >= 0", **options)


@pytest.mark.parametrize(
    ("claim", "assume", "status"),
    [
        ("abs(x) >= abs(x)", [], "proved"),
        ("abs(x) == abs(2*x/2)", [], "proved"),
        ("max(x, y) > max(x, y)", [], "refuted"),
        ("y^2 >= y", ["min(z, 1) <= min(z, 1)"], "refuted"),
        ("abs(abs(z) - 1) + x^2 >= abs(abs(z) - 1)", [], "proved"),
    ],
)
def test_calls_that_cancel(claim, assume, status):
    assert sosproof.prove(claim, assume).status == status


def test_a_short_limit_waits_for_a_worker_that_is_starting(importable, monkeypatch, tmp_path):
    (tmp_path / "slow_start.py").write_text("import time\ntime.sleep(1.5)\nleft = lambda b: b.remaining\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert worker.run("slow_start:left", time_limit=0.3).value > 0
    assert len(worker._idle) == 1
    worker._stop_idle_workers()


def standard_input(budget):
    return os.path.samestat(os.fstat(0), os.stat(os.devnull))


def test_no_thread_of_the_worker_waits_on_its_standard_input(importable):
    assert worker.run("test_prover_interface:standard_input", time_limit=60).value is True
