"""The library's written proofs, checked from their .sos files."""

from functools import cache

from sosproof.algebra.files import read_text
from sosproof.certificates.catalog import FOLDER
from sosproof.language.written import check_text
from sosproof.proof import Proof


@cache
def written(group: str, s: int = 2) -> dict[str, Proof]:
    """The theorems of a group's file by name, with another value in its line `let s = 2` if it has one."""
    text = read_text(FOLDER / f"{group}.sos").replace("\nlet s = 2\n", f"\nlet s = {s}\n")
    return {proof.name: proof for proof in check_text(text, name=f"{group}.sos", folder=FOLDER).require()}
