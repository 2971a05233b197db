"""Places in a written proof, and what is said about them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Literal, NamedTuple

from sosproof.algebra.errors import Exhausted, InputError, OutOfTime
from sosproof.algebra.point_text import point_record

Status = Literal["proved", "unknown", "invalid", "unreadable"]
Severity = Literal["note", "unknown", "invalid", "unreadable"]
Details = Sequence[tuple[str, str]]
_WIDTH = 120  # of the part of a long line that a message quotes


@dataclass(frozen=True)
class Source:
    name: str
    text: str

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]


class Span(NamedTuple):
    """`text` is what stands at `start`, with comments blanked out."""

    source: Source
    start: int
    text: str

    def part(self, start: int, end: int | None = None) -> Span:
        return Span(self.source, self.start + start, self.text[start:end].rstrip())

    @property
    def line(self) -> int:
        return bisect_right(self.source.line_starts, self.start)

    @property
    def column(self) -> int:
        return self.start - self.source.line_starts[self.line - 1] + 1

    @property
    def words(self) -> str:
        return " ".join(self.text.split())

    def quoted(self) -> list[str]:
        """The line, with the span underlined."""
        text, first = self.source.text, self.start - min(self.column - 1, _WIDTH // 2)
        line = text[first : first + _WIDTH].partition("\n")[0]
        before, marked = (
            line[: self.start - first],
            line[: self.start - first + len(self.text.partition("\n")[0])],
        )
        indent = len(before.expandtabs(4))
        underline = "^" * max(1, len(marked.rstrip().expandtabs(4)) - indent)
        return [f"{self.line:>5} | {line.expandtabs(4).rstrip()}", f"      | {' ' * indent}{underline}"]


class Failure(Exception):
    """Ends the check of one statement. The checker records it, and goes on with the next."""

    def __init__(
        self, message: str, span: Span | None = None, details: Details = (), severity: Severity = "invalid"
    ) -> None:
        super().__init__(message)
        self.message, self.span, self.details, self.severity = message, span, list(details), severity
        self.counterexample: dict[str, Any] | None = None


class Skipped(Exception):
    """The statement rests on something whose failure is reported already."""


@dataclass(frozen=True)
class Diagnostic:
    severity: Severity
    span: Span
    message: str
    theorem: str = ""
    step: str = ""
    details: Details = ()
    counterexample: dict[str, Any] | None = None

    def __str__(self) -> str:
        word = self.severity if self.severity in ("note", "unknown") else "error"
        step = self.step and ("the conclusion" if self.step == "show" else f"step {self.step}")
        within = " of ".join(filter(None, [step, self.theorem])) if word != "note" else ""
        place = f"{self.span.source.name}:{self.span.line}:{self.span.column}"
        lines = [f"{place}: {word}: {f'in {within}: ' if within else ''}{self.message}"]
        lines += self.span.quoted() if word != "note" else []
        width = max((len(heading) for heading, _ in self.details), default=0) + 1
        return "\n".join([*lines, *(f"  {heading + ':':<{width}} {text}" for heading, text in self.details)])

    def to_json(self) -> dict[str, Any]:
        return {
            "severity": self.severity,
            "file": self.span.source.name,
            "line": self.span.line,
            "column": self.span.column,
            "theorem": self.theorem or None,
            "step": self.step or None,
            "message": self.message,
            "details": [list(detail) for detail in self.details],
            "counterexample": self.counterexample and point_record(self.counterexample),
        }


def diagnosed(error: Exception, span: Span, theorem: str = "", step: str = "") -> Diagnostic:
    """What is said of the error. It is placed at `span`, unless it has a place of its own."""
    if isinstance(error, Failure):
        place, point = error.span or span, error.counterexample
        return Diagnostic(error.severity, place, error.message, theorem, step, error.details, point)
    message = "this statement is nested too deeply" if isinstance(error, RecursionError) else str(error)
    message += "; the rest of the file is not checked" if isinstance(error, Exhausted) else ""
    return Diagnostic(severity_of(error), span, message, theorem, step)


def severity_of(error: Exception) -> Severity:
    if isinstance(error, OutOfTime):
        return "unknown"
    return "unreadable" if isinstance(error, InputError | Exhausted | RecursionError) else "invalid"


def suggestion(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word, list(known), n=1, cutoff=0.7)
    return f"; did you mean {close[0]}?" if close else ""
