"""Which relaxations a robust regression solves, and the fits that each one suggests."""

from dataclasses import dataclass

import numpy as np

from sosproof.algebra import Polynomial
from sosproof.algorithms.common.frames import slopes_of, unit_rows
from sosproof.algorithms.common.progress import Progress
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.algorithms.guarantees.agreement import AgreementProgram, peak_level
from sosproof.algorithms.regression import refit
from sosproof.algorithms.regression.hyperplane_pairs import PairProgram, spreading_map
from sosproof.algorithms.regression.trimmed import TrimmedProgram
from sosproof.moments import PseudoDistribution

_AGREEMENT_DIMENSION = 22
_AGREEMENT_BLOCK = 130


@dataclass(frozen=True)
class Proposal:
    """A solved program, the rows that it saw, the basis of its moment matrix, and the fits it rounds to."""

    solution: PseudoDistribution
    rows: Rows
    basis: list[Polynomial]
    fits: Array


def trimmed_proposal(
    rows: Array, seen: Rows, keep: int, level: int, iterations: int, progress: Progress
) -> Proposal:
    progress.step(f"solving the trimmed relaxation of degree {2 * level} on {len(seen)} rows")
    trimmed = TrimmedProgram(unit_rows(rows[seen]), seen, keep, level)
    E = trimmed.solve(iterations, tolerance=1e-4)
    return Proposal(E, seen, trimmed.forms.basis, trimmed.candidates(E))


def summary_proposals(
    rows: Array, seen: Rows, keep: int, iterations: int, progress: Progress
) -> list[Proposal]:
    """The programs that read the rows through their moments, and so reach many columns.

    The pair relaxation handles one clump or a rival fit, and agreement handles scattered outliers. Several
    clumps need agreement on the rows whose directions are least crowded.
    """
    dimension = rows.shape[1]
    pair = PairProgram(dimension)

    def solved(program: PairProgram | AgreementProgram, chosen: Rows, zoom: Array) -> Proposal:
        progress.step(f"solving the {program.name} relaxation on {len(chosen)} rows")
        E, normals = program.solve(rows[chosen] @ zoom, iterations)
        return Proposal(E, chosen, program.basis, slopes_of(normals @ zoom.T))

    spread = spreading_map(rows[seen])
    found = [solved(pair, seen, spread)]
    if dimension <= _AGREEMENT_DIMENSION:
        agreement = AgreementProgram(dimension, peak_level(dimension, _AGREEMENT_BLOCK))
        directions = unit_rows(rows[seen])
        crowding = np.square(np.square(directions @ directions.T)).sum(axis=1)
        lonely = seen[np.sort(np.argsort(crowding, kind="stable")[:keep])]
        found.append(solved(agreement, seen, np.eye(dimension)))
        found.append(solved(agreement, lonely, spread))
    # Far fewer of the rows near the best fit so far are outliers.
    fits = np.vstack([proposal.fits for proposal in found])
    near = refit.nearest(rows[seen], fits[refit.trimmed_loss(rows[seen], fits, keep).argmin()], keep)
    return [*found, solved(pair, seen[near], spread)]
