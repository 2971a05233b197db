"""Giving meaning to what follows `by` and `from` in one statement."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sosproof import kernel
from sosproof.algebra import rational
from sosproof.algebra.atoms import DEFAULT_INDICES
from sosproof.algebra.scope import averaged_index, plain_name
from sosproof.algebra.syntax import Node
from sosproof.kernel import Step
from sosproof.language.diagnostics import Failure, Skipped, suggestion
from sosproof.language.facts import Fact, Use, supposed_by
from sosproof.language.names import Names
from sosproof.language.statements import Statement
from sosproof.rules.composition import at_written_terms
from sosproof.rules.derived import constant, product_of
from sosproof.rules.rebuilding import at_terms
from sosproof.rules.terms import exponent_of


@dataclass
class References:
    statement: Statement
    names: Names
    known: Mapping[str, list[Fact] | None]  # None for a statement that could not be read
    lines: Mapping[str, int]  # of all labels in the theorem, later ones too
    run: Callable[[Use], list[Step]]
    labels: dict[str, None] = field(default_factory=dict)  # those that have been named

    def use(self, name: Any, arguments: Node | None) -> Use:
        start = self.statement.place(name)
        span = self.statement.span.part(name.start_pos, arguments.meta.end_pos) if arguments else start
        use = Use(str(name), span)
        for argument in arguments.children if arguments else ():
            key, node = argument.children
            key = key and plain_name(key.rstrip(":= \t\n"))
            if key in use.named or (use.named and not key):
                message = f"{key} is given twice" if key else "a plain argument cannot follow a named one"
                raise Failure(message, self.statement.place(node))
            if (key == "over" and name not in self.known) or name == "average":
                value: Any = self._indices(node.children if node.data == "list" else [node])
            else:
                value = self._value(node, endless=name == "interval")
            if key:
                use.named[key] = value
            else:
                use.positional += value if name == "average" else [value]
        return use

    def facts(self, node: Node) -> list[Fact]:
        parts, span = node.children, self.statement.place(node)
        if node.data == "label":
            return self._labelled(parts[0])
        if node.data == "call":
            return self._called(node)
        if node.data == "number":
            return [Fact(constant(rational(str(parts[0]))), span.words)]
        if node.data == "indexed":
            return self._indexed(node)
        if node.data == "power":
            fact, exponent = self._single(parts[0]), self.names.term(self.statement.place(parts[1]))
            return [
                self._made(product_of([fact.step] * exponent_of(exponent, "a fact's exponent")), node, fact)
            ]
        facts = [self._single(part) for part in parts]
        steps = [fact.step for fact in facts]
        return [self._made(kernel.add(steps) if node.data == "sum" else product_of(steps), node, *facts)]

    def _made(self, step: Step, node: Node, *sources: Fact) -> Fact:
        return Fact(step, self.statement.place(node).words, supposed=supposed_by(sources))

    def _single(self, node: Node) -> Fact:
        first, *others = self.facts(node)
        if others:
            message = f"this stands for {len(others) + 1} relations; give the one meant a label of its own"
            raise Failure(message, self.statement.place(node))
        return first

    def _labelled(self, token: Any) -> list[Fact]:
        label = str(token)
        if label not in self.known:
            if label == self.statement.label:
                message = f"{label} cannot rest on itself"
            elif label in self.lines:
                message = (
                    f"{label} comes later, on line {self.lines[label]}; a step rests only on earlier ones"
                )
            else:
                message = f"there is no hypothesis or step {label}{suggestion(label, self.known)}"
            raise Failure(message, self.statement.place(token))
        self.labels[label] = None
        if (facts := self.known[label]) is None:
            raise Skipped
        return facts

    def _indexed(self, node: Node) -> list[Fact]:
        head, *inside = node.children
        if head.data == "label" and (index := averaged_index(head.children[0])):
            facts = [fact for part in inside for fact in self.facts(part)]
            return [self._made(kernel.average(fact.step, index), node, fact) for fact in facts]
        names = dict(zip(DEFAULT_INDICES, self._indices(inside), strict=False))
        renamed = []
        for fact in self.facts(head):
            if any(h.open_indices & names.keys() for h in fact.step.hypotheses):
                raise Failure(
                    f"{fact.name} rests on a supposition about its own index", self.statement.place(node)
                )
            renamed.append(
                replace(self._made(kernel.rename(fact.step, names), node, fact), for_all=fact.for_all)
            )
        return renamed

    def _called(self, node: Node) -> list[Fact]:
        name, arguments = node.children
        if name in self.known or name in self.lines:
            facts, use = self._labelled(name), self.use(name, arguments)
            return [self._instance(fact, facts, use) for fact in facts]
        if name == "times" and len(arguments.children) == 2:
            equality, factor = (argument.children[1] for argument in arguments.children)
            inner = Statement("show", self.statement.place(equality))
            facts = replace(self, statement=inner).facts(inner.parse("fact_alone").children[0])
            q = self.names.term(self.statement.place(factor)).polynomial()
            return [self._made(kernel.multiply(fact.step, q), node, fact) for fact in facts]
        return [self._made(step, node) for step in self.run(self.use(name, arguments))]

    def _instance(self, fact: Fact, group: list[Fact], use: Use) -> Fact:
        bound = {v.name: v for member in group for v in member.for_all}
        if not bound:
            raise Failure(f"{use.rule} takes no terms, since it is not stated 'for all'", use.span)
        if len(bound) == 1 == len(use.positional):
            use = replace(use, positional=[], named={**dict.fromkeys(bound, use.positional[0]), **use.named})
        if not use.has_only_named_terms or use.named.keys() - bound:
            form = f"{use.rule}({', '.join(f'{name} = ...' for name in sorted(bound))})"
            raise use.misused(f"{use.rule} holds for all {', '.join(sorted(bound))}", form)
        written = {bound[name]: term for name, term in use.named.items() if bound[name] in fact.for_all}
        step = at_terms(fact.step, {v: term.polynomial() for v, term in written.items()})
        shown = at_written_terms(fact.step.conclusion, written)
        step = kernel.note(step, fact.step, name=use.span.words, shown=shown)
        untouched = fact.for_all.difference(
            written, *(term.polynomial().symbols for term in written.values())
        )
        return Fact(step, use.span.words, untouched, fact.supposed)

    def _indices(self, nodes: list[Node]) -> list[str]:
        spans = [self.statement.place(node) for node in nodes]
        for span in spans:
            if not span.text.isidentifier():
                raise Failure("an index is a name, such as j", span)
        return [span.text for span in spans]

    def _value(self, node: Node, endless: bool = False) -> Any:
        span = self.statement.place(node)
        if node.data == "list":
            return [self._value(part) for part in node.children]
        if endless and span.text.lstrip("+-−") in ("inf", "∞"):
            return None
        return self.names.term(span)
