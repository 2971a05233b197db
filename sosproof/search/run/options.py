"""The options that every search takes, checked before any work starts."""

from sosproof.algebra.allowance import require_time_limit
from sosproof.algebra.numbers import whole_number


def check_search_options(time_limit: float, solver: str | None) -> None:
    require_time_limit(time_limit)
    if solver is not None:
        from sosproof.sdp.choice import require_solver

        require_solver(solver)


def checked_degree(degree: int | None) -> int | None:
    return None if degree is None else whole_number("degree", degree)
