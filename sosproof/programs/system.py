"""A theorem read as a program: which hypotheses are constraints, on which unknowns and data."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar

from sosproof.algebra import (
    Atom,
    Hypothesis,
    InputError,
    Polynomial,
    Relation,
    Size,
    Variable,
    rename,
    substitute,
)
from sosproof.algebra.indices import index_in, name_of, sort_of, spare_indices
from sosproof.algebra.notation.nodes import axes
from sosproof.algebra.notation.pseudo import is_hidden
from sosproof.algebra.notation.shapes import shape
from sosproof.algebra.system import read
from sosproof.certificates.catalog import hypotheses, written_steps
from sosproof.kernel import Step, assume, steps_under
from sosproof.kernel.messages import brief
from sosproof.moments.parts import UNIT
from sosproof.programs.families import Family, degrees_in
from sosproof.programs.pieces import Pieces, flattened, has_unknowns
from sosproof.programs.planning import Planner
from sosproof.programs.spans import Roles
from sosproof.proof import Proof
from sosproof.rules.composition import scope_of
from sosproof.rules.derived import indicators_in

_REMEMBERED = 32  # plans, each for one choice of sizes; and terms that were read
_Value = TypeVar("_Value")
_UNSTATED = 10**6  # the size of a set that only hidden data run over


class System:
    """A hypothesis with an unknown is a constraint, and its data are observed. All other data are hidden.

    `lines` has the line on which the proof's source states a step, where that is known.
    """

    def __init__(self, theorem: Proof, lines: Mapping[Relation, int]) -> None:
        self.theorem, self.lines = theorem, lines
        stated = theorem.notation or theorem
        self.claims = [*stated.claims, *(theorem.notation.rounded if theorem.notation else ())]
        self.assumed = [h for h in stated.assumptions if not has_unknowns(h)]
        constraints = [h for h in stated.assumptions if has_unknowns(h)]
        self.definitions = {h: found for h in constraints if (found := _definition(h, constraints))}
        self.constraints = [h for h in constraints if h not in self.definitions]
        self._require_a_program()
        symbols = frozenset().union(*(h.free_symbols for h in self.constraints))
        self.observed = frozenset(v for v in symbols if not v.weight and not isinstance(v, Size))
        indicators = indicators_in(assume(h) for h in self.constraints if not h.for_all)
        self.roles = Roles(frozenset(v for v in symbols if v.weight), frozenset(indicators), self.observed)
        bound = {v for h in self.constraints for v in h.for_all}
        self.sorts = {sort_of(i) for v in symbols | bound for i in v.indices} | {
            v.name for v in symbols if isinstance(v, Size)
        }
        self._families: dict[tuple[tuple[tuple[str, int], ...], frozenset[Variable]], list[Family]] = {}
        self._terms: dict[str, tuple[Polynomial, list[str]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return System, (self.theorem, self.lines)

    def _require_a_program(self) -> None:
        name = f"the theorem {self.theorem.name}".strip()
        if self.theorem.degree is None:
            steps = steps_under(self.theorem.roots)
            culprit = next((s for s in steps if s.degree is None and s in self._written), None)
            which = (
                f"{self.naming(culprit)} is not an SoS step" if culprit else "its proof is not an SoS proof"
            )
            raise InputError(f"{name} has no degree, so no program obeys it: {which}")
        if not self.constraints:
            raise InputError(
                f"{name} assumes nothing of an unknown, so it has no program; state it under a system"
            )
        for h in self.constraints:
            if any(map(is_hidden, h.free_symbols)):
                raise InputError(
                    f"no program can impose {brief(h)}, which has unknowns both inside and outside pE"
                )

    @cached_property
    def _written(self) -> dict[Step, str]:
        """The steps that the author wrote, with their labels. A link of a chain has the chain's."""
        found: dict[Step, str] = {}
        for step in written_steps(self.theorem):
            if (
                step.rule == "note"
                and step.arguments["name"]
                and (step.arguments["label"] or step in self.theorem.roots)
            ):
                found[step] = step.arguments["label"]
            if step.rule == "note" and step.arguments["name"] == "calc":
                found |= dict.fromkeys(step.premises[1:], step.arguments["label"])
        return found

    @cached_property
    def _labels(self) -> dict[Hypothesis, str]:
        return {h: label for label, h in hypotheses(self.theorem).items()}

    def naming(self, step: Step | None) -> str:
        if step is None:
            return "the rounding"
        line = self.lines.get(step.conclusion)
        label = " ".join(
            filter(None, ["the step", self._written.get(step), f"(line {line})" if line else ""])
        )
        return f"{label}, {brief(step.conclusion, 120)},"

    def described(self, family: Family) -> str:
        """Its constraints by their labels, and its basis in the statement's indices as far as they go."""
        declared = self.theorem.notation.indices if self.theorem.notation else {}

        def shown(p: Polynomial) -> str:
            names, free = dict[str, str](), dict.fromkeys([*family.indices, *sorted(p.free_indices)])
            for index in free:
                sort = sort_of(index)
                spare = (index_in(sort, letter) for letter in ("abcefgh" if sort else "ijklmn") * 2)
                names[index] = next(
                    i
                    for i in chain(declared.get(sort, ()), spare, spare_indices((), sort))
                    if name_of(i) not in map(name_of, names.values()) and i[0] != "_"
                )
            return brief(rename(p, names), 60)

        factors = [
            f"({shown(g)})" if len(g.terms) > 1 else shown(g)
            for g in family.multipliers[: len(family.switches)]
        ]
        factors += [self._labels.get(f.hypothesis) or f"({brief(f.hypothesis, 60)})" for f in family.factors]
        basis = (
            ""
            if family.basis == (UNIT,)
            else f"{'times' if family.multiples else 'on'} [{', '.join(map(shown, family.basis))}]"
        )
        return " ".join(filter(None, ["*".join(factors), basis]))

    def without_definitions(self, p: Polynomial) -> Polynomial:
        return substitute(p, dict(self.definitions.values())) if self.definitions else p

    @cached_property
    def pieces(self) -> Pieces:
        found, terms = (
            flattened(self.theorem.roots, self._written, self.naming),
            dict(self.definitions.values()),
        )
        return (
            {new: origin for piece, origin in found.items() for new in piece.substituted(terms)}
            if terms
            else found
        )

    @cached_property
    def certifiable(self) -> set[Hypothesis]:
        """The assumptions that must have an SoS proof. For a quadratic, that asks nothing more."""
        uses = (use for piece in self.pieces if not piece.multiple for use in piece.uses)
        at_unknowns = {use.hypothesis for use in uses if any(self.roles.holds_unknown(t) for _, t in use.at)}
        return {
            h
            for h in self.assumed
            if h in at_unknowns and max(degrees_in(h.relation.polynomial, h.for_all)) > 2
        }

    def families(self, sizes: Mapping[str, int], left_out: frozenset[Variable]) -> list[Family]:
        """To the squares, a parameter that is left out is as good as hidden."""
        for (asked, absent), found in list(self._families.items()):
            if absent == left_out and all(sizes.get(sort, _UNSTATED) == size for sort, size in asked):
                return found
        roles, seen = (
            Roles(self.roles.unknowns, self.roles.indicators, self.observed - left_out),
            _Asked(sizes),
        )
        found = Planner(roles, seen, self.naming).families(self.pieces, self.constraints)
        return _remembered(self._families, (tuple(seen.items()), left_out), found)

    def read(
        self, text: str, entries: Callable[[], Collection[Atom]] = tuple
    ) -> tuple[Polynomial, list[str]] | None:
        """A term, and the indices of its axes. None if it is written in these entries."""
        if text in self._terms:
            return self._terms[text]
        scope = scope_of(self.theorem)
        (term,) = read(terms=[text], variables=scope, has_index_sets=True).terms
        strange = sorted(v.name for v in term.symbols if v.name not in scope and not isinstance(v, Size))
        if strange and {v.name for v in term.symbols} <= {v.name for e in entries() for v in e.symbols}:
            return None
        if strange:
            raise InputError(f"the theorem {self.theorem.name} has no variable {strange[0]}")
        leaves = (node for node in term.walk() if node.operator in ("variable", "index"))
        met = (
            i
            for node in leaves
            for i in (node.value.indices if node.operator == "variable" else [node.value])
        )
        order = [*dict.fromkeys(i for i in met if i in term.free_indices), *axes(shape(term))]
        return _remembered(self._terms, text, (self.without_definitions(term.polynomial()), order))


