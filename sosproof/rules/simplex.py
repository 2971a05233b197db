"""Exact feasibility of small sparse linear systems in nonnegative unknowns."""

from collections.abc import Container, Hashable, Mapping, Sequence
from typing import TypeVar

from flint import fmpq

from sosproof.algebra.allowance import check_allowances
from sosproof.algebra.polynomial import ZERO

Key = TypeVar("Key", bound=Hashable)
Row = dict[int, fmpq]  # coefficients by unknown, and the right side under _RIGHT
_RIGHT = -1


def nonnegative_solution(
    columns: Sequence[Mapping[Key, fmpq]], target: Mapping[Key, fmpq], free: Container[int] = ()
) -> dict[int, fmpq] | None:
    """The nonzero weights, by position, of a nonnegative combination of the columns that is the target.

    The weights at the positions in `free` may have any sign.
    """
    equations: dict[Key, Row] = {}
    for k, column in [*enumerate(columns), (_RIGHT, target)]:
        for key, value in column.items():
            equations.setdefault(key, {})[k] = value
    tableau = _Tableau(free)
    if not all(map(tableau.insert, sorted(equations.values(), key=len))):
        return None
    # Least indices first, which is Bland's rule and cannot cycle.
    while negative := [k for k, row in tableau.rows.items() if k not in free and row.get(_RIGHT, ZERO) < 0]:
        row = tableau.rows.pop(min(negative))
        entering = [k for k, value in row.items() if value < 0 and k != _RIGHT]
        if not entering:
            return None
        tableau.pivot(row, min(entering))
    return {k: row[_RIGHT] for k, row in tableau.rows.items() if _RIGHT in row}


class _Tableau:
    """Equations in reduced echelon form, by the unknown that each is solved for."""

    def __init__(self, free: Container[int]) -> None:
        self.free = free  # solved for first, so that the other rows never mention them
        self.rows: dict[int, Row] = {}
        self.mentions: dict[int, set[int]] = {}  # the rows that may hold each unknown

    def insert(self, row: Row) -> bool:
        for k in [k for k in row if k in self.rows]:
            _eliminate(row, k, self.rows[k])
        unknowns = [k for k in row if k != _RIGHT]
        if unknowns:
            self.pivot(row, min(unknowns, key=lambda k: (k not in self.free, len(self.mentions.get(k, ())))))
        return bool(unknowns) or not row

    def pivot(self, row: Row, unknown: int) -> None:
        row = {k: value / row[unknown] for k, value in row.items()}
        changed = [k for k in self.mentions.pop(unknown, ()) if unknown in self.rows.get(k, ())]
        for k in changed:
            _eliminate(self.rows[k], unknown, row)
        for k in row:
            self.mentions.setdefault(k, set()).update([unknown, *changed])
        self.rows[unknown] = row


def _eliminate(row: Row, unknown: int, solved: Row) -> None:
    check_allowances()
    factor = row[unknown]
    for k, value in solved.items():
        row[k] = row.get(k, ZERO) - factor * value
        if not row[k]:
            del row[k]
