"""Polynomials in floats: values on many points, and local minima. Nothing here is believed."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import optimize

from sosproof.algebra import Atom, Polynomial
from sosproof.sdp.program import Floats

_FAR = 1e4  # times the start's size, where a descent that runs away is stopped
ON_FLOATS: dict[str, Callable[..., Floats]] = {
    "inverse": np.reciprocal, "sqrt": np.sqrt, "abs": np.abs, "min": np.minimum, "max": np.maximum,
}  # fmt: skip


class Landscape:
    """Several polynomials, each divided by its largest coefficient."""

    def __init__(self, polynomials: Sequence[Polynomial], atoms: Sequence[Atom]) -> None:
        self.size, self.count = len(atoms), len(polynomials)
        position = {atom: k for k, atom in enumerate(atoms)}
        self.scales = [max(map(abs, p.terms.values()), default=1) for p in polynomials]
        terms = [(k, m, c / self.scales[k]) for k, p in enumerate(polynomials) for m, c in p.terms.items()]
        width = max([1, *(len(m) for _, m, _ in terms)])
        # A term is a row of factors, padded with a 0th power.
        self.variables, self.powers = np.zeros((2, len(terms), width), dtype=int)
        for row, (_, m, _) in enumerate(terms):
            self.variables[row, : len(m)] = [position[atom] for atom, _ in m]
            self.powers[row, : len(m)] = [exponent for _, exponent in m]
        self.owners = np.array([k for k, _, _ in terms], dtype=int)
        self.coefficients = np.array([float(c) for _, _, c in terms])
        self._last: tuple[bytes, Floats, Floats] = (b"?", np.zeros(0), np.zeros(0))

    def on_points(self, points: Floats) -> tuple[Floats, Floats]:
        """The values, a row for each point, and the sums of the terms' sizes, which bound their errors."""
        table = np.ones((self.size, self.powers.max(initial=0) + 1, len(points)))
        for power in range(1, table.shape[1]):
            table[:, power] = table[:, power - 1] * points.T
        terms = np.ones((len(self.owners), len(points)))
        for variables, powers in zip(self.variables.T, self.powers.T, strict=True):
            terms *= table[variables, powers]
        terms *= self.coefficients[:, None]
        values, sizes = np.zeros((2, len(points), self.count))
        present, starts = np.unique(self.owners, return_index=True)
        values[:, present], sizes[:, present] = (np.add.reduceat(t, starts).T for t in (terms, np.abs(terms)))
        return values, sizes

    def at(self, x: Floats) -> tuple[Floats, Floats]:
        """The values and the Jacobian."""
        if self._last[0] != x.tobytes():
            bases = x[self.variables]
            lowered = bases ** np.maximum(self.powers - 1, 0)
            factors = np.where(self.powers > 0, lowered * bases, 1.0)
            before, after = np.ones((2, *factors.shape))
            before[:, 1:] = np.cumprod(factors[:, :-1], axis=1)
            after[:, :-1] = np.cumprod(factors[:, :0:-1], axis=1)[:, ::-1]
            slopes = self.coefficients[:, None] * self.powers * lowered * before * after
            places = (self.owners[:, None] * self.size + self.variables).ravel()
            jacobian = np.bincount(places, slopes.ravel(), self.count * self.size).reshape(
                self.count, self.size
            )
            values = np.bincount(self.owners, self.coefficients * before[:, -1] * factors[:, -1], self.count)
            self._last = (x.tobytes(), np.asarray(values, dtype=float), np.asarray(jacobian, dtype=float))
        return self._last[1:]

    def descend_in_box(self, start: Floats, low: Floats, high: Floats) -> Floats:
        """A local minimum of the first polynomial, in any number of variables."""
        reach = _FAR * max(1, np.abs(start).max())
        found = optimize.minimize(
            lambda x: tuple(part[0].copy() for part in self.at(x)),
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(np.clip(-reach, low, high), np.clip(reach, low, high)),
            options={"maxiter": 500, "maxfun": 750, "ftol": 1e-16, "gtol": 1e-12, "maxls": 12},
        )
        return np.asarray(found.x)

    def descend(self, start: Floats, equalities: int) -> Floats:
        """A local minimum of the first polynomial; the next `equalities` vanish, and the rest are >= 0."""
        groups = {"eq": slice(1, 1 + equalities), "ineq": slice(1 + equalities, self.count)}
        constraints: list[dict[str, Any]] = [
            {
                "type": kind,
                "fun": lambda x, s=rows: self.at(x)[0][s],
                "jac": lambda x, s=rows: self.at(x)[1][s],
            }
            for kind, rows in groups.items()
            if rows.start < rows.stop
        ]
        with np.errstate(all="ignore"):
            if equalities > self.size:  # which SLSQP refuses
                rows = groups["eq"]
                found = optimize.least_squares(
                    lambda x: self.at(x)[0][rows], start, lambda x: self.at(x)[1][rows]
                )
                return np.asarray(found.x)
            reach = _FAR * max(1.0, np.abs(start).max())
            found = optimize.minimize(
                lambda x: self.at(x)[0][0],
                start,
                jac=lambda x: self.at(x)[1][0].copy(),
                method="SLSQP",
                bounds=[(-reach, reach)] * self.size,
                constraints=constraints,
                options={"maxiter": 80, "ftol": 1e-15},
            )
        return np.asarray(found.x)
