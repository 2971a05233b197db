"""The time to check long proofs, written and frozen. It should grow linearly with the number of steps."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from sosproof import Proof, kernel, samples, variables
from sosproof.language.written import check_text
from sosproof.proof import loads
from sosproof.writing import dumps

T = TypeVar("T")


def primitive_chain(size: int) -> Proof:
    """Squares, products, averages and sums, each round resting on the one before."""
    (x,), (f,) = variables("x"), samples("f")
    step = sign = kernel.assume(f >= 0)
    for k in range(size // 4):
        step = step + kernel.average(sign * kernel.squares([(1, f - k * x + 1)]))
    return Proof(step)


def written_chain(size: int) -> str:
    """Each step bounds the same average by a little more, from the step before and a new square."""
    lines = ["theorem long", "real x", "sample f", "assume b0: x*E[f] <= 1"]
    for k in range(1, size):
        lines.append(
            f"have b{k}: x*E[f] <= 1 + {k}*E[(f - x)^2] by sum(1, 1) from b{k - 1}, E[square(f - x)]"
        )
    return "\n".join([*lines, f"show x*E[f] <= 2 + {size - 1}*E[(f - x)^2] by sum from b{size - 1}"])


def timed(function: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return function(), time.process_time() - start


def main() -> None:
    print("| Proof | Steps | Seconds | Microseconds a step |\n| --- | --- | --- | --- |")
    for size in (2_500, 10_000, 40_000):
        (proof,), seconds = timed(partial(loads, dumps([primitive_chain(size)])))
        print(
            f"| Proof file | {len(proof.steps):,} | {seconds:.2f} | {1e6 * seconds / len(proof.steps):.0f} |"
        )
    for size in (2_500, 10_000):
        report, seconds = timed(partial(check_text, written_chain(size)))
        report.require()
        steps = len(report.theorems[0].steps)
        print(f"| Written proof | {steps:,} | {seconds:.2f} | {1e6 * seconds / steps:.0f} |")


if __name__ == "__main__":
    main()
