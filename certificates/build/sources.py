"""The library's written proofs, checked from their .sos files."""

from functools import cache

from sosproof.algebra.files import read_text
from sosproof.certificates.catalog import FOLDER
from sosproof.language.written import check_text
from sosproof.proof import Proof


def source_text(group: str) -> str:
    return read_text(FOLDER / f"{group}.sos")


@cache
def _checked(text: str, group: str) -> list[Proof]:
    return check_text(text, name=f"{group}.sos", folder=FOLDER).require()


def written(group: str, text: str | None = None) -> dict[str, Proof]:
    """The theorems of a group's file, or of an edited copy of it, by name."""
    return {proof.name: proof for proof in _checked(text or source_text(group), group)}
