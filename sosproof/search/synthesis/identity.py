"""All requirements of an SoS program as one polynomial identity, which the exact search can solve.

Each requirement is multiplied by a variable of its own, its tag, and all are added. An unknown is then the
multiplier of one "equality": the tagged sum of the polynomials that it multiplies.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from math import comb, inf

import numpy as np
from flint import fmpq, fmpq_mat
from scipy import sparse

from sosproof import kernel, sdp
from sosproof.algebra import Monomial, Polynomial, Variable, substitute
from sosproof.algebra.expression import natural_order
from sosproof.algebra.polynomial import ONE, ZERO
from sosproof.kernel import Step
from sosproof.moments import ProgramSize
from sosproof.moments.frame import unit_of
from sosproof.moments.parts import UNIT
from sosproof.moments.reduction import monomials
from sosproof.proof import Proof
from sosproof.rules.derived import constant
from sosproof.search.certificate.ansatz import Part
from sosproof.search.certificate.find import Piece, find_pieces
from sosproof.search.certificate.gram_program import GramProgram
from sosproof.search.run.budget import Budget
from sosproof.search.sos_program_result import Values
from sosproof.search.synthesis import Requirement
from sosproof.search.synthesis.scaling import ScaledRequirement

_MOST_FACTORS, _MOST_PRODUCTS = 3, 500
_OBJECTIVE_TAG = Variable("the objective")


def least_degree(requirement: Requirement, unknowns: Sequence[Variable]) -> int:
    own = max(
        (sum(e for a, e in m if a not in unknowns) for m in requirement.claim.polynomial.terms), default=0
    )
    return max([own, *(h.polynomial.total_degree for h in requirement.hypotheses)])


class Identity:
    def __init__(
        self, requirements: Sequence[Requirement], unknowns: Sequence[Variable], degrees: Sequence[int]
    ) -> None:
        self.scaled = [ScaledRequirement(r, unknowns) for r in requirements]
        requirements = [scaled.requirement for scaled in self.scaled]
        self.requirements, self.unknowns = requirements, unknowns
        self.tags = [Variable(f"the requirement {k}") for k in range(len(requirements))]
        self.whole = Polynomial.sum(
            r.claim.polynomial * t for r, t in zip(requirements, self.tags, strict=True)
        )
        self.ansatzes = [
            _Ansatz(r, unknowns, degree) for r, degree in zip(requirements, degrees, strict=True)
        ]
        self.size = ProgramSize.total(ansatz.size for ansatz in self.ansatzes)
        self._owners: dict[Part, int] = {}

    @property
    def parts(self) -> list[Part]:
        """The last fact of each is its requirement's tag."""
        if not self._owners:
            for k, (ansatz, tag) in enumerate(zip(self.ansatzes, self.tags, strict=True)):
                self._owners |= dict.fromkeys(ansatz.parts(kernel.assume(Polynomial.of(tag) >= 0)), k)
        return list(self._owners)

    def _split(self, p: Polynomial) -> tuple[Polynomial, dict[Variable, Polynomial]]:
        """The part without unknowns, and what each unknown multiplies."""
        unknowns, groups = set(self.unknowns), defaultdict[object, dict[Monomial, fmpq]](dict)
        for m, c in p.terms.items():
            owner = next((a for a, _ in m if a in unknowns), None)
            groups[owner][tuple(factor for factor in m if factor[0] != owner)] = c
        return Polynomial(groups[None]), {u: Polynomial(groups[u]) for u in self.unknowns if u in groups}

    def size_of(self, gain: Polynomial) -> fmpq:
        """About how much the gain changes when an unknown changes a requirement's coefficients by 1."""
        slopes = self._split(self.whole)[1].items()
        return max((abs(gain.terms.get(((u, 1),), ZERO)) * unit_of(p) for u, p in slopes), default=ZERO)

    def ceiling(self, gain: Polynomial, budget: Budget) -> float | None:
        """The numerical maximum of the gain, from the moment side; None if no certificate seems to exist."""
        fixed, slopes = self._split(self.whole)
        if not gain.atoms <= slopes.keys():
            return inf
        size = self.size_of(gain)
        directions = _echelon([(p, gain.terms.get(((u, 1),), ZERO) / size) for u, p in slopes.items()])
        if not all(p for p, _ in directions):  # some values change the gain and no requirement
            return inf
        offset = gain.constant_term
        for p, gained in directions:  # what the unknowns would have to cancel costs the solver digits
            share = fixed.terms.get(lead := min(p.terms), ZERO) / p.terms[lead]
            fixed, offset = fixed - p.scaled(share), offset - share * gained * size
        program = GramProgram(fixed, [*(_free_part(p) for p, _ in directions), *self.parts], None)
        if program.target and not program.alive[program.target].any():
            return None
        rows = {
            table: table.dense(program.height).T / float(table.unit)
            for table in (*program.free, *program.squared)
        }
        blocks, orders = [sparse.csr_array(rows[table]) for table in program.free], []
        zeros = sum(block.shape[0] for block in blocks)
        for table, alive in program.alive.items():
            if table.part and alive.any():
                upper, lower, scale = sdp.triangle(order := int(alive.sum()))
                entries = table.products[alive][:, alive][upper, lower]
                blocks.append(sparse.csr_array(rows[table][entries] * scale[:, None]))
                orders.append(order)
        matrix = -sparse.vstack(blocks, format="csc")
        right = np.zeros(matrix.shape[0])
        right[: len(directions)] = [float(gained) for _, gained in directions]
        cost = -rows[program.target][0] if program.target else np.zeros(program.height)
        used = np.flatnonzero(abs(matrix).sum(axis=0))
        conic = sdp.ConicProgram(cost[used], matrix[:, used], right, sdp.Cones(zeros, psd=tuple(orders)))
        solution = sdp.solve(conic, budget.solver, 1e-9, max(1e-3, budget.remaining / 2))
        if solution.status is sdp.Status.INFEASIBLE:
            return inf
        return solution.dual_value * float(size) + float(offset) if solution.has_point else None

    def solved(self, pinned: Polynomial, chosen: Mapping[Variable, fmpq], budget: Budget) -> Values | None:
        """Exact values with proofs. They include those `chosen`, and make the polynomial `pinned` zero."""
        whole = self.whole + pinned.scaled(1 / (self.size_of(pinned) or ONE)) * Polynomial.of(_OBJECTIVE_TAG)
        fixed, slopes = self._split(substitute(whole, {u: Polynomial.of(c) for u, c in chosen.items()}))
        free = {_free_part(p): u for u, p in slopes.items()}
        # The strict requirements share a positive margin.
        strict = Polynomial.sum(
            t for r, t in zip(self.requirements, self.tags, strict=True) if r.claim.kind == ">"
        )
        margin = [Part((kernel.assume(strict > 0),), (UNIT,))] if strict else []
        pieces: list[Piece] | None = []
        if fixed or strict:
            pieces = find_pieces(
                fixed, [*free, *self.parts, *margin], budget, margin.__contains__ if strict else None
            )
        if pieces is None:
            return None
        numbers, steps, slack = (
            dict.fromkeys(self.unknowns, ZERO) | dict(chosen),
            defaultdict[int, list[Step]](list),
            ZERO,
        )
        for piece in pieces:
            part, multiplier = piece
            if part in self._owners:
                steps[self._owners[part]].append(
                    Piece(replace(part, facts=part.facts[:-1]), multiplier).step()
                )
            elif isinstance(multiplier, Polynomial):
                numbers[free[part]] = -multiplier.constant_term
            else:
                slack = kernel.squares(multiplier).polynomial.constant_term
        proofs = []
        for k, scaled in enumerate(self.scaled):
            summands = steps[k] + [constant(slack)] * (scaled.stated.claim.kind == ">")
            step = scaled.restored(summands[0] if len(summands) == 1 else kernel.add(summands))
            proofs.append(Proof(step, None, scaled.stated.hypotheses))
        return Values(numbers, proofs)


