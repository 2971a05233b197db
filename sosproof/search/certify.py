"""`sosproof.certify`: a certificate of the user's own, turned into kernel steps."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sosproof import kernel
from sosproof.algebra import InputError, Polynomial, ProofError, Relation
from sosproof.algebra.gram import Square
from sosproof.algebra.gram_matrix import Gram
from sosproof.algebra.parsing.scope import Declarations
from sosproof.algebra.system import Reading, read
from sosproof.kernel import Step
from sosproof.kernel.messages import brief
from sosproof.proof import Proof
from sosproof.rules.derived import product_of, suppose
from sosproof.search.exact.denominator import Denominator
from sosproof.search.exact.rewriting import plus_terms, stated
from sosproof.search.given_squares import read_squares, showing_positivity

_ROUNDED = 10**4  # a residual so many times smaller than the claim suggests decimals that were cut off
_SECONDS_FOR_ZEROS = 30


def certify(
    claim: Any,
    assume: Any = (),
    squares: Any = None,
    *,
    basis: Any = None,
    gram: Any = None,
    multipliers: Mapping[Any, Any] | None = None,
    denominator: Any = None,
    variables: Declarations = (),
) -> Proof:
    """Check that `denominator * p == squares + sum(multiplier * hypothesis)`, for the claim `p >= 0`.

    A sum of squares is written out, as in "(x - y)^2/2 + 1"; or is a list of the polynomials to be squared,
    each alone or as (weight, polynomial); or is {"basis": ..., "gram": ...}. `multipliers` maps a hypothesis,
    or a tuple of them for their product, to a sum of squares, or for an equality to any polynomial.
    Raises ProofError with the residual, or with a direction in which a Gram matrix is negative.

    >>> certify("x*y <= 1/4", ["x + y == 1"], "(x - y)^2/4", multipliers={"x + y == 1": "-(x + y + 1)/4"})
    <Proof of x*y <= 1/4, degree 2>
    """
    reading = read(claim, assume, variables=variables)
    if len(reading.claims) != 1:
        raise InputError(f"a certificate proves one relation, and the claim has {len(reading.claims)}")
    if not isinstance(multipliers, Mapping | None):
        raise InputError("multipliers must map each hypothesis to its multiplier")
    goal = reading.claims[0]
    own = read_squares(
        {"squares": squares, "basis": basis, "gram": gram}, reading.variables, "the certificate"
    )
    summands = [_sum_of(own, goal)] if own else []
    summands += [_summand(key, multiplier, reading) for key, multiplier in (multipliers or {}).items()]
    step = kernel.add(summands) if len(summands) != 1 else summands[0]
    if denominator is not None:
        step = _divided(step, list(read_squares(denominator, reading.variables, "the denominator")), reading)
    elif not (goal.is_false and step.conclusion.is_false):
        _require_match(step, goal.polynomial, goal)
    if not step.conclusion.implies(goal):
        step = kernel.absurd(step, goal)
    return Proof(step, goal, reading.system)


def _sum_of(squares: Iterable[Square], goal: Relation) -> Step:
    if goal.kind == ">":
        return kernel.squares(showing_positivity(list(squares)))
    return kernel.gram(squares) if isinstance(squares, Gram) else kernel.squares(squares)


def _summand(key: Any, multiplier: Any, reading: Reading) -> Step:
    factors = read(key, variables=reading.variables).claims
    facts = product_of(_hypothesis(factor, reading) for factor in factors)
    place = f"the multiplier of {brief(' and '.join(map(str, factors)), 80)}"
    if facts.kind != "==":
        return kernel.product(
            facts, _sum_of(read_squares(multiplier, reading.variables, place), reading.claims[0])
        )
    if isinstance(multiplier, list | Mapping):
        raise InputError(f"{place} is one polynomial, since that is an equality")
    return kernel.multiply(facts, read(terms=[multiplier], variables=reading.variables).terms[0].polynomial())


def _hypothesis(wanted: Relation, reading: Reading) -> Step:
    if step := stated(map(kernel.assume, reading.system), wanted):
        return kernel.weaken(step) if step.kind == "==" != wanted.kind else step
    raise ProofError(f"the certificate uses {brief(wanted)}, which is not one of the hypotheses")


def _require_match(total: Step, target: Polynomial, goal: Relation) -> None:
    if residual := target - total.polynomial:
        scale = max(map(abs, target.terms.values()), default=1)
        rounded = max(map(abs, residual.terms.values())) * _ROUNDED < scale
        raise ProofError(
            f"the certificate sums to {brief(total.polynomial)}, and the claim needs {brief(target)}; "
            f"the residual is {brief(residual)}"
            + (". Its numbers look rounded: give them exactly, as in 1/3" if rounded else "")
        )
    if not total.conclusion.implies(Relation(target, goal.kind)):
        cure = "a positive number among its squares" if goal.kind == ">" else "multiples of equalities alone"
        raise ProofError(
            f"the identity holds, but shows only {total.kind} and not {goal.kind}; that takes {cure}"
        )


def _divided(total: Step, denominator: Sequence[Square], reading: Reading) -> Step:
    goal = reading.claims[0]
    if not denominator:
        raise ProofError("the denominator is zero")
    divisor = Denominator(tuple(((), square) for square in showing_positivity(denominator)))
    _require_match(total, divisor.polynomial * goal.polynomial, goal)
    if divisor.step.kind == ">":
        return kernel.divide(total, divisor.step, goal.polynomial)
    elsewhere = kernel.divide(total, suppose(divisor.polynomial > 0), goal.polynomial)
    zeros = divisor.where_it_vanishes()
    at_zeros = _by_remainder(goal, zeros) or _by_search(reading, zeros)
    return kernel.cases(at_zeros, elsewhere, -divisor.polynomial)


def _by_remainder(goal: Relation, zeros: Sequence[Step]) -> Step | None:
    """The claim where the equalities hold, if dividing by them leaves only squares of monomials."""
    atoms = sorted(goal.polynomial.atoms.union(*(zero.polynomial.atoms for zero in zeros)))
    rest, multiples = goal.polynomial.to_flint(atoms), []
    for zero in zeros:
        quotient, rest = divmod(rest, zero.polynomial.to_flint(atoms))
        multiples.append(kernel.multiply(zero, Polynomial.from_flint(quotient, atoms)))
    step = plus_terms(multiples, Polynomial.from_flint(rest, atoms))
    return step if step and step.conclusion.implies(goal) else None


def _by_search(reading: Reading, zeros: Sequence[Step]) -> Step:
    from sosproof.search.prove import prove

    equalities = [zero.conclusion for zero in zeros]
    result = prove(reading.claims, [*reading.system, *equalities], time_limit=_SECONDS_FOR_ZEROS)
    if result.proof is None:
        point = result.counterexample
        raise ProofError(
            "the identity holds, but says nothing where the denominator vanishes, and there the claim "
            + (f"fails at {brief(point)}" if point is not None else "was not proved")
        )
    used = {h.relation.polynomial for h in result.proof.hypotheses}
    return kernel.transitivity(result.proof.root, *(zero for zero in zeros if zero.polynomial in used))
