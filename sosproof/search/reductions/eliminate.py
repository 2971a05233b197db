"""Solving an equality for one unknown, and putting the solution in everywhere."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product

from sosproof import kernel
from sosproof.algebra import Atom, Call, Polynomial, Relation
from sosproof.algebra.functions import calls_in
from sosproof.kernel import Step
from sosproof.rules.derived import constant, product_of, restate
from sosproof.search.exact.rewriting import coefficients, factors, quotient, rewritten
from sosproof.search.reductions.goal import NO_DEGREE, Goal, Reduction


def eliminate_linear(goal: Goal, homogeneous_only: bool = False) -> Reduction | None:
    ways_back: list[Callable[[Step], Step]] = []
    while linear := [
        h
        for h in goal.equalities
        if h.polynomial.total_degree == 1
        and not (homogeneous_only and h.polynomial.constant_term and len(h.polynomial.atoms) > 1)
    ]:
        h = linear[0].polynomial
        atom = min(
            h.atoms, key=lambda a: (not isinstance(a, Call), abs(h.terms[((a, 1),)]), -goal.atoms.index(a))
        )
        goal, way_back = _eliminated(goal, linear[0], atom, constant(abs(h.terms[((atom, 1),)])))
        ways_back.insert(0, way_back)
    if not ways_back:
        return None
    return Reduction("", [goal], lambda step: reduce(lambda s, back: back(s), ways_back, step), replaces=True)


def clear_denominators(goal: Goal) -> Reduction | None:
    """Eliminate the reciprocals, outermost first. The denominators' signs are among the facts."""
    reciprocals = [atom for atom in goal.atoms if isinstance(atom, Call) and atom.function == "inverse"]
    child, ways_back, name = goal, list[Callable[[Step], Step]](), "clearing denominators"
    for atom in sorted(reciprocals, key=lambda atom: -atom.depth):
        if reduction := _solved_for(child, atom):
            child = reduction.goals[0]
            ways_back.insert(0, reduction.finish)
    if not ways_back:
        return None

    def finish(step: Step) -> Step:
        return kernel.note(reduce(lambda s, back: back(s), ways_back, step), step, name=name)

    facts = [fact if fact in goal.facts else kernel.note(fact, name=name) for fact in child.facts]
    return Reduction("", [goal.child(child.claim, facts, NO_DEGREE)], finish, replaces=True)


def eliminate_piecewise(goal: Goal) -> Reduction | None:
    """In one case of `abs`, `min` or `max`, its value is a polynomial."""
    calls = [atom for atom in goal.atoms if isinstance(atom, Call) and atom.function in ("abs", "min", "max")]
    return _by_definition(goal, calls, replaces=True)


def eliminate_definitions(goal: Goal) -> Reduction | None:
    """Each variable that an equality gives as a polynomial in the others."""
    first = _by_definition(goal, [atom for atom in goal.atoms if not isinstance(atom, Call)], replaces=False)
    return first.then(rest) if first and (rest := eliminate_definitions(first.goals[0])) else first


def _by_definition(goal: Goal, atoms: Sequence[Atom], replaces: bool) -> Reduction | None:
    for h, atom in product(goal.equalities, reversed(atoms)):
        parts = coefficients(h.polynomial, atom)
        if len(parts) == 2 and parts[1].is_constant and (replaces or not calls_in([h.polynomial])):
            child, way_back = _eliminated(goal, h, atom, constant(abs(parts[1].constant_term)))
            return Reduction(
                "" if replaces else "with definitions put in", [child], way_back, replaces=replaces
            )
    return None


def move_to_bound(goal: Goal) -> Reduction | None:
    """If the target rises with a variable that has just one lower bound, that bound is the worst case."""
    for atom in goal.atoms:
        facts = [fact for fact in goal.essentials if atom in fact.polynomial.atoms]
        parts = [coefficients(p, atom) for p in (goal.target, *(fact.polynomial for fact in facts))]
        if any(len(own) != 2 for own in parts) or any(fact.kind == "==" for fact in facts):
            continue
        slopes = [own[1] for own in parts]
        sizes = [_nonzero(slope, goal) for slope in slopes]
        signs = [size and {s: 1, -s: -1}.get(size.polynomial) for s, size in zip(slopes, sizes, strict=True)]
        if all(signs) and signs.count(signs[0]) == 2:
            return _at_bound(goal, atom, facts, list(filter(None, sizes)), signs.index(signs[0], 1) - 1)
    return None


def _at_bound(goal: Goal, atom: Atom, facts: list[Step], sizes: list[Step], k: int) -> Reduction:
    """`sizes` has the absolute slopes of the target and then of the facts, of which the k-th is the bound."""
    bound, size = facts[k], sizes[1 + k]
    gain = bound * sizes[0]
    others = [
        fact * size + bound * own for fact, own in zip(facts, sizes[1:], strict=True) if fact is not bound
    ]
    claim = Relation(
        goal.target * size.polynomial - gain.polynomial, ">=" if gain.kind == ">" else goal.claim.kind
    )
    child = goal.child(claim, [*(fact for fact in goal.facts if atom not in fact.polynomial.atoms), *others])
    moved = Reduction(
        "with a variable at its bound", [child], lambda step: kernel.divide(step + gain, size, goal.target)
    )
    return moved.then(further) if (further := move_to_bound(child)) else moved


