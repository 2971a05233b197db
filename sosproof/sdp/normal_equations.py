"""Solving with `A.T @ W @ A + Q`, for the sparse matrices that moment programs have.

Most rows of a moment matrix hold one moment, so they add only to the diagonal, and a solve is an average
over equal monomials. The other rows (localising matrices, equalities, rewritten monomials) and the variables
in them make one quasi-definite system, which is factored once. Zheng, Fantuzzi and Papachristodoulou call
this partial orthogonality.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from sosproof.sdp.program import Floats

_RIDGE = 1e-9  # of a column's squared length, for a variable that no row holds alone
_SHORT_ROW = 4  # entries; such a row fills in less when multiplied out than as a row of its own


class NormalEquations:
    """`solve(v)` is the x with `(A.T @ diag(weights) @ A + quadratic) @ x == v`.

    The weights are positive, by default 1, and `quadratic` is PSD. Where the matrix may be singular a tiny
    `ridge` is added to its diagonal, so x is then finite, and right to about 9 digits if there is one.
    """

    def __init__(
        self, A: sparse.sparray, weights: Floats | None = None, quadratic: sparse.sparray | None = None
    ) -> None:
        rows = sparse.csr_array(A)
        lengths = np.diff(rows.indptr)
        if weights is not None:
            scaled = rows.data * np.repeat(np.sqrt(weights), lengths)
            rows = sparse.csr_array((scaled, rows.indices, rows.indptr), rows.shape)
        count, squares = rows.shape[1], rows.data**2
        alone = np.bincount(rows.indices, squares * np.repeat(lengths == 1, lengths), count)
        whole = np.bincount(rows.indices, squares, count)
        self.ridge: Floats = np.where(alone > _RIDGE * whole, 0.0, _RIDGE * np.where(whole > 0, whole, 1))
        self._diagonal = alone + self.ridge
        short, long = rows[(lengths > 1) & (lengths <= _SHORT_ROW)], rows[lengths > _SHORT_ROW]
        coupling = sparse.csr_array(short.T @ short if quadratic is None else short.T @ short + quadratic)
        self._coupled = np.union1d(coupling.indices, long.indices)
        self._padding = np.zeros(long.shape[0])
        if len(self._coupled):
            corner = (coupling + sparse.diags_array(self._diagonal))[self._coupled][:, self._coupled]
            border = long[:, self._coupled]
            system = sparse.block_array([[corner, border.T], [border, -sparse.eye_array(long.shape[0])]])
            # A quasi-definite matrix has an LDL factorisation in any order, so nothing needs pivoting.
            self._factor = splu(
                system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
            )

    def solve(self, right: Floats) -> Floats:
        x: Floats = right / self._diagonal
        if len(self._coupled):
            solved = self._factor.solve(np.concatenate([right[self._coupled], self._padding]))
            x[self._coupled] = solved[: len(self._coupled)]
        return x
