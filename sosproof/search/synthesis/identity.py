"""All requirements of an SoS program as one polynomial identity, which the exact search can solve.

Each requirement is multiplied by a variable of its own, its tag, and all are added. An unknown is then the
multiplier of one "equality": the tagged sum of the polynomials that it multiplies.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations
from math import comb, inf
from typing import NamedTuple

from flint import fmpq, fmpq_mat

from sosproof import kernel, sdp
from sosproof.algebra import Monomial, Polynomial, Variable, substitute
from sosproof.algebra.expression import natural_order
from sosproof.algebra.polynomial import ONE, ZERO
from sosproof.kernel import Step
from sosproof.moments import ProgramSize
from sosproof.moments.frame import Frame
from sosproof.moments.parts import UNIT
from sosproof.moments.reduction import monomials
from sosproof.moments.scaling import likely_frames
from sosproof.moments.sparsity import worthwhile_cliques
from sosproof.proof import Proof
from sosproof.search.certificate.find import find
from sosproof.search.certificate.parts import Part, Piece
from sosproof.search.certificate.relaxation import NOTHING, Certificate, Relaxation
from sosproof.search.reductions.coordinates import Restated, unit_for
from sosproof.search.run.budget import Budget
from sosproof.search.sos_program_result import Values
from sosproof.search.synthesis import Requirement

_MOST_FACTORS, _MOST_PRODUCTS = 3, 500  # of hypotheses; more would outweigh the rest of the program
_ACCURACY = 1e-9  # enough to tell which simple rational the optimum is


class Ceiling(NamedTuple):
    """The number `origin + unit * level`. Only the level is a solver's, so a large origin costs no digits."""

    level: float
    origin: fmpq = ZERO
    unit: fmpq = ONE


def least_degree(requirement: Requirement, unknowns: Sequence[Variable]) -> int:
    own = max(
        (sum(e for a, e in m if a not in unknowns) for m in requirement.claim.polynomial.terms), default=0
    )
    return max([own, *(h.polynomial.total_degree for h in requirement.hypotheses)])


class Identity:
    """The requirements in these frames, up to these degrees, and on cliques of variables if `is_sparse`."""

    def __init__(
        self,
        requirements: Sequence[Requirement],
        unknowns: Sequence[Variable],
        frames: Sequence[Frame],
        degrees: Sequence[int],
        is_sparse: bool,
    ) -> None:
        self.unknowns = unknowns
        self.ansatzes = [
            _Ansatz(r, k, unknowns, frame, degree, is_sparse)
            for k, (r, frame, degree) in enumerate(zip(requirements, frames, degrees, strict=True))
        ]
        self.whole = Polynomial.sum(ansatz.claim * ansatz.tag.polynomial for ansatz in self.ansatzes)
        self.has_cliques = any(len(ansatz.cliques) > 1 for ansatz in self.ansatzes)
        self.size = ProgramSize.total(ansatz.size for ansatz in self.ansatzes)

    @cached_property
    def parts(self) -> list[Part]:
        return [part for ansatz in self.ansatzes for part in ansatz.parts()]

    def ceiling(self, gain: Polynomial, budget: Budget) -> Ceiling | None:
        """The numerical maximum of the gain, from the moment side; None if no certificate seems to exist."""
        level = Variable("the gain")
        unknown, value = _solved_for(gain - level, self.unknowns)
        fixed, slopes = _split(substitute(self.whole, {unknown: value}), [*self.unknowns, level])
        slope, directions = slopes.pop(level, NOTHING), _echelon(list(slopes.values()))
        if not (slope := _reduced(slope, directions)[0]):  # some values change the gain and no requirement
            return Ceiling(inf)
        # What the unknowns would have to cancel costs the solver digits.
        unit = 1 / unit_for(slope)
        fixed, (*_, share) = _reduced(fixed, [*directions, slope])
        size = unit_for(fixed)
        parts = [*map(_free_part, directions), *self.parts]
        compiled = Relaxation(fixed / size, parts, normalization=-slope * unit).compiled.pruned().split()
        solution = sdp.solve(compiled.conic, budget.solver, _ACCURACY, max(1e-3, budget.remaining / 2))
        if solution.status is sdp.Status.INFEASIBLE:
            return Ceiling(inf)
        return Ceiling(solution.dual_value, -share, size * unit) if solution.has_point else None

    def solved(self, pinned: Polynomial, chosen: Mapping[Variable, fmpq], budget: Budget) -> Values | None:
        """Exact values with proofs. They include those `chosen`, and make the polynomial `pinned` zero."""
        known = {u: Polynomial.of(c) for u, c in chosen.items()}
        if not (pinned := substitute(pinned, known)).is_constant:
            known |= [_solved_for(pinned, self.unknowns)]
        elif pinned:
            return None
        fixed, slopes = _split(substitute(self.whole, known), self.unknowns)
        free, numbers = {_free_part(p): u for u, p in slopes.items()}, dict.fromkeys(self.unknowns, ZERO)
        # The strict requirements share a positive margin.
        strict = Polynomial.sum(ansatz.tag.polynomial for ansatz in self.ansatzes if ansatz.is_strict)
        margin = [Part((kernel.assume(strict > 0),), (UNIT,))] if strict else []
        needed = (lambda part: part.facts == margin[0].facts) if strict else None
        found = (
            find(Relaxation(fixed, [*free, *self.parts, *margin], needed), budget)
            if fixed or strict
            else Certificate([])
        )
        if found is None:
            return None
        owners, slack = {part.facts: u for part, u in free.items()}, []
        for piece in found.pieces:
            if isinstance(piece.multiplier, Polynomial) and piece.part.facts in owners:
                numbers[owners[piece.part.facts]] -= piece.multiplier.constant_term
            elif needed and needed(piece.part):
                slack.append(Part((), ()).step(piece.multiplier))
        values = {u: Polynomial.of(c) for u, c in numbers.items()}
        numbers |= {u: substitute(p, values).constant_term for u, p in known.items()}
        return Values(numbers, [ansatz.proof(found.pieces, slack) for ansatz in self.ansatzes])


