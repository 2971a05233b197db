"""Putting the steps of a derivation in order. A wrong order can fail a proof, but cannot pass one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter

from sosproof.algebra import ProofError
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


def premises_first(premises: Mapping[int, Sequence[int]]) -> list[int]:
    """The numbers of a file's steps, each after those of its premises."""
    for number, used in premises.items():
        for premise in used:
            if premise not in premises:
                raise ProofError(f"step {number} rests on step {premise}, which does not exist")
    if all(premise < number for number, used in premises.items() for premise in used):
        return sorted(premises)  # as in every saved file, whose check then takes less time than the import
    import networkx

    graph = networkx.DiGraph(premises).reverse()
    try:
        return list(networkx.topological_sort(graph))
    except networkx.NetworkXUnfeasible:
        cycle = ", ".join(str(edge[0]) for edge in networkx.find_cycle(graph))
        raise ProofError(f"a cycle runs through the steps {cycle}") from None