def eliminate_nonlinear(goal: Goal) -> Reduction | None:
    return next(filter(None, (_solved_for(goal, atom) for atom in reversed(goal.atoms))), None)


def solve_for_radicands(goal: Goal) -> Reduction | None:
    """A root of something linear in a variable takes that variable's place."""
    roots = [atom for atom in goal.atoms if isinstance(atom, Call) and atom.function == "sqrt"]
    for h, atom in product(goal.equalities, goal.atoms) if len(roots) > 1 else ():
        parts = coefficients(h.polynomial, atom)
        is_definition = any(len(coefficients(h.polynomial, root)) == 3 for root in roots if root.symbols)
        if (
            is_definition
            and len(h.polynomial.atoms.intersection(roots)) == 1
            and not isinstance(atom, Call)
            and len(parts) == 2
            and parts[1].is_constant
        ):
            child, way_back = _eliminated(goal, h, atom, constant(abs(parts[1].constant_term)))
            solved = Reduction("in terms of the roots", [child], way_back)
            return solved.then(solve_for_radicands(child) or _without_positive_factors(child))
    return None


def _without_positive_factors(goal: Goal) -> Reduction:
    """For a root s, a fact such as s^2 > 1 becomes s > 1."""
    signs = {fact.polynomial: fact for fact in goal.facts if fact.kind != "=="}

    def divided(fact: Step) -> Step:
        for factor, _ in factors(fact.polynomial)[1] if fact.polynomial.total_degree == 2 else ():
            rest = factor - factor.constant_term
            if factor.constant_term > 0 and (sign := signs.get(rest / rest.content)):
                positive = kernel.add([sign, constant(factor.constant_term)], [rest.content, 1])
                return kernel.divide(fact, positive, quotient(fact.polynomial, factor))
        return fact

    return Reduction("", [goal.child(goal.claim, map(divided, goal.facts))], lambda step: step)


def _solved_for(goal: Goal, atom: Atom) -> Reduction | None:
    for h in goal.equalities:
        parts = coefficients(h.polynomial, atom)
        if len(parts) == 2 and (positive := _nonzero(parts[1], goal)):
            child, way_back = _eliminated(goal, h, atom, positive)
            return Reduction(f"eliminating {Polynomial.of(atom)}", [child], way_back, share=0.3)
    return None


def _nonzero(slope: Polynomial, goal: Goal) -> Step | None:
    """A step that shows the slope, its negative or its square to be positive."""
    if slope.is_constant:
        return constant(abs(slope.constant_term))
    strict = {fact.polynomial: fact for fact in goal.facts if fact.kind == ">"}
    candidates = list(strict.values())
    if len(slope.terms) == 1:
        pieces = [strict.get(Polynomial.of(atom)) for m in slope.terms for atom, e in m for _ in range(e)]
        candidates = [product_of(filter(None, pieces)), *candidates]
    wanted = [Relation(p, ">") for p in (slope, -slope, slope * slope)]
    return next(filter(None, (restate(fact, claim) for claim in wanted for fact in candidates)), None)


def _eliminated(goal: Goal, h: Step, atom: Atom, positive: Step) -> tuple[Goal, Callable[[Step], Step]]:
    """With h = slope*atom + rest, each polynomial takes the power of the slope that clears the atom."""
    rest, slope = coefficients(h.polynomial, atom)
    if positive.polynomial == -slope:
        rest, slope = -rest, -slope
    signed = positive.polynomial == slope
    if slope.is_constant:
        rest, slope = rest / slope, Polynomial.of(1)

    def cleared(p: Polynomial) -> tuple[Polynomial, Step | None]:
        parts = coefficients(p, atom)
        power = len(parts) - 1 + (0 if signed else (len(parts) - 1) % 2)
        if len(parts) == 1:
            return p, None
        image = Polynomial.sum(c * (-rest) ** k * slope ** (power - k) for k, c in enumerate(parts) if c)
        return image, None if slope.is_constant else product_of(
            [positive] * (power if signed else power // 2)
        )

    facts = []
    for fact in goal.facts:
        if fact is not h:
            image, factor = cleared(fact.polynomial)
            facts.append(rewritten(fact * factor if factor else fact, image, h))
    image, factor = cleared(goal.target)

    def way_back(step: Step) -> Step:
        if factor is None:
            return rewritten(step, goal.target, h)
        return kernel.divide(rewritten(step, goal.target * factor.polynomial, h), factor, goal.target)

    return goal.child(Relation(image, goal.claim.kind), facts), way_back
