"""`sosproof.check`, for proof files and written proofs alike."""

from typing import Any

from sosproof.algebra.allowance import time_allowance
from sosproof.algebra.errors import OutOfTime, UnfinishedCheck
from sosproof.algebra.files import PathLike, is_written
from sosproof.kernel.checking import insist, select
from sosproof.language.migration import general_domains
from sosproof.proof import Proof, load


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
    The whole check gets `time_limit` seconds. A file that ends in .sos is a written proof, whose `sos`
    steps get as long again, each.
    """
    try:
        with time_allowance(time_limit):
            if is_written(path):
                from sosproof.language.written import check_file

                proofs = check_file(path, time_limit=time_limit).require()
            else:
                proofs = load(path, general_domains)
            return insist(select(proofs, theorem), claim, assume, variables)
    except OutOfTime as error:
        raise UnfinishedCheck(str(error)) from None
