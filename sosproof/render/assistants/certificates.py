"""Kernel steps as data for the checker that each exported file carries, which has whole numbers only."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import NamedTuple

from flint import fmpq, fmpz

from sosproof.algebra import Atom, Polynomial, Relation
from sosproof.algebra.polynomial import ONE
from sosproof.kernel import Step
from sosproof.render.assistants.dialects import Dialect
from sosproof.render.readers.identity import ALGEBRAIC, primitive

COMPUTED = ALGEBRAIC - {"average"} | {"note", "equate", "divide", "absurd"}
_KINDS = {"==": "Null", ">=": "Nonneg", ">": "Pos"}


class Data:
    """The definitions of a file: polynomials in numbered atoms, and tests that the assistant runs."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.atoms: dict[Atom, int] = {}
        self.definitions: list[str] = []
        self._named: dict[tuple[str, object], str] = {}

    def position(self, atom: Atom) -> int:
        return self.atoms.setdefault(atom, len(self.atoms))

    def _name(self, prefix: str, key: object, define: Callable[[str], str]) -> str:
        if (prefix, key) not in self._named:
            name = self._named[prefix, key] = f"{prefix}{len(self._named)}"
            self.definitions.append(define(name))
        return self._named[prefix, key]

    def define(self, prefix: str, body: str) -> str:
        return self._name(prefix, body, lambda name: self.dialect.definition(name, body))

    def test(self, text: str) -> str:
        return self._name("ok", text, lambda name: self.dialect.computation(name, text))

    def cleared(self, p: Polynomial) -> str:
        """The name of the polynomial times its common denominator."""
        whole = p.scaled(fmpq(p.content.q))
        return self._name("p", whole, lambda name: self.dialect.definition(name, self.horner(whole)))

    def fact(self, relation: Relation) -> str:
        return f"(F {_KINDS[relation.kind]} {self.cleared(relation.polynomial)})"

    def ratio(self, p: Polynomial) -> str:
        return f"(Q {self.cleared(p)} {self.dialect.integer(p.content.q)})"

    def horner(self, p: Polynomial) -> str:
        """`X a b` is a + x*b, where x is the next atom and a is free of it."""
        for atom in sorted(p.atoms):
            self.position(atom)
        terms = [(sorted(self.atoms[a] for a, e in m for _ in range(e)), c.p) for m, c in p.terms.items()]
        out: list[str] = []
        pending: list[str | tuple[list[tuple[list[int], fmpz]], int]] = [(terms, 0)]
        while pending:
            item = pending.pop()
            if isinstance(item, str):
                out.append(item)
                continue
            terms, first = item
            if not terms:
                out.append(self.dialect.zero_polynomial)
            elif len(terms) == 1 and not terms[0][0]:
                out.append(f"(C {self.dialect.integer(terms[0][1])})")
            else:
                without = [term for term in terms if term[0][:1] != [first]]
                divided = [(factors[1:], c) for factors, c in terms if factors[:1] == [first]]
                pending += [")", (divided, first), " ", (without, first + 1), "(X "]
        return "".join(out)


class _Part(NamedTuple):
    """A certificate, whose polynomial times `weight` is the one that is meant."""

    text: str
    weight: fmpq = ONE

    def times(self, factor: fmpq) -> _Part:
        return self._replace(weight=self.weight * factor)


class Certificate:
    """Derives a step's conclusion from the steps in `known` that it rests on, which it lists in `facts`."""

    def __init__(self, data: Data, step: Step, known: Container[Step]) -> None:
        self._data, self._step, self._known = data, step, known
        self.facts: dict[Step, int] = {}
        self.text = self._exactly(self._part(step), step.polynomial)

    def _exactly(self, part: _Part, p: Polynomial) -> str:
        factor = part.weight * p.content.q
        text = self._scaled(part.text, factor.p)
        return text if factor.q == 1 else f"(Divide {text} {self._number(factor.q)} {self._data.cleared(p)})"

    def _number(self, value: fmpz | int) -> str:
        return f"(Number {self._data.dialect.integer(fmpz(value))})"

    def _scaled(self, text: str, factor: fmpz) -> str:
        if factor <= 0:  # only an equality is ever given such a factor
            return f"(Multiple (C {self._data.dialect.integer(factor)}) {text})"
        if text == self._number(1):
            return self._number(factor)
        return text if factor == 1 else f"(Product {self._number(factor)} {text})"

    def _aligned(self, first: _Part, second: _Part) -> tuple[str, str, fmpq]:
        """Both with the same positive weight."""
        a, b = first.weight, second.weight
        weight = fmpq(a.p.gcd(b.p), a.q.lcm(b.q))
        return self._scaled(first.text, (a / weight).p), self._scaled(second.text, (b / weight).p), weight

    def _sum(self, parts: list[_Part]) -> _Part:
        """A balanced tree, so that few terms are multiplied by the whole common denominator."""
        if not parts:
            return _Part(self._scaled(self._number(1), fmpz(0)))
        if len(parts) == 1:
            text, weight = parts[0]
            return parts[0] if weight > 0 else _Part(self._scaled(text, fmpz(-1)), -weight)
        halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        first, second, weight = self._aligned(*map(self._sum, halves))
        return _Part(f"(Combine {first}\n  {second})", weight)

    def _square(self, weight: fmpq, q: Polynomial) -> _Part:
        content, root = primitive(q)
        text = self._number(1) if root.is_constant else f"(Square {self._data.horner(root)})"
        return _Part(text, weight * content**2)

    def _part(self, step: Step) -> _Part:
        data, arguments = self._data, step.arguments
        if step is not self._step and step in self._known:
            position = self.facts.setdefault(step, len(self.facts))
            return _Part(f"(Use {position})", ONE / step.polynomial.content.q)
        parts = [self._part(premise) for premise in step.premises[: 1 if step.rule == "note" else None]]
        match step.rule:
            case "squares":
                return self._sum([self._square(w, q) for w, q in arguments["squares"] if w and q])
            case "add":
                return self._sum(
                    [part.times(w) for w, part in zip(arguments["weights"], parts, strict=True) if w]
                )
            case "product":
                return _Part(f"(Product {parts[0].text} {parts[1].text})", parts[0].weight * parts[1].weight)
            case "multiply":
                content, factor = primitive(arguments["factor"])
                multiple = parts[0]._replace(text=f"(Multiple {data.horner(factor)} {parts[0].text})")
                return self._sum([multiple.times(content)] if content else [])
            case "equate":
                lower, upper, weight = self._aligned(*parts)
                return _Part(f"(Equate {lower} {upper})", weight)
            case "divide":
                weight = ONE / step.polynomial.content.q
                dividend, divisor, _ = self._aligned(parts[0], parts[1].times(weight))
                return _Part(f"(Divide {dividend} {divisor} {data.cleared(step.polynomial)})", weight)
            case "absurd":
                value = step.premises[0].polynomial.constant_term
                cancelled = [parts[0].times(-1 / value), _Part(self._number(1))] if value else parts
                weight = ONE / step.polynomial.content.q
                return _Part(f"(Absurd {self._sum(cancelled).text} {data.fact(step.conclusion)})", weight)
        return parts[0]
