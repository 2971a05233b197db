"""What one row of the table is made from."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")


class Draw(NamedTuple):
    """The randomness and the size of one input, and a place for its files."""

    rng: np.random.Generator
    is_large: bool
    folder: Path

    def size(self, small: T, large: T) -> T:
        return large if self.is_large else small

    def seed(self) -> int:
        return int(self.rng.integers(2**31))

    def file(self, name: str, text: str = "") -> Path:
        path = Path(tempfile.mkdtemp(dir=self.folder), name)
        path.write_text(text, "utf-8")
        return path

    def table(self, rows: np.ndarray) -> Path:
        path, header = self.file("table.csv"), ",".join(f"c{k}" for k in range(rows.shape[1]))
        np.savetxt(path, rows, "%.6f", ",", header=header, comments="")
        return path


class Peer(NamedTuple):
    name: str
    run: Callable[[], Any]
    imports: str = ""  # what a script that runs it would load
    seconds: float = 0  # for a floor that is stated, and not measured


class Case(NamedTuple):
    """`python` returns False for a wrong answer, and `command` must exit with `status`."""

    input: str
    peer: Peer
    python: Callable[[], Any] | None = None
    command: Sequence[Any] = ()
    status: int = 0


BARE_PYTHON = Peer("`python -c pass`", lambda: None)
