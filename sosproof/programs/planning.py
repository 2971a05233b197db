"""From the pieces of a proof to the families of conditions that make each of them nonnegative."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import product
from math import prod

from sosproof.algebra import Hypothesis, Polynomial, Variable, average, rename
from sosproof.algebra.allowance import collector_paused
from sosproof.algebra.indices import index_in, sort_of
from sosproof.algebra.polynomial import ONE
from sosproof.kernel import Step
from sosproof.moments import ProgramTooLarge
from sosproof.moments.parts import UNIT
from sosproof.programs.families import Factor, Family, Sizes, Switches, degrees_in
from sosproof.programs.merging import without_implied
from sosproof.programs.pieces import ANY_NUMBER, Piece, Use, has_unknowns, own_indices
from sosproof.programs.spans import Roles, Span, open_indices, open_names, opened_averages

_MOST_FAMILIES, _MOST_TERMS = 1_000, 2_000
_CONSTANTS: Span = (UNIT,)


class Planner:
    """Turns pieces into families, at given sizes, since those decide between a basis and its monomials."""

    def __init__(self, roles: Roles, sizes: Sizes, naming: Callable[[Step | None], str]) -> None:
        self.roles, self.sizes, self.naming = roles, sizes, naming
        self._simplified = cache(lambda span: roles.simplified(span, sizes))
        self._spans: dict[Polynomial, Span] = {}
        self._multiplied: dict[tuple[Span, Span], Span] = {}

    @collector_paused()
    def families(
        self, pieces: Mapping[Piece, Step | None], constraints: Sequence[Hypothesis]
    ) -> list[Family]:
        """Without those that others imply. A constraint that no piece uses is imposed on the constant 1."""
        found: dict[Family, None] = {}
        for piece, origin in pieces.items():
            try:
                found |= dict.fromkeys(replace(family, origin=origin) for family in self._of(piece))
                if len(found) > _MOST_FAMILIES:
                    raise ProgramTooLarge(f"brings the kinds of blocks to more than {_MOST_FAMILIES:,}")
            except ProgramTooLarge as error:
                raise ProgramTooLarge(f"{self.naming(origin)} {error}") from None
        used = {f.hypothesis for family in found for f in family.factors}
        for h in constraints:
            if h not in used and not self._is_indicator(h):
                factor = Factor(h.relation.polynomial, h.for_all, h)
                found[self._canonical(Family((factor,), (), (UNIT,), h.relation.kind == "=="))] = None
        for w, on in product(sorted(self.roles.indicators), (True, False)):
            found.setdefault(self._canonical(Family((), ((w, on),), (UNIT,), False)))
        return without_implied(self.roles, list(found))

    def _is_indicator(self, h: Hypothesis) -> bool:
        return h.relation.kind == "==" and not self.roles.reduced(h.relation.polynomial)

    def _is_constraint(self, use: Use) -> bool:
        return has_unknowns(use.hypothesis) and not self._is_indicator(use.hypothesis)

    def _of(self, piece: Piece) -> Iterator[Family]:
        if piece.multiple:
            if all(map(self._is_constraint, piece.uses)):
                yield self._multiples(piece)
            return
        factors, spans = list[Factor](), list(map(self._span, piece.factors))
        for use in piece.uses:
            factor = self._factor(use)
            factors += [factor] * has_unknowns(use.hypothesis)
            spans += [self._powers(use, factor.half_degrees())] if factor.for_all else []
        cases: list[tuple[Switches, Span]] = [({}, (UNIT,))]
        for span in spans:
            cases = [
                case
                for switches, basis in cases
                for case in self._switched(switches, self._products(basis, span))
            ]
        factors.sort(key=lambda factor: sorted(factor.hypothesis.relation.polynomial.terms))
        for switches, basis in cases:
            if factors or switches or basis != (UNIT,):
                family = Family(tuple(factors), tuple(sorted(switches.items())), basis, False)
                yield self._canonical(self._gathered(family))

    def _gathered(self, family: Family) -> Family:
        """Blocks that differ only in the data of their bases become one, if that is smaller."""
        terms = (opened_averages(m, self.roles.unknowns)[0] for g in family.basis for m in g.terms)
        held = {
            i for factors in terms for v, _ in factors if self.roles.holds_unknown(v) for i in v.free_indices
        }
        for index in family.indices:
            if index not in held.union(*(g.free_indices for g in family.multipliers)):
                opened = (rename(g, open_names([index], len(open_indices(g)))) for g in family.basis)
                whole = replace(family, basis=self._simplified(self.roles.tidied(opened)))
                family = min(whole, family, key=lambda f: f.size(self.roles, self.sizes).rows)
        return family

    def _multiples(self, piece: Piece) -> Family:
        use, *others = piece.uses
        factor = self._factor(use)
        spans = list(map(self._span, (*piece.factors, *(other.instance for other in others))))
        spans += [self._powers(use, degrees_in(factor.polynomial, factor.for_all))] if factor.for_all else []
        basis = reduce(self._product, spans, _CONSTANTS)
        # An index that the equality lacks only lengthens the list of its multipliers.
        loose = (sorted(g.free_indices - factor.polynomial.free_indices) for g in basis)
        basis = self.roles.tidied(rename(g, open_names(own)) for g, own in zip(basis, loose, strict=True))
        return self._canonical(Family((factor,), (), self._simplified(basis), True))

    def _factor(self, use: Use) -> Factor:
        """At terms that the program can see, a "for all" is one more constraint."""
        if has_unknowns(use.hypothesis) and all(self.roles.sees(t) for _, t in use.at):
            return Factor(use.instance, frozenset(), use.hypothesis)
        return Factor(use.placed, use.hypothesis.for_all, use.hypothesis)

    def _span(self, p: Polynomial) -> Span:
        if p not in self._spans:
            self._spans[p] = self._simplified(self.roles.coefficients(p))
        return self._spans[p]

    def _product(self, left: Span, right: Span) -> Span:
        return self._simplified(self._products(left, right))

    def _products(self, left: Span, right: Span) -> Span:
        key = left, right
        if key not in self._multiplied:
            if prod(sum(len(g.terms) for g in span) for span in key) > _MOST_TERMS:
                raise ProgramTooLarge(f"needs a basis with more than {_MOST_TERMS:,} kinds of terms")
            self._multiplied[key] = self.roles.products(left, right)
        return self._multiplied[key]

    def _powers(self, use: Use, degrees: Iterable[int]) -> Span:
        """The span of the monomials of these degrees in the entries of the use's terms."""
        forms = []
        for v, term in use.at:
            own = list(own_indices(v).values())
            forms.append(reduce(average, own, term * Variable(f"along {v.name}", own, 0)))
        linear = self._span(Polynomial.sum(forms) or ANY_NUMBER)
        powers = (g for k in degrees for g in reduce(self._product, [linear] * k, _CONSTANTS))
        return self._simplified(self.roles.tidied(powers))

    def _switched(self, switches: Switches, basis: Span) -> Iterator[tuple[Switches, Span]]:
        """A square of w*a + (1 - w)*b is w*a^2 + (1 - w)*b^2: two small blocks, if on no more moments."""
        basis = self._simplified(self.roles.at(basis, switches))
        atoms = {
            a for g in basis for a in g.atoms if isinstance(a, Variable) and a.symbol in self.roles.indicators
        }
        for w in sorted(w for w in atoms if not open_indices(Polynomial.of(w))):
            on, off = (self.roles.at(basis, {w: value}) for value in (True, False))
            terms = [m for g in basis for m in g.terms]
            beside = self.roles.tidied(
                Polynomial({tuple(f for f in m if f[0] != w): ONE}) for m in terms if w in dict(m)
            )
            if not on or not off or set(self.roles.hull(beside)) == set(self.roles.hull(off)):
                for value, part in ((True, on), (False, off)):
                    yield from self._switched(switches | {w: value}, part)
                return
        if basis:
            yield switches, basis

    def _canonical(self, family: Family) -> Family:
        return family.renamed({i: index_in(sort_of(i), f"_p{k}") for k, i in enumerate(family.indices)})
