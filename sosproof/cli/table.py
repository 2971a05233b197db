"""A CSV file as a table of numbers. What could be read two ways is refused, with the fix."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from sosproof.algebra import InputError
from sosproof.algebra.allowance import collector_paused
from sosproof.algebra.files import note_input
from sosproof.cli.summary_rows import Floats, computed_summaries, labelled_summaries

MAX_BYTES = 200_000_000
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_PLAIN_CHARACTERS = re.compile(r"[-+.0-9eE]*")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_HUNDREDS = re.compile(r"[+-]?[1-9][0-9]{2}")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"}
_DIVIDER = re.compile(r"[,;\t]")


@dataclass(frozen=True)
class Table:
    """The cells of a file as text, with the line on which each row ends."""

    path: Path
    names: list[str]
    unnamed: list[str]
    rows: list[list[str]]
    lines: list[int]
    delimiter: str

    def position(self, name: str) -> int:
        if name not in self.names:
            raise InputError(f"{self.path} has no column {name!r}; it has {', '.join(map(repr, self.names))}")
        return self.names.index(name)

    def numbers(self, names: Sequence[str], decimal: str | None = None) -> pd.DataFrame:
        """The named columns as floats, indexed by line."""
        positions = {name: self.position(name) for name in names}
        cells = {name: self._columns[j] for name, j in positions.items()}
        plain = {name: own for name, j in positions.items() if (own := self._plain[j]) is not None}
        for name in (name for name in positions if name not in plain):
            cells[name] = column = [cell.replace("\u2212", "-") for cell in cells[name]]
            for line, cell in zip(self.lines, column, strict=True):
                if not _NUMBER.fullmatch(cell):
                    raise self._error(line, name, self._why_not_a_number(line, name, cell))
        mark = decimal or self._decimal_mark(cells)
        values = {
            name: plain[name] if name in plain and mark == "." else self._floats(name, column, mark)
            for name, column in cells.items()
        }
        frame = pd.DataFrame(values, index=pd.Index(self.lines, name="line"))

        def units(rows: Iterable[int]) -> Floats:
            return np.array([[_unit(column[k]) for column in cells.values()] for k in rows])

        with np.errstate(all="ignore"):
            self.refuse_summaries(computed_summaries(self.labels, frame, units))
        return frame

    @cached_property
    def _columns(self) -> list[Sequence[str]]:
        return list(zip(*self.rows, strict=True))

    @cached_property
    def _plain(self) -> list[Floats | None]:
        """The values of each column that holds only finite numbers as Python writes them."""
        return list(map(_plain_numbers, self._columns))

    @cached_property
    def labels(self) -> list[pd.Series]:
        """The columns that hold words, with their numbers blanked."""
        others = (c for c, values in zip(self._columns, self._plain, strict=True) if values is None)
        columns = (c for c in others if not all(map(_NUMBER.fullmatch, c)))
        words = (["" if _NUMBER.fullmatch(cell) else cell for cell in column] for column in columns)
        return [pd.Series(column, self.lines, dtype=object) for column in words]

    def refuse_summaries(self, found: Iterable[tuple[int, str]]) -> None:
        line, label = min(found, key=lambda pair: (pair[0], not pair[1]), default=(0, ""))
        if label:
            fix = "delete it or, if it is data, change its label"
            raise InputError(
                f"{self.path}, line {line}: the row {label[:40]!r} is a summary, not data: {fix}"
            )
        if line:
            raise InputError(
                f"{self.path}, line {line}: this row is the sum of other rows, not data: delete it"
            )

    def _decimal_mark(self, cells: dict[str, Sequence[str]]) -> str:
        """The mark that some cell proves to be decimal. 1,234 proves nothing: it may be 1234."""
        doubtful = None
        for name, column in cells.items():
            if not re.search("[.,]", "".join(column)):
                continue
            # 950 beside 1.000 is not how one program writes decimals, even between commas.
            points_may_group = self.delimiter != "," or any(map(_HUNDREDS.fullmatch, column))
            for line, cell in zip(self.lines, column, strict=True):
                if "," in cell or "." in cell:
                    if not _GROUPED.fullmatch(cell):
                        return "," if "," in cell else "."
                    if "," in cell or points_may_group:
                        doubtful = doubtful or (line, name, cell)
        if doubtful:
            line, name, cell = doubtful
            mark = "," if "," in cell else "."
            fix = f"pass --decimal '{mark}' for a decimal mark, or save the file without thousands separators"
            raise self._error(line, name, f"{cell!r} can be read two ways: {fix}")
        return "."

    def _floats(self, name: str, column: Sequence[str], mark: str) -> Floats:
        other = {".": ",", ",": "."}[mark]
        for k in (k for k, cell in enumerate(column) if other in cell):
            fix = "use one decimal mark throughout, and no thousands separators"
            raise self._error(
                self.lines[k], name, f"{column[k]!r} does not fit the decimal mark {mark!r}: {fix}"
            )
        values = np.array([float(cell.replace(",", ".")) for cell in column])
        for k in np.flatnonzero(np.isinf(values)).tolist():
            raise self._error(self.lines[k], name, f"{column[k]!r} is too large")
        return values

    def _why_not_a_number(self, line: int, name: str, cell: str) -> str:
        if line == self.lines[0] and not any(map(_NUMBER.fullmatch, self.rows[0])):
            fix = f"If it is the header, pass --skip {line - 1}; if it holds units, delete it"
            if any(map(_NUMBER.fullmatch, self.rows[-1])):
                return f"this row has no numbers. {fix}"
        if cell.lower() in _MISSING:
            return f"the value is missing ({cell!r}): fill it in or delete the row"
        if any(character.isdigit() for character in cell):
            plain = "write it without units or thousands separators"
            return f"{cell[:40]!r} is not a plain number: {plain}, or pass --ignore {name!r}"
        return f"{cell[:40]!r} is text, not a number: correct it, or pass --ignore {name!r}"

    def _error(self, line: int, name: str, cause: str) -> InputError:
        return InputError(f"{self.path}, line {line}, column {name!r}: {cause}")


@collector_paused()
def read_table(
    path: Path,
    *,
    encoding: str = "utf-8-sig",
    delimiter: str | None = None,
    skip: int = 0,
    header: bool = True,
) -> Table:
    """Read the cells. Empty rows and columns, and titles of one cell above the header, are dropped."""
    lines = io.StringIO(_text(path, encoding), newline="").readlines()[skip:]
    delimiter = {"tab": "\t", "\\t": "\t"}.get(delimiter or "", delimiter) or _delimiter(lines)
    if len(delimiter) > 1 or delimiter in '"\r\n':
        raise InputError(f"--delimiter must be one character or 'tab', not {delimiter!r}")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        records = [(reader.line_num + skip, list(map(str.strip, row))) for row in reader]
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num + skip}: {error}; check its quotation marks"
        ) from None
    records = [(line, row) for line, row in records if any(row)]
    if header:
        wide = (i for i, (_, row) in enumerate(records) if sum(map(bool, row)) > 1)
        first = next(wide, 0)
        # A lone number is a row of data with gaps, not a title.
        if not any(_NUMBER.fullmatch("".join(row)) for _, row in records[:first]):
            records = records[first:]
    if len(records) <= header:
        raise InputError(f"{path} has no rows of data")
    width = len(records[0][1])
    for line, row in records:
        if any(row[width:]):
            raise InputError(
                f"{path}, line {line}: {len(row)} cells, but line {records[0][0]} has {width}. Look for an "
                f"unquoted {delimiter!r} in a cell, or pass --skip for the lines above the header"
            )
        row.extend([""] * (width - len(row)))
    used = [j for j in range(width) if any(row[j] for _, row in records)]
    rows = [row if len(row) == len(used) else [row[j] for j in used] for _, row in records]
    cells = rows.pop(0) if header else [f"x{j + 1}" for j in range(len(used))]
    names = _names(path, records[0][0], cells)
    unnamed = [name for name, cell in zip(names, cells, strict=True) if not cell]
    table = Table(path, names, unnamed, rows, [line for line, _ in records[header:]], delimiter)
    table.refuse_summaries(labelled_summaries(table.labels))
    return table


def _plain_numbers(column: Sequence[str]) -> Floats | None:
    if not _PLAIN_CHARACTERS.fullmatch("".join(column)):  # float also takes nan, 1_000 and other scripts
        return None
    try:
        values = np.fromiter(map(float, column), float, len(column))
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def _unit(cell: str) -> float:
    """The value of a number's last digit."""
    number, _, exponent = cell.replace(",", ".").lower().partition("e")
    decimals = len(number.partition(".")[2])
    return float(f"1e{exponent or 0}") * 0.1**decimals


def _text(path: Path, encoding: str) -> str:
    note_input(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB")
        text = path.read_text(encoding=encoding)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is not a known text encoding") from None
    except UnicodeError:
        text = None
    if text is None or "\0" in text:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig')} text: save it as CSV UTF-8, "
            "or pass --encoding (such as cp1252 or utf-16)"
        )
    return text


def _delimiter(lines: Sequence[str]) -> str:
    """A tab or semicolon that is on most lines, since a comma may be a decimal mark."""
    sample = [re.sub(r'"[^"]*"', "", line) for line in lines[:200] if _DIVIDER.search(line)]
    return next((mark for mark in "\t;" if 2 * sum(mark in line for line in sample) > len(sample)), ",")


def _names(path: Path, line: int, cells: list[str]) -> list[str]:
    if 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > sum(map(bool, cells)):
        raise InputError(
            f"{path}, line {line}: the header holds numbers. Add column names, or pass --no-header"
        )
    names = [" ".join(cell.split()) or f"unnamed{j + 1}" for j, cell in enumerate(cells)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{path}, line {line}: {count} columns are named {name!r}: rename them")
    return names
