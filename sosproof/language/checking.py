"""`sosproof.check`, for proof files and written proofs alike."""

from typing import Any

from sosproof.algebra.files import PathLike, is_written
from sosproof.kernel import Proof
from sosproof.kernel.checking import insist, load, select


def check(
    path: PathLike,
    claim: Any = None,
    assume: Any = None,
    *,
    variables: Any = (),
    theorem: str | None = None,
    time_limit: float = 60,
) -> Proof:
    """Recompute a file's proofs and return its last theorem, or the one named. Raises ProofError.

    With `claim` and `assume` it also insists that the theorem is that claim, from those hypotheses
    and no others. They are read as `prove` reads them, with `variables`, whatever the file declares.
    A file that ends in .sos is a written proof, whose `sos` steps get `time_limit` each.
    """
    if is_written(path):
        from sosproof.language.written import check_file

        proofs = check_file(path, time_limit=time_limit).require()
    else:
        proofs = load(path)
    return insist(select(proofs, theorem), claim, assume, variables)
