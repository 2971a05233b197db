"""The names that an author gave, read back from a proof."""

from sosproof.kernel import Step
from sosproof.proof import Proof


def labelled(proof: Proof) -> dict[str, Step]:
    """The hypotheses and steps that a written proof used, by label, without those of its lemmas."""
    found: dict[str, Step] = {}
    pending, seen = [*proof.roots, *proof.domains], set()
    while pending:
        step = pending.pop()
        if step not in seen:
            seen.add(step)
            if label := step.arguments.get("label"):
                found.setdefault(label, step)
            # The inputs of a written step are the facts that it names; its expansion is passed over.
            is_written = step.rule == "note" and step.arguments["name"]
            pending += step.premises[1:] if is_written else step.premises
    return found
