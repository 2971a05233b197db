"""A limit on the work of a clustering's views. It counts iterations and not seconds, so fits repeat."""

from sosproof.algorithms.clustering.views import ITERATIONS, View

FEW_AXES = 10  # the main axes that a mean view falls back on
# An iteration of a view's program costs about the square of its order, and 10^7 of that take a second.
_TOTAL = 200_000_000
_MEMBERSHIP = 600_000  # what one membership program costs
_SETUP_ITERATIONS = 30  # what building a view's program costs


def _cost(columns: int, iterations: int = ITERATIONS) -> int:
    """Of one view's program, with the membership program that follows it."""
    return (iterations + _SETUP_ITERATIONS) * (columns * (columns + 1) // 2) ** 2 + _MEMBERSHIP


class Effort:
    """What is left for the views, always keeping enough back for each group's first batch."""

    def __init__(self, columns: int, clusters: int) -> None:
        self._columns, self._left = columns, _TOTAL
        self._waiting = max(0, 2 * clusters - 3)  # groups that are yet to be searched
        self.curtailed = False

    def _allows(self, reserved_columns: int) -> bool:
        reserve = self._waiting * (_cost(reserved_columns) + 3 * _MEMBERSHIP)
        allowed = _cost(self._columns) + reserve <= self._left
        self.curtailed |= not allowed
        return allowed

    def start_group(self) -> int:
        """The number of axes on which the next group's mean view can be solved."""
        self._waiting -= 1
        self._left -= 3 * _MEMBERSHIP  # for the three views that need no program of their own
        return self._columns if self._columns <= FEW_AXES or self._allows(FEW_AXES) else FEW_AXES

    def allows_costly_view(self) -> bool:
        return self._allows(self._columns)

    def charge(self, view: View | None, columns: int) -> None:
        solved = view.witness.solution if view and view.witness else None
        self._left -= _cost(columns, solved.iterations if solved else ITERATIONS)
