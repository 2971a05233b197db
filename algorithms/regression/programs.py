"""Which relaxations a robust regression solves, and the fits that each one suggests."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sosproof.algorithms.common.estimator import Progress
from sosproof.algorithms.common.frames import slopes_of
from sosproof.algorithms.common.programs import solve_roughly
from sosproof.algorithms.common.rows import isotropic_map, shrink_rows, smallest, unit_rows
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.guarantees.agreement import AgreementProgram, peak_level
from sosproof.algorithms.regression import refit
from sosproof.algorithms.regression.hyperplane_pairs import solve_pair
from sosproof.algorithms.regression.trimmed import TrimmedProgram
from sosproof.moments import PseudoDistribution

_AGREEMENT_DIMENSION, _AGREEMENT_BLOCK = 22, 130  # beyond these a solve takes more than seconds


@dataclass(frozen=True)
class Proposal:
    """A solved program, the rows that it saw, and the fits it rounds to."""

    solution: PseudoDistribution
    rows: Rows
    fits: Array


def trimmed_proposal(rows: Array, seen: Rows, keep: int, level: int, iterations: int) -> Proposal:
    trimmed = TrimmedProgram(unit_rows(rows[seen]).round(6), seen, keep, level)
    E = solve_roughly(trimmed.program.compile(), 1e-4, iterations)
    return Proposal(E, seen, trimmed.candidates(E))


def summary_proposals(
    rows: Array, seen: Rows, keep: int, iterations: int, progress: Progress
) -> list[Proposal]:
    """The programs that read the rows through their moments, and so reach many columns.

    The pair relaxation handles one clump or a rival fit, and agreement handles scattered outliers. Several
    clumps need agreement on the rows whose directions are least crowded.
    """
    dimension = rows.shape[1]

    def solved(name: str, solve: Callable[[Array, int], Any], chosen: Rows, whiten: Array) -> Proposal:
        progress(f"solving the {name} relaxation on {len(chosen)} rows")
        E, normals = solve(rows[chosen] @ whiten, iterations)
        return Proposal(E, chosen, slopes_of(normals @ whiten.T))

    # Isotropic position, once the long rows are shortened.
    spread = isotropic_map(shrink_rows(rows[seen], 2 * np.median(np.hypot.reduce(rows[seen], axis=1))), 1e-6)
    found = [solved("pair", solve_pair, seen, spread)]
    if dimension <= _AGREEMENT_DIMENSION:
        agreement = AgreementProgram(dimension, peak_level(dimension, _AGREEMENT_BLOCK))
        directions = unit_rows(rows[seen])
        crowding = np.square(np.square(directions @ directions.T)).sum(axis=1)
        found.append(solved("agreement", agreement.solve, seen, np.eye(dimension)))
        found.append(solved("agreement", agreement.solve, seen[smallest(crowding, keep)], spread))
    # Far fewer of the rows near the best fit so far are outliers.
    fits = np.vstack([proposal.fits for proposal in found])
    near = refit.nearest(rows[seen], fits[refit.trimmed_loss(rows[seen], fits, keep).argmin()], keep)
    return [*found, solved("pair", solve_pair, seen[near], spread)]
