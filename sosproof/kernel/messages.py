"""Putting formulas into messages."""

from sosproof.algebra import Hypothesis, Polynomial, Relation
from sosproof.algebra.functions import written_length

_LONGEST_PRINTED = 20_000


def brief(value: object, length: int = 300) -> str:
    relation = value.relation if isinstance(value, Hypothesis) else value
    p = relation.polynomial if isinstance(relation, Relation) and not relation.is_written else relation
    if isinstance(p, Polynomial) and written_length(p) > _LONGEST_PRINTED:
        return f"a long {'polynomial' if p is value else 'relation'} of {len(p.terms):,} terms"
    text = str(value)
    return text if len(text) <= length else f"{text[:length]} ... ({len(text) - length:,} more characters)"
