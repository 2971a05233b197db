"""A requirement restated in variables of size about 1, and the way back as proof steps."""

from collections.abc import Sequence
from math import log10

from flint import fmpq

from sosproof import kernel
from sosproof.algebra import Polynomial, Relation, Variable
from sosproof.algebra.expression import natural_order
from sosproof.kernel import Step
from sosproof.moments.frame import Frame, guessed_scaling
from sosproof.search.reductions.goal import discharge
from sosproof.search.synthesis import Requirement

_WORTH_SCALING = 10  # short of this factor, a proof in the user's own variables reads better


class ScaledRequirement:
    def __init__(self, stated: Requirement, unknowns: Sequence[Variable]) -> None:
        claim, hypotheses = stated.claim.polynomial, list(stated.hypotheses)
        symbols = claim.symbols.union(*(h.polynomial.symbols for h in hypotheses))
        known = Polynomial({m: c for m, c in claim.terms.items() if not any(a in unknowns for a, _ in m)})
        scaling = guessed_scaling(
            sorted(symbols.difference(unknowns), key=natural_order), hypotheses, [known]
        )
        # Powers of ten keep a user's decimals short, and with them the certificates on the cone's boundary.
        frame = Frame({v: (centre, _decimal(radius)) for v, (centre, radius) in scaling.items()})
        self.frame = frame = Frame() if frame.is_mild(_WORTH_SCALING) else frame
        self.stated, self.unit = stated, _decimal(frame.unit(known - known.constant_term))
        self.requirement = stated._replace(
            claim=Relation(frame.inward(claim).scaled(self.unit), stated.claim.kind),
            hypotheses=tuple(
                Relation(frame.inward(frame.normalized(h.polynomial)), h.kind) for h in hypotheses
            ),
        )

    def restored(self, lemma: Step) -> Step:
        terms = self.frame.outward_terms
        units = ((h, self.frame.unit(h.polynomial)) for h in self.stated.hypotheses)
        facts = [kernel.add([kernel.assume(h)], [unit]) for h, unit in units if unit != 1]
        step = discharge(kernel.substitute(lemma, terms) if terms else lemma, facts)
        return step if self.unit == 1 else kernel.add([step], [1 / self.unit])


def _decimal(size: fmpq) -> fmpq:
    return fmpq(10) ** round(log10(int(size.p)) - log10(int(size.q)))
