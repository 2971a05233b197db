"""Reading and writing users' files, so that none is lost."""

import os
import stat
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from sosproof.algebra.allowance import setting
from sosproof.algebra.errors import InputError

PathLike = str | os.PathLike[str]


class _Ledger(NamedTuple):
    inputs: dict[Hashable, PathLike]
    outputs: dict[Hashable, PathLike]


_ledger = ContextVar[_Ledger | None]("ledger", default=None)


@contextmanager
def keeping_inputs() -> Iterator[None]:
    """Inside the block no file is both read and written, under any of its names."""
    with setting(_ledger, _ledger.get() or _Ledger({}, {})):
        yield


def is_written(path: PathLike) -> bool:
    """Whether it names a file in the proof language, which only people write."""
    return Path(path).suffix.lower() == ".sos"


def note_input(path: PathLike) -> None:
    if (ledger := _ledger.get()) and (identity := _identity(path)):
        if identity in ledger.outputs:
            raise _would_replace(ledger.outputs[identity], path)
        ledger.inputs[identity] = path


def reserve_output(path: PathLike) -> None:
    """Fail before a long search, not after it. An input that is read later fails in its turn."""
    _refuse_loss(path)
    if os.path.isdir(path):
        raise InputError(f"cannot write {path}: it is a folder")
    if not os.path.exists(path) and not os.access(folder := Path(path).parent, os.W_OK):
        raise InputError(f"cannot write {path}: the folder {folder} is missing or read-only")
    if (ledger := _ledger.get()) and (identity := _identity(path)):
        if identity in ledger.outputs:
            raise InputError(f"{path} would be overwritten: give each output its own name")
        ledger.outputs[identity] = path


def read_text(path: PathLike) -> str:
    note_input(path)
    try:
        return Path(path).read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text (byte {error.start}); save it as UTF-8") from error


def unique_keys(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A hook for `json.loads`, which would keep only the last value of a key."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"found the key {key!r} twice")
        found[key] = value
    return found


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Replace the file in one move, so that a failure leaves the old one whole."""
    _refuse_loss(path)
    data = content.encode() if isinstance(content, str) else content
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # a pipe or device must not be replaced
            target.write_bytes(data)
            return
        target = Path(os.path.realpath(target))
        draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
        try:
            draft.write_bytes(data)
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def _refuse_loss(output: PathLike) -> None:
    if (ledger := _ledger.get()) and (identity := _identity(output)) in ledger.inputs:
        raise _would_replace(output, ledger.inputs[identity])
    for name in filter(is_written, (output, os.path.realpath(output))):
        raise InputError(
            f"cannot write {output}: {Path(name).name} is a name for a written proof or problem, "
            "which no output may replace; a proof file ends in .json"
        )


def _would_replace(output: PathLike, source: PathLike) -> InputError:
    return InputError(f"the input {source} would be overwritten as {output}; no output may overwrite it")


def _identity(path: PathLike) -> Hashable | None:
    """The same for all the names of one file. A pipe or device has none, since it holds nothing to lose."""
    try:
        status = os.stat(path)
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    if not stat.S_ISREG(status.st_mode):
        return None
    # Some network drives number no file.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(os.path.realpath(path))
