"""How many cores a computation may use, and lending them to large work.

A worker runs on one thread, so that a search repeats itself exactly and small work pays for no threads.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_SECONDS_TO_WATCH = 0.1  # the system counts busy time in hundredths
_granted: ContextVar[int | None] = ContextVar("cores", default=None)
_changes, _changing = list[Any](), threading.Lock()


def allowed_cores() -> int:
    """The least of the caller's CPU affinity, thread variables and `threadpool_limits`."""
    if (granted := _granted.get()) is not None:
        return granted
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    settings = (os.environ.get(name, "").partition(",")[0].strip() for name in THREAD_VARIABLES)
    counts += [int(setting) for setting in settings if setting.isdecimal()]
    if "threadpoolctl" in sys.modules:  # or else nobody has set a limit with it
        counts += [pool.num_threads for pool in _blas().lib_controllers]
    return min(filter(None, counts))


@contextmanager
def granting(cores: int) -> Iterator[None]:
    """Fix what `allowed_cores` says: a worker is granted its caller's, and a problem of a batch one."""
    token = _granted.set(cores)
    try:
        yield
    finally:
        _granted.reset(token)


@contextmanager
def all_cores() -> Iterator[int]:
    """Let FLINT, and each BLAS that is already loaded, use the allowed cores that are idle.

    It gives their number. Finding it takes a tenth of a second, so this is for work of seconds.
    """
    import flint  # the caller starts its worker before it loads any library

    cores, before = allowed_cores(), flint.ctx.threads
    if cores == 1 or (cores := min(cores, _idle_cores())) == 1:
        yield cores
        return
    flint.ctx.threads = cores
    try:
        with _blas_threads(cores):
            yield cores
    finally:
        flint.ctx.threads = before


def _idle_cores() -> int:
    """BLAS's threads spin as they wait, so on cores that are busy `eigh` takes ten times as long."""
    import psutil

    return max(
        1, round(int(psutil.cpu_count() or 1) * (1 - float(psutil.cpu_percent(_SECONDS_TO_WATCH)) / 100))
    )


@contextmanager
def one_core() -> Iterator[None]:
    """Keep BLAS to one thread, as a worker does. `all_cores` inside it still has the caller's.

    NumPy and SciPy each have a pool, and small work that goes from one to the other waits on both.
    """
    with granting(allowed_cores()), _blas_threads(1):
        yield


@contextmanager
def _blas_threads(count: int) -> Iterator[None]:
    """The setting is the whole process's. So whichever thread ends first, the latest change is undone."""
    with _changing:
        _changes.append(_blas().limit(limits=count))
    try:
        yield
    finally:
        with _changing:
            _changes.pop().restore_original_limits()


def _blas() -> Any:
    return _blas_among(len(sys.modules))


@lru_cache(maxsize=1)
def _blas_among(modules: int) -> Any:
    """Finding the libraries takes milliseconds, so it is done again only after an import."""
    from threadpoolctl import ThreadpoolController

    found = ThreadpoolController().select(user_api="blas")
    # Some wheels bring a BLAS that was built without threads, and its 1 is no wish of the caller's.
    threaded = [
        p["filepath"] for p in found.info() if p.get("threading_layer") not in ("disabled", "sequential")
    ]
    return found.select(filepath=threaded)
