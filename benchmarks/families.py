"""Random polynomial problems, as text for sosproof and as a ready-made program for SCS.

    problem = FAMILIES["sphere"](n=20, seed=0)
    sosproof.minimize(problem.text, problem.constraints)
    value, seconds, result = problem.bare_scs()

Nothing here uses sosproof, so SCS's side of a comparison owes nothing to it.
"""

import math
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, combinations_with_replacement, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

Monomial = tuple[int, ...]  # the numbers of its variables, in order and with repeats
_LARGEST_COEFFICIENT = 10


class BareRun(NamedTuple):
    value: float
    seconds: float  # of CPU, to set up and to solve
    result: dict[str, Any]  # as SCS returns it


@dataclass(frozen=True)
class Problem:
    """Minimise `objective`. Its relaxation is one moment matrix on `basis`, with E[`unit`] == 1."""

    objective: Mapping[Monomial, int]
    constraints: list[str]
    basis: list[Monomial]
    unit: Mapping[Monomial, int] = field(default_factory=lambda: {(): 1})
    has_signs: bool = False  # every variable's square is 1

    @property
    def degree(self) -> int:
        return 2 * max(map(len, self.basis))

    @cached_property
    def text(self) -> str:
        return " + ".join("*".join([str(c), *(f"x{k}" for k in m)]) for m, c in self.objective.items() if c)

    def at(self, point: Mapping[str, Any]) -> Any:
        """The objective at a point that is given by the variables' names."""
        return sum(c * math.prod(point[f"x{k}"] for k in m) for m, c in self.objective.items())

    @cached_property
    def scs_input(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """SCS's `data` and `cone`. The variables are the moments."""
        rows, columns = np.triu_indices(len(self.basis))
        pairs = ((self.basis[i], self.basis[j]) for i, j in zip(rows.tolist(), columns.tolist(), strict=True))
        products = (tuple(sorted(set(a) ^ set(b) if self.has_signs else a + b)) for a, b in pairs)
        numbers: dict[Monomial, int] = {}
        places = [numbers.setdefault(m, len(numbers)) for m in products]
        cost, unit = (np.array([p.get(m, 0) for m in numbers], float) for p in (self.objective, self.unit))
        scales = np.where(rows == columns, 1, math.sqrt(2))
        block = sparse.csr_matrix((-scales, (np.arange(len(rows)), places)))
        matrix = sparse.vstack([sparse.csr_matrix(unit), block], format="csc")
        return {"A": matrix, "b": np.eye(1, len(rows) + 1)[0], "c": cost}, {"z": 1, "s": [len(self.basis)]}

    def bare_scs(self, tolerance: float | None = None, **settings: Any) -> BareRun:
        """One solve, by default at SCS's own tolerance of 1e-4."""
        import scs

        data, cone = self.scs_input
        settings |= {} if tolerance is None else {"eps_abs": tolerance, "eps_rel": tolerance}
        start = time.process_time()
        result = scs.SCS(data, cone, verbose=False, **settings).solve()
        return BareRun(result["info"]["pobj"], time.process_time() - start, result)


def _monomials(n: int, *degrees: int) -> list[Monomial]:
    return [m for degree in degrees for m in combinations_with_replacement(range(n), degree)]


def _multilinear(n: int, *degrees: int) -> list[Monomial]:
    return [m for degree in degrees for m in combinations(range(n), degree)]


def _random_polynomial(monomials: list[Monomial], n: int, seed: int) -> dict[Monomial, int]:
    numbers = np.random.default_rng([seed, n]).integers(
        -_LARGEST_COEFFICIENT, _LARGEST_COEFFICIENT + 1, len(monomials)
    )
    return dict(zip(monomials, numbers.tolist(), strict=True))


def _signs(n: int) -> list[str]:
    return [f"x{k}^2 == 1" for k in range(n)]


def quartic(n: int, seed: int = 0) -> Problem:
    """A dense cubic plus 10n times each fourth power, with no constraints."""
    powers = {(k,) * 4: _LARGEST_COEFFICIENT * n for k in range(n)}
    return Problem(_random_polynomial(_monomials(n, 1, 2, 3), n, seed) | powers, [], _monomials(n, 0, 1, 2))


def sphere(n: int, seed: int = 0) -> Problem:
    """A dense quartic form on the unit sphere. SCS gets the homogeneous relaxation, which is the smallest."""
    fourth_power_of_norm = {(i, i, j, j): 1 + (i != j) for i, j in _monomials(n, 2)}
    return Problem(
        _random_polynomial(_monomials(n, 4), n, seed),
        [" + ".join(f"x{k}^2" for k in range(n)) + " == 1"],
        _monomials(n, 2),
        fourth_power_of_norm,
    )


def cube(n: int, seed: int = 0) -> Problem:
    """A dense quadratic over signs, relaxed at degree 4."""
    objective = _random_polynomial(_multilinear(n, 1, 2), n, seed)
    return Problem(objective, _signs(n), _multilinear(n, 0, 1, 2), has_signs=True)


def max_cut(n: int, seed: int = 0, density: float = 0.5) -> Problem:
    """The edges of a random graph less twice a cut, relaxed at degree 2. The solution has a high rank."""
    pairs = _multilinear(n, 2)
    is_edge = np.random.default_rng([seed, n]).random(len(pairs)) < density
    edges = {pair: 1 for pair, chosen in zip(pairs, is_edge, strict=True) if chosen}
    return Problem(edges, _signs(n), _multilinear(n, 1), has_signs=True)


def rosenbrock(n: int, seed: int = 0) -> Problem:
    """The chained function, expanded, so that its squares have to be found. It has no relaxation for SCS."""
    terms: Counter[Monomial] = Counter()
    for a, b in pairwise(range(n)):
        terms.update({(a,) * 4: 100, (a, a, b): -200, (b, b): 100, (a, a): 1, (a,): -2, (): 1})
    return Problem(terms, [], [])


def tilted(n: int, seed: int = 0) -> Problem:
    """Rosenbrock's function plus its first variable, which makes the minimiser irrational."""
    return Problem({**rosenbrock(n).objective, (0,): -1}, [], [])


def chain(n: int, seed: int = 0) -> Problem:
    """Fourth powers, and random terms in neighbouring variables. It has very many local minima."""
    links = [m for a, b in pairwise(range(n)) for m in ((a,), (a, a), (a, b), (a, a, b))]
    return Problem(_random_polynomial(links, n, seed) | {(k,) * 4: 20 for k in range(n)}, [], [])


CHAINS = {family.__name__: family for family in (rosenbrock, tilted, chain)}
FAMILIES = {family.__name__: family for family in (quartic, sphere, cube)}  # those of degree 4
