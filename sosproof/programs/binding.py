"""Data by name, checked against the shapes that a theorem declares."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from sosproof.algebra import InputError, Size, Variable
from sosproof.algebra.indices import sort_of
from sosproof.algebra.numbers import whole_number
from sosproof.kernel import Theorem
from sosproof.sdp.program import Floats

_ASYMMETRY = 1e-9  # beside the largest entry, which rounding can explain


@dataclass(frozen=True, eq=False)
class Values:
    """The sizes of index sets, and arrays for variables. `exact` has those that are fractions or terms."""

    sizes: Mapping[str, int] = field(default_factory=dict)
    arrays: Mapping[Variable, Floats] = field(default_factory=dict)
    exact: Mapping[Variable, Any] = field(default_factory=dict)

    def shape(self, indices: Iterable[str]) -> tuple[int, ...]:
        return tuple(self.sizes[sort_of(index)] for index in indices)

    def missing(self, symbols: Iterable[Variable]) -> list[Variable]:
        return sorted(
            v for v in symbols if not (v.name in self.sizes if isinstance(v, Size) else v in self.arrays)
        )

    def joined(self, theorem: Theorem, unknowns: frozenset[Variable], data: Mapping[str, Any]) -> Values:
        """With these too, in place of any that have the same names."""
        variables = {v.name: v for v in theorem.variables}
        if theorem.notation:
            variables = {v.name: v for v in theorem.notation.variables}
        sorts = sorts_of(theorem)
        arrays, exact, stated = dict(self.arrays), dict(self.exact), dict[str, tuple[int, str]]()
        for name, value in data.items():
            if name in sorts:
                stated[sorts[name]] = whole_number(f"the size {name}", value, 1), f"{name}={value}"
            elif name not in variables:
                known = [*(v.name for v in variables.values() if v not in unknowns), *sorts]
                close = get_close_matches(name, known, 1) or [n for n in known if n.lower() == name.lower()]
                hint = f"did you mean {close[0]}?" if close else f"it has {', '.join(known)}"
                raise InputError(f"the theorem {theorem.name} has no data called {name}; {hint}")
            elif (v := variables[name]) in unknowns:
                raise InputError(f"{name} is an unknown, which the program solves for; give it no value")
            else:
                arrays[v] = _array(v, value)
                exact.pop(v, None)
                exact |= {v: np.reshape(np.asarray(value), arrays[v].shape)} if _is_exact(value) else {}
        for v, array in arrays.items():
            for index, length in zip(v.indices, array.shape, strict=True):
                size, source = stated.setdefault(
                    sort_of(index), (length, f"{v.name} has shape {array.shape}")
                )
                if size != length:
                    which = f"{sort_of(index)} has one value" if sort_of(index) else "a sample has one size"
                    raise InputError(f"{source}, and {v.name} has shape {array.shape}, but {which}")
        return Values({**self.sizes, **{sort: size for sort, (size, _) in stated.items()}}, arrays, exact)


def sorts_of(theorem: Theorem) -> dict[str, str]:
    """The index sets by the names of their sizes. The default one's is n, if nothing else has that name."""
    named = {sort: sort for sort in (theorem.notation.indices if theorem.notation else ())}
    has_default = any(not sort_of(index) for v in theorem.variables for index in v.indices)
    is_free = all(v.name != "n" for v in theorem.variables)
    return ({"n": ""} if has_default and is_free else {}) | named


def _is_exact(value: Any) -> bool:
    cells = np.asarray(value)
    return cells.dtype == object and any(isinstance(cell, Fraction | fmpq) for cell in cells.flat)


def _array(v: Variable, value: Any) -> Floats:
    try:
        if np.iscomplexobj(value):
            raise TypeError("they are complex")
        array = np.array(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{v.name} needs real numbers in a regular array: {error}") from None
    wanted = len(v.indices)
    if array.ndim == 2 and wanted == 1 and 1 in array.shape:  # a table of one column, or of one row
        array = array.ravel()
    if array.ndim != wanted or not array.size:
        shape = " x ".join(sort_of(index) or "n" for index in v.indices)
        kind = f"an array of shape {shape}" if wanted else "one number"
        raise InputError(f"{v.name} is {kind}, but what is given has shape {array.shape}")
    for place in np.argwhere(~np.isfinite(np.atleast_1d(array)))[:1]:
        where = f" at {tuple(place.tolist())}, counting from 0" if wanted else ""
        raise InputError(f"{v.name} has a missing or infinite value{where}")
    is_square = v.form == "symmetric" and array.shape[-1] == array.shape[-2]
    if is_square and np.abs(array - array.swapaxes(-1, -2)).max() > _ASYMMETRY * np.abs(array).max():
        raise InputError(f"{v.name} is symmetric, but its values are not")
    return array
