"""Large work gets the cores that the caller allows, and no more."""

import os
from contextvars import Context

import flint
import numpy  # noqa: F401  (loads a BLAS)
import pytest
import scs  # noqa: F401  (loads a BLAS that has no threads)
from threadpoolctl import threadpool_info, threadpool_limits

from sosproof.cores import THREAD_VARIABLES, all_cores, allowed_cores, granting, one_core
from sosproof.search.run.worker import run

PROBE = """
import flint, numpy, psutil, threadpoolctl
from sosproof.cores import all_cores

psutil.cpu_count, psutil.cpu_percent = lambda: 4, lambda seconds: 0

def threads():
    pools = threadpoolctl.threadpool_info()
    return {flint.ctx.threads, *(pool["num_threads"] for pool in pools if pool["user_api"] == "blas")}

def around(budget):
    before = threads()
    with all_cores():
        inside = threads()
    return before, inside, threads()
"""


@pytest.fixture
def four_cores(monkeypatch):
    if not any(pool.get("threading_layer") in ("pthreads", "openmp", "intel") for pool in threadpool_info()):
        pytest.skip("this BLAS has no thread control")
    for name in THREAD_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(4), raising=False)
    monkeypatch.setattr("psutil.cpu_count", lambda: 4)
    monkeypatch.setattr("psutil.cpu_percent", lambda seconds: 0)
    with threadpool_limits(4):
        yield


def test_each_of_the_callers_limits_counts(four_cores, monkeypatch):
    assert allowed_cores() == 4
    monkeypatch.setenv("OMP_NUM_THREADS", "3,1")
    monkeypatch.setenv("MKL_NUM_THREADS", "many")
    assert allowed_cores() == 3
    with threadpool_limits(2), all_cores() as cores:
        assert cores == flint.ctx.threads == 2
    with granting(1), all_cores() as cores:
        assert cores == flint.ctx.threads == 1


@pytest.mark.parametrize(("busy", "expected"), [(0, 4), (50, 2), (100, 1)])
def test_busy_cores_are_left_alone(four_cores, monkeypatch, busy, expected):
    monkeypatch.setattr("psutil.cpu_percent", lambda seconds: busy)
    with all_cores() as cores:
        assert cores == flint.ctx.threads == expected


def test_overlapping_uses_of_one_core_leave_the_setting_as_it_was(four_cores):
    def most_threads():
        return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    with one_core():
        assert most_threads() == 1
        with all_cores():
            assert most_threads() == 4
    uses = [(Context(), one_core()), (Context(), one_core())]  # as in two threads
    for context, use in uses:
        context.run(use.__enter__)
    for (context, use), left in zip(uses, (1, 4), strict=True):
        context.run(use.__exit__, None, None, None)
        assert most_threads() == left


def test_a_worker_borrows_its_callers_cores_for_large_work_only(four_cores, monkeypatch, tmp_path):
    (tmp_path / "probe.py").write_text(PROBE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sosproof.search.run.worker._idle", idle := [])
    try:
        for limit in (2, 1):
            with threadpool_limits(limit):
                assert run("probe:around", time_limit=60).value == ({1}, {limit}, {1})
    finally:
        for worker in idle:
            worker.stop()
