"""Opening the files that earlier releases saved."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from sosproof.algebra import Hypothesis, InputError
from sosproof.algebra.allowance import seconds_left
from sosproof.kernel import Step


def general_domains(assumptions: Sequence[Hypothesis], domains: Sequence[Step]) -> Iterator[Step]:
    """New steps for the domains under "for all v" that a file shows only with a hypothesis on a free v.

    Release 0.1.0 saved such steps. Where the domain holds without that hypothesis, a search shows it again.
    """
    for needed in dict.fromkeys(needed for h in assumptions if h.for_all for needed in h.domains):
        offered = [step for step in domains if step.conclusion.implies(needed.relation)]
        if offered and not any(step.gives(needed) for step in offered):
            from sosproof.search.prove import prove

            general = [h for h in assumptions if h.free_symbols.isdisjoint(needed.for_all)]
            usable = [h for h in general if not any(domain.for_all for domain in h.domains)]
            with suppress(InputError):  # the kernel then names the domain that is missing
                if proof := prove(needed.relation, usable, time_limit=seconds_left()).proof:
                    yield proof.root
