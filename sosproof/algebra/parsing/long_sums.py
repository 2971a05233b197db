"""Reading a long sum at a few microseconds a term, where the grammar takes a hundred.

Its terms have few shapes: with # for a number and $ for a name, `+ 3*x*y^2` has the shape `+ #*$*$^2`. So the
text is abridged to one term of each shape, in place, and read as any other. Then each term that was left out
is made from the reading of its shape, with its own names and numbers.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import groupby, islice
from typing import TypeVar

from lark import Token, Tree

from sosproof.algebra.allowance import check_allowances
from sosproof.algebra.errors import InputError
from sosproof.algebra.expression import Expression
from sosproof.algebra.parsing.scope import Scope
from sosproof.algebra.parsing.syntax import Node
from sosproof.algebra.parsing.tokens import SPECIAL_WORDS
from sosproof.algebra.parsing.vectors import VectorReader

T = TypeVar("T")
_Run = tuple[list[str], list[str]]  # the shapes of some terms, and all their leaves
LONG_TEXT = 1_000  # characters
_LEAST_RUN = 4  # terms of plain shapes, of which the first and the last stay in the text
# A name, an entry such as x[3], or a number. An exponent is no leaf, but a part of the shape.
_LEAF = re.compile(
    r"([A-Za-z]\w*(?:\[[0-9]+(?:, ?[0-9]+)*\])?"
    r"|(?<![\w.^])(?<!\^ )(?<!\*\*)(?<!\*\* )(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)",
    re.ASCII,
)
# Pieces cover the text. One runs from a sign to the next, and takes in parentheses unless they are long.
_GROUP = r"\((?:[^()]|\((?:[^()]|\([^()]{0,60}\)){0,60}\)){0,60}\)"
_PIECE = re.compile(rf"\s*[-+()]?(?:\s*[-+])*(?:\s*(?:[^-+()\s]+|{_GROUP}))*")
_EXPONENT = re.compile(r"(?:\^|\*\*) ?[0-9]+(?![0-9$]|\s*(?:\^|\*\*))")
_PLAIN = re.compile(r"\s*[-+][-+*/#$()^\s]*[#$)^]", re.ASCII)
# Text with the marks, a quoted name, or what may be <u, v>, which the lexer tells by its length.
_KEPT_WHOLE = re.compile(r"[#$`]|<[^\s<>=][^<>=]*>")
_APPLIED = re.compile(r"[$)^]\s*\(")  # may be a function, which depends on the name


def abridged_first(read: Callable[[bool], T], *texts: str) -> T:
    """`read(abridging)`. Any error is reported from the texts as they were written."""
    if any(map(_is_long, texts)):
        with suppress(InputError):
            return read(True)
    return read(False)


def _is_long(text: str) -> bool:
    return len(text) > LONG_TEXT


@lru_cache(maxsize=10_000)
def _is_plain(shape: str) -> bool:
    """Whether it is a signed term of arithmetic, which reads alike with any names and numbers."""
    rest, exponents = _EXPONENT.subn("^", shape)
    has_other_powers = "**" in rest or rest.count("^") != exponents
    return bool(_PLAIN.fullmatch(rest)) and not has_other_powers and not _APPLIED.search(rest)


class Abridged:
    """`text` has the same meaning once `Restoring` has put its runs back. Errors in it may be misplaced."""

    def __init__(self, text: str, scope: Scope, abridging: bool = True) -> None:
        self.text, self.scope = text, scope
        self.runs: dict[int, _Run] = {}  # by the place of the first sign
        self.leaves: dict[str, Node] = {}
        if abridging and _is_long(text) and not scope.sorts and not _KEPT_WHOLE.search(text):
            self._abridge(_LEAF.split(text))

    def _abridge(self, parts: list[str]) -> None:
        marks = {w: "#" if w < "A" else "$" for w in set(parts[1::2])}  # digits and the point precede letters
        marks |= {w: w for w in marks if w.lower() in SPECIAL_WORDS}
        leaves = iter([w for w in parts[1::2] if marks[w] != w])
        parts[1::2] = map(marks.__getitem__, parts[1::2])
        if "[" in (skeleton := "".join(parts)):  # under an average, a name is another kind of variable
            return

        def as_written(pieces: list[str]) -> str:
            return re.sub("[#$]", lambda _: next(leaves), "".join(pieces))

        kept, length = list[str](), 0
        for are_plain, group in groupby(_PIECE.findall(skeleton), _is_plain):
            check_allowances()
            pieces = list(group)
            if are_plain and len(pieces) >= _LEAST_RUN:
                # After a whole term and before a sign, the others are terms of one sum.
                first, shapes, pieces = as_written(pieces[:1]), pieces[1:-1], pieces[-1:]
                own = list(islice(leaves, sum(map("".join(shapes).count, "#$"))))
                place = length + len(first) + len(shapes[0]) - len(shapes[0].lstrip())
                self.runs[place] = shapes, own
                new = [w for w in dict.fromkeys(own) if w not in self.leaves]
                self.leaves |= {w: self._leaf(w, marks[w]) for w in new}
                name = max(own, key=lambda w: ("[" in w, w), default="")  # an entry nests deepest
                examples = "".join(dict.fromkeys(shapes)).replace("#", " 1").replace("$", f" {name}")
                kept.append(first + examples)
                length += len(kept[-1])
            kept.append(as_written(pieces))
            length += len(kept[-1])
        self.text = "".join(kept)

    def _leaf(self, word: str, mark: str) -> Node:
        if "[" in word:
            return self.scope.parse(word, "expression").children[0]
        kind = "number" if mark == "#" else "name"
        return Tree(kind, [Token(kind.upper(), word, 0)])

    @property
    def names(self) -> Node:
        """A tree of those in the runs, for the scope to learn."""
        return Tree("expressions", [leaf for leaf in self.leaves.values() if leaf.data != "number"])


class Restoring(VectorReader):
    """Reads the trees of an abridged text."""

    def __init__(self, abridged: Abridged) -> None:
        super().__init__(abridged.text, abridged.scope)
        self.runs = abridged.runs
        self.leaves = {word: self.expression(node) for word, node in abridged.leaves.items()}
        if any(e.operator not in ("number", "variable") for e in self.leaves.values()):
            raise InputError("a name stands for more than a variable")

    def expression(self, node: Node, depth: int = 1) -> Expression:
        e = super().expression(node, depth)
        if not self.runs or node.data != "sum":
            return e
        terms, signed = [e.operands[0]], zip(node.children[1::2], e.operands[1:], strict=True)
        for sign, term in signed:
            if sign.start_pos not in self.runs:
                terms.append(term)
                continue
            shapes, words = self.runs[sign.start_pos]
            first, *others = dict.fromkeys(shapes)
            patterns = {first: term} | {shape: next(signed)[1] for shape in others}
            leaves = map(self.leaves.__getitem__, words)
            for shape in shapes:
                check_allowances()
                terms.append(_filled(patterns[shape], leaves))
        return Expression("+", tuple(terms))


def _filled(pattern: Expression, leaves: Iterator[Expression]) -> Expression:
    if not pattern.operands:
        return next(leaves)
    operands = [_filled(e, leaves) if e.operands else next(leaves) for e in pattern.operands]
    return Expression(pattern.operator, tuple(operands), pattern.value)
