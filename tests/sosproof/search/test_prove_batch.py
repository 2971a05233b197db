import json
import multiprocessing
import os
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor

import pytest
import sympy

import sosproof
from sosproof import InputError, prove_batch
from sosproof.search import batch
from sosproof.search.run import worker

ROWS = [
    {"id": "am-gm", "claim": "x*y <= 1/4", "assume": ["x + y == 1"], "source": "ignored"},
    {"id": "../false one", "claim": "x^2 >= x"},
    "x^4 + y^4 >= x*y^3",
    {"id": "typo", "claim": "x^2 >= (1"},
]
STATUSES = ["proved", "refuted", "proved", "error"]


def statuses(results):
    return [result.status for result in results]


class Intercepting(ThreadPoolExecutor):
    """Runs `instead` for the problem called am-gm."""

    def __init__(self, instead):
        super().__init__(1)
        self.instead = instead

    def submit(self, function, problem, settings):
        return super().submit(self.instead if problem.id == "am-gm" else function, problem, settings)


def test_results_keep_the_order_and_proofs_are_saved(tmp_path):
    results = prove_batch(ROWS, folder=tmp_path, jobs=2)
    assert statuses(results) == STATUSES and [r.id for r in results] == ["am-gm", "../false one", "3", "typo"]
    assert (
        results[1].details["counterexample"].keys() == {"x"} and "not closed" in results[3].details["error"]
    )
    rows = [json.loads(line) for line in (tmp_path / "results.jsonl").read_text().splitlines()]
    assert [row["status"] for row in rows] == STATUSES
    sosproof.check(tmp_path / rows[0]["proof_file"], claim="x*y <= 1/4", assume=["x + y == 1"])


def test_an_interrupted_batch_resumes(tmp_path):
    def interrupt(result, finished, total):
        if result.id == "../false one":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        prove_batch(ROWS, folder=tmp_path, progress=interrupt)
    with (tmp_path / "journal.jsonl").open("a") as journal:
        journal.write('{"key": "half a li')
    results = prove_batch(ROWS, folder=tmp_path)
    assert statuses(results) == STATUSES and [r.resumed for r in results] == [True, True, False, False]
    assert results[0].proof.degree == 2
    assert [r.resumed for r in prove_batch(ROWS[2::-1], folder=tmp_path)] == [True] * 3


def test_a_changed_statement_or_proof_file_is_not_resumed(tmp_path):
    first, _, third, _ = prove_batch(ROWS, folder=tmp_path)
    (tmp_path / first.proof_file).write_bytes((tmp_path / third.proof_file).read_bytes())
    again, changed = prove_batch([ROWS[0], ROWS[1] | {"assume": "x >= 1"}], folder=tmp_path)
    assert (again.resumed, str(again.proof.claim)) == (False, "x*y <= 1/4")
    assert (changed.resumed, changed.status) == (False, "proved")


def test_an_unknown_is_tried_again_only_with_other_settings(tmp_path):
    claim = ["x^4 + y^4 >= x*y^3"]
    runs = [prove_batch(claim, folder=tmp_path, time_limit=seconds)[0] for seconds in (1e-6, 1e-6, 60)]
    assert [(r.status, r.resumed) for r in runs] == [("unknown", False), ("unknown", True), ("proved", False)]


def test_a_time_out_loses_no_other_result():
    executor = Intercepting(
        lambda problem, settings: batch._attempt(problem, settings | {"time_limit": 1e-6})
    )
    assert statuses(prove_batch(ROWS, executor=executor)) == ["unknown", *STATUSES[1:]]


def test_a_crash_loses_no_other_result_and_is_tried_again(tmp_path):
    results = prove_batch(ROWS, folder=tmp_path, executor=Intercepting(lambda *_: 1 / 0))
    assert statuses(results) == ["crashed", *STATUSES[1:]] and "ZeroDivision" in results[0].details["error"]
    assert statuses(prove_batch(ROWS, folder=tmp_path)) == STATUSES


def test_a_search_process_that_dies_loses_no_other_result(monkeypatch, tmp_path):
    send, sent = worker._Worker.send, []

    def kill_the_first(self, message):
        sent.append(message)
        return self.process.kill() if len(sent) == 1 else send(self, message)

    monkeypatch.setattr(worker._Worker, "send", kill_the_first)
    results = prove_batch(ROWS, folder=tmp_path)
    assert statuses(results) == ["unknown", *STATUSES[1:]] and "died" in results[0].details["reason"]
    assert statuses(prove_batch(ROWS, folder=tmp_path)) == STATUSES


def test_a_proof_of_something_else_is_not_believed():
    def other(problem, settings):
        return batch._attempt(batch.BatchProblem("", "x^2 >= 0"), settings)

    assert prove_batch(ROWS[:1], executor=Intercepting(other))[0].status == "crashed"


