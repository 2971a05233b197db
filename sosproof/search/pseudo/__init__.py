"""`sosproof.pseudo_distribution`: solve the relaxation, and prove what it shows."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sosproof.algebra import InputError
from sosproof.algebra.allowance import collector_paused, time_allowance
from sosproof.algebra.errors import OutOfTime
from sosproof.algebra.numbers import require_positive
from sosproof.answer import Answer
from sosproof.moments import (
    CompiledProgram,
    Infeasible,
    MomentProgram,
    PseudoDistribution,
    SolverFailure,
    Unbounded,
    relaxation,
)
from sosproof.search.run import worker
from sosproof.search.run.budget import READING, TIME_IS_UP
from sosproof.search.run.options import check_search_options

if TYPE_CHECKING:
    from sosproof.proof import Proof
    from sosproof.search.certificate.bound import ProvedBound

__all__ = ["Infeasible", "ProvablePseudoDistribution", "Unbounded", "pseudo_distribution"]
_VERDICTS = "sosproof.search.pseudo.verdicts"  # only the worker needs to import it


@dataclass(frozen=True, eq=False, repr=False)
class ProvablePseudoDistribution(PseudoDistribution, Answer):
    """A pseudo-distribution that proves its bound when first asked, within `time_limit` seconds."""

    time_limit: float = 60

    @cached_property
    def proved(self) -> ProvedBound | None:
        from sosproof.search.certificate.bound import best_bound

        solved = PseudoDistribution(self.compiled, self.moments, self.solution, coarser=self.coarser)
        proved: ProvedBound | None = worker.run(best_bound, solved, time_limit=self.time_limit).value
        return proved

    @property
    def bound(self) -> Fraction | None:
        """A proved bound on the objective: from below for a minimum, from above for a maximum."""
        return self.proved.bound if self.proved else None

    @property
    def proof(self) -> Proof | None:
        return self.proved.proof if self.proved else None

    @property
    def _theorems(self) -> Sequence[Proof | None]:
        return [self.proof]

    def __bool__(self) -> bool:
        return True  # it was found; only `bound`, `proof` and `save` start the search for a proof


def pseudo_distribution(
    constraints: Any = (),
    degree: int | None = None,
    minimize: Any = None,
    maximize: Any = None,
    *,
    expectations: Any = (),
    psd: Sequence[Any] = (),
    products: int | None = None,
    sparsity: str | None = None,
    term_rounds: int | None = None,
    cliques: Sequence[Any] | None = None,
    variables: Any = (),
    scaling: Any = None,
    solver: str | None = None,
    tolerance: float | None = None,
    time_limit: float = 60,
    memory_limit: float | None = None,
) -> ProvablePseudoDistribution:
    """A pseudo-distribution of this degree that satisfies the constraints, and is best for the objective.

    The arguments up to `scaling` are those of `sosproof.moments.relaxation`; a `MomentProgram` may stand
    in their place. Raises `Infeasible` if there is none, `Unbounded` if none is best, and `SolverFailure`
    if no answer stands up to a check in time.

    >>> E = pseudo_distribution(["x**2 == 1", "y**2 == 1"], degree=4, minimize="x*y")
    >>> round(E("x*y"), 6), round(float(E.bound), 6)
    (-1.0, -1.0)
    """
    started = time.monotonic()
    check_search_options(time_limit, solver)
    require_positive(tolerance=tolerance, memory_limit=memory_limit)
    stated = {
        "degree": degree, "minimize": minimize, "maximize": maximize, "expectations": expectations,
        "psd": psd, "products": products, "sparsity": sparsity, "term_rounds": term_rounds,
        "cliques": cliques, "variables": variables, "scaling": scaling,
    }  # fmt: skip
    worker.prepare(_VERDICTS)
    try:
        with time_allowance(time_limit), collector_paused():
            program = _program_of(constraints, stated)
            program.size.require_within(memory_limit)
    except OutOfTime:
        raise SolverFailure(f"no pseudo-distribution was found: {TIME_IS_UP} while {READING}") from None
    ended = worker.run(
        f"{_VERDICTS}:checked_solution",
        program,
        tolerance,
        memory_limit,
        time_limit=time_limit,
        solver=solver,
        started=started,
    )
    found = ended.value or SolverFailure(f"no pseudo-distribution was found: {ended.stopped}")
    if isinstance(found, PseudoDistribution):
        return ProvablePseudoDistribution(
            found.compiled, found.moments, found.solution, coarser=found.coarser, time_limit=time_limit
        )
    raise found


def _program_of(constraints: Any, stated: dict[str, Any]) -> MomentProgram:
    if not isinstance(constraints, MomentProgram | CompiledProgram):
        return relaxation(constraints, **stated)
    for name, value in stated.items():
        if value is not None and not (isinstance(value, tuple | list) and not value):
            raise InputError(f"a program is solved as it stands, so {name}= cannot be given with one")
    return constraints if isinstance(constraints, MomentProgram) else constraints.program
