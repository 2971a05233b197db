"""The program for list-decodable subspace recovery, and its rounding by conditioning.

The variables are indicators w of a subset of the rows and a projector P. The rows have length 1, so
the residual x'(I - P)x is the squared sine of the angle between x and the subspace. Noisy rows lie on
no subspace, so the residuals of the chosen rows are minimised and not constrained to vanish.
"""

from typing import Any

import numpy as np

from sosproof.algebra import Relation, matrix, vector
from sosproof.algorithms.common.exact import exact, linear, subset_constraints
from sosproof.algorithms.common.programs import solve_roughly
from sosproof.algorithms.common.rows import quadratic_features
from sosproof.algorithms.common.validation import Array
from sosproof.moments import MomentProgram, PseudoDistribution, quadratic_form, squared_norm

# How much the residuals count against the squared norm of E[w], which favours high entropy. Tuned.
RESIDUAL_WEIGHT = 5
_WORK = 3e9  # a few seconds, where an iteration costs the cube of the matrix's order
_UNLIKELY = 0.05  # of the mean E[w]; conditioning on a rarer row would magnify the solver's error


def projector_constraints(P: Any, rank: int) -> list[Relation]:
    """P, which is symmetric by construction, is a projector of this rank."""
    upper = np.triu_indices(len(P))
    squares = [left.equals(right) for left, right in zip((P @ P)[upper], P[upper], strict=True)]
    return [*squares, np.trace(P).equals(rank)]


def subspace_program(U: Array, rank: int, size: int, tight: bool = False) -> MomentProgram:
    """The degree-2 relaxation, with the products w_i w_j >= 0, for `size` of the unit rows U.

    At this degree a residual's pseudo-expectation can be negative. That rewards rows for agreeing, and
    makes the rounding sharper. `tight` forbids it, which gives the better bound on the objective.
    """
    w, P = vector("w", len(U)), matrix("P", U.shape[1], symmetric=True)
    a, b = np.triu_indices(len(P))
    distances = [row @ row - linear(np.outer(row, row).flat, P.flat) for row in exact(U)] if tight else []
    constraints = [*subset_constraints(w, size), *projector_constraints(P, rank)]
    program = MomentProgram([*constraints, *(distance >= 0 for distance in distances)])
    program.add_block([1, *w, *P[a, b]])
    program.add_products(w)
    for chosen, distance in zip(w, distances, strict=False):
        program.add_products([chosen], [distance])
    residuals = np.c_[np.ones(len(U)), -quadratic_features(U)]
    meaning = f"entry i of K [1, P]^T is {RESIDUAL_WEIGHT} * x_i'(I - P)x_i, for the unit row x_i"
    loss = quadratic_form(w, RESIDUAL_WEIGHT * residuals, [1, *P[a, b]], meaning=meaning)
    program.minimize(loss + squared_norm(w))
    return program


def solve(program: MomentProgram) -> PseudoDistribution:
    compiled = program.compile()
    iterations = int(np.clip(_WORK / compiled.size.largest_block**3, 200, 600))
    return solve_roughly(compiled, 2e-4, iterations)


def principal_axes(U: Array, weights: Array, rank: int) -> Array:
    """Orthonormal rows that span the subspace nearest to the weighted rows of U."""
    return np.asarray(np.linalg.eigh((U.T * weights) @ U)[1][:, : -rank - 1 : -1].T)


def conditioned_subspaces(solution: PseudoDistribution, U: Array, rank: int) -> list[Array]:
    """For each row, the subspace of the rows that are chosen with it: the large list."""
    moments = np.maximum(solution.outer(vector("w", len(U))), 0)
    likely = np.flatnonzero(np.diag(moments) > _UNLIKELY * np.diag(moments).mean())
    # Powers of the conditional probabilities discount the rows that are only sometimes along.
    weights = ((moments[i] / moments[i, i]) ** power for i in likely for power in (2, 4, 8))
    return [principal_axes(U, row, rank) for row in weights]
