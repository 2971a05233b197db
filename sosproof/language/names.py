"""The variables and abbreviations of a written proof, and reading formulas with them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

from sosproof.algebra import Expression, Hypothesis, InputError, ParseError, Variable
from sosproof.algebra.application import Abbreviation, Inside, argument_orders
from sosproof.algebra.atoms import DEFAULT_INDICES
from sosproof.algebra.bounds import require_within
from sosproof.algebra.reading import Reader
from sosproof.algebra.scope import KINDS, Scope, plain_name
from sosproof.algebra.syntax import Node
from sosproof.language.diagnostics import Failure, Span, suggestion
from sosproof.language.indexing import IndexReader
from sosproof.language.statements import Statement

_RESERVED = ("by", "from", "E", "false", "and", "forall")
_QUANTIFIER = re.compile(r"(?:for\s+all\b|forall\b|∀)([^:]*):")


@dataclass
class Names:
    scope: Scope = field(default_factory=lambda: Scope(closed=True))
    read: dict[str, Expression] = field(default_factory=dict)  # by text; no name changes its meaning

    def copy(self) -> Names:
        other = Names()
        other.scope.variables.update(self.scope.variables)
        other.scope.abbreviations.update(self.scope.abbreviations)
        other.scope.functions.update(self.scope.functions)
        return other

    def declare(self, statement: Statement, tree: Node) -> None:
        kind, *items, formula = tree.children
        arity, weight = KINDS[kind]
        if formula is not None:
            value = self.term(statement.place(formula)).polynomial()
            if not value.is_constant or value.constant_term.q != 1:
                raise Failure("a weight is a whole number", statement.place(formula), severity="unreadable")
            weight = int(value.constant_term.p)
        for item in items:
            token, *indices = item.children
            name = self._new(statement.place(token))
            if indices and not arity:
                message = f"a {kind} variable has no indices; declare it as sample or data"
                raise Failure(message, statement.place(item), severity="unreadable")
            with placing_errors(statement.place(item)):
                self.scope.declare(Variable(name, map(str, indices or DEFAULT_INDICES[:arity]), weight))

    def abbreviate(self, statement: Statement, tree: Node) -> str:
        token, parameters, formula = tree.children
        name, body = self._new(statement.place(token)), statement.place(formula)
        if parameters is None:
            self.scope.abbreviations[name] = value = self.term(body)
            if orders := argument_orders(value.symbols):
                self.scope.functions[name] = Abbreviation(name, value, orders)
            return name
        names = [plain_name(parameter) for parameter in parameters.children]
        if len(set(names)) < len(names):
            raise Failure("two arguments have one name", statement.place(parameters), severity="unreadable")
        self.scope.functions[name] = _Macro(name, names, body, self.copy())
        return name

    def term(self, span: Span) -> Expression:
        if span.text not in self.read:
            with placing_errors(span, self):
                reader, tree = self._parsed(span, "expression")
                self.read[span.text] = _of_bounded_size(reader.expression(tree.children[0]))
        return self.read[span.text]

    def terms(self, span: Span) -> list[Expression]:
        with placing_errors(span, self):
            reader, tree = self._parsed(span, "expressions")
            return [_of_bounded_size(reader.expression(part)) for part in tree.children[::2]]

    def relations(self, span: Span) -> list[Hypothesis]:
        quantifier = _QUANTIFIER.match(span.text)
        with placing_errors(span, self):
            for name in re.findall(r"[^\W\d][\w']*", quantifier[1]) if quantifier else ():
                if plain_name(name) not in self.scope:
                    self.scope.declare(Variable(plain_name(name)))
            reader, tree = self._parsed(span, "relations")
            return reader.hypotheses(tree)

    def _parsed(self, span: Span, start: str) -> tuple[Reader, Node]:
        tree = self.scope.parse(span.text, start)
        self.scope.learn([(span.text, tree)])
        return IndexReader(span.text, self.scope), tree

    def _new(self, span: Span) -> str:
        name = plain_name(span.text)
        if span.text in _RESERVED:
            raise Failure(f"{name} is a word of the language", span, severity="unreadable")
        if name in self.scope or name in self.scope.functions:
            raise Failure(f"{name} is declared already", span, severity="unreadable")
        return name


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
            names.scope.abbreviations[parameter] = argument
            names.scope.functions.pop(parameter, None)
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
