"""Showing on a terminal what a long run is doing."""

import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 0.5  # so that a quick run does not flicker


@contextmanager
def on_a_terminal(title: str) -> Iterator[Callable[[str], None]]:
    """A function that shows the current activity and the time so far, on one line that vanishes at the end.

    It shows nothing unless standard error is a terminal, and this is the program's main thread.
    """
    watched = threading.current_thread() is threading.main_thread() and sys.stderr and sys.stderr.isatty()
    if not watched or multiprocessing.parent_process() or not _showing.acquire(blocking=False):
        yield lambda _: None
        return
    try:
        with _line(title) as show:
            yield show
    finally:
        _showing.release()


_showing = threading.Lock()  # a run within a run leaves the line to the outer one


@contextmanager
def _line(title: str) -> Iterator[Callable[[str], None]]:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    line = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, ended = line.add_task(title), threading.Event()

    def display() -> None:
        if not ended.wait(_QUIET_SECONDS):
            with line:
                ended.wait()

    thread = threading.Thread(target=display, daemon=True)
    thread.start()
    try:
        yield lambda activity: line.update(task, description=f"{title}: {activity}")
    finally:
        ended.set()
        thread.join()
