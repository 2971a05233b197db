"""How many rows can lie near one hyperplane: the relaxation, and the proof of its bound.

An indicator w_i may be 1 only if row z_i is within a tolerance of the hyperplane <z, u> = 0. A polynomial
p that peaks at 0 then gives w_i <= p(<z_i, u>)^2 up to a factor, so the indicators drop out. What is left
is one moment block in u, however many rows there are.
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from math import prod

import numpy as np
from flint import fmpq
from scipy.special import roots_jacobi

from sosproof.algebra import Polynomial, Relation, variable, variables, vector
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.exact import Exact, at_most_one, is_indicator, linear, nonnegative, symbol
from sosproof.algorithms.common.forms import Forms, block_order
from sosproof.algorithms.common.programs import block_program, prove_minimum, solve_roughly
from sosproof.algorithms.common.rows import neighbour_distances, unit_rows
from sosproof.algorithms.common.validation import Array
from sosproof.kernel import (
    Step,
    add,
    assume,
    divide,
    multiply,
    note,
    product,
    squares,
    substitute,
    transitivity,
)
from sosproof.moments import PseudoDistribution, quadratic_form
from sosproof.rules.derived import product_of

_CONDITIONINGS = 300  # the most rows that each give a candidate, which bounds the rounding's time
_MOST_WEIGHT = 4  # of an isolated row, beside a typical one; tuned on the benchmarks
# Rounding a unit row to six places costs about _STRETCH + 1e-12 * dimension / _STRETCH of the spare reach.
_STRETCH, _SPARE_REACH = fmpq(1, 10**5), fmpq(1, 10**4)


def peak_level(dimension: int, largest_block: int) -> int:
    """The highest even degree of p whose moment block fits. Above 8 the solver loses accuracy."""
    levels = (2, 4, 6, 8) if dimension <= 3 else (2, 4, 6)
    return max(t for t in levels if t == 2 or block_order(dimension, t) <= largest_block)


def peak_roots(dimension: int, level: int) -> list[fmpq]:
    """The roots in r^2 of the even p with p(0) = 1 that is least, in mean square, on a uniform sphere."""
    nodes = roots_jacobi(level // 2, (max(dimension, 2) - 3) / 2, 0.5)[0]
    return [exact.round_up((node + 1) / 2, 3) for node in nodes]


class AgreementProgram:
    """Maximise the mean of p(<z_i, u>)^2 over unit vectors u, for unit rows z_i."""

    def __init__(self, dimension: int, level: int) -> None:
        self.u = list(vector("u", dimension))
        self.forms, self.level = Forms(self.u, level), level
        self.roots = peak_roots(dimension, level)
        sphere = Relation.between(exact.written("^", self.forms.norm, power=level), "==", Polynomial.of(1))
        self._compiled = block_program(self.forms.basis, Polynomial.of(1), [sphere]).compile()
        # For each even degree, its forms, and the map that raises them to the level by powers of |u|^2.
        self._lifts = []
        for j in range(level // 2 + 1):
            part, filling = Forms(self.u, 2 * j), self.forms.norm ** (level // 2 - j)
            self._lifts.append((part, np.array([self.forms.coordinates(filling * b) for b in part.basis])))

    def _peaks(self, rows: Array) -> Array:
        """For each row, the coordinates of the form p(<z, u>) in the basis."""
        coefficients = np.polynomial.polynomial.polyfromroots([float(root) for root in self.roots])
        terms = [part.powers(rows) @ lift for part, lift in self._lifts]
        return np.tensordot(coefficients / coefficients[0], terms, 1)

    def solve(self, rows: Array, max_iterations: int, even: bool = False) -> tuple[PseudoDistribution, Array]:
        """The pseudo-distribution for these rows' directions, and the normals that it rounds to.

        `even` weighs each row by how sparse its neighbours are. A wide peak otherwise prefers a crowded
        region of scattered rows to a hyperplane that holds few.
        """
        directions = unit_rows(rows)
        peaks = self._peaks(directions)
        weights = _sparseness(directions) if even else np.ones(len(rows))
        mean = f"the {'weighted ' * even}mean of p(<z_i, u>)^2"
        meaning = f"it gives {mean} over {len(rows)} unit rows z_i, for a p that peaks at 0"
        gram = peaks.T * weights @ peaks / weights.sum()
        objective = quadratic_form(self.forms.basis, gram, meaning=meaning)
        E = solve_roughly(self._compiled.maximizing(objective), 3e-4, max_iterations)
        return E, self._normals(E, peaks[:: 1 + len(peaks) // _CONDITIONINGS])

    def _normals(self, E: PseudoDistribution, peaks: Array) -> Array:
        """The top direction of E[u u^T], and the same reweighted by each row's p(<z_i, u>).

        The reweighting stands for conditioning on w_i = 1. It picks one hyperplane out of a mixture.
        """
        half = self.forms.norm ** (self.level // 2 - 1)
        size = len(self.u)
        moments = E.outer(self.forms.basis, [half * a * b for a in self.u for b in self.u])
        weights = np.r_[[self.forms.coordinates(half * self.forms.norm)], peaks]
        return np.asarray(np.linalg.eigh((weights @ moments).reshape(-1, size, size))[1][:, :, -1])


def _sparseness(directions: Array) -> Array:
    """The area on the sphere that holds the 2% of the directions nearest to each, beside the median area."""
    others = directions[:: 1 + len(directions) // 2500]
    count = min(len(others) - 1, max(20, len(others) // 50))
    gaps = neighbour_distances(directions, count, np.r_[others, -others]).clip(5e-5)
    return np.asarray(np.minimum((gaps / np.median(gaps)) ** (directions.shape[1] - 1), _MOST_WEIGHT))


def prove_agreement(
    u: Sequence[Polynomial], rows: Exact, w: Sequence[Polynomial], tolerance: Polynomial, level: int
) -> tuple[fmpq, Step, PseudoDistribution] | None:
    """A number B and the step `sum w_i <= B`, where the tolerance is a quadratic form in u.

    It assumes `tolerance > 0`, and that each w_i is an indicator with `w_i * (tolerance - <z_i, u>^2) >= 0`.
    """
    forms, roots, norm = Forms(u, level), peak_roots(len(u), level), variable("norm", weight=2)
    if (narrow := prove_minimum(block_program(u, forms.norm), -tolerance)) is None:
        return None
    lemma_for = cache(lambda reach: _indicator_below_peak(roots, reach, norm))
    anywhere = product_of([assume(norm >= 0)] * level)
    parts, near = [], []
    for z, indicator in zip(rows, w, strict=True):
        factor = exact.round_down(1 / max(np.hypot.reduce(exact.floats(z), initial=0), 1e-9))
        weight = (1 + _STRETCH) * factor**2
        reach = exact.round_up(_SPARE_REACH - weight * narrow.value, 2)
        if reach > roots[0] / 3:  # every hyperplane passes close to so short a row
            parts.append(product(at_most_one(indicator), anywhere))
            continue
        # High powers of a rounded unit row are far cheaper, and the spare reach pays for the rounding.
        short = exact.exact(exact.floats(factor * z).round(6))
        lemma, names = lemma_for(reach)
        parts.append(substitute(lemma, exact.substitution(names, (indicator, linear(short, u)))))
        rounding = _rounding_cost(factor * z, short, u, reach + weight * narrow.value)
        spare = add([narrow.step, rounding], [weight, 1])
        within = assume(indicator * (tolerance - linear(z, u) ** 2) >= 0)
        near.append(add([within, product(nonnegative(indicator), spare)], [weight, 1]))
    total = substitute(add(parts), {symbol(norm): forms.norm})
    total = transitivity(total, *near, squares([(1, x) for x in u]))
    count, unit = Polynomial.sum(w), forms.norm**level
    least = prove_minimum(block_program(forms.basis, unit), -total.polynomial - count * unit)
    if least is None:
        return None
    positive = product_of([add([narrow.step, assume(tolerance > 0)], [-1 / narrow.value] * 2)] * level)
    step = divide(add([total, least.step]), positive, -least.value - count)
    bound, step = exact.at_least(step, least.value, 5)
    return -bound, step, least.solution


def _rounding_cost(row: Exact, short: Exact, u: Sequence[Polynomial], spare: fmpq) -> Step:
    """`<short, u>^2 <= (1 + _STRETCH) * <row, u>^2 + spare * |u|^2`, by Young and Cauchy-Schwarz."""
    error, price = short - row, 1 + 1 / _STRETCH
    lagrange = [(price, error[j] * u[k] - error[k] * u[j]) for j, k in combinations(range(len(u)), 2)]
    rest = [(spare - price * (error @ error), x) for x in u]
    return squares([(_STRETCH, linear(row - error / _STRETCH, u)), *lagrange, *rest])


def _indicator_below_peak(
    roots: Sequence[fmpq], reach: fmpq, norm: Polynomial
) -> tuple[Step, list[Polynomial]]:
    """`w * norm^t <= c * p(r)^2` for an indicator with `w * r^2 <= w * reach * norm`, and its w and r."""
    w, r = variables("w r")
    within = assume(w * (reach * norm - r * r) >= 0)
    floor = product(nonnegative(w), assume(norm >= 0))
    # Each factor of p, times w, is `within` plus a positive multiple of `floor`.
    least, excess = product_of([]), add([])
    for root in [*roots, *roots]:
        gap = add([floor], [root - reach])
        excess = add([product(excess, add([within, gap])), product(least, within)])
        least = product(least, gap)
    peak = prod((root * norm - r * r for root in roots), start=Polynomial.of(1))
    powers = Polynomial.sum(w**k for k in range(2 * len(roots) - 1))
    height = prod((root - reach for root in roots), start=fmpq(1)) ** 2
    difference = peak * peak - height * norm ** (2 * len(roots))
    powers_removed = multiply(assume(is_indicator(w)), -powers * difference)
    total = add([excess, powers_removed, product(at_most_one(w), squares([(1, peak)]))])
    # A short factor keeps the sum over many rows from gathering their denominators.
    scale = exact.round_up(1 / height, 6)
    slack = product(nonnegative(w), squares([(scale * height - 1, norm ** len(roots))]))
    return note(add([total, slack], [scale, 1]), name="an indicator is below the peak"), [w, r]