def test_a_process_pool_and_one_that_is_broken():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert statuses(prove_batch(ROWS, executor=pool)) == STATUSES
        pool.submit(os._exit, 1)
        assert statuses(prove_batch(ROWS, executor=pool)) == STATUSES


def test_a_cancelled_job_loses_no_other_result():
    class Cancelling(Intercepting):
        def submit(self, function, problem, settings):
            (future := Future()).cancel()
            return future if problem.id == "am-gm" else super().submit(function, problem, settings)

    assert statuses(prove_batch(ROWS, executor=Cancelling(None))) == ["crashed", *STATUSES[1:]]


def test_a_dask_cluster_on_loopback(tmp_path):
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path / "dask")}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        results = prove_batch(ROWS, executor=client.get_executor(), folder=tmp_path)
    assert statuses(results) == STATUSES and results[0].proof.degree == 2


def test_a_file_of_json_lines_and_bare_claims(tmp_path):
    lines = ["# a comment", json.dumps(ROWS[0]), "", "{x + 1}^2 >= 1", '{"claim": "x >', '{"id": 7}']
    lines += [
        '{"claim": "y >= 0", "hypotheses": "y >= 1"}',
        '{"claim": "xy^2 + x^2 >= -y^2", "variables": ["xy"]}',
    ]
    (tmp_path / "b.txt").write_text("\ufeff" + "\r\n".join(lines), "utf-8")
    results = prove_batch(tmp_path / "b.txt", assume=["x >= 0"])
    assert [r.id for r in results] == ["am-gm", "4", "5", "7", "7", "8"]
    assert statuses(results) == ["proved", "proved", "error", "error", "error", "proved"]
    assert "line 5 is not valid JSON" in results[2].details["error"]
    assert "'hypotheses' is not read" in results[4].details["error"]


@pytest.mark.parametrize(
    "extra",
    [
        '"where": "x >= 0"',
        '"Assume": ["x >= 0"]',
        '"Voraussetzung": {"erste": "x >= 0"}',
        '"bounds": {"x": [0, 1]}',
        '"domain": "positive reals"',
        '"x_min": 0',
        '"assume": "x >= 0", "assume": "y >= 0"',
        '"assume": {"h": "x >= 0", "h": "y >= 0"}',
        '"assume": {"x >= 0": null}',
        '"assume": false',
        '"variables": "x >= 0"',
        '"variables": ["x in [0, 1]"]',
    ],
)
def test_no_claim_is_refuted_for_want_of_a_hypothesis_that_was_not_read(extra, tmp_path):
    (tmp_path / "b.jsonl").write_text(f'{{"claim": "x^3 >= 0", {extra}}}')
    for _ in range(2):  # the second run resumes
        assert statuses(prove_batch(tmp_path / "b.jsonl", folder=tmp_path / "out")) == ["error"]
        assert json.loads((tmp_path / "out" / "results.jsonl").read_text())["status"] == "error"


def test_other_keys_do_not_stop_a_proof_and_descriptions_do_not_stop_a_refutation():
    proved, refuted = prove_batch(
        [
            {"claim": "x^2 >= 0", "equality": "x = 0", "note": "easy"},
            {"claim": "x^2 >= x", "source": "a book", "meta": {"fails": "0 < x < 1"}},
        ]
    )
    assert (proved.status, proved.details["unread"], refuted.status) == ("proved", ["equality"], "refuted")


def test_hypotheses_from_a_generator_or_in_a_pair_are_not_lost():
    problems = [{"claim": "x*y >= 0", "assume": iter(["x >= 0"])}, ("x^3 >= 0", "x >= 0")]
    assert statuses(prove_batch(problems, assume=iter(["y >= 0"]))) == ["proved", "error"]


def test_sympy_assumptions_tell_two_problems_apart(tmp_path):
    claims = [
        sympy.Ge(sympy.Symbol("x", **sign) ** 3 + 1, 0, evaluate=False) for sign in ({}, {"positive": True})
    ]
    assert [prove_batch([claim], folder=tmp_path)[0].status for claim in claims] == ["refuted", "proved"]


def test_limits_reach_the_workers():
    with sosproof.limits(degree=5000):
        assert statuses(prove_batch(["x^2000 >= 0"])) == ["proved"]


@pytest.mark.parametrize(
    ("content", "message"), [("", "no problems"), ('[\n{"claim": "1 > 0"}\n]', "on one line")]
)
def test_a_file_of_another_shape_is_refused(content, message, tmp_path):
    (tmp_path / "b.json").write_text(content)
    with pytest.raises(InputError, match=message):
        prove_batch(tmp_path / "b.json")
