"""A target that is positive by less than floats can see: take its least value away, exactly."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from sosproof import kernel
from sosproof.algebra import Polynomial, Relation
from sosproof.algebra.polynomial import ONE
from sosproof.moments.frame import Frame
from sosproof.rules.derived import constant
from sosproof.search.exact.numbers import roundings
from sosproof.search.exact.points import Point
from sosproof.search.points.explorer import Explorer, Minimum
from sosproof.search.reductions.coordinates import in_coordinates
from sosproof.search.reductions.goal import Goal, Reduction

_STAGE = "lowered"


def lower_to_minimum(goal: Goal, explorer: Explorer, minima: Sequence[Minimum]) -> Reduction | None:
    """`minima` are the local minima whose value looks like zero."""
    if _STAGE in goal.stage or not minima or explorer.is_cone:
        return None
    points = [p for m in minima[:4] for p in explorer.candidates(m.x) if explorer.is_feasible(p)]
    if not points:
        return None
    best = min(points, key=lambda point: abs(point.enclosed(goal.target)))
    least = best.value(goal.target)
    if best.sign(goal.target) != 1:
        return None
    if least.degree() < 1 and all(
        c.height_bits() < 100 for v in best.coordinates.values() for c in v.coeffs()
    ):
        child = goal.child(Relation(goal.target - least[0], ">="), goal.facts, _STAGE)
        return Reduction("less its minimum", [child], lambda step: step + constant(least[0]))
    return _under_a_paraboloid(goal, best)


def _under_a_paraboloid(goal: Goal, minimiser: Point) -> Reduction | None:
    """Near an irrational minimiser, a flat positive paraboloid touches the target at a rational point."""
    p, atoms = goal.target, goal.atoms
    dense, precise = p.to_flint(atoms), [minimiser.enclosed(Polynomial.of(atom)) for atom in atoms]
    curvature = max(map(abs, p.terms.values())) / 2**16
    for centre in roundings(precise, list(np.geomspace(6, 100, 10))):
        slopes = [dense.derivative(k)(*centre) for k in range(len(atoms))]
        height = dense(*centre) - sum((s * s for s in slopes), fmpq(0)) / (4 * curvature)
        if height > 0:
            break
    else:
        return None
    offsets = {atom: Polynomial.of(atom) - c for atom, c in zip(atoms, centre, strict=True)}
    shifted = [u + slope / (2 * curvature) for u, slope in zip(offsets.values(), slopes, strict=True)]
    paraboloid = kernel.squares([(height, ONE), *((curvature, u) for u in shifted)])
    centred = in_coordinates(
        goal.child(p >= paraboloid.polynomial, goal.facts),
        Frame({atom: (c, ONE) for atom, c in zip(atoms, centre, strict=True)}),
        False,
        _STAGE,
        "centred",
    )
    return Reduction("less its minimum", centred.goals, lambda step: centred.finish(step) + paraboloid)
