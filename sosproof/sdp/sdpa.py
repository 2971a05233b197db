"""The sparse SDPA text format, which CSDP, SDPA, DSDP and MOSEK read."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy import sparse

from sosproof.sdp.presolve import without_quadratic
from sosproof.sdp.program import ConicProgram, triangle


def sdpa_text(program: ConicProgram, comments: Iterable[str] = ()) -> str:
    """The program as "minimise c.x subject to F_1 x_1 + ... + F_m x_m - F_0 PSD", with the same x.

    The format has only PSD and diagonal blocks. An equality becomes two opposite inequalities, a
    second-order cone an arrow matrix, and a quadratic objective one more variable, the last.
    """
    program = _with_unused_variables_bounded(without_quadratic(program)[0])
    cones = program.cones
    sizes: list[int] = []
    places = []  # for each matrix entry: the row of A that fills it, a factor, its block, row and column

    def add_block(size: int, source: object, factor: object, rows: object, columns: object) -> None:
        sizes.append(size)
        places.append(np.broadcast_arrays(*map(np.asarray, (source, factor, len(sizes), rows, columns))))

    if cones.linear:
        source = np.concatenate([np.arange(cones.linear), np.arange(cones.zero)])
        diagonal = np.arange(len(source))
        add_block(-len(source), source, np.where(diagonal < cones.linear, 1.0, -1.0), diagonal, diagonal)
    for part, size in zip(cones.second_order_slices, cones.second_order, strict=True):
        diagonal, arm = np.arange(size), np.arange(1, size)
        source = part.start + np.concatenate([0 * diagonal, arm])
        add_block(size, source, 1.0, np.concatenate([diagonal, 0 * arm]), np.concatenate([diagonal, arm]))
    for part, order in zip(cones.psd_slices, cones.psd, strict=True):
        rows, columns, scale = triangle(order)
        add_block(order, np.arange(part.start, part.stop), 1 / scale, rows, columns)

    source, factor, block, rows, columns = map(np.concatenate, zip(*places, strict=True))
    matrices = -sparse.hstack([sparse.csc_array(program.b[:, None]), program.A], format="csr")
    entries = matrices[source].multiply(factor[:, None]).tocsc().tocoo()
    at = entries.row
    fields = (entries.col, block[at], rows[at] + 1, columns[at] + 1, entries.data)
    lines = [f"* {comment}" for comment in comments]
    lines += [
        str(len(program.c)),
        str(len(sizes)),
        " ".join(map(str, sizes)),
        " ".join(map(repr, program.c.tolist())),
    ]
    lines += [" ".join(map(repr, entry)) for entry in zip(*(field.tolist() for field in fields), strict=True)]
    return "\n".join(lines) + "\n"


def _with_unused_variables_bounded(program: ConicProgram) -> ConicProgram:
    """CSDP refuses a variable in no constraint, so each gets a bound on the side where it does no good."""
    unused = np.flatnonzero(abs(program.A).sum(axis=0) == 0)
    cost, identity = program.c[unused], sparse.eye_array(len(program.c), format="csr")
    bounds = sparse.vstack([identity[unused[cost >= 0]], -identity[unused[cost <= 0]]])
    at, rows, count = program.cones.linear, sparse.csr_array(program.A), bounds.shape[0]
    matrix = sparse.vstack([rows[:at], bounds, rows[at:]], format="csc")
    cones = replace(program.cones, nonnegative=program.cones.nonnegative + count)
    return ConicProgram(program.c, matrix, np.insert(program.b, at, np.ones(count)), cones)
