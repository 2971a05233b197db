"""One program on one set of data: sized, and written out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from sosproof.algebra import InputError, Polynomial, Variable
from sosproof.algebra.functions import calls_in
from sosproof.algebra.indices import sort_of
from sosproof.algebra.notation.pseudo import is_hidden
from sosproof.kernel.messages import brief
from sosproof.moments import (
    MomentProgram,
    ProgramSize,
    ProgramTooLarge,
    PseudoDistribution,
)
from sosproof.moments.frame import Frame
from sosproof.moments.parts import UNIT
from sosproof.moments.size import memory_text
from sosproof.programs.binding import Values
from sosproof.programs.building import Builder
from sosproof.programs.families import Factor, Family, degrees_in
from sosproof.programs.objectives import written_objective
from sosproof.programs.spans import places
from sosproof.programs.system import System
from sosproof.programs.units import Kept, frame_of
from sosproof.programs.writing import Writer
from sosproof.sdp.choice import usable_memory

_FAR = 1000  # radii from the origin, beyond which floats would cancel as the powers are expanded


class Condition(NamedTuple):
    """`count` PSD blocks of this `order`, or as many lists of that many equalities, and their step."""

    count: int  # type: ignore[assignment]
    order: int
    is_equality: bool
    text: str
    step: str
    size: ProgramSize

    def __str__(self) -> str:
        number, what = self.count, f"block{'s' * (self.count > 1)} of order {self.order:,}"
        if self.is_equality or self.order == 1:
            number *= self.order
            what = ("" if self.is_equality else "in") + ("equality" if number == 1 else "equalities")
        return f"{number:,} {what}, {self.text}, for {self.step}"


@dataclass(frozen=True, eq=False)
class Run:
    system: System
    values: Values
    objective: Polynomial
    maximizes: bool

    @property
    def minimized(self) -> Polynomial:
        return -self.objective if self.maximizes else self.objective

    @cached_property
    def left_out(self) -> frozenset[Variable]:
        return frozenset(v for v in self.values.missing(self.system.observed) if not v.indices)

    @cached_property
    def families(self) -> list[Family]:
        for sort in sorted(self.system.sorts - self.values.sizes.keys()):
            sources = sorted(v.name for v in self.system.observed if sort in map(sort_of, v.indices))
            raise InputError(
                f"the program needs the size {sort or 'n'}: give {' or '.join([*sources[:1], sort or 'n'])}"
            )
        found = self.system.families(self.values.sizes, self.left_out)
        for family in found:
            for sort in sorted(
                set(map(sort_of, family.indices + [i for g in family.basis for i in g.free_indices]))
                - self.values.sizes.keys()
            ):
                raise InputError(f"{self._step(family)} needs the size {sort or 'n'}; give it by name")
        return sorted([*found, *self._bounds()], key=lambda family: not self.is_data_row(family))

    def is_data_row(self, family: Family) -> bool:
        """Whether it is one number, into which an array enters. Those come first in a program."""
        is_number = family.basis == (UNIT,) and len(family.multipliers) == 1 and not family.indices
        return is_number and not any(f.for_all for f in family.factors) and self.has_arrays(family)

    def has_arrays(self, family: Family) -> bool:
        return any(v.indices for v in family.symbols & self.system.observed)

    def _bounds(self) -> Iterator[Family]:
        """What the theorem assumes of the parameters that are left out, where that is linear in them."""
        for h in self.system.assumed:
            p, own = h.relation.polynomial, h.free_symbols & self.left_out
            is_plain = not h.for_all and not p.free_indices and not self.values.missing(h.free_symbols - own)
            if (
                own
                and is_plain
                and h.free_symbols <= self.system.observed
                and all(self._is_linear(p, v) for v in own)
            ):
                yield Family((Factor(p, frozenset(), h),), (), (UNIT,), h.relation.kind == "==")

    def _step(self, family: Family) -> str:
        is_own = family.origin is None and family.basis == (UNIT,)
        return "the system" if is_own else self.system.naming(family.origin)

    @cached_property
    def conditions(self) -> list[Condition]:
        roles, sizes, found = self.system.roles, self.values.sizes, []
        for family in self.families:
            order = roles.order(family.basis, sizes) * (1 if family.multiples else family.side(sizes))
            counted = places(family.indices, sizes), order, family.multiples
            found.append(
                Condition(
                    *counted,
                    self.system.described(family),
                    self._step(family).rstrip(","),
                    family.size(roles, sizes),
                )
            )
        return sorted(found, key=lambda c: (c.is_equality, -c.order, -c.count))

    @property
    def size(self) -> ProgramSize:
        return ProgramSize.total(
            family.size(self.system.roles, self.values.sizes) for family in self.families
        )

    @cached_property
    def writer(self) -> Writer:
        for v in self.values.missing(self.system.observed - self.left_out):
            h = next(h for h in self.system.constraints if v in h.free_symbols)
            raise InputError(
                f"the program needs values for {v.name}, which is in its constraint {brief(h)}. "
                'If that is hidden data, state the hypothesis "for all", without an unknown'
            )
        unknowns = self.system.roles.unknowns | self.left_out
        for v in self.values.missing(v for v in self.objective.symbols - unknowns if not is_hidden(v)):
            raise InputError(f"the objective needs values for {v.name}")
        return Writer(self.values, unknowns)

    @cached_property
    def tangled(self) -> dict[Variable, Family]:
        """The parameters left out in which a condition is not linear, together with the moments."""
        return {
            v: family
            for family in reversed(self.families)
            for f in family.factors
            for v in sorted(self.left_out & f.polynomial.symbols)
            if family.basis != (UNIT,)
            or len(family.multipliers) > 1
            or not self._is_linear(f.polynomial, v, f.for_all)
        }

    def _is_linear(self, p: Polynomial, v: Variable, bound: frozenset[Variable] = frozenset()) -> bool:
        return _has_only_data_beside(p, v, (self.system.roles.unknowns | self.left_out) - bound)

    def require_fixed_numbers(self) -> None:
        for v, family in self.tangled.items():
            raise InputError(
                f"give a value for {v.name}: {self._step(family)} multiplies it by unknowns, so one "
                f'program cannot find it. `solve` bisects for one such parameter, given minimize="{v.name}"'
            )
        for v in (v for v in sorted(self.left_out) if not self._is_linear(self.objective, v)):
            raise InputError(f"{v.name} is left out, so the objective must be linear in it")

    def require_within(self, needed: float, memory_limit: float | None) -> None:
        limit = usable_memory() if memory_limit is None else memory_limit
        if needed > limit:
            worst = max(self.conditions, key=lambda condition: condition.size.bytes)
            raise ProgramTooLarge(
                f"the program needs about {memory_text(int(needed))}, and the limit is "
                f"{memory_text(int(limit))}. Most of that is {worst}. "
                "Prove that step with smaller squares, or use less data"
            )

    def relaxed(self, memory_limit: float | None, kept: Kept | None) -> MomentProgram:
        """Unless `kept` is None, in the frame that suits those values of the indicators."""
        self.require_within(self.size.bytes, memory_limit)
        writer = self.writer
        self.require_fixed_numbers()
        indicators = self.system.roles.indicators
        frame = frame_of(writer, self.system.constraints, kept) if kept is not None else Frame({})
        if any(abs(centre) > _FAR * radius for centre, radius in (frame.scaling or {}).values()):
            writer = Writer(
                replace(self.values, exact={**self.values.arrays, **self.values.exact}), writer.numbers
            )
            frame = frame_of(writer, self.system.constraints, kept or {})
        program = Builder(writer, indicators).program(self.families).in_frame(frame)
        if self.objective:
            objective = written_objective(writer, self.minimized)
            (program.maximize if self.maximizes else program.minimize)(
                -objective if self.maximizes else objective
            )
        return program

    def numbers_in(self, distribution: PseudoDistribution) -> dict[str, float]:
        return {v.name: distribution(self.writer.entries(v)[0]) for v in self.left_out}


@lru_cache(maxsize=1024)
def _has_only_data_beside(p: Polynomial, v: Variable, unknowns: frozenset[Variable]) -> bool:
    own = Polynomial({m: c for m, c in p.terms.items() if any(v in atom.symbols for atom, _ in m)})
    is_inside = any(v in call.symbols for call in calls_in([own])) or any(map(is_hidden, own.symbols))
    return not is_inside and max(degrees_in(own, unknowns)) <= 1
