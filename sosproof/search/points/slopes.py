"""The values and derivatives of polynomials in floats, at many points at once."""

from typing import Any, NamedTuple

import numpy as np

from sosproof.sdp.program import Floats, Integers

_MANY_TERMS, _FEW_TERMS = 6, 100  # for each variable, and in all: from there on, halving them saves time
_DENSE_ENOUGH = 0.05  # the share of nonzeros from which BLAS beats a sparse product


class Monomials(NamedTuple):
    """Each is a row of factors, padded with a 0th power."""

    variables: Integers
    powers: Integers

    def taken(self, rows: Integers) -> "Monomials":
        """These rows, with no more padding than they need."""
        order = np.argsort(self.powers[rows] == 0, axis=1, kind="stable")
        order = order[:, : np.count_nonzero(self.powers[rows], axis=1).max(initial=1)]
        return Monomials(*(np.take_along_axis(part[rows], order, axis=1) for part in self))

    def factors(self, points: Floats) -> tuple[list[Floats], list[Floats]]:
        """For each column, its values and their derivatives. A point is a column of `points`."""
        table = np.ones((self.powers.max(initial=0) + 1, *points.shape))
        for power in range(1, len(table)):
            table[power] = table[power - 1] * points
        derivatives = np.roll(table, 1, axis=0) * np.arange(len(table))[:, None, None]
        derivatives[0] = 0
        columns = list(zip(self.powers.T, self.variables.T, strict=True))
        return [table[places] for places in columns], [derivatives[places] for places in columns]


class Slopes:
    """Polynomial `owners[k]` has the term `coefficients[k] * monomials[k]`.

    Dense polynomials are held as quadratic forms in monomials of half the degree.
    """

    def __init__(self, monomials: Monomials, owners: Integers, coefficients: Floats, size: int) -> None:
        self._weights: Any = coefficients[:, None]
        self._halves: Integers | None = None
        if len(owners) > max(_FEW_TERMS, _MANY_TERMS * size):
            monomials, owners = self._halved(monomials, owners, coefficients)
        self._monomials, self.owners = monomials, owners
        self.variables = monomials.variables if self._halves is None else monomials.variables[self._halves]

    def _halved(self, terms: Monomials, owners: Integers, coefficients: Floats) -> tuple[Monomials, Integers]:
        from scipy import sparse

        from sosproof.moments.batch import distinct, keys_of

        reached = np.cumsum(terms.powers, axis=1)
        first = np.clip(reached[:, -1:] // 2 - (reached - terms.powers), 0, terms.powers)
        both = Monomials(np.tile(terms.variables, (2, 1)), np.vstack([first, terms.powers - first]))
        keys = keys_of(both.variables.reshape(-1, 1).astype(np.int32) + 1).reshape(both.powers.shape)
        examples, halves = distinct((keys * both.powers.astype(np.uint64)).sum(axis=1))
        pairs, rows = np.unique(np.tile(owners, 2) * len(examples) + halves, return_inverse=True)
        form = sparse.csr_array((np.tile(coefficients, 2), (rows, np.roll(halves, len(owners)))))
        self._weights = form.toarray() if form.nnz > _DENSE_ENOUGH * np.prod(form.shape) else form
        owners, self._halves = np.divmod(pairs, len(examples))
        return both.taken(examples), owners

    def at(self, points: Floats) -> tuple[Floats, list[Floats]]:
        """Summands of the values, by `owners`; and of their derivatives, by each column of `variables`."""
        factors, slopes = self._monomials.factors(points)
        product = factors[0]
        for column in range(1, len(factors)):
            slopes[:column] = [slope * factors[column] for slope in slopes[:column]]
            slopes[column], product = slopes[column] * product, product * factors[column]
        if (halves := self._halves) is None:
            return self._weights * product, [self._weights * slope for slope in slopes]
        weights = self._weights @ product
        return weights * product[halves] / 2, [weights * slope[halves] for slope in slopes]
