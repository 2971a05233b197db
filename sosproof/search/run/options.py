"""The options that every search takes, checked before any work starts."""

from numbers import Real

from sosproof.algebra import InputError
from sosproof.algebra.allowance import require_time_limit
from sosproof.algebra.numbers import whole_number


def check_search_options(time_limit: float, solver: str | None) -> None:
    require_time_limit(time_limit)
    if solver is not None:
        from sosproof.sdp.choice import require_solver

        require_solver(solver)


def checked_degree(degree: int | None) -> int | None:
    return None if degree is None else whole_number("degree", degree)


def checked_options(
    time_limit: float, solver: str | None, degree: int | None, tolerance: object = 0.5
) -> int | None:
    """Returns the degree, as a plain number."""
    check_search_options(time_limit, solver)
    if not isinstance(tolerance, Real) or not 0 < float(tolerance) < 1:
        raise InputError(f"tolerance must be between 0 and 1, not {tolerance!r}")
    return checked_degree(degree)
