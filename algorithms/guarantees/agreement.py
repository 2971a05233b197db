"""How many rows can lie near one hyperplane: the relaxation, and the proof of its bound.

An indicator w_i may be 1 only if row z_i is within a tolerance of the hyperplane <z, u> = 0. A polynomial
p that peaks at 0 then gives w_i <= p(<z_i, u>)^2 up to a factor, so the indicators drop out. What is left
is one moment block in u, however many rows there are.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from math import prod

import numpy as np
from flint import fmpq
from scipy.special import roots_jacobi

from sosproof.algebra import Polynomial, Relation, Variable, variable, variables, vector
from sosproof.algorithms.common import exact
from sosproof.algorithms.common.exact import (
    Exact,
    at_most_one,
    is_indicator,
    linear,
    nonnegative,
    symbol,
    written,
)
from sosproof.algorithms.common.forms import Forms, block_order, bound_ratio
from sosproof.algorithms.common.frames import unit_rows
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
from sosproof.moments import MomentProgram, PseudoDistribution, quadratic_form
from sosproof.rules.derived import product_of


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

    name = "agreement"

    def __init__(self, dimension: int, level: int) -> None:
        self.u = list(vector("u", dimension))
        self.forms, self.level = Forms(self.u, level), level
        self.basis = self.forms.basis
        self.roots = peak_roots(dimension, level)
        sphere = Relation.between(written("^", self.forms.norm, power=level), "==", Polynomial.of(1))
        program = MomentProgram([sphere])
        program.add_block(self.forms.basis)
        self._compiled = program.compile()

    @cached_property
    def _lifts(self) -> list[tuple[Forms, Array]]:
        """For each even degree, its forms, and the map that raises them to the level by powers of |u|^2."""
        lifts = []
        for j in range(self.level // 2 + 1):
            part, filling = Forms(self.u, 2 * j), self.forms.norm ** (self.level // 2 - j)
            lifts.append((part, np.array([self.forms.coordinates(filling * b) for b in part.basis])))
        return lifts

    def _peaks(self, rows: Array) -> Array:
        """For each row, the coordinates of the form p(<z, u>) in the basis."""
        coefficients = np.polynomial.polynomial.polyfromroots([float(root) for root in self.roots])
        total = np.zeros((len(rows), len(self.forms.basis)))
        for coefficient, (part, lifted) in zip(coefficients / coefficients[0], self._lifts, strict=True):
            powers = np.array([rows[:, list(factors)].prod(axis=1) for factors in part.factors]).T
            total += coefficient * (powers * part.scales) @ lifted
        return total

    def solve(self, rows: Array, max_iterations: int, even: bool = False) -> tuple[PseudoDistribution, Array]:
        """The pseudo-distribution for these rows' directions, and the normals that it rounds to.

        `even` weighs each row by the room around it. A wide peak otherwise prefers a crowded region of
        scattered rows to a hyperplane that holds few.
        """
        directions = unit_rows(rows)
        peaks = self._peaks(directions)
        weights = _room(directions) if even else np.ones(len(rows))
        mean = f"the {'weighted ' * even}mean of p(<z_i, u>)^2"
        meaning = f"it gives {mean} over {len(rows)} unit rows z_i, for a p that peaks at 0"
        gram = peaks.T * weights @ peaks / weights.sum()
        objective = quadratic_form(self.forms.basis, gram, meaning=meaning)
        E = self._compiled.maximizing(objective).solve("scs", 3e-4, max_iterations=max_iterations)
        return E, self._normals(E, peaks[:: 1 + len(peaks) // 300])

    def _normals(self, E: PseudoDistribution, peaks: Array) -> Array:
        """The top direction of E[u u^T], and the same reweighted by each row's p(<z_i, u>).

        The reweighting stands for conditioning on w_i = 1. It picks one hyperplane out of a mixture.
        """
        half = self.forms.norm ** (self.level // 2 - 1)
        size = len(self.u)
        moments = E.outer(self.forms.basis, [half * a * b for a in self.u for b in self.u])
        weights = np.r_[[self.forms.coordinates(half * self.forms.norm)], peaks]
        return np.asarray(np.linalg.eigh((weights @ moments).reshape(-1, size, size))[1][:, :, -1])


def _room(directions: Array) -> Array:
    """About the area on the sphere that holds the 2% of the directions nearest to each."""
    others = directions[:: 1 + len(directions) // 2500]
    count = min(len(others) - 1, max(20, len(others) // 50))
    gaps = np.partition(1 - np.abs(directions @ others.T), count, axis=1)[:, count].clip(1e-9)
    return np.asarray(np.minimum((gaps / np.median(gaps)) ** ((directions.shape[1] - 1) / 2), 4))


def prove_agreement(
    u: Sequence[Polynomial], rows: Exact, w: Sequence[Polynomial], tolerance: Polynomial, level: int
) -> tuple[fmpq, Step, PseudoDistribution] | None:
    """A number B and the step `sum w_i <= B`, where the tolerance is a positive quadratic form in u.

    It assumes that each w_i is an indicator with `w_i * (tolerance - <z_i, u>^2) >= 0`, and `|u|^2 > 0`.
    """
    forms, lines = Forms(u, level), Forms(u, 1)
    widest = np.linalg.eigvalsh(lines.nearest_gram(tolerance, np.zeros((len(u), len(u)))))[-1]
    roots, norm = peak_roots(len(u), level), variable("norm", weight=2)
    lemma_for = cache(lambda reach: _indicator_below_peak(roots, reach, norm))
    anywhere = product_of([assume(norm >= 0)] * level)
    parts, near = [], []
    for z, indicator in zip(rows, w, strict=True):
        factor = exact.round_down(1 / max(np.hypot.reduce(exact.floats(z), initial=0), 1e-9))
        reach = exact.round_up(widest * float(factor) ** 2 + 1e-4, 2)
        if reach > roots[0] / 3:  # every hyperplane passes close to so short a row
            parts.append(product(at_most_one(indicator), anywhere))
            continue
        # High powers of a rounded unit row are far cheaper, and the spare reach pays for the rounding.
        r = linear(exact.floats(factor * z).round(6), u)
        lemma, names = lemma_for(reach)
        parts.append(substitute(lemma, dict(zip(names, (indicator, r), strict=True))))
        slack = tolerance - linear(z, u) ** 2
        spare = lines.prove(reach * forms.norm - r * r - factor**2 * slack)
        assert spare is not None
        within = assume(indicator * slack >= 0)
        near.append(add([within, product(nonnegative(indicator), spare)], [factor**2, 1]))
    total = substitute(add(parts), {symbol(norm): forms.norm})
    total = transitivity(total, *near, squares([(1, x) for x in u]))
    count, unit = Polynomial.sum(w), forms.norm**level
    ratio = bound_ratio(forms, total.polynomial + count * unit, unit)
    if ratio is None:
        return None
    positive = product_of([assume(forms.norm > 0)] * level)
    step = divide(add([total, ratio.step]), positive, ratio.constant - count)
    return ratio.constant, step, ratio.pseudo_distribution


def _indicator_below_peak(
    roots: Sequence[fmpq], reach: fmpq, norm: Polynomial
) -> tuple[Step, list[Variable]]:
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
    total = add(
        [
            excess,
            multiply(assume(is_indicator(w)), -powers * difference),
            product(at_most_one(w), squares([(1, peak)])),
        ]
    )
    # A short factor keeps the sum over many rows from gathering their denominators.
    scale = exact.round_up(1 / height, 6)
    slack = product(nonnegative(w), squares([(scale * height - 1, norm ** len(roots))]))
    return note(add([total, slack], [scale, 1]), name="an indicator is below the peak"), [
        symbol(w),
        symbol(r),
    ]
