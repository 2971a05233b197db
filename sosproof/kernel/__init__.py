"""The trusted core: primitive rules, the steps that they make, and theorems."""

from typing import TYPE_CHECKING

from sosproof.kernel.gram import gram
from sosproof.kernel.primitives import (
    Step,
    absurd,
    add,
    assume,
    average,
    cases,
    define,
    divide,
    equate,
    multiply,
    note,
    product,
    rename,
    squares,
    substitute,
    transitivity,
    weaken,
)
from sosproof.kernel.sized import delta, instantiate
from sosproof.kernel.theorem import Theorem
from sosproof.kernel.walk import steps_under

__all__ = [
    "Step", "Theorem", "absurd", "add", "assume", "average", "cases", "define", "delta", "divide", "equate",
    "gram", "instantiate", "multiply", "note", "product", "rename", "squares", "steps_under", "substitute",
    "transitivity", "weaken",
]  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name: str) -> type:
        """`sosproof.kernel.Proof` is an old path, kept for the scripts that use it."""
        if name != "Proof":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from sosproof.proof import Proof

        return Proof
