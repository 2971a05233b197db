"""Checking a .sos file, with the files that it imports."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from importlib.resources import files
from pathlib import Path

from sosproof.algebra import InputError, ProofError
from sosproof.algebra.allowance import memory_allowance, time_allowance
from sosproof.algebra.bounds import current_limits
from sosproof.algebra.errors import Exhausted
from sosproof.algebra.files import PathLike, read_text
from sosproof.language.diagnostics import Failure, Source, Span, diagnosed, severity_of, suggestion
from sosproof.language.migration import general_domains
from sosproof.language.names import Names
from sosproof.language.report import Report
from sosproof.language.searching import Searcher
from sosproof.language.statements import Statement, statements
from sosproof.language.theorem import TheoremChecker
from sosproof.proof import Proof, loads

Exports = dict[str, Proof | None]


def check_file(
    path: PathLike,
    *,
    time_limit: float = 60,
    solver: str | None = None,
    progress: Callable[[str], None] | None = None,
) -> Report:
    """Check every step of a written proof.

    `time_limit` is in seconds, for each step that searches, and for all the rest together.
    """
    session = _Session(Searcher(time_limit, solver, progress), [Path(path).resolve()])
    return _FileChecker(session, str(path), Path(path).parent).check(read_text(path))


def check_text(
    text: str,
    name: str = "<text>",
    folder: PathLike | None = None,
    *,
    time_limit: float = 60,
    solver: str | None = None,
) -> Report:
    """The same for the text of a file. Its imports are looked for in `folder`, and in the library."""
    beside = None if folder is None else Path(folder)
    return _FileChecker(_Session(Searcher(time_limit, solver), []), name, beside).check(text)


@dataclass
class _Session:
    """What the files of one run share."""

    searcher: Searcher
    open_files: list[Path]
    imported: dict[Path, Exports] = field(default_factory=dict)
    is_exhausted: bool = False


class _FileChecker:
    def __init__(self, session: _Session, name: str, folder: Path | None) -> None:
        self.session, self.folder, self.report = session, folder, Report(name)
        self.names = Names()
        self.theorems: dict[str, list[Proof | None]] = {}
        self.own: set[str] = set()

    def check(self, text: str) -> Report:
        source = Source(self.report.file, re.sub("\r\n?", "\n", text.removeprefix("\ufeff")))
        seconds = self.session.searcher.time_limit
        with time_allowance(seconds), memory_allowance(current_limits().memory, len(text)):
            for statement, body in _grouped(statements(source)):
                try:
                    self._statement(statement, body)
                except (Failure, ProofError, InputError, RecursionError, Exhausted) as error:
                    self._record(error, statement.span)
                    self.session.is_exhausted |= isinstance(error, Exhausted)
                if self.session.is_exhausted:
                    break
        if not self.report.theorems and not self.report.errors:
            self._record(Failure("the file has no theorem", severity="unreadable"), Span(source, 0, ""))
        return self.report

    def _record(self, error: Exception, span: Span) -> None:
        self.report.diagnostics.append(diagnosed(error, span))

    def _statement(self, statement: Statement, body: Sequence[Statement]) -> None:
        if statement.keyword == '"':
            self.report.description = f"{self.report.description}\n{statement.description}".strip()
            return
        tree = statement.parse()
        if tree.data == "theorem":
            self._theorem(statement, str(tree.children[1]), body)
        elif tree.data == "import":
            for token in tree.children:
                self._import(statement.place(token))
        elif tree.data == "declaration":
            self.names.declare(statement, tree)
        elif tree.data == "let":
            self.names.abbreviate(statement, tree)
        else:
            message = f"`{statement.keyword}` belongs in a theorem; start one with `theorem NAME`"
            raise Failure(message, severity="unreadable")

    def _theorem(self, header: Statement, name: str, body: Sequence[Statement]) -> None:
        if name in self.own:
            self._record(Failure(f"the file has a theorem {name} already"), header.span)
        checker = TheoremChecker(name, self.names.copy(), self.theorems, self.session.searcher)
        theorem = checker.check(header, body)
        self.session.is_exhausted |= checker.is_exhausted
        self.report.theorems.append(theorem)
        self.report.diagnostics += checker.diagnostics
        self.theorems[name] = [theorem.proof]
        self.own.add(name)

    def _import(self, span: Span) -> None:
        path = self._located(span)
        if path.resolve() in self.session.open_files:
            raise Failure(f"{path.name} imports itself, by way of this file", span)
        for name, proof in self._exports(path, span).items():
            self.theorems[f"{path.stem}.{name}"] = [proof]
            if name not in self.own and proof not in self.theorems.setdefault(name, []):
                self.theorems[name].append(proof)

    def _located(self, span: Span) -> Path:
        if span.text.startswith('"'):
            return (self.folder or Path()) / span.text.strip('"').replace("\\", "/")
        beside = [self.folder / f"{span.text}.sos"] if self.folder else []
        beside = [path for path in beside if path.resolve() not in self.session.open_files[-1:]]
        library = Path(str(files("sosproof.certificates")))
        for path in [*beside, library / "frozen" / f"{span.text}.json", library / f"{span.text}.sos"]:
            if path.is_file():
                return path
        hint = suggestion(span.text, (path.stem for path in library.glob("frozen/*.json")))
        message = f"there is no {span.text}.sos beside this file, and no such entry in the library{hint}"
        raise Failure(message, span, severity="unreadable")

    def _exports(self, path: Path, span: Span) -> Exports:
        session, key = self.session, path.resolve()
        if key not in session.imported and path.suffix.lower() == ".json":
            try:
                session.imported[key] = {p.name or path.stem: p for p in _frozen(read_text(path))}
            except ProofError as error:
                raise Failure(f"{path}: {error}", span, severity=severity_of(error)) from None
        elif key not in session.imported:
            text = read_text(path)
            session.open_files.append(key)
            report = _FileChecker(session, str(path), path.parent).check(text)
            session.open_files.pop()
            self.report.diagnostics += report.errors
            session.imported[key] = {theorem.name: theorem.proof for theorem in report.theorems}
        return session.imported[key]


_frozen = lru_cache(maxsize=16)(partial(loads, migration=general_domains))


def _grouped(all_statements: Iterator[Statement]) -> list[tuple[Statement, list[Statement]]]:
    """Each theorem with its body, and the statements outside of theorems."""
    groups: list[tuple[Statement, list[Statement]]] = []
    for statement in all_statements:
        in_theorem = groups and groups[-1][0].keyword in ("theorem", "lemma")
        if in_theorem and statement.keyword not in ("theorem", "lemma", "import"):
            groups[-1][1].append(statement)
        else:
            groups.append((statement, []))
    return groups