class _Asked(dict[str, int]):
    """The sizes that a plan has looked up. It serves every table that agrees in those."""

    def __init__(self, sizes: Mapping[str, int]) -> None:
        self.sizes = sizes

    def __missing__(self, sort: str) -> int:
        return self.setdefault(sort, self.sizes.get(sort, _UNSTATED))


def _remembered(memory: dict[Any, _Value], key: Any, value: _Value) -> _Value:
    for oldest in list(memory)[:-_REMEMBERED]:
        memory.pop(oldest, None)
    return memory.setdefault(key, value)


def _definition(h: Hypothesis, constraints: list[Hypothesis]) -> tuple[Variable, Polynomial] | None:
    """z and its term, if the hypothesis only gives the proof a name for a term with hidden data in it."""
    p, others = h.relation.polynomial, frozenset().union(*(g.free_symbols for g in constraints if g != h))
    if (
        h.relation.kind != "=="
        or h.for_all
        or not any(v.indices and not v.weight for v in p.symbols - others)
    ):
        return None
    for z in sorted(atom for atom in p.atoms if isinstance(atom, Variable) and atom.weight):
        term = Polynomial.of(z) - p / p.terms.get(((z, 1),), 1)
        is_whole = len(z.indices) == len(z.free_indices) and z.free_indices == p.free_indices
        if is_whole and z.symbol not in others | term.symbols and term.degree:
            return z.symbol, rename(term, dict(zip(z.indices, z.symbol.indices, strict=True)))
    return None
