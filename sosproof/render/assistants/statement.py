"""A theorem as a proof assistant states it: in the author's words, on real variables alone."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from flint import fmpq

from sosproof.algebra import Expression, InputError, Polynomial, Relation, Variable
from sosproof.algebra.expression import natural_order, number
from sosproof.algebra.numbers import whole_number
from sosproof.algebra.substitution import placements
from sosproof.kernel import Step, Theorem
from sosproof.render.assistants.unrolling import Place, Unroller
from sosproof.render.readers.wording import is_false
from sosproof.rules.terms import with_sides

MOST_VARIABLES = 1_000
LONGEST_SUM = 4_000  # a sum parses as one level of nesting a term, and Coq's stack overflows at 7,000

_Terms = Mapping[Variable, Sequence[Expression]]


class Assumption(NamedTuple):
    for_all: list[Variable]
    relation: Relation


class Use(NamedTuple):
    """An assumption, by its position, with terms for its 'for all' variables."""

    position: int
    arguments: list[Expression]
    relation: Relation


@dataclass(frozen=True)
class Statement:
    variables: list[Variable]
    assumptions: list[Assumption]
    claims: list[Relation]
    roots: list[Step]  # one for each claim
    uses: dict[Relation, Use]  # where each hypothesis of the roots comes from


def statement(proof: Theorem, n: int | None) -> Statement:
    """The theorem on n points, with a proof that has no index."""
    size = _sample_size(proof, n)
    _refuse_long_sums([*proof.claims, *(h.relation for h in proof.assumptions)])
    entries = _entries(proof.variables, size)
    terms = {v: [leaf(entry) for entry in entries[v]] for v in entries}
    free = {v for claim in proof.claims for v in claim.symbols}
    free.update(v for h in proof.assumptions for v in h.relation.symbols - h.for_all)
    unroller = Unroller()
    sample = unroller.sample(size, {v: [Polynomial.of(entry) for entry in entries[v]] for v in free})

    claims, roots = [], []
    for claim, root in zip(proof.claims, proof.roots, strict=True):
        for at in placements(_indices(claim), size):
            claims.append(_written_out(claim, terms, size, at))
            roots.append(unroller.step(root, sample, at))

    wanted = {h.relation for root in roots for h in root.hypotheses}
    assumptions: list[Assumption] = []
    uses: dict[Relation, Use] = {}
    for h in proof.assumptions:
        first, places = len(assumptions), placements(_indices(h.relation), size)
        bound = [entry for v in sorted(h.for_all) for entry in entries[v]]
        assumptions += [Assumption(bound, _written_out(h.relation, terms, size, at)) for at in places]
        for instance in unroller.instances(h, sample, {}, wanted):
            at = {i: instance.at.get(i, 0) for i in _indices(h.relation)}
            # A sum of one term keeps a leading minus from turning an addition into a subtraction.
            chosen = {
                v: [Expression("+", (Expression.of(p),)) for p in ps] for v, ps in instance.values.items()
            }
            arguments = [term for v in sorted(chosen) for term in chosen[v]]
            relation = _written_out(h.relation, {**terms, **chosen}, size, at)
            uses.setdefault(instance.relation, Use(first + places.index(at), arguments, relation))
    if missing := wanted.difference(uses):
        raise InputError(f"this proof cannot be exported: no hypothesis gives {min(map(str, missing))}")
    variables = [entry for v in sorted(free, key=natural_order) for entry in entries[v]]
    return Statement(variables, assumptions, claims, roots, uses)


def leaf(atom: str) -> Expression:
    return Expression("variable", value=atom)


def needs_sample_size(proof: Theorem) -> bool:
    return any(v.indices for v in proof.variables)


def _sample_size(proof: Theorem, n: int | None) -> int:
    if n is None and needs_sample_size(proof):
        raise InputError(
            "this theorem is about averages over any number of points, and is exported for one number: "
            "give it with --n, or n= in Python"
        )
    given = 1 if n is None else whole_number("the sample size", n, 1)
    size = given if needs_sample_size(proof) else 1
    count = sum(size ** len(v.indices) for v in proof.variables)
    if count > MOST_VARIABLES:
        raise InputError(
            f"the theorem would have {count:,} variables, and an export holds {MOST_VARIABLES:,}"
        )
    return size


def _refuse_long_sums(relations: Iterable[Relation]) -> None:
    longest = max(len(node.operands) for relation in relations for node in relation.written.walk())
    if longest > LONGEST_SUM:
        raise InputError(f"the theorem has a sum of {longest:,} terms, and an export holds {LONGEST_SUM:,}")


def _entries(variables: Iterable[Variable], size: int) -> dict[Variable, list[Variable]]:
    """A real variable for each entry of a sample variable: f_1, f_2, ..."""
    entries = {v: [v] for v in variables if not v.indices}
    taken = {v.name for v in entries}
    for v in (v for v in variables if v.indices):
        entries[v] = []
        for at in placements(v.indices, size):
            name = "_".join([v.name, *(str(at[i] + 1) for i in v.indices)])
            while name in taken:
                name += "'"
            taken.add(name)
            entries[v].append(Variable(name, (), v.weight))
    return entries


def _indices(relation: Relation) -> set[str]:
    """The free indices as it is written, with those that cancel."""
    return relation.written.left.free_indices | relation.written.right.free_indices


def _written_out(relation: Relation, terms: _Terms, size: int, at: Place) -> Relation:
    def out(e: Expression, at: Place) -> Expression:
        if e.operator == "variable":
            return terms[e.value.symbol][reduce(lambda offset, i: offset * size + at[i], e.value.indices, 0)]
        if e.operator == "E":
            points = tuple(out(e.operands[0], {**at, e.value: position}) for position in range(size))
            return Expression("/", (Expression("+", points), number(fmpq(size))))
        return e._replace(operands=tuple([out(operand, at) for operand in e.operands]))

    return relation if is_false(relation) else with_sides(relation, lambda side: out(side, at))
