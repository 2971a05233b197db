"""A pseudo-distribution, known by its pseudo-expectation."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from sosproof.algebra import InputError, Polynomial, Variable
from sosproof.algebra.numbers import whole_number
from sosproof.kernel.messages import brief
from sosproof.moments.batch import Batch
from sosproof.moments.dual import Dual
from sosproof.moments.errors import BeyondDegree
from sosproof.moments.parts import UNIT, Block
from sosproof.moments.reading import Names, Polynomials
from sosproof.moments.reduction import Reduction, monomials
from sosproof.sdp import Residuals, Solution, Status
from sosproof.sdp.program import Floats

if TYPE_CHECKING:
    from sosproof.moments.compiled import CompiledProgram
    from sosproof.moments.program import MomentProgram

_LEAST_MASS = 1e-7  # of a weight, beside its largest coefficient; less is the solver's noise


@dataclass(frozen=True, eq=False, repr=False)
class PseudoDistribution:
    """Call it on a polynomial, or on a vector or matrix of them, for the pseudo-expectation.

    Every number here is a solver's, and `residuals` says how accurate. After reweighting it takes f to
    `E[f * weight] / mass`, where E has the `moments` that the solver found.
    """

    compiled: CompiledProgram
    moments: Floats
    solution: Solution | None = None  # None for moments that came from elsewhere
    weight: Polynomial = field(default_factory=lambda: UNIT)
    mass: float = 1.0
    spent_degree: int = 0
    coarser: tuple[PseudoDistribution, ...] = ()  # the answers in wider frames that it refines

    @property
    def program(self) -> MomentProgram:
        return self.compiled.program

    @property
    def variables(self) -> list[Variable]:
        return self.program.variables

    @property
    def degree(self) -> int | None:
        """None for a program that was put together from blocks."""
        return None if self.program.degree is None else max(0, self.program.degree - self.spent_degree)

    def __call__(self, polynomials: Any) -> Any:
        entries = self._names.array(polynomials)
        values = self.of_batch(self._batch(tuple(entries.reshape(-1))))
        return values.reshape(entries.shape) if entries.ndim else float(values[0])

    def outer(self, left: Any, right: Any = None, times: Any = UNIT) -> Floats:
        """The matrix E[times * left right^T], without building its entries. `right` defaults to `left`."""
        names = self._names
        first = self._batch(names.polynomials(left))
        second = first if right is None else self._batch(names.polynomials(right))
        products = first.outer(self._batch((names.polynomial(times),))).outer(second)
        return self.of_batch(products).reshape(first.count, second.count)

    @cached_property
    def _names(self) -> Names:
        """A copy, since reading a question learns its names."""
        return Names(self.program.names.known)

    def _batch(self, polynomials: Polynomials) -> Batch:
        return self.compiled.index.ring.batch(polynomials)

    def of_batch(self, batch: Batch) -> Floats:
        """The pseudo-expectations of polynomials in the compiled program's own coordinates."""
        index, limit = self.compiled.index, self.program.degree
        if limit is not None and batch.monomials.shape[1] + self.weight.total_degree > limit:
            degrees = np.count_nonzero(batch.monomials, axis=1)
            if degrees.max(initial=0) + self.weight.total_degree > limit:
                monomial = index.ring.text(batch.monomials[degrees.argmax()])
                raise BeyondDegree(
                    f"{monomial} has degree {degrees.max()}, beyond the pseudo-distribution's {self.degree}"
                )
        if self.weight != UNIT:
            batch = batch.outer(self._batch((self.weight,)))
        return np.asarray(index.rows(index.ring.reduced(batch)) @ self.moments / self.mass)

    def _or_variables(self, polynomials: Any) -> Polynomials:
        return (
            tuple(map(Polynomial.of, self.variables))
            if polynomials is None
            else self._names.polynomials(polynomials)
        )

    def mean(self, polynomials: Any = None) -> Floats:
        """The pseudo-mean of the given polynomials; by default of `variables`."""
        return self.of_batch(self._batch(self._or_variables(polynomials)))

    def covariance(self, polynomials: Any = None) -> Floats:
        chosen = self._or_variables(polynomials)
        mean = self.mean(chosen)
        return self.outer(chosen) - np.outer(mean, mean)

    def moment_matrix(self, basis: Any = None) -> Any:
        """E[b b^T] as a pandas DataFrame with labelled rows and columns.

        The basis is by default the monomials up to half the degree, without the powers that equalities
        such as x^2 == 1 remove. For a program with no degree it is that of the first block.
        """
        import pandas

        if basis is not None:
            chosen = self._names.polynomials(basis)
        elif self.degree is None:
            chosen = next(part.basis for part in self.compiled.assembly.parts if isinstance(part, Block))
        else:
            rules = self.program.reduction.rules.items()
            caps = {v: max(1, rule.power - 1) for v, rule in rules if len(rule.equality.atoms) == 1}
            chosen = monomials(self.variables, self.degree // 2, caps)
        labels = list(map(str, chosen))
        return pandas.DataFrame(self.outer(chosen), index=labels, columns=labels)

    def reweight(self, weight: Any) -> PseudoDistribution:
        """The pseudo-distribution f -> E[f * weight] / E[weight], for a weight that is a sum of squares.

        It satisfies the same pointwise constraints, at a degree lower by the weight's.
        """
        p = self._names.polynomial(weight)
        mass = self(p * self.program.normalization)
        spent = self.program.square_degree(p)
        if not mass > _LEAST_MASS * max(map(float, map(abs, p.terms.values())), default=1):
            raise InputError(f"cannot reweight by {brief(p)}: its pseudo-expectation is {mass:.2g}")
        return replace(
            self, weight=self.weight * p, mass=self.mass * mass, spent_degree=self.spent_degree + spent
        )

    def condition(self, event: Any) -> PseudoDistribution:
        """Condition on an indicator such as `w`, or on a value such as "x == -1" where x^2 == 1."""
        return self.reweight(_indicator_of(event, self._names, self.program.reduction))

    def sample(self, count: int, polynomials: Any = None, random_state: Any = None) -> Floats:
        """Gaussian rounding: `count` rows from the Gaussian with this mean and covariance."""
        mean = self.mean(polynomials)
        values, vectors = np.linalg.eigh(self.covariance(polynomials))
        noise = np.random.default_rng(random_state).normal(size=(whole_number("count", count), len(mean)))
        return np.asarray(mean + noise * np.sqrt(values.clip(min=0)) @ vectors.T)

    def _solved(self) -> Solution:
        if self.solution is None or self.weight != UNIT:
            raise InputError("only a pseudo-distribution as the solver returned it has a dual solution")
        return self.solution

    @property
    def value(self) -> float:
        """The objective at this pseudo-distribution."""
        if self.weight == UNIT:
            return self.compiled.objective_at(self.moments)
        objective = self.program.objective
        return float(
            self(objective.polynomial()) + sum(t.at(self.mean(t.polynomials)) for t in objective.convex)
        )

    @property
    def dual_value(self) -> float:
        """The bound that the dual solution suggests. It is numerical, not proved."""
        value = self._solved().dual_value + self.compiled.offset
        return -value if self.program.maximizes else value

    @cached_property
    def dual(self) -> Dual:
        return self.compiled.dual(self._solved())

    @property
    def accurate(self) -> bool:
        """Whether the solver met its tolerance."""
        return self.solution is not None and self.solution.status is Status.OPTIMAL

    @cached_property
    def residuals(self) -> Residuals:
        """The worst violation of a constraint or negative eigenvalue, the dual's error, and the gap.

        Reweighting magnifies the first by the inverse of the weight's mass.
        """
        if self.solution is None:
            assembly = self.compiled.assembly
            found = Residuals(assembly.cones.violation(assembly.matrix @ self.moments), np.nan, np.nan)
        else:
            found = self.solution.residuals
        return replace(found, primal=found.primal / self.mass)

    def __repr__(self) -> str:
        degree = "" if self.degree is None else f" of degree {self.degree}"
        state = "numerical" if self.accurate or self.solution is None else "inaccurate"
        return (
            f"<{state} pseudo-distribution{degree} on {len(self.variables)} variables, "
            f"constraints met to {self.residuals.primal:.0e}>"
        )


def _indicator_of(event: Any, names: Names, reduction: Reduction) -> Polynomial:
    """The polynomial that is 1 on the event and 0 off it."""
    if not (getattr(event, "is_Relational", False) or set("=<>≤≥≠") & set(str(event))):
        p = names.polynomial(event)
        if not reduction.is_indicator(p):
            raise InputError(f"{brief(p)} is not an indicator: no constraint makes it equal to its square")
        return p
    indicator = Polynomial.of(1)
    for h in names.hypotheses(event):
        gap = h.relation.polynomial
        rule = reduction.rules.get(min(gap.atoms)) if len(gap.atoms) == gap.total_degree == 1 else None
        if h.relation.kind != "==" or rule is None or len(rule.equality.atoms) > 1:
            raise InputError(
                f"cannot condition on {h}: an event sets a variable to one of the few values that a "
                "constraint such as x^2 == 1 leaves it. For anything else, use reweight"
            )
        at_event = Reduction([gap])
        leftover, quotients = at_event.divide(rule.equality)
        height = at_event.remainder(quotients[gap])
        if leftover or not height:
            raise InputError(f"cannot condition on {h}: it is not a simple root of {rule.equality}")
        indicator *= quotients[gap] / height
    return indicator
