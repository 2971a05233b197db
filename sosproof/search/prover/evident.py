"""Claims whose sign shows in how they are written, such as a sum of squares of any size."""

from collections.abc import Mapping, Sequence
from itertools import takewhile

from sosproof import kernel
from sosproof.algebra import Expression, Polynomial, Relation
from sosproof.kernel import Step
from sosproof.rules.derived import constant, product_of, square


def evident(claim: Relation, facts: Sequence[Step]) -> Step | None:
    if not claim.is_written or claim.written.operator in ("==", "!="):
        return None
    left, operator, right = claim.written
    larger, smaller = (right, left) if "<" in operator else (left, right)
    if smaller.operator not in ("number", "-") or not (bound := smaller.polynomial()).is_constant:
        return None
    if bound.constant_term > 0 or not (step := nonnegative(larger, {f.polynomial: f for f in facts})):
        return None
    step = step + constant(-bound) if bound else step
    return step if step.conclusion.implies(claim) else None


def nonnegative(e: Expression, facts: Mapping[Polynomial, Step] = {}) -> Step | None:
    """`e >= 0`, where e is built from even powers and the facts by sums, products and averages."""
    if e.operator == "number":
        return constant(e.value) if e.value >= 0 else None
    if e.operator == "^" and e.value % 2 == 0:
        return square(e.operands[0].polynomial() ** (e.value // 2))
    if e.operator in ("+", "*", "^", "E"):
        # Most sums have a negative term, and then no step need be built.
        may_hold = all(nonnegative(x, facts) for x in e.operands if x.operator == "-")
        steps = list(filter(None, takewhile(bool, (nonnegative(x, facts) for x in e.operands if may_hold))))
        if len(steps) == len(e.operands):
            if e.operator == "E":
                return kernel.average(steps[0], e.value)
            return kernel.add(steps) if e.operator == "+" else product_of(steps * (e.value or 1))
    return facts.get(e.polynomial()) if facts else None
