"""Newton's method with exact residuals and a floating-point Jacobian, which gains some 50 bits a step.

Floats cannot tell a point that meets the constraints from one beside a cusp, or beside a gap of 1e-13.
"""

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from sosproof.algebra import Atom, Relation
from sosproof.algebra.polynomial import ZERO
from sosproof.search.exact.numbers import as_floats, exact_floats
from sosproof.search.points.landscape import Landscape

_MOST_STEPS, _MOST_STALLS = 100, 6  # a multiple root is approached only linearly
_GUARD_BITS = 60


class Newton:
    def __init__(self, relations: Sequence[Relation], atoms: Sequence[Atom]) -> None:
        polynomials, place = [r.polynomial for r in relations], {atom: k for k, atom in enumerate(atoms)}
        self.landscape, self.is_equality = Landscape(polynomials, atoms), [r.kind == "==" for r in relations]
        scopes = [sorted(p.atoms) or list(atoms[:1]) for p in polynomials]
        self._exact = [
            ((p / scale).to_flint(own), [place[atom] for atom in own])
            for p, scale, own in zip(polynomials, self.landscape.scales, scopes, strict=True)
        ]

    def values(self, point: Sequence[fmpq]) -> list[fmpq]:
        """Each relation's polynomial, over its largest coefficient."""
        return [p(*(point[k] for k in places)) for p, places in self._exact]

    def solved(
        self,
        start: Sequence[fmpq],
        bits: int,
        gain: fmpq,
        moving: Sequence[int] | None = None,
        margins: Sequence[fmpq] | None = None,
    ) -> tuple[list[fmpq], bool]:
        """The last point, and whether the relations hold there to so many bits, with their margins.

        A violated inequality becomes an equation. A step that does not `gain` this factor counts as a stall.
        """
        point, active, least, stalls = list(start), np.array(self.is_equality, dtype=bool), None, 0
        moving, grid = range(len(point)) if moving is None else moving, 2 ** (bits + _GUARD_BITS)
        for _ in range(_MOST_STEPS):
            residuals = [
                r - m for r, m in zip(self.values(point), margins or [ZERO] * len(active), strict=True)
            ]
            errors = [abs(r) if equal else -r for r, equal in zip(residuals, self.is_equality, strict=True)]
            if (size := max(errors, default=ZERO)) * 2**bits < 1:
                return point, True
            active |= [r < 0 for r in residuals]
            stalls += least is not None and size * gain > least
            if stalls > _MOST_STALLS or not moving:
                break
            rows, least = np.flatnonzero(active), min(least or size, size)
            wanted = as_floats(residuals[k] / size for k in rows)
            steps = self.landscape.step_towards(as_floats(point), rows, moving, wanted)
            if not np.isfinite(steps).all():
                break
            for k, step in zip(moving, exact_floats(steps), strict=True):
                point[k] = fmpq(((point[k] - step * size) * grid).floor(), grid) if step else point[k]
        return point, False