def _split(p: Polynomial, unknowns: Sequence[Variable]) -> tuple[Polynomial, dict[Variable, Polynomial]]:
    """The part without unknowns, and what each unknown multiplies."""
    wanted, groups = set(unknowns), defaultdict[object, dict[Monomial, fmpq]](dict)
    for m, c in p.terms.items():
        owner = next((a for a, _ in m if a in wanted), None)
        groups[owner][tuple(factor for factor in m if factor[0] != owner)] = c
    return Polynomial(groups[None]), {u: Polynomial(groups[u]) for u in unknowns if u in groups}


def _solved_for(affine: Polynomial, unknowns: Sequence[Variable]) -> tuple[Variable, Polynomial]:
    """Its last unknown, and the value at which it vanishes."""
    unknown = next(u for u in reversed(unknowns) if u in affine.atoms)
    return unknown, Polynomial.of(unknown) - affine / affine.terms[((unknown, 1),)]


def _free_part(p: Polynomial) -> Part:
    return Part((kernel.assume(p.equals(0)),), (UNIT,))


def _echelon(polynomials: Sequence[Polynomial]) -> list[Polynomial]:
    """A basis of their span. They themselves may be nearly dependent."""
    columns = sorted({m for p in polynomials for m in p.terms})
    rows = fmpq_mat([[p.terms.get(m, ZERO) for m in columns] for p in polynomials]).rref()[0].table()
    return [p / unit_for(p) for row in rows if (p := Polynomial(dict(zip(columns, row, strict=True))))]


def _reduced(p: Polynomial, directions: Sequence[Polynomial]) -> tuple[Polynomial, list[fmpq]]:
    """Less the multiples that cancel each direction's first term, and those multiples."""
    shares = []
    for direction in directions:
        shares.append(p.terms.get(lead := min(direction.terms), ZERO) / direction.terms[lead])
        p -= direction.scaled(shares[-1])
    return p, shares


def frames_for(requirement: Requirement, unknowns: Sequence[Variable]) -> list[Frame]:
    known = _split(requirement.claim.polynomial, unknowns)[0]
    return likely_frames(_variables(requirement, unknowns), requirement.hypotheses, known)


def _variables(requirement: Requirement, unknowns: Sequence[Variable]) -> list[Variable]:
    symbols = requirement.claim.polynomial.symbols.union(
        *(h.polynomial.symbols for h in requirement.hypotheses)
    )
    return sorted(symbols.difference(unknowns), key=natural_order)


class _Ansatz:
    """The certificates of one requirement, up to a degree. It can be sized without being listed."""

    def __init__(
        self,
        stated: Requirement,
        number: int,
        unknowns: Sequence[Variable],
        frame: Frame,
        degree: int,
        is_sparse: bool,
    ) -> None:
        self.stated, self.degree, self.is_strict = stated, degree, stated.claim.kind == ">"
        self.tag = kernel.assume(Polynomial.of(Variable(f"the requirement {number}")) >= 0)
        given = [kernel.assume(h) for h in stated.hypotheses if h.polynomial]
        self.restated = restated = Restated(_variables(stated, unknowns), given, frame, unknowns)
        claim = restated.moved(stated.claim.polynomial)
        known = _split(claim, unknowns)[0]
        self.unit = unit_for(known - known.constant_term)
        self.claim, facts = claim / self.unit, list(map(kernel.assume, restated.relations))
        self.cliques = [restated.variables]
        if is_sparse:
            self.cliques = worthwhile_cliques(restated.variables, claim, [fact.polynomial for fact in facts])
        self.bases: list[tuple[tuple[Step, ...], list[Variable], int]] = []  # with the degree of each
        for clique in self.cliques:
            inside = [fact for fact in facts if fact.polynomial.atoms <= set(clique)]
            inequalities = [fact for fact in inside if fact.kind != "=="]
            products: list[tuple[Step, ...]] = [(fact,) for fact in inside if fact.kind == "=="]
            for count in range(_MOST_FACTORS + 1) if stated.claim.kind != "==" else ():
                if count < 2 or comb(len(inequalities), count) <= _MOST_PRODUCTS:
                    products += combinations(inequalities, count)
            for own in products:
                if (room := degree - sum(fact.polynomial.total_degree for fact in own)) >= 0:
                    self.bases.append((own, clique, room if own and own[0].kind == "==" else room // 2))

    @property
    def size(self) -> ProgramSize:
        orders = Counter(
            comb(len(clique) + k, k) for own, clique, k in self.bases if not own or own[0].kind != "=="
        )
        return ProgramSize(
            sum(comb(len(clique) + self.degree, self.degree) for clique in self.cliques), orders
        )

    def parts(self) -> list[Part]:
        return [Part((*own, self.tag), monomials(clique, k)[::-1]) for own, clique, k in self.bases]

    def proof(self, pieces: Sequence[Piece], slack: list[Step]) -> Proof:
        """From the pieces that have its tag, and the margin."""
        steps = slack * self.is_strict
        for piece in pieces:
            if self.tag in piece.part.facts:
                steps.append(
                    Part(tuple(f for f in piece.part.facts if f is not self.tag), ()).step(piece.multiplier)
                )
        step = self.restated.restored(steps[0] if len(steps) == 1 else kernel.add(steps), self.unit)
        return Proof(step, None, self.stated.hypotheses)
