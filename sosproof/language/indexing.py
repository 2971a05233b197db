"""Names with several indices: a bare `k` is `k[i,j]`, and an abbreviation moves to any indices."""

from collections.abc import Mapping

from lark import Token

from sosproof.algebra import Expression
from sosproof.algebra.atoms import DEFAULT_INDICES
from sosproof.algebra.reading import Reader
from sosproof.algebra.scope import averaged_index, entry_name, plain_name
from sosproof.algebra.syntax import Node
from sosproof.rules.multiples import spare_indices


class IndexReader(Reader):
    def _named(self, token: Token) -> Expression:
        name = plain_name(token)
        if name in self.scope.abbreviations:
            return self.scope.abbreviations[name]
        return Expression("variable", value=self.scope.variables[name])

    def _indexed(self, node: Node, depth: int) -> Expression:
        head, inside = node.children[0], node.children[1::2]
        body = None if averaged_index(head) else self.scope.abbreviations.get(plain_name(head))
        if body is None or entry_name(node):
            return super()._indexed(node, depth)
        return self._moved(body, head, inside)

    def _moved(self, body: Expression, head: Token, inside: list[Node]) -> Expression:
        indices = self._index_names(head, inside)
        names = dict(zip(DEFAULT_INDICES, indices, strict=False))
        if len(names) < len(indices) or not body.free_indices <= names.keys():
            free = ", ".join(sorted(body.free_indices))
            raise self._error(f"{head} has the indices {free}, which these do not match", head)
        return _renamed(body, names)


def _renamed(e: Expression, names: Mapping[str, str]) -> Expression:
    """An average that would capture a new name gets another index."""
    if e.operator == "variable":
        return e._replace(value=e.value.renamed(names))
    if e.operator == "E":
        taken = {names.get(i, i) for i in e.free_indices}
        index = next(spare_indices(taken)) if e.value in taken else e.value
        return Expression("E", (_renamed(e.operands[0], {**names, e.value: index}),), index)
    return e._replace(operands=tuple(_renamed(operand, names) for operand in e.operands))
