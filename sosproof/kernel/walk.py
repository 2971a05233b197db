"""Listing the steps of a derivation, to save or show them. No verdict depends on it."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

from sosproof.kernel.primitives import Step


def steps_under(
    roots: Iterable[Step], premises: Callable[[Step], Sequence[Step]] = attrgetter("premises")
) -> list[Step]:
    """The roots and all that they rest on, each once and after its premises."""
    ordered: dict[Step, None] = {}
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        step, premises_done = pending.pop()
        if premises_done:
            ordered[step] = None
        elif step not in ordered:
            pending += [(step, True), *((premise, False) for premise in reversed(premises(step)))]
    return list(ordered)
