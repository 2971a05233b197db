"""Facial reduction for a moment program whose certificates all have singular Gram matrices.

The cause is a direction at infinity: moments that satisfy the constraints with E[N] == 0 and cost nothing.
Every Gram matrix vanishes on the range of their blocks. A wrong guess of that range only loses certificates.
"""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

import numpy as np
from flint import fmpq
from scipy import linalg, sparse

from sosproof import sdp
from sosproof.algebra import rational
from sosproof.moments import CompiledProgram
from sosproof.moments.parts import Block, Part, Products
from sosproof.sdp import pack, unpack
from sosproof.sdp.program import Floats

NOISE = 1e-7  # of an eigenvalue of the direction, whose trace is 1
_LARGEST_DENOMINATOR = 100


def on_smaller_face(compiled: CompiledProgram, time_limit: float) -> CompiledProgram | None:
    """The program with smaller bases and the same certificates, or None if no direction at infinity shows."""
    assembly, cones = compiled.assembly, compiled.assembly.cones
    trace = np.concatenate([np.arange(cones.linear) >= cones.zero, *(pack(np.eye(k)) for k in cones.psd)])
    fixed = [
        sparse.csr_array((trace @ assembly.matrix)[None]),
        compiled.normalization,
        compiled.objective_rows,
    ]
    slack = sparse.vstack([*fixed, assembly.matrix], format="csc")
    extra = slack.shape[0] - cones.rows
    right = -np.eye(1, slack.shape[0])[0]
    search = sdp.ConicProgram(
        np.zeros(slack.shape[1]), -slack, right, replace(cones, zero=cones.zero + extra)
    )
    if sdp.choose_solver(search, time_limit) == "scs":  # it would not find a direction of the largest rank
        return None
    solution = sdp.solve(search, time_limit=time_limit)
    if not solution.has_point:
        return None
    direction = solution.slack[extra:]
    spectra: dict[Part, tuple[Floats, Floats | None]] = {}
    for part, rows in zip(assembly.parts, assembly.rows, strict=True):
        if isinstance(part, Block) and part.components == 1:
            spectra[part] = np.linalg.eigh(unpack(direction[rows], part.order))
        elif isinstance(part, Products):
            spectra[part] = direction[rows], None
    sizes = np.concatenate([[0], *(values for values, _ in spectra.values())])
    if sizes.max() < 1e3 * NOISE:
        return None
    level = noise_level(sizes)

    parts: list[Part] = []
    for part in assembly.parts:
        values, vectors = spectra.get(part, (np.zeros(1), None))
        if values.min() > level:
            continue
        if isinstance(part, Products):
            part = part.restricted(np.flatnonzero(values <= level).tolist())
        elif isinstance(part, Block) and vectors is not None and values.max() > level:
            kept, _ = simple_null_space(vectors[:, values > level].T, _LARGEST_DENOMINATOR)
            part = part.combined(kept)
        parts.append(part)
    return compiled.with_parts(parts).pruned()


def noise_level(eigenvalues: Floats) -> float:
    """The lower edge of the widest gap in a spectrum."""
    sizes = np.sort(np.append(eigenvalues, 0).clip(min=NOISE))
    return float(sizes[np.argmax(sizes[1:] / sizes[:-1])])


def simple_null_space(rows: Floats, denominator: int) -> tuple[list[list[fmpq]], list[int]]:
    """Simple vectors that are orthogonal to the rows, read from their echelon form; and its pivots."""
    rank, size = rows.shape
    if not rank:  # SciPy 1.13 cannot factor an empty matrix
        return [list(map(fmpq, row)) for row in np.eye(size, dtype=int).tolist()], []
    factor, order = linalg.qr(rows, mode="r", pivoting=True)
    vectors = np.eye(size)[np.sort(order[rank:])]
    echelon = linalg.solve_triangular(factor[:, :rank], factor[:, rank:])
    vectors[:, order[:rank]] = -echelon.T[np.argsort(order[rank:])]
    simple = [[rational(Fraction(c).limit_denominator(denominator)) for c in v] for v in vectors.tolist()]
    return simple, sorted(order[:rank].tolist())
