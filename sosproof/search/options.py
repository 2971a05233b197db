"""The options that every search takes, checked before any work starts."""

from numbers import Real

from sosproof.algebra import InputError
from sosproof.algebra.numbers import whole_number


def check_search_options(time_limit: float, solver: str | None) -> None:
    if not isinstance(time_limit, Real) or not time_limit > 0:
        raise InputError(f"time_limit must be a positive number of seconds, not {time_limit!r}")
    if solver is not None:
        from sosproof.sdp.choice import require_solver

        require_solver(solver)


def checked_degree(degree: int | None) -> int | None:
    return None if degree is None else whole_number("degree", degree)
