"""Checking a proof file: order its steps, and run each through the primitive that it names."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from sosproof.algebra import Call, Hypothesis, LimitError, ProofError
from sosproof.algebra.allowance import check_allowances
from sosproof.algebra.errors import OutOfMemory, OutOfTime, OversizedProof, UnreadableProof
from sosproof.algebra.gram_matrix import Gram
from sosproof.kernel import primitives, sized
from sosproof.kernel.decoding import Decoder, natural, typed
from sosproof.kernel.gram import gram
from sosproof.kernel.primitives import Step
from sosproof.kernel.theorem import Theorem
from sosproof.kernel.walk import premises_first

FORMAT, VERSION = "sosproof", 2  # each version adds to the one before, and changes nothing in it
T = TypeVar("T", bound=Theorem)
Record = dict[str, Any]
# Given a theorem's hypotheses and its steps for domains, it offers further ones. They are checked like those.
Migration = Callable[[Sequence[Hypothesis], Sequence[Step]], Iterable[Step]]


_RULES: dict[str, Callable[[list[Step], Record, Decoder], Step]] = {
    "assume": lambda _, r, d: primitives.assume(d.hypothesis(r["hypothesis"]), d.substitution(r["at"])),
    "squares": lambda _, r, d: primitives.squares((d.number(w), d.polynomial(q)) for w, q in r["squares"]),
    "gram": lambda _, r, d: gram(
        Gram(
            [*map(d.polynomial, r["basis"])],
            d.number(r["weight"]),
            r["matrix"],
            d.number(r["unit"]),
            r["factor"],
        )
    ),
    "add": lambda p, r, d: primitives.add(p, map(d.number, typed(r["weights"], list))),
    "product": lambda p, r, d: primitives.product(*p),
    "multiply": lambda p, r, d: primitives.multiply(p[0], d.polynomial(r["factor"])),
    "equate": lambda p, r, d: primitives.equate(*p),
    "weaken": lambda p, r, d: primitives.weaken(*p),
    "average": lambda p, r, d: primitives.average(p[0], r["index"]),
    "rename": lambda p, r, d: primitives.rename(p[0], typed(r["names"], dict)),
    "substitute": lambda p, r, d: primitives.substitute(p[0], d.substitution(r["terms"])),
    "instantiate": lambda p, r, d: sized.instantiate(
        p[0],
        r["size"],
        {d.variable(v): [d.polynomial(entry) for entry in entries] for v, entries in r["tables"]},
        typed(r["at"], dict),
    ),
    "delta": lambda _, r, d: sized.delta(r["first"], r["second"], d.polynomial(r["term"])),
    "transitivity": lambda p, r, d: primitives.transitivity(*p),
    "divide": lambda p, r, d: primitives.divide(p[0], p[1], d.polynomial(r["quotient"])),
    "cases": lambda p, r, d: primitives.cases(p[0], p[1], d.polynomial(r["split"])),
    "absurd": lambda p, r, d: primitives.absurd(p[0], d.relation(r["conclusion"])),
    "define": lambda p, r, d: primitives.define(
        *p, call=typed(d.atom(r["call"]), Call), fact=natural(r["fact"])
    ),
    "note": lambda p, r, d: primitives.note(
        *p,
        name=typed(r.get("name", ""), str),
        label=typed(r.get("label", ""), str),
        shown=d.relation(r["shown"]) if "shown" in r else None,
    ),
}


def theorems_of(text: str, kind: type[T], migration: Migration | None = None) -> list[T]:
    """Every theorem of a proof file, recomputed. Any fault anywhere in the file rejects all of it."""
    document = _document(text)
    with _blaming("the table of atoms"):
        decoder = Decoder(document["atoms"], document.get("abbreviations", []))
    with _blaming("the list of steps"):
        records = {natural(record["id"]): record for record in typed(document["steps"], list)}
        if len(records) != len(document["steps"]):
            raise ValueError("two steps have the same id")
        uses = {k: list(map(natural, typed(r.get("from", []), list))) for k, r in records.items()}
        order = premises_first(uses)
    steps: dict[int, Step] = {}
    for number in order:
        with _blaming(f"step {number}"):  # in a wrong order a premise is missing, and the step fails
            steps[number] = _step(records[number], steps, decoder)
    with _blaming("the list of theorems"):
        if not typed(document["theorems"], list):
            raise ValueError("it is empty")
    return [_theorem(kind, record, steps, decoder, migration) for record in document["theorems"]]


def _document(text: str) -> Record:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnreadableProof(f"this is not a proof file, since it is not valid JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise UnreadableProof(f'this is not a proof file: it lacks "format": "{FORMAT}"')
    if document.get("version") not in range(1, VERSION + 1):
        raise UnreadableProof(
            f"the file has format version {document.get('version')!r:.20}, and the newest is {VERSION}"
        )
    return document


def _step(record: Record, steps: dict[int, Step], decoder: Decoder) -> Step:
    if record["rule"] not in _RULES:
        raise ProofError(f"there is no rule {record['rule']!r:.40}")
    premises = [steps[premise] for premise in record.get("from", [])]
    step = _RULES[record["rule"]](premises, record, decoder)
    if len(step.premises) != len(premises):
        raise ProofError(f"{step.rule} takes {len(step.premises)} premises, not {len(premises)}")
    return step


def _theorem(
    kind: type[T], record: Any, steps: dict[int, Step], decoder: Decoder, migration: Migration | None
) -> T:
    with _blaming("a theorem"):
        name, numbers = typed(record["name"], str), typed(record["roots"], list)
        for number in [*numbers, *record["domains"]]:
            if natural(number) not in steps:
                raise ProofError(f"it rests on step {number}, which does not exist")
    title = f"theorem {name!r:.80}" if name else "the theorem"
    with _blaming(f"{title}, at step {', '.join(map(str, numbers))}"):
        assumptions = [decoder.hypothesis(h) for h in typed(record["assume"], list)]
        domains = [steps[number] for number in record["domains"]]
        proof = kind(
            [steps[number] for number in numbers],
            [decoder.relation(claim) for claim in typed(record["claims"], list)],
            assumptions,
            [*domains, *(migration(assumptions, domains) if migration else ())],
            name,
            typed(record["comment"], str),
        )
        stated = record["degree"]
        if stated is not None and (proof.degree is None or natural(stated) < proof.degree):
            raise ProofError(f"the file states degree {stated}, but its steps give {proof.degree or 'none'}")
    return proof


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        check_allowances()
        yield
    except OutOfTime as error:
        raise OutOfTime(f"{place}: {error}") from None
    except (LimitError, OutOfMemory) as error:
        raise OversizedProof(f"{place}: {error}") from None
    except KeyError as error:
        raise ProofError(f"{place}: {error} is missing") from None
    except ProofError as error:
        raise ProofError(f"{place}: {error}") from None
    except (ValueError, TypeError, IndexError, AttributeError, RecursionError) as error:
        raise ProofError(f"{place} is malformed: {error}") from None
