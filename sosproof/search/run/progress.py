"""Showing on a terminal what a long run is doing."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 0.5  # so that a quick run does not flicker
_showing = threading.Lock()  # a run within a run leaves the line to the outer one


def _is_in_a_pool() -> bool:
    return "multiprocessing" in sys.modules and bool(sys.modules["multiprocessing"].parent_process())


@contextmanager
def on_a_terminal(title: str) -> Iterator[Callable[[str], None]]:
    """A function that shows the current activity and the time so far, on one line that vanishes at the end.

    It shows nothing unless standard error is a terminal, and this is the program's main thread.
    """
    watched = threading.current_thread() is threading.main_thread() and sys.stderr and sys.stderr.isatty()
    if not watched or _is_in_a_pool() or _showing.locked():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    line = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, delay = line.add_task(title), threading.Timer(_QUIET_SECONDS, line.start)
    with _showing:
        delay.start()
        try:
            yield lambda activity: line.update(task, description=f"{title}: {activity}")
        finally:
            delay.cancel()
            delay.join()
            line.live.stop()
