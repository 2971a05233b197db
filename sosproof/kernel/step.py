"""A step: a conclusion that the primitive rules have derived from hypotheses."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from sosproof.algebra import Hypothesis, Polynomial, ProofError, Relation, Variable
from sosproof.algebra.allowance import check_allowances
from sosproof.algebra.polynomial import Operand
from sosproof.kernel.degree import Cost

_SEAL = object()


class Step:
    """Only the functions in `primitives` make one, so holding a step is holding a theorem.

    It means: for every sample size, wherever the hypotheses hold, the conclusion holds at its indices.
    `rule`, `premises` and `arguments` record the call that made it.
    """

    __slots__ = ("_hypotheses", "arguments", "conclusion", "cost", "premises", "rule")
    rule: str
    premises: tuple[Step, ...]
    arguments: Mapping[str, Any]
    conclusion: Relation
    cost: Cost
    _hypotheses: frozenset[Hypothesis] | None

    def __init__(self, seal: object, **fields: Any) -> None:
        if seal is not _SEAL:
            raise ProofError("only the primitive rules can make a step")
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        raise ProofError("a step cannot be changed")

    @property
    def polynomial(self) -> Polynomial:
        return self.conclusion.polynomial

    @property
    def kind(self) -> str:
        return self.conclusion.kind

    @property
    def degree(self) -> int | None:
        return self.cost.degree

    @property
    def hypotheses(self) -> frozenset[Hypothesis]:
        # Most rules just unite their premises' sets. Doing that on demand keeps long proofs linear.
        if self._hypotheses is None:
            check_allowances()
            found: set[Hypothesis] = set()
            seen, pending = set(self.premises), list(self.premises)
            while pending:
                step = pending.pop()
                if step._hypotheses is None:
                    pending += [premise for premise in step.premises if premise not in seen]
                    seen.update(step.premises)
                else:
                    found |= step._hypotheses
            object.__setattr__(self, "_hypotheses", frozenset(found))
        return self._hypotheses or frozenset()

    def holds_for_all(self, variables: frozenset[Variable]) -> bool:
        """Whether they are arbitrary in it: none of its hypotheses says anything of their values."""
        return not variables or all(h.free_symbols.isdisjoint(variables) for h in self.hypotheses)

    def gives(self, wanted: Hypothesis) -> bool:
        check_allowances()
        return self.conclusion.implies(wanted.relation) and self.holds_for_all(wanted.for_all)

    def __add__(self, other: Step) -> Step:
        from sosproof.kernel.primitives import add

        return add([self, other]) if isinstance(other, Step) else NotImplemented

    def __mul__(self, other: Step | Operand) -> Step:
        from sosproof.kernel.derived import times

        return times(self, other)

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"<{self.rule}: {self.conclusion}>"


def _derive(
    rule: str,
    premises: Iterable[Step],
    conclusion: Relation,
    cost: Cost,
    assumed: Iterable[Hypothesis] | None = None,
    /,
    **arguments: Any,
) -> Step:
    """Make a step. Without `assumed` it rests on all that its premises rest on."""
    return Step(
        _SEAL,
        rule=rule,
        premises=tuple(premises),
        arguments=arguments,
        conclusion=conclusion,
        cost=cost,
        _hypotheses=None if assumed is None else frozenset(assumed),
    )


def steps_under(roots: Iterable[Step]) -> list[Step]:
    """The roots and all that they rest on, each once and after its premises."""
    ordered: dict[Step, None] = {}
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        step, premises_done = pending.pop()
        if premises_done:
            ordered[step] = None
        elif step not in ordered:
            pending += [(step, True), *((premise, False) for premise in reversed(step.premises))]
    return list(ordered)
