"""A compiled program as a `picos.Problem` that the user can extend."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import picos
from scipy import sparse

from sosproof.algebra import InputError
from sosproof.moments.distribution import PseudoDistribution
from sosproof.moments.reading import Names
from sosproof.sdp.picos_solver import affine_expression, to_picos
from sosproof.sdp.presolve import independent_rows, keep_rows, quadratic_factor

if TYPE_CHECKING:
    from sosproof.moments.compiled import CompiledProgram


class PicosModel:
    """`problem` has the program's constraints and objective, over the vector `moments`."""

    def __init__(self, compiled: CompiledProgram) -> None:
        self.compiled, conic = compiled, compiled.conic
        rows, conflict = independent_rows(conic)
        constraints = replace(conic if conflict is not None else keep_rows(conic, rows), P=None)
        self.problem, self.moments, _ = to_picos(constraints, "moments")
        objective = self.problem.objective.function + compiled.offset
        if conic.P is not None and (factor := quadratic_factor(conic)).shape[0]:
            size = factor.shape[0]
            bound = picos.RealVariable("squared_norm")
            terms = affine_expression(self.moments, factor / np.sqrt(2), np.zeros(size), (size, 1))
            self.problem.add_constraint(picos.SquaredNorm(terms) <= bound)
            objective += bound
        self.problem.set_objective(
            *(("max", -objective) if compiled.program.maximizes else ("min", objective))
        )

    def expectation(self, polynomials: Any) -> Any:
        """The PICOS expression for the pseudo-expectation of a polynomial, or a vector or matrix of them."""
        entries = Names(self.compiled.program.names.known).array(polynomials)
        if entries.ndim > 2:
            raise InputError("PICOS has vectors and matrices, but no arrays of more dimensions")
        rows: sparse.csr_array = self.compiled.index.rows_of(entries.reshape(-1, order="F"))
        height, width = (*entries.shape, 1, 1)[:2]
        return affine_expression(self.moments, *self.compiled.split_constant(rows), (height, width))

    def pseudo_distribution(self) -> PseudoDistribution:
        """The pseudo-distribution in the solved problem."""
        if not self.moments.valued:
            raise InputError("the PICOS problem has no solution yet; call problem.solve() first")
        values = np.array(self.moments.value, dtype=float).ravel()
        return PseudoDistribution(self.compiled, self.compiled.moments_in(values))
