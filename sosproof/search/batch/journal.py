"""The folder in which a batch keeps each result as it arrives, so that a later run can resume."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sosproof.algebra import InputError, SosproofError
from sosproof.algebra.files import PathLike, reserve_output, write_atomically
from sosproof.answer import Answer
from sosproof.kernel.checking import insist
from sosproof.proof import Proof, loads_one
from sosproof.search.batch.problems import BatchProblem


@dataclass(frozen=True)
class BatchResult(Answer):
    """`status` is "proved", "refuted", "unknown", "error" for bad input, or "crashed"."""

    id: str
    status: str
    details: Mapping[str, Any] = field(default_factory=dict)  # as `Result.to_json` gives them, or the error
    seconds: float = 0.0
    proof: Proof | None = None
    proof_file: str | None = None  # relative to the batch's folder
    resumed: bool = False

    @property
    def _theorems(self) -> Sequence[Proof | None]:
        return [self.proof]

    def to_json(self) -> dict[str, Any]:
        own = {"status": self.status, "seconds": round(self.seconds, 3), "proof_file": self.proof_file}
        return {"id": self.id, **self.details, **own}


def checked_against(proof: Proof, problem: BatchProblem) -> Proof:
    reading = problem.reading()
    return insist(proof, reading.claims, reading.system)


class Journal:
    def __init__(self, folder: PathLike, settings: Mapping[str, Any]) -> None:
        self.folder, self.settings = Path(folder), dict(settings)
        self.path = self.folder / "journal.jsonl"
        self.entries: dict[str, Any] = {}
        try:
            (self.folder / "proofs").mkdir(parents=True, exist_ok=True)
            reserve_output(self.path)
            reserve_output(self.folder / "results.jsonl")
            self.path.touch()
            lines = self.path.read_bytes().splitlines(keepends=True)
        except OSError as error:
            raise InputError(f"cannot keep results in {folder}: {error.strerror}") from error
        for line in lines:
            with suppress(ValueError, KeyError, TypeError):  # a run that was killed may leave half a line
                entry = json.loads(line)
                self.entries[entry["key"]] = entry
        if lines and not lines[-1].endswith(b"\n"):
            self._append("")

    def earlier(self, problem: BatchProblem) -> BatchResult | None:
        """A result that need not be searched for again. A proof is checked anew."""
        with suppress(KeyError, TypeError, OSError, UnicodeError, SosproofError):
            entry = self.entries[problem.key]
            status, file = entry["status"], entry["proof_file"]
            result = BatchResult(problem.id, status, entry["details"], entry["seconds"], None, file, True)
            if status == "proved":
                text = (self.folder / file).read_text("utf-8")  # no input, since a bad one is replaced
                return replace(result, proof=checked_against(loads_one(text), problem))
            repeats = entry["settings"] == self.settings and "died" not in result.details.get("reason", "")
            if status == "refuted" or (status == "unknown" and repeats):
                return result
        return None

    def record(self, problem: BatchProblem, result: BatchResult) -> BatchResult:
        if result.proof:
            stem = re.sub(r"[^A-Za-z0-9_-]+", "_", problem.id)[:60]
            result = replace(result, proof_file=f"proofs/{stem}-{problem.key[:10]}.json")
            assert result.proof and result.proof_file
            result.proof.save(self.folder / result.proof_file)
        entry = {"key": problem.key, "settings": self.settings}
        entry |= {
            name: getattr(result, name) for name in ("id", "status", "seconds", "proof_file", "details")
        }
        self._append(json.dumps(entry))
        return result

    def finish(self, results: Sequence[BatchResult]) -> None:
        write_atomically(
            self.folder / "results.jsonl", "".join(json.dumps(r.to_json()) + "\n" for r in results)
        )

    def _append(self, line: str) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(line.encode() + b"\n")
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}") from error
