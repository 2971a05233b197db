"""Exact values at a point that is given by name, and the cost of writing out on a sample."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from math import prod
from typing import Any

from flint import fmpq

from sosproof.algebra.atoms import Atom, Average, Variable
from sosproof.algebra.bounds import current_limits, require_within
from sosproof.algebra.errors import InputError
from sosproof.algebra.functions import calls_in
from sosproof.algebra.indices import sort_of
from sosproof.algebra.instantiation import Sizes, Tables, instantiator, placements, size_of
from sosproof.algebra.numbers import rational, whole_number
from sosproof.algebra.polynomial import Polynomial
from sosproof.algebra.sets import Size


def tables_by_name(symbols: Iterable[Variable], point: Mapping[str, Any]) -> tuple[dict[str, int], Tables]:
    """The sizes and tables from names mapped to values, or to (nested) lists of values."""
    symbols, tables, found = list(symbols), {}, dict[str, set[int]]()
    for v in symbols:
        if v.name in point and not isinstance(v, Size):
            entries = [point[v.name]]
            for index in v.indices:
                if any(isinstance(row, str) or not hasattr(row, "__len__") for row in entries):
                    raise InputError(f"{v.name} needs a list of values for each of its indices")
                found.setdefault(sort_of(index), set()).update(map(len, entries))
                entries = [entry for row in entries for entry in row]
            tables[v] = [Polynomial.of(entry) for entry in entries]
    for sort in {*found, *(v.name for v in symbols if isinstance(v, Size))} & point.keys():
        found.setdefault(sort, set()).add(whole_number(f"the size {sort}", point[sort], 1))
    for sort, sizes in found.items():
        if len(sizes) > 1:
            which = f"values give {sort}" if sort else "sample variables have"
            raise InputError(f"the {which} different lengths: {sorted(sizes)}")
    return {"": 1} | {sort: min(sizes) for sort, sizes in found.items()}, tables


def _sizes_and_tables(p: Polynomial, point: Mapping[str, Any]) -> tuple[dict[str, int], Tables]:
    return tables_by_name(p.symbols | {Size(sort_of(i)) for i in p.free_indices if sort_of(i)}, point)


def evaluate(p: Polynomial, point: Mapping[str, Any], at: Mapping[str, int] | None = None) -> fmpq:
    """The exact value at a point given by name. A sample variable takes a list; `at` places indices."""
    return _number(p, instantiator(*_sizes_and_tables(p, point))(p, at or {}))


def every_value(p: Polynomial, point: Mapping[str, Any]) -> list[fmpq]:
    """The values with the free indices at each of their positions."""
    if (value := _at_numbers(p, point)) is not None:
        return [value]
    size, tables = _sizes_and_tables(p, point)
    written_out = instantiator(size, tables)
    return [_number(p, written_out(p, at)) for at in placements(p.free_indices, size)]


def _at_numbers(p: Polynomial, point: Mapping[str, Any]) -> fmpq | None:
    """The quick way, where all atoms are real variables with short rational values. Else None."""
    values: dict[Atom, fmpq] = {}
    for atom in p.atoms:
        if (
            type(atom) is not Variable
            or atom.indices
            or type(point.get(atom.name)) not in (int, Fraction, fmpq)
        ):
            return None
        values[atom] = rational(point[atom.name])
    bits = p.height_bits + p.total_degree * max([c.height_bits() for c in values.values()], default=0)
    if bits > current_limits().digits:
        return None
    terms = (((), prod([values[atom] ** e for atom, e in m], start=c)) for m, c in p.terms.items())
    return Polynomial.collected(terms).constant_term


def _number(p: Polynomial, value: Polynomial) -> fmpq:
    if not value.is_constant:
        raise InputError(f"the point does not give {p} a rational value: {value} is left")
    return value.constant_term


def require_instantiable(sizes: Sizes, parts: Iterable[tuple[Polynomial, frozenset[str]]]) -> None:
    """Limit the terms met in writing polynomials out at these sizes, with these indices at each place."""

    def places(indices: Iterable[str]) -> int:
        return prod(size_of(sort_of(i), sizes) for i in indices)

    work = 0
    for p, placed in parts:
        atoms = [a for q in (p, *(q for c in calls_in([p]) for q in c.arguments)) for a in q.atoms]
        work += len(p.terms) * places(placed)
        for a in (atom for atom in atoms if isinstance(atom, Average)):
            # An average is written out one index at a time, and its first few decide what that costs.
            work += places({*a.bound[:3], *a.free_indices & placed})
    require_within("terms", work)
