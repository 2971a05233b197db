"""The relaxation that a moment program states, with the kernel steps behind its conditions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from flint import fmpq

from sosproof import kernel
from sosproof.algebra import Atom, Polynomial, Relation, Variable
from sosproof.algebra.polynomial import ZERO
from sosproof.kernel import Step
from sosproof.moments import CompiledProgram
from sosproof.moments.frame import moved_by
from sosproof.moments.parts import UNIT, Block, Condition, MatrixBlock, Multiples, Products
from sosproof.rules.derived import square, suppose
from sosproof.search.certificate.parts import Multiplier, Part, Piece, total
from sosproof.search.certificate.relaxation import Relaxation


@dataclass(frozen=True)
class _ByRows(Part):
    """A block whose rows are no plain monomials. Its basis has a variable that stands for each."""

    block: Any = None
    is_plain = False

    @staticmethod
    def of(block: Block | MatrixBlock, facts: tuple[Step, ...]) -> Part:
        rows = tuple(Polynomial.of(Variable(f"row {k}")) for k in range(block.order))
        return _ByRows(facts, rows, is_pointwise=isinstance(block, Block), block=block)

    @cached_property
    def _rows(self) -> dict[Atom, int]:
        return {min(row.atoms): k for k, row in enumerate(self.basis)}

    @property
    def spelled_out(self) -> Part:
        is_scalar = isinstance(self.block, Block) and self.block.components == 1
        return Part(self.facts, self.block.basis) if is_scalar else self

    def image(self, multiplier: Polynomial) -> Polynomial:
        pairs = ((c, self._rows[m[0][0]], self._rows[m[-1][0]]) for m, c in multiplier.terms.items())
        return Polynomial.combination((c, self.block.entry(i, j)) for c, i, j in pairs)

    def step(self, multiplier: Multiplier) -> Step:
        assert not isinstance(multiplier, Polynomial)
        width, basis = self.block.components, self.block.basis
        squares = (
            (
                w,
                Polynomial.combination(
                    (c, basis[width * self._rows[m[0][0]] + k]) for m, c in q.terms.items()
                ),
            )
            for w, q in multiplier
            for k in range(width)
        )
        return super().step([(w, q) for w, q in squares if q])


class ProgramRelaxation(Relaxation):
    """The target is the objective, less this multiple of the normalisation, or else the best multiple."""

    def __init__(self, compiled: CompiledProgram, level: fmpq | None = ZERO, **options: Any) -> None:
        self.program = program = compiled.program
        self.objective, self.level = compiled.minimized.polynomial(), level or ZERO
        target = self.objective - program.normalization.scaled(self.level)
        super().__init__(
            target, (), normalization=program.normalization, seeks_level=level is None, **options
        )
        self.compiled = compiled.minimizing(target).with_parts(compiled.assembly.parts) if level else compiled
        self._stated = {(r.polynomial, r.kind == "=="): r for r in program.system.relations}
        self._inequalities = {g / g.content: g for g in program.inequalities}
        self._known: dict[tuple[Polynomial, bool], Step] = {}
        self.expectations: dict[Step, Relation] = {}  # as the user stated them
        self.rules = [self._fact(h, True) for h in program.reduction.equalities]
        if self.rules or not program.frame.is_identity:
            self.normal = lambda p: program.frame.inward(program.reduction.remainder(p))

    @cached_property
    def parts(self) -> Sequence[Part]:
        return [part for condition in self.compiled.assembly.parts for part in self.parts_of(condition)]

    @property
    def entries(self) -> int:
        return 2 * self.compiled.size.rows

    def parts_of(self, condition: Condition) -> list[Part]:
        if isinstance(condition, Block):
            facts = tuple(map(self._fact, condition.factors))
            is_plain = condition.components == 1 and self.program.frame.is_identity
            is_plain &= all(len(b.terms) == 1 for b in condition.basis)
            return [Part(facts, condition.basis) if is_plain else _ByRows.of(condition, facts)]
        if isinstance(condition, MatrixBlock):
            return [_ByRows.of(condition, ())]
        if isinstance(condition, Products):
            return [
                Part(tuple(map(self._fact, condition.chosen(k))), (UNIT,)) for k in range(condition.count)
            ]
        if isinstance(condition, Multiples):
            return [Part((self._fact(condition.equality, True),), condition.multipliers)]
        kind: Literal["==", ">="] = "==" if condition.equal else ">="
        labels = [suppose(Relation(p, kind)) for p in condition.polynomials]
        self.expectations |= {
            label: Relation(p, kind) for label, p in zip(labels, condition.stated, strict=True)
        }
        return [Part((label,), (UNIT,), is_pointwise=False) for label in labels]

    def _fact(self, p: Polynomial, equal: bool = False) -> Step:
        if (p, equal) not in self._known:
            self._known[p, equal] = self._derived(p, equal)
        return self._known[p, equal]

    def _derived(self, p: Polynomial, equal: bool) -> Step:
        if (p, equal) in self._stated:
            return kernel.assume(self._stated[p, equal])
        if g := self._inequalities.get(p / p.content):
            return kernel.add([self._fact(g)], [p.content / g.content])
        # A multiple of an indicator is a multiple of its own square.
        reduction = self.program.reduction
        ratio = reduction.remainder(p).content / reduction.remainder(p * p).content
        return self.completed(kernel.add([square(p)], [ratio]), p)

    def completed(self, step: Step, p: Polynomial) -> Step:
        """With the multiples of the rewriting equalities that make its polynomial p."""
        quotients = self.program.reduction.divide(p - step.polynomial)[1]
        multiples = [kernel.multiply(self._fact(h, True), q) for h, q in quotients.items() if q]
        return kernel.add([step, *multiples]) if multiples else step

    def split(self, pieces: Sequence[Piece]) -> tuple[Step, Polynomial]:
        """The sum of the pieces that hold at every point, and of those that hold only in expectation.

        Variables from quantifier elimination cancel in the whole identity, so they can be set to 0.
        """
        zeros = dict.fromkeys(set(self.compiled.index.ring.variables) - self.program.names.known, UNIT * 0)
        pointwise = [
            Piece(piece.part, moved_by(zeros, piece.multiplier))
            if isinstance(piece.multiplier, Polynomial)
            else piece
            for piece in pieces
            if piece.part.is_pointwise
        ]
        expected = Polynomial.sum(piece.polynomial for piece in pieces if not piece.part.is_pointwise)
        return total(pointwise), moved_by(zeros, expected)
