"""`Proof`: a kernel theorem that can be saved, loaded, composed and shown.

The rules and the renderers are imported when they are first asked for, so that checking a file starts fast.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from sosproof import writing
from sosproof.algebra.allowance import collector_paused, memory_allowance
from sosproof.algebra.bounds import current_limits
from sosproof.algebra.files import PathLike, read_text
from sosproof.kernel import Step, Theorem, add, note
from sosproof.kernel.messages import brief
from sosproof.kernel.reader import Migration, theorems_of

if TYPE_CHECKING:
    import networkx


class Proof(Theorem):
    """A theorem with its proof: wherever the `assumptions` hold, all `claims` are defined and true.

    `Proof(step)` is the theorem that a step concludes. The kernel's `Theorem` checks it and prints it.
    """

    @cached_property
    def graph(self) -> networkx.DiGraph:
        """The steps, numbered as in the saved file, with an edge from each premise to its use."""
        import networkx

        number = {step: k for k, step in enumerate(self.steps)}
        graph = networkx.DiGraph()
        for step, k in number.items():
            graph.add_node(k, step=step, rule=step.rule, conclusion=step.conclusion, degree=step.degree)
            graph.add_edges_from((number[premise], k) for premise in step.premises)
        return graph

    @cached_property
    def program_degree(self) -> int | None:
        """A degree at which the hypotheses' program obeys it. A "for all" can put it above `degree`."""
        if not any(h.for_all for h in self.hypotheses):
            return self.degree
        from sosproof.kernel.program_degree import program_degree

        return program_degree(self)

    def save(self, path: PathLike) -> None:
        writing.save([self], path)

    def __reduce__(self) -> tuple[Any, ...]:
        # A proof crosses between processes as its file, so the kernel checks it again on arrival.
        return loads_one, (writing.dumps([self]),)

    def __repr__(self) -> str:
        return f"<Proof of {brief(' and '.join(map(str, self.claims)), 100)}, degree {self.degree}>"

    def _composed(self, operation: str, *arguments: Any) -> Proof:
        from sosproof.rules import composition

        composed: Proof = getattr(composition, operation)(self, *arguments)
        return composed

    def __add__(self, other: Proof) -> Proof:
        return self._composed("add", other)

    def __mul__(self, other: Any) -> Proof:
        return self._composed("multiply", other)

    __rmul__ = __mul__

    def substitute(self, terms: Mapping[str, Any] | None = None, /, **named: Any) -> Proof:
        """The theorem with variables, given by name, replaced by terms."""
        return self._composed("substitute", {**(terms or {}), **named})

    def given(self, *proofs: Proof) -> Proof:
        """Transitivity: the theorem without the hypotheses that these proofs conclude."""
        return self._composed("given", *proofs)

    def instantiate(self, n: int | None = None, /, **data: Any) -> Proof:
        """The theorem on n points, or at the sizes and (nested) lists of values that are given by name."""
        from sosproof.rules.instantiation import instantiate

        return cast(Proof, instantiate(self, n, data))

    def explain(self) -> str:
        """The derivation, for people."""
        from sosproof.render.readers.text import derivation

        return derivation(self)

    def _repr_html_(self) -> str:
        from sosproof.render.readers.page import fragment

        return fragment(self)


@dataclass(frozen=True)
class Derivation:
    """A proof's steps without its statement, which is long to send to a caller that has it already."""

    roots: tuple[Step, ...]
    domains: tuple[Step, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        # They travel as the inputs of a note on 0 == 0, so the kernel checks each again on arrival.
        return _derivation, (Proof(note(add([]), *self.roots, *self.domains)), len(self.roots))


def _derivation(carrier: Proof, roots: int) -> Derivation:
    steps = carrier.root.premises[1:]
    return Derivation(steps[:roots], steps[roots:])


def load(path: PathLike, migration: Migration | None = None) -> list[Proof]:
    """Check a proof file and return all of its theorems."""
    return loads(read_text(path), migration)


def loads(text: str, migration: Migration | None = None) -> list[Proof]:
    with collector_paused(), memory_allowance(current_limits().memory, len(text)):
        return theorems_of(text, Proof, migration)


def loads_one(text: str) -> Proof:
    return loads(text)[-1]
