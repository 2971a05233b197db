"""A theorem about the user's data, with what it takes to trust that it says something."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from sklearn.utils.validation import check_is_fitted

from sosproof.algebra import Hypothesis, Polynomial, ProofError, substitute
from sosproof.algorithms.common.progress import Progress
from sosproof.algorithms.common.validation import Rows
from sosproof.answer import Answer
from sosproof.kernel.messages import brief
from sosproof.proof import Proof


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Answer):
    """A kernel-checked theorem about some rows of a data set.

    `guarantee` says in one sentence what `proof` shows, and `bound` is the number in it. `rows` are the
    rows covered, counted from 0. `checks` verify the estimator's outputs.

    `feasible_point` meets every hypothesis exactly, so the theorem is not vacuous; the constructor
    raises ProofError otherwise. For a "for all" hypothesis, one of the `witnesses` proves that it does.
    """

    proof: Proof
    guarantee: str
    rows: Rows
    feasible_point: Mapping[str, Fraction]
    bound: Fraction
    checks: tuple["Certificate", ...] = ()
    witnesses: tuple[Proof, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        for hypothesis in self.proof.assumptions:
            if not self._is_met(hypothesis):
                raise ProofError(f"the feasible point does not meet {brief(hypothesis)}")

    def _is_met(self, hypothesis: Hypothesis) -> bool:
        if not hypothesis.for_all:
            return hypothesis.relation.holds(self.feasible_point)
        values = {v: Polynomial.of(self.feasible_point[v.name]) for v in hypothesis.free_symbols}
        needed = substitute(hypothesis.relation.polynomial, values)
        return any(
            not w.hypotheses and w.claim.polynomial == needed and w.claim.kind == hypothesis.relation.kind
            for w in self.witnesses
        )

    @property
    def proofs(self) -> list[Proof]:
        """Every theorem in it, the main one last."""
        return [*(proof for check in self.checks for proof in check.proofs), *self.witnesses, self.proof]

    @property
    def _theorems(self) -> Sequence[Proof | None]:
        return self.proofs

    def __str__(self) -> str:
        return "\n".join([self.guarantee, *(f"  - {check.guarantee}" for check in self.checks)])

    def __repr__(self) -> str:
        return f"<Certificate on {len(self.rows)} rows: {self.guarantee}>"


class CertifiedMixin:
    """An estimator's `certificate_`, made by `_certify` on first use. Fitting sets `_certificate` to None."""

    _certificate: Certificate | None
    verbose: bool | None

    def _certify(self, progress: Progress) -> Certificate:
        raise NotImplementedError

    @property
    def certificate_(self) -> Certificate:
        """A kernel-checked theorem about the fitted data. It is made on first use, which takes time."""
        check_is_fitted(self)
        if self._certificate is None:
            with Progress(type(self).__name__, self.verbose) as progress:
                self._certificate = self._certify(progress)
        return self._certificate

    def __dir__(self) -> list[str]:
        # scikit-learn's own `dir`, and its display in a notebook, read every attribute that is listed.
        unmade = getattr(self, "_certificate", None) is None
        return [n for n in object.__dir__(self) if not (unmade and n == "certificate_") and hasattr(self, n)]


def rows_covered(rows: Rows, total: int) -> str:
    """Words for the rows that a guarantee is about."""
    return f"the {total} rows" if len(rows) == total else f"a subsample of {len(rows)} of the {total} rows"
