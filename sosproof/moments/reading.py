"""Users' polynomials and relations, in any accepted form, read with one meaning for each name."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sosproof.algebra import Atom, Call, Hypothesis, InputError, Polynomial, Variable
from sosproof.algebra.expression import natural_order
from sosproof.algebra.system import read

Polynomials = tuple[Polynomial, ...]


class Names:
    """The variables met so far in one program."""

    def __init__(self, known: Iterable[Variable] = ()) -> None:
        self.known = set(known)

    @property
    def variables(self) -> list[Variable]:
        return sorted(self.known, key=natural_order)

    def learn(self, atoms: Iterable[Atom]) -> None:
        for atom in atoms:
            if atom in self.known:
                continue
            if not isinstance(atom, Variable) or atom.indices or not atom.weight:
                advice = (
                    "name it by a new variable and constrain that, as in s^2 == x, s >= 0"
                    if isinstance(atom, Call)
                    else "give parameters their values, and write averages out as sums"
                )
                raise InputError(
                    f"moment programs take polynomials in real variables, not {Polynomial.of(atom)}: {advice}"
                )
            self.known.add(atom)

    def array(self, value: Any) -> NDArray[Any]:
        """An array of polynomials of the same shape: of no dimensions for a single one."""
        if isinstance(value, Iterable) and not isinstance(value, str | np.ndarray):
            value = list(value)
        entries = np.array(value.tolist() if hasattr(value, "tolist") else value, dtype=object)
        flat = entries.reshape(-1)
        for k, entry in enumerate(flat):
            if isinstance(entry, Atom | Real):
                flat[k] = Polynomial.of(entry)  # type: ignore[arg-type]
        unread = [k for k, entry in enumerate(flat) if not isinstance(entry, Polynomial)]
        if any(isinstance(flat[k], list | tuple | np.ndarray) for k in unread):
            raise InputError("the rows of an array of polynomials must have the same length")
        if unread:
            reading = read(terms=list(flat[unread]), variables=self.known)
            self.learn(reading.variables)
            for k, term in zip(unread, reading.terms, strict=True):
                flat[k] = term.polynomial()
        for entry in flat:
            self.learn(entry.atoms)
        return flat.reshape(entries.shape)

    def polynomials(self, value: Any) -> Polynomials:
        return tuple(self.array(value).reshape(-1))

    def polynomial(self, value: Any) -> Polynomial:
        entries = self.array(value)
        if entries.size != 1:
            raise InputError(f"expected one polynomial, and found {entries.size}")
        single: Polynomial = entries.reshape(-1)[0]
        return single

    def hypotheses(self, value: Any) -> tuple[Hypothesis, ...]:
        system = read(assume=value, variables=self.known).system
        self.learn(system.variables)
        for h in system:
            self.learn(h.relation.polynomial.atoms - h.for_all)
        return system.hypotheses

    def listed_variables(self, value: Any) -> tuple[Variable, ...]:
        """The variables in a list, or in a text such as "x y" or "x, y"."""
        found = []
        for p in self.polynomials(value.replace(",", " ").split() if isinstance(value, str) else value):
            if len(p.symbols) != 1 or p != Polynomial.of(min(p.symbols)):
                raise InputError(f"{p} is not a variable")
            found.append(min(p.symbols))
        return tuple(dict.fromkeys(found))