def _free_part(p: Polynomial) -> Part:
    return Part((kernel.assume(p.equals(0)),), (UNIT,))


def _echelon(directions: Sequence[tuple[Polynomial, fmpq]]) -> list[tuple[Polynomial, fmpq]]:
    """A basis of what the unknowns can add, each with its gain. Their own may be nearly dependent."""
    columns = sorted({m for p, _ in directions for m in p.terms})
    rows = fmpq_mat([[*(p.terms.get(m, ZERO) for m in columns), gained] for p, gained in directions])
    echelon, rank = rows.rref()
    pairs = ((Polynomial(dict(zip(columns, row, strict=False))), row[-1]) for row in echelon.table()[:rank])
    return [(p.scaled(unit_of(p)), gained * unit_of(p)) for p, gained in pairs]


class _Ansatz:
    """The certificates of one requirement, up to a degree. It can be sized without being listed."""

    def __init__(self, requirement: Requirement, unknowns: Sequence[Variable], degree: int) -> None:
        claim, hypotheses, _ = requirement
        symbols = claim.polynomial.symbols.union(*(h.polynomial.symbols for h in hypotheses))
        self.variables, self.degree = sorted(symbols.difference(unknowns), key=natural_order), degree
        facts = [kernel.assume(h) for h in hypotheses if h.polynomial]
        inequalities = [fact for fact in facts if fact.kind != "=="]
        products: list[tuple[Step, ...]] = [(fact,) for fact in facts if fact.kind == "=="]
        for count in range(_MOST_FACTORS + 1) if claim.kind != "==" else ():
            if count < 2 or comb(len(inequalities), count) <= _MOST_PRODUCTS:
                products += combinations(inequalities, count)
        rooms = {own: degree - sum(fact.polynomial.total_degree for fact in own) for own in products}
        # The degree of each multiplier's basis.
        self.bases = {
            own: room if own and own[0].kind == "==" else room // 2
            for own, room in rooms.items()
            if room >= 0
        }

    @property
    def size(self) -> ProgramSize:
        count = len(self.variables)
        orders = Counter(
            comb(count + k, k) for own, k in self.bases.items() if not own or own[0].kind != "=="
        )
        return ProgramSize(comb(count + self.degree, count), orders)

    def parts(self, tag: Step) -> list[Part]:
        return [Part((*own, tag), monomials(self.variables, k)[::-1]) for own, k in self.bases.items()]
