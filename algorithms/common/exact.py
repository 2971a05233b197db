"""Exact arrays from floats, and the pieces that theorems about data are stated with."""

from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.algebra import Expression, Polynomial, Relation, Variable, rational, variable
from sosproof.algorithms.common.validation import Array, Rows
from sosproof.kernel import Step, add, assume, multiply, squares

Exact = Any  # a NumPy array of FLINT rationals


def exact(values: Any) -> Exact:
    """Each float as the decimal that it prints as, which is what a CSV file holds."""
    return np.frompyfunc(rational, 1, 1)(np.asarray(values))


def floats(values: Exact) -> Array:
    return np.asarray(values).astype(np.float64)


def product(left: Exact, right: Exact) -> Exact:
    return np.array((fmpq_mat(left.tolist()) * fmpq_mat(right.tolist())).table(), dtype=object)


def inverse(matrix: Exact) -> Exact:
    return np.array(fmpq_mat(matrix.tolist()).inv().table(), dtype=object)


def has_independent_columns(rows: Exact) -> bool:
    return bool(fmpq_mat(product(rows.T, rows).tolist()).det())


def whitening(gram: Exact) -> Exact:
    """A matrix A for which `A.T @ gram @ A` is the identity to about ten digits, however ill-conditioned."""
    matrix = np.diag(exact(floats(np.diag(gram)) ** -0.5))
    for _ in range(4):
        values, vectors = np.linalg.eigh(floats(product(product(matrix.T, gram), matrix)))
        if np.abs(values - 1).max() < 1e-10:
            break
        matrix = product(matrix, exact(vectors / np.sqrt(np.maximum(values, 1e-12))))
    return matrix


def round_up(value: Any, digits: int = 4) -> fmpq:
    """The least decimal of so many digits that is not below the number."""
    number = rational(value)
    return rational(Context(digits, ROUND_CEILING).divide(int(number.p), int(number.q)))


def round_down(value: Any, digits: int = 4) -> fmpq:
    return -round_up(-value, digits)


def rounded(p: Polynomial) -> Polynomial:
    """The polynomial with short coefficients."""
    return Polynomial({m: rational(f"{float(c):.10g}") for m, c in p.terms.items()})


def linear(coefficients: Iterable[Any], terms: Iterable[Polynomial]) -> Polynomial:
    return Polynomial.combination(zip(map(rational, coefficients), terms, strict=True))


def quadratic(gram: Exact, v: Sequence[Polynomial]) -> Polynomial:
    return Polynomial.sum(x * linear(row, v) for x, row in zip(v, gram, strict=True))


def symbol(p: Polynomial) -> Variable:
    """The variable that `p` consists of."""
    (only,) = p.symbols
    return only


def row_variables(name: str, rows: Rows) -> list[Polynomial]:
    """One variable for each row, named after its number in the user's table."""
    return [variable(f"{name}_{row}") for row in rows]


def is_indicator(w: Polynomial) -> Relation:
    return (w * w).equals(w)


def nonnegative(w: Polynomial) -> Step:
    """`w >= 0` for an indicator."""
    return add([squares([(1, w)]), multiply(assume(is_indicator(w)), -1)])


def at_most_one(w: Polynomial) -> Step:
    """`1 - w >= 0` for an indicator."""
    return add([squares([(1, 1 - w)]), multiply(assume(is_indicator(w)), -1)])


def written(operator: str, *operands: Expression | Polynomial | fmpq | int, power: int = 0) -> Expression:
    """A sum, product, negation or power that a printed theorem shows unexpanded."""
    parts = tuple(p if isinstance(p, Expression) else Expression.of(Polynomial.of(p)) for p in operands)
    return parts[0] if len(parts) == 1 and operator in "+*" else Expression(operator, parts, power or None)


def written_powers(terms: Sequence[Polynomial], power: int, weights: Sequence[Polynomial] = ()) -> Expression:
    """The sum of the terms' powers, each times its weight if there are any."""
    powers = [written("^", term, power=power) for term in terms]
    if weights:
        powers = [written("*", weight, term) for weight, term in zip(weights, powers, strict=True)]
    return written("+", *powers)
