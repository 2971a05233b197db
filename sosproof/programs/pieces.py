"""A proof, flattened into a sum of pieces. A pseudo-expectation obeys the proof if it obeys each piece.

Factors without unknowns are left out, since they are nonnegative numbers whatever the hidden data.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from sosproof.algebra import Hypothesis, InputError, Polynomial, Relation, Variable, rename, substitute
from sosproof.algebra.allowance import collector_paused
from sosproof.algebra.indices import index_in, sort_of
from sosproof.algebra.substitution import Substitution
from sosproof.kernel import Step, steps_under
from sosproof.kernel.primitives import supplies
from sosproof.moments import ProgramTooLarge

MOST_PIECES = 20_000
ANY_NUMBER = Polynomial.of(Variable("any number", weight=0))
_REMEMBERED = 2048
_AVERAGED = "_s"  # starts the name of an index that has been averaged away


# Many pieces share a factor, and many steps a renaming.
_renamed = lru_cache(maxsize=_REMEMBERED)(lambda p, names: rename(p, dict(names)))
_substituted = lru_cache(maxsize=_REMEMBERED)(lambda p, terms: substitute(p, dict(terms)))


def _moved(p: Polynomial, names: Mapping[str, str]) -> Polynomial:
    touching = tuple(pair for pair in names.items() if pair[0] in p.free_indices)
    return _renamed(p, touching) if touching else p


def _at(p: Polynomial, terms: Substitution) -> Polynomial:
    touching = tuple(pair for pair in terms.items() if pair[0] in p.symbols)
    return _substituted(p, touching) if touching else p


def own_indices(v: Variable) -> dict[str, str]:
    """Names for the indices of a "for all" variable that no renaming touches."""
    return {index: index_in(sort_of(index), f"_t{k}") for k, index in enumerate(v.indices)}


def as_data(v: Variable) -> Polynomial:
    """A hidden copy."""
    return Polynomial.of(Variable(f"any {v.name}", v.indices, 0, v.form))


class Use(NamedTuple):
    """A hypothesis with its indices moved to `place`, and its "for all" variables at the terms `at`."""

    hypothesis: Hypothesis
    place: tuple[tuple[str, str], ...]
    at: tuple[tuple[Variable, Polynomial], ...]

    @staticmethod
    def of(h: Hypothesis, at: Substitution) -> Use:
        terms = tuple((v, _moved(at.get(v, Polynomial.of(v)), own_indices(v))) for v in sorted(h.for_all))
        return Use(h, tuple((i, i) for i in sorted(h.bound_indices)), terms)

    @property
    def terms(self) -> Substitution:
        return {v: _moved(t, {new: old for old, new in own_indices(v).items()}) for v, t in self.at}

    @property
    def placed(self) -> Polynomial:
        return _moved(self.hypothesis.relation.polynomial, dict(self.place))

    @property
    def instance(self) -> Polynomial:
        return _at(self.placed, self.terms)

    @property
    def is_number(self) -> bool:
        return not has_unknowns(self.hypothesis) and not any(t.degree for _, t in self.at)

    def renamed(self, names: Mapping[str, str]) -> Use:
        h = self.hypothesis
        if h.local:
            h = Hypothesis(Relation(_moved(h.relation.polynomial, names), h.relation.kind), h.for_all, True)
        place = tuple((own, names.get(now, now)) for own, now in self.place)
        return Use(h, place, tuple((v, _moved(t, names)) for v, t in self.at))

    def substituted(self, terms: Substitution) -> Use:
        h = self.hypothesis
        if touching := {v: terms[v] for v in h.free_symbols if v in terms}:
            relation = Relation(_at(h.relation.polynomial, touching), h.relation.kind)
            h = Hypothesis(relation, h.for_all, local=not h.bound_indices)
        place = tuple(pair for pair in self.place if pair[0] in h.bound_indices)
        return Use(h, place, tuple((v, _at(t, terms)) for v, t in self.at if v in h.for_all))


def has_unknowns(h: Hypothesis) -> bool:
    return any(v.weight for v in h.free_symbols)


class Piece(NamedTuple):
    """The product of its `uses` and of the squares of its `factors`.

    A `multiple` has equalities for uses, and its factors are not squared. One that is `aside` proved
    something about numbers alone, so whatever multiplies that conclusion does not multiply the piece.
    """

    uses: tuple[Use, ...] = ()
    factors: tuple[Polynomial, ...] = ()
    multiple: bool = False
    aside: bool = False

    @property
    def indices(self) -> set[str]:
        polynomials = (*self.factors, *(t for use in self.uses for _, t in use.at))
        placed = {now for use in self.uses for _, now in use.place}
        return placed.union(
            *(p.free_indices for p in polynomials), *(u.hypothesis.open_indices for u in self.uses)
        )

    def renamed(self, names: Mapping[str, str]) -> Piece:
        if not names or self.indices.isdisjoint(names):
            return self
        uses = tuple(use.renamed(names) for use in self.uses)
        return self._replace(uses=uses, factors=tuple(_moved(q, names) for q in self.factors))

    def substituted(self, terms: Substitution) -> Iterator[Piece]:
        """The piece at these terms, unless it vanishes there."""
        uses = [use.substituted(terms) for use in self.uses]
        factors = [_at(q, terms) for q in self.factors]
        if all(factors) and not (self.multiple and any(use.is_number for use in uses)):
            kept = tuple(use for use in uses if not use.is_number)
            yield self._replace(uses=kept, factors=tuple(q for q in factors if q.degree))

    def averaged(self, index: str) -> Piece:
        return self.renamed({index: next(_spare(sort_of(index), self.indices))})

    def apart_from(self, other: Piece) -> Piece:
        """With other names for the averaged indices that the two share."""
        taken, names = self.indices | other.indices, {}
        for index in sorted(i for i in self.indices & other.indices if i.startswith(_AVERAGED)):
            names[index] = next(_spare(sort_of(index), taken))
            taken.add(names[index])
        return self.renamed(names)

    def times(self, other: Piece) -> Piece:
        if self.multiple == other.multiple:
            return self._replace(uses=self.uses + other.uses, factors=self.factors + other.factors)
        multiple, square = (self, other) if self.multiple else (other, self)
        factors = (*multiple.factors, *(use.instance for use in square.uses), *square.factors * 2)
        return Piece(multiple.uses, factors, True, self.aside)

    def multiplied(self, factors: Iterable[Polynomial]) -> Piece:
        """As part of an equality. Where that rests on two inequalities, q is a difference of (q +- 1)^2/4."""
        added = tuple(q if self.multiple else q + ANY_NUMBER for q in factors if q.degree)
        return self._replace(factors=self.factors + added)


def _spare(sort: str, taken: Container[str]) -> Iterator[str]:
    return (index for k in count() if (index := index_in(sort, f"{_AVERAGED}{k}")) not in taken)


Pieces = dict[Piece, Step | None]  # each with the written step that last made it larger
_NUMBER = Piece()


@collector_paused()
def flattened(roots: Sequence[Step], written: Container[Step], naming: Callable[[Step], str]) -> Pieces:
    """The pieces of steps that have a degree."""
    order = steps_under(roots, lambda step: step.premises[:1] if step.rule == "note" else step.premises)
    done: dict[Step, Pieces] = {}
    for k, step in enumerate(order):
        try:
            pieces = _pieces(step, done)
        except InputError as error:
            culprit = next((later for later in order[k:] if later in written), roots[-1])
            raise type(error)(f"{naming(culprit)} {error}") from None
        if step in written:
            pieces = {piece: origin or step for piece, origin in pieces.items()}
        if not step.polynomial.degree:
            pieces = _set_aside(pieces) | ({} if step.kind == "==" else {_NUMBER: None})
        done[step] = pieces
    return _united(done[root] for root in roots)


def _pieces(step: Step, done: Mapping[Step, Pieces]) -> Pieces:
    arguments = step.arguments
    first = done[step.premises[0]] if step.premises else {}
    match step.rule:
        case "assume":
            use = Use.of(arguments["hypothesis"], arguments["at"])
            return (
                {} if use.is_number else {Piece((use,), multiple=use.hypothesis.relation.kind == "=="): None}
            )
        case "squares":
            return {
                Piece(factors=(q / q.content,) if q.degree else ()): None
                for w, q in arguments["squares"]
                if w and q
            }
        case "note":
            return first
        case "product":
            return _product(first, done[step.premises[1]])
        case "multiply":
            grown = bool(arguments["factor"].degree)
            return {
                piece if piece.aside else piece.multiplied([arguments["factor"]]): None
                if grown and not piece.aside
                else origin
                for piece, origin in first.items()
            }
        case "average":
            return {piece.averaged(arguments["index"]): origin for piece, origin in first.items()}
        case "rename":
            return {piece.renamed(arguments["names"]): origin for piece, origin in first.items()}
        case "substitute":
            return {new: None for piece in first for new in piece.substituted(arguments["terms"])}
        case "transitivity":
            return _supplied(step, done)
        case "divide":
            return _united([first, {p: origin for p, origin in done[step.premises[1]].items() if p.aside}])
        case "instantiate":
            raise InputError("writes a theorem out at fixed sizes; take the program of that theorem")
    return _united(done[premise] for premise in step.premises)


def _united(parts: Iterable[Pieces]) -> Pieces:
    found: Pieces = {}
    for part in parts:
        for piece, origin in part.items():
            found[piece] = found.get(piece) or origin
    return found


def _set_aside(pieces: Pieces) -> Pieces:
    return {
        piece._replace(aside=True): origin for piece, origin in pieces.items() if piece.uses or piece.factors
    }


def _require_few(number: int) -> None:
    if number > MOST_PIECES:
        raise ProgramTooLarge(
            f"multiplies out to more than {MOST_PIECES:,} products of constraints and squares"
        )


def _product(left: Pieces, right: Pieces) -> Pieces:
    found = {piece: origin for side in (left, right) for piece, origin in side.items() if piece.aside}
    first, second = ([piece for piece in side if not piece.aside] for side in (left, right))
    _require_few(len(first) * len(second))
    for a in first:
        for b in second:
            origin = right[b] if a == _NUMBER else left[a] if b == _NUMBER else None
            found[a.times(b.apart_from(a))] = origin
    return found


def _supplied(step: Step, done: Mapping[Step, Pieces]) -> Pieces:
    """The lemma's pieces, with those of a proof in place of each hypothesis that it concludes."""
    lemma, *proofs = step.premises
    given = {
        h: done[p]
        for h in lemma.hypotheses
        for p in proofs
        if p.polynomial == h.relation.polynomial and supplies(p, h)
    }
    found: Pieces = {}
    for h, pieces in sorted(given.items(), key=lambda item: sorted(item[0].relation.polynomial.terms)):
        hidden = {v: as_data(v) for v in h.for_all}
        for piece, origin in pieces.items():
            if piece.aside or not has_unknowns(h):  # the lemma's pieces do not show where it uses numbers
                found |= _set_aside(dict.fromkeys(piece.substituted(hidden), origin))
    for piece, origin in done[lemma].items():
        grown = list(_with_proofs(piece, given))
        found |= dict.fromkeys(grown, origin if grown == [piece] else None)
        _require_few(len(found))
    return found


def _with_proofs(piece: Piece, given: Mapping[Hypothesis, Pieces]) -> Iterator[Piece]:
    replaced = [use for use in piece.uses if use.hypothesis in given]
    kept = tuple(use for use in piece.uses if use.hypothesis not in given)
    is_bare = piece.multiple and not kept  # its factors wait for an equality to multiply
    products = [Piece(aside=piece.aside) if is_bare else piece._replace(uses=kept)]
    for use in replaced:
        parts = [part for part in given[use.hypothesis] if not part.aside]
        _require_few(len(products) * len(parts))
        products = [
            product.times(moved)
            for product in products
            for part in parts
            for moved in part.apart_from(
                product._replace(uses=product.uses + piece.uses, factors=product.factors + piece.factors)
            )
            .renamed(dict(use.place))
            .substituted(use.terms)
        ]
    return (product.multiplied(piece.factors) if is_bare else product for product in products)
