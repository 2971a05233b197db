"""A moment program: a constraint system, the part of its relaxation to impose, and an objective."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from sosproof.algebra import Atom, InputError, Polynomial, Variable
from sosproof.algebra.bounds import require_within
from sosproof.algebra.expression import natural_order
from sosproof.algebra.numbers import whole_number
from sosproof.algebra.system import ConstraintSystem
from sosproof.kernel.messages import brief
from sosproof.moments.assembly import Assembly
from sosproof.moments.compiled import CompiledProgram
from sosproof.moments.distribution import PseudoDistribution
from sosproof.moments.frame import Frame
from sosproof.moments.objective import Objective, signed_for_minimizing
from sosproof.moments.parts import UNIT, Block, Condition, Expectations, MatrixBlock, Multiples, Products
from sosproof.moments.pieces import Clique, ProgramPiece, balanced_by, in_frame
from sosproof.moments.quantifier import ForAll
from sosproof.moments.reading import Names, Polynomials
from sosproof.moments.reduction import Reduction, monomials
from sosproof.moments.scaling import guessed_frame
from sosproof.moments.size import ProgramSize
from sosproof.moments.space import Ring

if TYPE_CHECKING:
    from sosproof.moments.picos_bridge import PicosModel


class MomentProgram:
    """Pointwise constraints, to which the `add_` methods add conditions on their pseudo-expectations.

    An equality in one variable, such as w^2 == w, rewrites monomials; so do those in `reduce`, where
    they can. A constraint that no piece uses is still imposed: an inequality by its pseudo-expectation,
    an equality times every monomial that keeps it among the moments. A strict inequality counts as weak.
    `scaling` maps a variable to the centre and radius by which the solver is to measure it.
    """

    def __init__(
        self, constraints: Any = (), reduce: Any = (), variables: Any = (), scaling: Any = None
    ) -> None:
        self.names = Names()
        self.names.listed_variables(variables)
        self.system = ConstraintSystem(self.names.hypotheses(constraints))
        plain = [h.relation for h in self.system if not h.for_all]
        self.equalities = dict.fromkeys(r.polynomial for r in plain if r.kind == "==" and r.polynomial)
        inequalities = (r.polynomial for r in plain if r.kind != "==")
        self.inequalities = dict.fromkeys(g for g in inequalities if not g.is_constant or g.constant_term < 0)
        for h in self.system:
            if h.for_all and h.relation.kind == "==":
                raise InputError(f"in place of {h}, state that each coefficient is zero")
        rewriting = [self._equality(h.relation.polynomial) for h in self.names.hypotheses(reduce)]
        self.reduction = Reduction(
            dict.fromkeys([*(h for h in self.equalities if len(h.atoms) == 1), *rewriting])
        )
        self.frame = Frame.of(scaling, self.names)
        self.pieces: list[ProgramPiece] = []
        self.normalization = UNIT
        self.objective, self.maximizes = Objective(), False
        self.degree: int | None = None  # if set, no polynomial of a higher degree has a pseudo-expectation
        self.term_sparsity: int | bool = False  # rounds of splitting blocks; True goes on until none grows
        self.is_derived = False  # from a theorem, which needs every block, and on data in any units
        self._by_variable: dict[Atom, list[tuple[int, Polynomial, bool]]] = defaultdict(list)
        tagged = [(g, False) for g in self.inequalities] + [(h, True) for h in self.equalities]
        for place, (p, equal) in enumerate(tagged):
            if p.atoms and not (equal and p in self.reduction.equalities):
                self._by_variable[min(p.atoms)].append((place, p, equal))

    @property
    def variables(self) -> list[Variable]:
        return self.names.variables

    @property
    def of_degree(self) -> str:
        """The words that follow "pseudo-distribution" in a message."""
        return "" if self.degree is None else f" of degree {self.degree}"

    @property
    def is_standard(self) -> bool:
        """Whether it has whole relaxations only, and no block, product or normalisation of the user's."""
        own = any(isinstance(piece, Block | Products | Multiples) for piece in self.pieces)
        return not own and self.normalization == UNIT

    def add_clique(self, variables: Any, degree: int, products: int | None = None) -> None:
        """Impose the whole relaxation of this degree on some variables, with the constraints among them.

        `products` is the most inequalities in one product. By default only the degree limits it.
        """
        chosen, degree = self.names.listed_variables(variables), whole_number("degree", degree)
        require_within("degree", degree)
        most = degree if products is None else whole_number("products", products, 1)
        inside = set(chosen)
        nearby = sorted(entry for v in chosen for entry in self._by_variable.get(v, ()))
        fitting = [(p, equal) for _, p, equal in nearby if p.total_degree <= degree and p.atoms <= inside]
        inequalities = sorted((p for p, equal in fitting if not equal), key=lambda p: p.total_degree)
        equalities = tuple(p for p, equal in fitting if equal)
        self.pieces.append(
            Clique(chosen, degree, most, tuple(inequalities), equalities, self.reduction, self.frame)
        )

    def add_block(self, basis: Any, times: Any = ()) -> None:
        """Make E[g * b b^T] PSD, for g the product of `times`: inequalities of the system, or indicators.

        The basis may hold any polynomials. If it has two dimensions, its rows are vectors, and the block
        holds their inner products.
        """
        entries = self.names.array(basis)
        if entries.ndim > 2 or not entries.size:
            raise InputError("a basis is a list of polynomials, or of vectors of them, and is not empty")
        components = entries.shape[1] if entries.ndim == 2 else 1
        factors = tuple(g for g in self._nonnegative(times) if g != UNIT)
        self.pieces.append(Block(tuple(entries.reshape(-1)), factors, components))

    def add_products(self, left: Any, right: Any = None) -> None:
        """Make E[g * h] >= 0 for each g in `left` and h in `right`, or for each pair within `left`."""
        first = self._nonnegative(left)
        if right is None:
            factors, choices = first, np.triu_indices(len(first), 1)
        else:
            factors = first + self._nonnegative(right)
            grid = np.meshgrid(np.arange(len(first)), np.arange(len(first), len(factors)), indexing="ij")
            choices = grid[0].ravel(), grid[1].ravel()
        if len(choices[0]):
            self.pieces.append(Products(factors, np.column_stack(choices)))

    def add_multiples(self, equality: Any, multipliers: Any) -> None:
        """Make E[h * m] == 0 for these multipliers m only, where h == 0 is an equality of the system."""
        if not isinstance(equality, Polynomial):
            (stated,) = self.names.hypotheses(equality)
            equality = stated.relation.polynomial
        self.pieces.append(Multiples(self._equality(equality), self.names.polynomials(multipliers)))

    def add_expectations(self, relations: Any) -> None:
        """Constrain pseudo-expectations only: `p >= q` here means E[p] >= E[q]."""
        stated = self.names.hypotheses(relations)
        if any(h.for_all for h in stated):
            raise InputError("a constraint on pseudo-expectations cannot be 'for all'; use add_sos")
        for equal in (False, True):
            if chosen := tuple(h.relation.polynomial for h in stated if (h.relation.kind == "==") == equal):
                self.pieces.append(Expectations(chosen, equal))

    def add_psd(self, matrix: Any, basis: Any = 1) -> None:
        """Assume that a symmetric matrix F of polynomials is PSD, by making E[b b^T (x) F] PSD."""
        entries = self.names.array(matrix)
        if entries.ndim != 2 or not entries.size or entries.shape[0] != entries.shape[1]:
            raise InputError(f"a PSD constraint needs a square matrix, not one of shape {entries.shape}")
        for row, column in np.argwhere(entries != entries.T)[:1]:
            raise InputError(
                f"a PSD matrix must be symmetric, but entry ({row}, {column}) is not its mirror image"
            )
        self.pieces.append(
            MatrixBlock(tuple(entries.reshape(-1)), len(entries), self.names.polynomials(basis))
        )

    def add_sos(self, polynomial: Any, for_all: Any, basis: Any = 1) -> None:
        """Assume that `polynomial` is a sum of squares in the variables `for_all`, at every point."""
        scope = Names(self.names.known)
        quantified = scope.listed_variables(for_all)
        p = scope.polynomial(polynomial)
        if shared := self.names.known.intersection(quantified):
            raise InputError(
                f"{min(shared).name} is quantified here, but is a variable of the program; rename one"
            )
        self.names.learn(p.atoms.difference(quantified))
        self.pieces.append(ForAll(p, quantified, self.names.polynomials(basis)))

    def normalize(self, polynomial: Any) -> None:
        """Make E[polynomial] == 1 in place of E[1] == 1, as a homogeneous program needs."""
        self.normalization = self.names.polynomial(polynomial)

    def minimize(self, objective: Any) -> None:
        self._aim(objective, maximize=False)

    def maximize(self, objective: Any) -> None:
        self._aim(objective, maximize=True)

    def _aim(self, objective: Any, maximize: bool) -> None:
        stated = Objective.of(objective, self.names)
        signed_for_minimizing(stated, maximize)
        self.objective, self.maximizes = stated, maximize

    def _equality(self, p: Polynomial) -> Polynomial:
        if p not in self.equalities and -p not in self.equalities:
            raise InputError(f"{brief(p)} == 0 is not one of the program's constraints")
        return p if p in self.equalities else -p

    def _nonnegative(self, value: Any) -> Polynomials:
        factors = self.names.polynomials(value)
        for g in factors:
            if g not in self.inequalities and not self.reduction.is_indicator(g):
                raise InputError(
                    f"{brief(g)} >= 0 is not one of the program's constraints, nor is it an indicator"
                )
        return factors

    def _completed(self) -> tuple[list[ProgramPiece], list[Polynomial]]:
        """The pieces, with one for each inequality that none uses; and the equalities that none uses."""
        pieces = list(self.pieces)
        used = {g for piece in pieces if isinstance(piece, Block | Products) for g in piece.factors}
        used.update(g for piece in pieces if isinstance(piece, Clique) for g in piece.inequalities)
        if unused := tuple(g for g in self.inequalities if g not in used):
            pieces.append(Products(unused, np.arange(len(unused))[:, None]))
        proved = {piece.polynomial for piece in pieces if isinstance(piece, ForAll)}
        for h in self.system:
            if h.for_all and h.relation.polynomial not in proved:
                pieces.append(ForAll(h.relation.polynomial, tuple(sorted(h.for_all, key=natural_order))))
        imposed = {
            piece.equality for piece in pieces if isinstance(piece, Multiples)
        } | self.reduction.equalities
        imposed.update(h for piece in pieces if isinstance(piece, Clique) for h in piece.equalities)
        return pieces, [h for h in self.equalities if h not in imposed]

    @property
    def size(self) -> ProgramSize:
        """An estimate that builds nothing. It counts an equality with no stated multipliers once."""
        pieces, open_equalities = self._completed()
        return ProgramSize.total(
            p.size() for p in [*pieces, *(Multiples(h, (UNIT,)) for h in open_equalities)]
        )

    def copy(self) -> MomentProgram:
        twin = copy(self)
        twin.names, twin.pieces = Names(self.names.known), list(self.pieces)
        return twin

    def guessed_frame(self) -> Frame:
        """The coordinates that the coefficients suggest."""
        plain = [h.relation for h in self.system if not h.for_all]
        loose = [p for piece in self.pieces for p in balanced_by(piece)] + [self.normalization - 1]
        atoms = [*self.variables, *sorted({v for p in loose for v in p.atoms} - self.names.known)]
        cliques = [piece for piece in self.pieces if isinstance(piece, Clique)]
        # A shear would mix cliques, and the monomials that equalities have been solved for.
        is_whole = len(cliques) == 1 and self.is_standard and not self.term_sparsity
        free = [v for v in self.variables if is_whole and not any(v in h.atoms for h in self.equalities)]
        frame = guessed_frame(
            atoms, plain, signed_for_minimizing(self.objective, self.maximizes).ingredients(), loose, free
        )
        return Frame({v: frame[v] for v in self.variables}, frame.shear)

    def in_frame(self, frame: Frame) -> MomentProgram:
        """The same program, which has no scaling yet, in these coordinates."""
        twin = self.copy()
        twin.frame, twin.pieces = frame, [in_frame(piece, frame) for piece in self.pieces]
        return twin

    def square_degree(self, p: Polynomial) -> int:
        """The least degree at which p is a sum of squares modulo the rules. A solver decides hard cases."""
        if all(c > 0 and not any(e % 2 for _, e in m) for m, c in p.terms.items()):
            return p.total_degree
        if self.reduction.is_indicator(p):
            return 2 * p.total_degree
        variables = sorted(p.atoms)
        rules = [h.equals(0) for h in self.reduction.equalities if h.atoms <= p.atoms]
        for half in range((p.total_degree + 1) // 2, p.total_degree + 1):
            program = MomentProgram(rules, reduce=rules, scaling={})
            basis = monomials(variables, half, program.reduction.caps(variables))
            program.add_block(basis)
            program.normalize(Polynomial.sum(m * m for m in basis))
            program.minimize(p / max(map(abs, p.terms.values())))
            if program.solve().value > -1e-6:  # the least eigenvalue of the best Gram matrix
                return 2 * half
            if not rules:
                break
        raise InputError(f"cannot reweight by {brief(p)}: it is not a sum of squares")

    def compile(self, memory_limit: float | None = None) -> CompiledProgram:
        """Build the semidefinite program, unless it needs more than `memory_limit` bytes."""
        self.size.require_within(memory_limit)
        pieces, open_equalities = self._completed()
        parts: list[Condition] = []
        unconstrained: list[Polynomial] = []  # the top moments of an odd degree, which no square reaches
        for label, piece in enumerate(pieces):
            if isinstance(piece, Clique):
                parts += piece.parts()
                unconstrained += piece.monomials(piece.degree) if piece.degree % 2 else ()
            elif isinstance(piece, ForAll):
                parts.append(piece.normalized(self.frame).eliminated(label))
            elif isinstance(piece, MatrixBlock | Expectations) or not self.frame.is_identity:
                parts.append(piece.normalized(self.frame))
            else:
                parts.append(piece)
        if not any(isinstance(part, Block | MatrixBlock) for part in parts):
            raise InputError("the program has no moment matrix yet; call add_clique or add_block")
        atoms = {v for part in parts if isinstance(part, MatrixBlock) for p in part.matrix for v in p.atoms}
        ring = Ring([*self.variables, *sorted(atoms - self.names.known)], self.reduction, self.frame)
        assembly = Assembly(ring, parts, open_equalities, [ring.reduced(ring.batch(unconstrained)).monomials])
        compiled = CompiledProgram(self.copy(), assembly)
        if self.term_sparsity:
            split = compiled.split(None if self.term_sparsity is True else self.term_sparsity)
            return CompiledProgram(compiled.program, split.assembly, objective_rows=split.objective_rows)
        return compiled

    def to_picos(self) -> PicosModel:
        return self.compile().to_picos()

    def solve(self, **settings: Any) -> PseudoDistribution:
        """Compile and solve. The settings are those of `CompiledProgram.solve`."""
        return self.compile().solve(**settings)

    def text(self, abridged: bool = False) -> str:
        """The program in words. Abridged, a run of lines that differ only in numbers shows its ends."""
        pieces, open_equalities = self._completed()
        conditions = [f"E[{brief(self.normalization)}] == 1", *map(str, pieces)]
        conditions += [f"E[({brief(h, 80)}) * m] == 0, for all monomials m that fit" for h in open_equalities]
        constraints = [brief(h, 160) if abridged else str(h) for h in self.system]
        lines = [f"{'maximize' if self.maximizes else 'minimize'} {self.objective}"]
        lines += [f"  where {form.legend}" for form in self.objective.forms]
        for title, group in (("over pseudo-distributions of", constraints), ("with", conditions)):
            if group:
                lines += [title, *(f"  {line}" for line in (_abridged(group) if abridged else group))]
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.text(abridged=True)


def _abridged(lines: Iterable[str]) -> list[str]:
    shown = []
    for _, group in groupby(lines, key=lambda line: frozenset(re.findall(r"[^\W\d_]+|[<>=]=?", line))):
        run = list(group)
        shown += run if len(run) <= 8 else [*run[:2], f"... {len(run) - 3:,} more like these", run[-1]]
    return shown
