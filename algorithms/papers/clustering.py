"""The constraint system of Bakshi and Kothari's clustering, in full.

It can be printed and sized for any data, but solved only for a handful of rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from math import comb
from typing import Any

import numpy as np
from sklearn.utils import check_array

from sosproof.algebra import (
    Hypothesis,
    InputError,
    matrix,
    rational,
    vector,
)
from sosproof.algebra.allowance import collector_paused
from sosproof.algebra.numbers import whole_number
from sosproof.algorithms.common.exact import exact
from sosproof.algorithms.common.rows import trimmed_count
from sosproof.algorithms.common.validation import check_fraction
from sosproof.algorithms.papers.system import PaperSystem, high_entropy
from sosproof.programs import certified
from sosproof.programs.writing import Writer

_HIGHEST_S, _HIGHEST_H = 12, 4  # that the library states
# Expanding the averages over pairs takes time in proportion to this count of their terms.
_MOST_TERMS = 400_000


@collector_paused()
def clustering_system(
    X: Any,
    n_clusters: int,
    contamination: float = 0,
    *,
    constant: float = 2,
    s: int | Sequence[int] = 2,
    h: int = 2,
    as_printed: bool = False,
) -> PaperSystem:
    """Indicators w of n/k rows whose mean mu and covariance Sigma = Pi^2 they fix, with Pi = UU'.

    The differences of the chosen rows are certifiably anti-concentrated (by a polynomial of each degree in
    `s`), hypercontractive up to moment 2h of quadratic forms, and of bounded variance, all with `constant`.
    With `contamination` the rows are unknowns too, equal to the data where the indicators m are 1.

    Over the pairs of chosen rows, 1 averages to 1 and a quadratic form to a linear function of Sigma. Unless
    `as_printed`, those values stand for the averages, which has the same solutions at a lower degree.
    """
    data = exact(check_array(X, dtype=np.float64))
    n, d = data.shape
    if n % whole_number("n_clusters", n_clusters, 1, n):
        raise InputError(
            f"the clusters have equal sizes, so n_clusters={n_clusters} must divide the {n} rows"
        )
    degrees = [whole_number("s", degree, 2, _HIGHEST_S) for degree in np.atleast_1d(s).tolist()]
    if not degrees or any(degree % 2 for degree in degrees):
        raise InputError(f"s must be an even number, or a list of them, not {s}")
    corrupted = trimmed_count(n, check_fraction("contamination", contamination, 0, 0.5))
    C = rational(check_fraction("constant", constant, 0, np.inf, "()"))
    _check_terms(n, d, max(degrees), whole_number("h", h, 1, _HIGHEST_H), bool(corrupted))

    names = ["paper_matching"] * bool(corrupted) + ["paper_bounded_variance"]
    names += [f"paper_anticoncentration_s{degree}" for degree in degrees]
    names += [f"paper_hypercontractivity_t{t}" for t in range(2, h + 1)]
    values = {"y": data, "k": n_clusters, "eps": Fraction(corrupted, n), "C": C, "short": int(not as_printed)}
    x = matrix("x", n, d) if corrupted else data
    rows = {"x": x, "z": x[:, None] - x}
    constraints = dict.fromkeys(c for name in names for c in _written_out(name, values, rows, n, d))
    return high_entropy(list(constraints), vector("w", n))


def _written_out(
    name: str, values: dict[str, Any], rows: dict[str, Any], n: int, d: int
) -> Iterator[Hypothesis]:
    """A library lemma's constraints, at these terms for its unknown rows x and their differences z."""
    program = certified(name)
    program = program.on(n=n, d=d, **{v.name: values[v.name] for v in program.system.observed})
    given = {v: rows[v.name] for v in program.system.roles.unknowns if v.name in rows}
    writer = Writer(
        replace(program.values, exact={**program.values.exact, **given}),
        program.system.roles.unknowns - given.keys(),
    )
    return (g for h in program.system.constraints for g in writer.hypotheses(h))


def _check_terms(n: int, d: int, s: int, h: int, unknown_rows: bool) -> None:
    entries = d * (d + 1) // 2
    # The terms of one pair's quadratic form, and then of its highest power.
    form = entries * (5 if unknown_rows else 2)
    terms = comb(n, 2) * comb(form + max(2 * h, s), form)
    if terms > _MOST_TERMS:
        raise InputError(
            f"writing out the system for {n} rows and {d} columns takes about {terms:.1e} terms, and the "
            f"limit is {_MOST_TERMS:.0e}: use fewer rows or columns, or a smaller s or h"
        )
