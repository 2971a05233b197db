"""The route from the point: if a relaxation is tight, the best points say where its certificate lies."""

from contextlib import suppress

import numpy as np

from sosproof.moments import BeyondDegree, ProgramTooLarge
from sosproof.sdp.projection import seconds_to_project
from sosproof.search.certificate.find import find
from sosproof.search.certificate.program import ProgramRelaxation
from sosproof.search.certificate.relaxation import Optima
from sosproof.search.exact.numbers import as_floats
from sosproof.search.exact.points import Point
from sosproof.search.optimize.bracket import Bracket
from sosproof.search.optimize.relaxations import Rung
from sosproof.search.run.budget import Budget, OutOfTime

_MOST_POINTS = 16  # more are likely to lie on a curve, whose face they would not span
_SHARE_OF_SLACK = 20  # so the bound has a digit to spare
_SEARCH = 0.2  # of the time of a projection, which is lost if a lower point is missed


def projection_cost(rung: Rung) -> float:
    return seconds_to_project(rung.program.size.blocks)


def prove_from_points(bracket: Bracket, rung: Rung, budget: Budget) -> None:
    """A failure may be the search's, so it is tried again for as long as more search finds other points."""
    seconds, tried = _SEARCH * projection_cost(rung), None
    with suppress(ProgramTooLarge, BeyondDegree, OutOfTime):
        budget = budget.share(3 / 4)
        while not bracket.is_closed:
            bracket.candidates.explore_widely(seconds, budget)
            found = [c.x.round(6).tolist() for c in bracket.lowest]
            if not 0 < len(found) <= _MOST_POINTS or found == tried:
                return
            budget.report(f"{rung}, from the best point")
            _project(bracket, rung, budget)
            seconds, tried = 3 * seconds, found


def _project(bracket: Bracket, rung: Rung, budget: Budget) -> None:
    scaled, lowest = rung.scaled, bracket.lowest
    value, points = lowest[0].value, [scaled.coordinates(c.point) for c in lowest]
    is_exact = all(c.is_simple and c.value == value for c in lowest)
    compiled = rung.compiled.split()
    gap = bracket.slack_at(value) / _SHARE_OF_SLACK
    optima = Optima(
        np.array(list(map(as_floats, points))), (value - scaled.offset) / scaled.unit, gap / scaled.unit
    )
    zeros = [Point(dict(zip(scaled.variables, point, strict=True))) for point in points if is_exact]
    relaxation = ProgramRelaxation(compiled, None, optima=optima, zeros=zeros)
    if found := find(relaxation, budget):
        bound = scaled.offset + scaled.unit * found.level
        step = relaxation.completed(relaxation.split(found.pieces)[0], scaled.objective - found.level)
        step = scaled.restored(step, scaled.unit)
        bracket.raise_to(*((bound, step) if bound == value else bracket.shortened(bound, step)))
