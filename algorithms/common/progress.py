"""What a long fit is doing, on standard error."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack

from sosproof.search.run.progress import on_a_terminal


class Progress(ExitStack):
    """A context that reports the steps of a fit.

    With `verbose=None` a terminal shows the current step on one line, which vanishes at the end,
    and anything else shows nothing. True prints every step with its time, and False is silent.
    """

    def __init__(self, title: str, verbose: bool | None = None) -> None:
        super().__init__()
        self._title, self._verbose, self._start = title, verbose, time.monotonic()
        self._show: Callable[[str], None] | None = None

    def __enter__(self) -> "Progress":
        if self._verbose is None:
            self._show = self.enter_context(on_a_terminal(self._title))
        return self

    def step(self, doing: str) -> None:
        if self._show:
            self._show(doing)
        elif self._verbose:
            seconds = time.monotonic() - self._start
            print(f"{self._title} [{seconds:.1f} s] {doing}", file=sys.stderr, flush=True)
