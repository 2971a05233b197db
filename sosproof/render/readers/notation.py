"""Setting formulas as a book does. LaTeX and HTML differ only in how they spell each piece."""

from __future__ import annotations

import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from sosproof.algebra import Expression, Relation
from sosproof.algebra.allowance import check_allowances
from sosproof.kernel import Theorem
from sosproof.render.readers import wording
from sosproof.render.readers.outline import Phrase

GREEK = {unicodedata.name(chr(code)).split()[-1].lower(): chr(code) for code in range(0x3B1, 0x3CA)}
GREEK |= {"lambda": GREEK.pop("lamda"), "eps": "ε"}
del GREEK["omicron"]
_PARTS = re.compile(r"([^\W\d_]+)(?:([0-9]+)|_([^\W_]+(?:_[^\W_]+)*))?('*)")
_LONGEST_FRACTION = 40  # a longer one is set on the line, where it can be broken


class Name(NamedTuple):
    base: str
    subscript: str = ""
    primes: str = ""
    is_literal: bool = False

    @staticmethod
    def of(name: str) -> Name:
        if re.fullmatch("_[0-9]+", name):  # a rule's placeholder for one of its terms
            return Name("t", name[1:])
        parts = _PARTS.fullmatch(name)
        if parts is None:
            return Name(name, is_literal=True)
        return Name(GREEK.get(parts[1], parts[1]), parts[2] or (parts[3] or "").replace("_", ","), parts[4])


class Notation(ABC):
    symbols: dict[str, str]  # the signs, the comparisons, and what stands between factors
    inline: Callable[..., str]  # these are templates: of a formula among words,
    power: Callable[..., str]  # of a base and its exponent,
    subscript: Callable[..., str]  # and of a subscript
    expectation: str

    def __init__(self, proof: Theorem) -> None:
        variables = {*proof.variables, *(v for step in proof.steps for v in step.polynomial.symbols)}
        self.proof, self._has_references = proof, False
        self._spellings = Counter(map(Name.of, {v.name for v in variables}))

    @abstractmethod
    def words(self, text: str) -> str: ...

    @abstractmethod
    def name(self, name: Name) -> str: ...

    @abstractmethod
    def fraction(self, top: str, bottom: str, small: bool) -> str: ...

    @abstractmethod
    def function(self, function: str, arguments: list[str]) -> str: ...

    def digits(self, digits: str) -> str:
        return digits

    def closing(self) -> str:
        return " ".join(wording.closing(self.proof, self._has_references))

    def phrase(self, phrase: Phrase) -> str:
        return wording.spelled(phrase, self.words, lambda part: self.inline(self.formula(part)))

    def row(self, row: wording.Row) -> str:
        return f"({self.formula(row.body)})" if row.bracketed else self.formula(row.body)

    def declarations(self) -> str:
        return "; ".join(f"{kind} {self.phrase(names)}" for kind, names in wording.declarations(self.proof))

    def formula(self, part: Expression | Relation) -> str:
        sides = [part] if isinstance(part, Expression) else [part.written.left, part.written.right]
        nodes = part.walk() if isinstance(part, Expression) else part.written.walk()
        indexed = {node.value.indices for node in nodes if node.operator == "variable"}
        texts = [self._set(side, 0, explicit=not indexed <= {(), ("i",)}) for side in sides]
        return texts[0] if isinstance(part, Expression) else self.symbols[part.written.operator].join(texts)

    def _variable(self, text: str) -> str:
        """Prettily, unless another variable would then look the same, as x1 and x_1 do."""
        name = Name.of(text)
        return self.name(Name(text, is_literal=True) if self._spellings[name] > 1 else name)

    def _set(self, e: Expression, context: int, explicit: bool) -> str:
        def inner(operand: Expression, context: int = 0) -> str:
            return self._set(operand, context, explicit)

        check_allowances()
        if e.precedence < context and not (context < 5 and _is_stacked(e)):
            return f"({inner(e)})"
        first, rest = e.operands[:1], e.operands[1:]
        match e.operator:
            case "number":
                sign = self.symbols["negative"] if e.value < 0 else ""
                top, bottom = self.digits(str(abs(e.value.p))), self.digits(str(e.value.q))
                if e.value.q == 1:
                    return sign + top
                return sign + (self.fraction(top, bottom, True) if _is_short(e) else f"{top}/{bottom}")
            case "variable":
                indices = ", ".join(map(self._variable, e.value.indices if explicit else ()))
                return self._variable(e.value.name) + (f"[{indices}]" if indices else "")
            case "reference":
                self._has_references = True
                return f"[{self.name(Name(e.value[0], is_literal=True))}]"
            case "+":
                terms = e.later_terms(self.symbols["+"], self.symbols["-"])
                signed = (sign + inner(term, 3) for sign, term in terms)
                return "".join([*(inner(o, 2) for o in first), *signed]) or "0"
            case "-":
                return self.symbols["negative"] + inner(first[0], 3)
            case "*":
                links = (
                    self.symbols[_link(left, right)] + inner(right, 4)
                    for left, right in zip(e.operands, rest, strict=False)
                )
                return inner(first[0], 3) + "".join(links)
            case "/":
                if _is_stacked(e):
                    small = all(o.operator == "number" for o in e.operands)
                    return self.fraction(inner(first[0]), inner(rest[0]), small)
                return f"{inner(first[0], 3)}/{inner(rest[0], 4)}"
            case "^":
                return self.power(inner(first[0], 6 if first[0].operator == "sqrt" else 5), e.value)
            case "E":
                index = self.subscript(self._variable(e.value)) if explicit or e.value != "i" else ""
                return f"{self.expectation}{index}[{inner(first[0])}]"
        return self.function(e.operator, [inner(operand) for operand in e.operands])


def _is_short(e: Expression) -> bool:
    return len(str(e)) <= _LONGEST_FRACTION


def _is_fraction(e: Expression) -> bool:
    return e.operator == "/" or e.operator == "number" and e.value.q != 1


def _is_stacked(e: Expression) -> bool:
    return _is_fraction(e) and (e.operator == "/" or e.value > 0) and _is_short(e)


def _link(left: Expression, right: Expression) -> str:
    """Factors stand side by side, unless that would read as one number, a mixed one or a denominator."""
    base = right.operands[0] if right.operator == "^" else right
    sloped = _is_fraction(left) and not _is_stacked(left)
    return "*" if base.operator in ("number", "/") or sloped else "beside"
