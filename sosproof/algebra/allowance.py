"""Bounds on the time and memory of a whole job, where `bounds` has those on one operation.

The algebra's loops call `check_allowances`, so a job is stopped from within, in any thread and on any
system. An allowance can only stop a job: it plays no part in a verdict.
"""

import gc
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from math import inf
from numbers import Real
from time import monotonic
from typing import Any, TypeVar

from sosproof.algebra.errors import InputError, OutOfMemory, OutOfTime

T = TypeVar("T")
LEAST_SECONDS = 0.5  # so that even the shortest time limit lets a small input be read, and its faults named
_SECONDS_BETWEEN_LOOKS = 0.05  # at the memory; a quick job never looks, and so never imports psutil
_BYTES_FOR_A_CHARACTER = 200  # of a file; replaying a real proof takes 30 to 70


@dataclass
class _Allowance:
    seconds: float = inf
    deadline: float = inf
    megabytes: float = inf
    room: float = inf  # in bytes, above what the process held at the first look
    first_held: int | None = None
    next_look: float = inf


_current = ContextVar[_Allowance | None]("allowance", default=None)


def require_time_limit(seconds: float) -> None:
    if not isinstance(seconds, Real) or not seconds > 0:
        raise InputError(f"time_limit must be a positive number of seconds, not {seconds!r}")


@contextmanager
def time_allowance(seconds: float) -> Iterator[None]:
    """Raises OutOfTime inside the block once it has run that long. Of two, the outer one counts."""
    require_time_limit(seconds)
    with _shared() as allowance:
        if allowance.seconds < inf:
            yield
            return
        allowance.seconds, allowance.deadline = seconds, monotonic() + max(float(seconds), LEAST_SECONDS)
        try:
            yield
        finally:
            allowance.seconds = allowance.deadline = inf


@contextmanager
def memory_allowance(megabytes: int, characters: int) -> Iterator[None]:
    """Raises OutOfMemory once the process has grown by more than that, and what a file so long may need.

    A file that another one imports adds its share to the outer allowance.
    """
    with _shared() as allowance:
        if allowance.room < inf:
            allowance.room += _BYTES_FOR_A_CHARACTER * characters
            yield
            return
        allowance.megabytes, allowance.room = megabytes, 1e6 * megabytes + _BYTES_FOR_A_CHARACTER * characters
        allowance.first_held, allowance.next_look = None, monotonic() + _SECONDS_BETWEEN_LOOKS
        try:
            yield
        finally:
            allowance.room = allowance.next_look = inf


@contextmanager
def unmetered() -> Iterator[None]:
    """For work that is not charged to the job, such as a search with a time limit of its own."""
    if (allowance := _current.get()) is None:
        yield
        return
    token, start = _current.set(None), monotonic()
    held = None if allowance.first_held is None else _held()
    try:
        yield
    finally:
        _current.reset(token)
        allowance.deadline += monotonic() - start
        allowance.room += 0 if held is None else max(0, _held() - held)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that builds many objects and no cycles, where each pass would take longer than the last."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def seconds_left() -> float:
    """Of the time allowance, for a search that is part of the job."""
    return max((_current.get() or _Allowance()).deadline - monotonic(), LEAST_SECONDS)


def check_allowances() -> None:
    if (allowance := _current.get()) is None:
        return
    if (now := monotonic()) > allowance.deadline:
        raise OutOfTime(f"the time limit of {allowance.seconds:g} s was reached")
    if now > allowance.next_look:
        held = _held()
        allowance.first_held = allowance.first_held or held
        if held - allowance.first_held > allowance.room:
            raise OutOfMemory(
                f"the file needs more than {allowance.megabytes:,} MB beyond its length's share, which is "
                "the limit; raise it with --limit memory=N or sosproof.limits(memory=N)"
            )
        allowance.next_look = now + _SECONDS_BETWEEN_LOOKS


def _shared() -> AbstractContextManager[_Allowance]:
    return setting(_current, _current.get() or _Allowance())


@contextmanager
def setting(variable: ContextVar[Any], value: T) -> Iterator[T]:
    """The variable has that value inside the block."""
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


def _held() -> int:
    import psutil

    return int(psutil.Process().memory_info().rss)
