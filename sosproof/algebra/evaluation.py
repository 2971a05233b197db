"""Exact values at a point that is given by name, and the cost of writing out on a sample."""

from collections.abc import Iterable, Mapping
from typing import Any

from flint import fmpq

from sosproof.algebra.atoms import Average, Variable
from sosproof.algebra.bounds import require_within
from sosproof.algebra.errors import InputError
from sosproof.algebra.functions import calls_in
from sosproof.algebra.polynomial import Polynomial
from sosproof.algebra.substitution import Tables, instantiator, placements


def tables_by_name(symbols: Iterable[Variable], point: Mapping[str, Any]) -> tuple[int, Tables]:
    """The sample size and tables from names mapped to values, or to (nested) lists of values."""
    named = {v: point[v.name] for v in symbols if v.name in point}
    sizes = {len(values) for v, values in named.items() if v.indices}
    if len(sizes) > 1:
        raise InputError(f"the sample variables have different lengths: {sorted(sizes)}")
    tables = {}
    for v, values in named.items():
        entries = [values]
        for _ in v.indices:
            entries = [entry for row in entries for entry in row]
        tables[v] = [Polynomial.of(entry) for entry in entries]
    return max(sizes, default=1), tables


def evaluate(p: Polynomial, point: Mapping[str, Any], at: Mapping[str, int] | None = None) -> fmpq:
    """The exact value at a point given by name. A sample variable takes a list; `at` places indices."""
    return _number(p, instantiator(*tables_by_name(p.symbols, point))(p, at or {}))


def every_value(p: Polynomial, point: Mapping[str, Any]) -> list[fmpq]:
    """The values with the free indices at each of their positions."""
    size, tables = tables_by_name(p.symbols, point)
    written_out = instantiator(size, tables)
    return [_number(p, written_out(p, at)) for at in placements(p.free_indices, size)]


def _number(p: Polynomial, value: Polynomial) -> fmpq:
    if not value.is_constant:
        raise InputError(f"the point does not give {p} a rational value: {value} is left")
    return value.constant_term


def require_instantiable(size: int, parts: Iterable[tuple[Polynomial, frozenset[str]]]) -> None:
    """Limit the terms met in writing polynomials out on `size` points, with these indices at each place."""
    work = 0
    for p, placed in parts:
        atoms = [a for q in (p, *(q for c in calls_in([p]) for q in c.arguments)) for a in q.atoms]
        work += len(p.terms) * size ** len(placed)
        work += sum(
            size ** len({*a.bound, *a.free_indices & placed}) for a in atoms if isinstance(a, Average)
        )
    require_within("terms", work)
