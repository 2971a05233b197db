"""The variables and abbreviations of a written proof, and reading formulas with them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple, TypeVar

from sosproof.algebra import Expression, Hypothesis, InputError, ParseError, Polynomial, Relation, Variable
from sosproof.algebra.bounds import require_within
from sosproof.algebra.indices import name_of, sort_of
from sosproof.algebra.notation.nodes import Definition, renamed, whole
from sosproof.algebra.parsing.application import Abbreviation, Inside, argument_orders
from sosproof.algebra.parsing.long_sums import Abridged, Restoring, abridged_first
from sosproof.algebra.parsing.reading import Prefix
from sosproof.algebra.parsing.scope import KINDS, Scope, plain_name
from sosproof.algebra.parsing.syntax import Node
from sosproof.algebra.parsing.templates import Templates
from sosproof.algebra.parsing.vectors import VectorReader
from sosproof.language.diagnostics import Failure, Span, suggestion
from sosproof.language.facts import Fact
from sosproof.language.statements import Statement
from sosproof.rules.naming import with_long_powers_named

T = TypeVar("T")
_RESERVED = ("by", "from", "E", "false", "and", "forall")
_PREFIXES = re.compile(r"(?:(?:for\b|forall\b|∀)[^:]*:\s*)*")
_WORD = re.compile(r"`[^`]*`|[^\W\d][\w.'′{}]*(?:\[\s*\d)?|[^\x00-\x7f]")
_HIGH_POWER = re.compile(r"\]\s*(\^|\*\*)\s*(?![12]\b)")
_MOST_SUBTERMS = 20_000
_WEIGHTS = {kind: weight for kind, (_, weight) in KINDS.items()} | {"observed": 0, "unknown": 1}


class Declared(NamedTuple):
    kind: str
    name: str
    indices: tuple[str, ...]
    weight: int
    space: str | None
    place: Span


@dataclass
class Names:
    """With `are_kept`, a formula holds its abbreviations by name, and prints them so."""

    scope: Scope = field(default_factory=lambda: Scope(closed=True))
    are_kept: bool = True
    read: dict[str, Expression] = field(default_factory=dict)  # by text
    facts: dict[str, list[Fact]] = field(default_factory=dict)  # those that name no label, by text
    long_averages: dict[Polynomial, Relation] = field(default_factory=dict)  # that have been given names
    subterms: dict[int, tuple[Node, Expression]] = field(default_factory=dict)
    _templates: Templates = field(default_factory=Templates)

    def copy(self) -> Names:
        return Names(self.scope.copy(), self.are_kept, long_averages=self.long_averages)

    def declare(self, statement: Statement, tree: Node) -> None:
        for declared in self.declared(statement, tree):
            self.require_new(declared.place)
            self.declare_one(declared)

    def declared(self, statement: Statement, tree: Node) -> list[Declared]:
        kind, *items, formula = tree.children
        weight, found, space = _WEIGHTS[kind], [], None
        if formula is not None:
            value = self.term(statement.place(formula)).polynomial()
            if not value.is_constant or value.constant_term.q != 1:
                raise Failure("a weight is a whole number", statement.place(formula), severity="unreadable")
            weight = int(value.constant_term.p)
        for item in reversed(items):  # `in R^d` holds for the names before it too
            token, *listed, own_space = item.children
            space = own_space or space
            is_sample = kind == "sample" or (kind == "data" and not space)
            indices = tuple(self.scope.index(str(i)) for i in listed or ["i"] * is_sample)
            if listed and kind not in ("sample", "data") and not all(map(sort_of, indices)):
                hint = f"declare it as sample or data, or write `index {listed[-1]} in [n]`"
                message = f"a {kind} variable has no indices but declared ones; {hint}"
                raise Failure(message, statement.place(item), severity="unreadable")
            found.append(
                Declared(str(kind), plain_name(token), indices, weight, space, statement.place(token))
            )
        return found[::-1]

    def declare_one(self, declared: Declared) -> None:
        self.forget_readings()
        with placing_errors(declared.place):
            self.scope.declare_at(declared.name, declared.indices, declared.weight, declared.space)

    def declare_sets(self, statement: Statement, tree: Node) -> None:
        self.forget_readings()
        for item in tree.children:
            with placing_errors(statement.place(item)):
                if tree.data == "dimensions":
                    self.scope.declare_sort(str(item), is_dimension=True)
                for name in item.children[:-1] if tree.data == "indices" else ():
                    self.scope.declare_index(str(name), str(item.children[-1]))

    def abbreviate(self, statement: Statement, tree: Node, prefix: str = "") -> str:
        token, listed, formula = tree.children
        name, body = self.require_new(statement.place(token)), statement.place(formula)
        names = [plain_name(parameter) for parameter in listed.children] if listed else []
        if len(set(names)) < len(names):
            raise Failure("two arguments have one name", statement.place(listed), severity="unreadable")
        if listed and listed.data == "parameters":
            self.forget_readings()
            self.scope.functions[name] = _Macro(name, names, body, self.copy())
            return name
        value = self.term(body)
        indices = tuple(map(self.scope.index, names)) or tuple(self.scope.in_order(value.free_indices))
        if missing := value.free_indices.difference(indices):
            message = f"this has the index {name_of(min(missing))} too, so list it after {name}"
            raise Failure(message, body, severity="unreadable")
        if listed or any(map(sort_of, indices)):
            self.scope.parameters[name] = indices
        if self.are_kept and value.symbols:
            own = tuple(i for i in indices if i in value.free_indices)
            with placing_errors(body):
                value = Definition(prefix + name, own, value).at(own)
        self.forget_readings()
        self.scope.abbreviations[name] = value
        if orders := argument_orders(value.symbols):
            self.scope.functions[name] = Abbreviation(name, value, orders)
        return name

    def numbers(self) -> dict[str, Expression]:
        """The abbreviations that can stand in an exponent."""
        return {
            name: e for name, e in self.scope.abbreviations.items() if not e.symbols and not e.has_notation
        }

    def at(self, name: str, indices: Sequence[str] = ()) -> Expression:
        """What the name stands for, its first indices being these."""
        own = self.scope.parameters.get(name, ())
        if (e := self.scope.abbreviations.get(name)) is None:
            v = self.scope.variables[name]
            e = whole(v.renamed(dict(zip(v.indices, own, strict=False))))
        return renamed(
            e, {old: new for old, new in zip(own, indices, strict=False) if sort_of(old) == sort_of(new)}
        )

    def term(self, span: Span) -> Expression:
        if span.text not in self.read:
            with placing_errors(span, self):
                term = self._read(span, "expression", lambda reader, tree: reader.term(tree.children[0]))
                self.read[span.text] = _of_bounded_size(term)
        return self.read[span.text]

    def terms(self, span: Span) -> list[Expression]:
        with placing_errors(span, self):
            reader, tree = self.parsed(span, "expressions")
            return [_of_bounded_size(reader.term(part)) for part in tree.children[::2]]

    def relations(self, span: Span) -> list[Hypothesis]:
        return self.claims(span)[1]

    def claims(self, span: Span) -> tuple[Names, list[Hypothesis]]:
        """With the names that hold in its step, which has the vectors that it is stated for."""
        match = _PREFIXES.match(span.text)
        names, _ = self.bound(span.part(0, match.end() if match else 0), "pE[" in span.text)
        with placing_errors(span, names):
            stated = names._read(span, "relations", VectorReader.hypotheses)
        return names.with_variables(frozenset().union(*(h.for_all for h in stated))), stated

    def bound(self, prefixes: Span, is_rounded: bool = False) -> tuple[Names, Prefix]:
        """A vector or matrix after `for all` has its name only there. An undeclared number stays declared."""
        if not prefixes.text:
            return self, Prefix()
        with placing_errors(prefixes, self):
            tree, arrays = self.scope.parse(prefixes.text, "prefixes"), list[tuple[str, str]]()
            for quantifier in tree.find_data("quantifier"):
                space = None
                for token in reversed(quantifier.children):
                    space = token if token.type == "SPACE" else space
                    if token.type == "NAME" and space:
                        arrays.append((plain_name(token), space))
                    elif (
                        token.type == "NAME"
                        and plain_name(token) not in self.scope
                        and token not in self.scope.indices
                    ):
                        self.scope.declare(Variable(plain_name(token)))
            names = self.copy() if arrays else self
            for name, space in arrays:
                if name in self.scope.sorts:
                    raise InputError(f"{name} is a size, so it cannot follow 'for all'")
                names.scope.forget(name)
                names.scope.declare_at(name, (), 0 if is_rounded else 1, space)
            return names, VectorReader(prefixes.text, names.scope).prefix(tree)

    def with_variables(self, variables: frozenset[Variable]) -> Names:
        if all(v.name in self.scope for v in variables):
            return self
        names = self.copy()
        names.scope.declare(*(v for v in variables if v.name not in self.scope))
        return names

    def _read(self, span: Span, start: str, use: Callable[[VectorReader, Node], T]) -> T:
        return abridged_first(lambda abridging: use(*self.parsed(span, start, abridging)), span.text)

    def parsed(self, span: Span, start: str, abridging: bool = False) -> tuple[VectorReader, Node]:
        source = Abridged(span.text, self.scope, abridging)
        text = source.text
        # Whether a parenthesis holds arguments depends on the name before it, and so on its digits.
        is_uniform = not any(map(str.isdigit, "".join(self.scope.functions)))
        tree = (
            self._templates.parsed(text, start, self.scope.parse)
            if is_uniform
            else self.scope.parse(text, start)
        )
        if source.runs or not all(
            name in self.scope or self.scope.binder(name) for name in _WORD.findall(text)
        ):
            self.scope.learn([(text, tree), (text, source.names)])
        return _Reader(source, self), tree

    def forget_readings(self) -> None:
        """A new name may have been a transpose, the identity or an unknown function until now."""
        self.read, self.facts, self.subterms, self._templates = {}, {}, {}, Templates()

    def require_new(self, span: Span) -> str:
        name = plain_name(span.text)
        if span.text in _RESERVED:
            raise Failure(f"{name} is a word of the language", span, severity="unreadable")
        if name in self.scope or name in self.scope.functions:
            raise Failure(f"{name} is declared already", span, severity="unreadable")
        return name


class _Reader(Restoring):
    def __init__(self, source: Abridged, names: Names) -> None:
        self.names = names
        # What a sum over distinct pairs binds depends on the sums around it, and an abridged sum on its text.
        is_alone = source.runs or "!=" in source.text or "≠" in source.text
        self.subterms = {} if is_alone else names.subterms
        super().__init__(source)

    def expression(self, node: Node, depth: int = 1) -> Expression:
        if known := self.subterms.get(id(node)):
            return known[1]
        e = super().expression(node, depth)
        if len(self.subterms) < _MOST_SUBTERMS:
            self.subterms[id(node)] = node, e
        return e

    def compared(
        self, prefix: Prefix, left: Expression, operator: str, right: Expression, place: Any
    ) -> Hypothesis:
        if self.names.are_kept and (self.names.long_averages or _HIGH_POWER.search(self.text)):
            left, right = with_long_powers_named([left, right], self.names.long_averages)
        return super().compared(prefix, left, operator, right, place)


@dataclass(frozen=True)
class _Macro:
    """`let f(t) = ...`. The body is read anew at each use, so an argument can be an exponent."""

    name: str
    parameters: Sequence[str]
    body: Span
    defined: Names

    def is_applied(self, inside: Inside, touching: bool) -> bool:
        return True

    def at(self, arguments: Sequence[Expression]) -> Expression:
        if len(arguments) != len(self.parameters):
            raise InputError(f"{self.name} takes {len(self.parameters)} arguments, not {len(arguments)}")
        names = self.defined.copy()
        for parameter, argument in zip(self.parameters, arguments, strict=True):
            names.scope.forget(parameter)
            names.scope.abbreviations[parameter] = argument
        return names.term(self.body)


@contextmanager
def placing_errors(span: Span, names: Names | None = None) -> Iterator[None]:
    try:
        yield
    except ParseError as error:
        word = re.match(r"[\w']*", span.text[error.offset :])
        place = span.part(error.offset, error.offset + max(1, word.end() if word else 1))
        reason = error.reason
        if names and reason.endswith("is not declared"):
            known = [*names.scope.variables, *names.scope.abbreviations]
            reason += suggestion(place.text, known) or "; declare it as real, param, sample or data"
        raise Failure(reason, place, severity="unreadable") from None
    except InputError as error:
        raise Failure(str(error), span, severity="unreadable") from None


def _of_bounded_size(expression: Expression) -> Expression:
    """Abbreviations of abbreviations can double a tree with every line."""
    level, size = [expression], 0
    for depth in count():
        if not level:
            break
        size += sum(len(node.operands) for node in level)
        require_within("nesting", depth)
        require_within("terms", size)
        level = [operand for node in level for operand in node.operands]
    return expression
