"""The errors that the engine raises on purpose."""


class SosproofError(Exception):
    """Base of every deliberate error."""


class InputError(SosproofError, ValueError):
    """The input cannot be read, or does not mean one definite thing."""


class LimitError(InputError):
    """The input is past a limit that `sosproof.limits` can raise."""


class Exhausted(SosproofError):
    """A whole job has used up what it was allowed. Whoever set the allowance catches it."""


class OutOfTime(Exhausted):
    """The time limit was reached, which says nothing about the input."""


class OutOfMemory(Exhausted):
    """A file takes more memory than its limit."""


class ParseError(InputError):
    """An error at one place in a text. `offset` counts characters from 0."""

    def __init__(self, reason: str, text: str, offset: int) -> None:
        super().__init__(reason, text, offset)
        self.reason, self.text, self.offset = reason, text, offset

    def __str__(self) -> str:
        line_start = self.text.rfind("\n", 0, self.offset) + 1
        line = self.text[line_start:].partition("\n")[0].replace("\t", " ")
        column = self.offset - line_start
        first = max(0, column - 60)
        place = f"column {column + 1}"
        if line_start:
            place = f"line {self.text.count(chr(10), 0, line_start) + 1}, {place}"
        return f"{place}: {self.reason}\n  {line[first : column + 40]}\n  {' ' * (column - first)}^"


class ProofError(SosproofError):
    """The kernel rejects a step or a proof."""


class UnfinishedCheck(ProofError, OutOfTime):
    """A proof is neither accepted nor known to be wrong, since time ran out or a search gave up."""


class UnreadableProof(ProofError, InputError):
    """The text is not a proof file that this release reads."""


class OversizedProof(ProofError, LimitError):
    """Checking the file would pass a limit, so it is neither accepted nor known to be wrong."""
