"""Sums of squares as users hand them in: written out, listed, or as a basis with a Gram matrix."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from flint import fmpq, fmpq_mat

from sosproof.algebra import Expression, InputError, Polynomial, ProofError, Variable, rational
from sosproof.algebra.gram import Square
from sosproof.algebra.polynomial import ONE, ZERO
from sosproof.algebra.system import read
from sosproof.kernel.messages import brief
from sosproof.search.exact.ldl import factorise, squares_of_gram

if TYPE_CHECKING:
    from sosproof.search.exact.squares import Squares


def read_squares(given: Any, variables: Sequence[Variable], place: str) -> Squares:
    """`place` names the sum in messages. Raises ProofError if it is well formed but not a sum of squares."""
    if isinstance(given, Mapping):
        if unexpected := set(given) - {"squares", "basis", "gram"}:
            raise InputError(
                f"{place} has the key {unexpected.pop()!r}; the keys are squares, basis and gram"
            )
        if (given.get("basis") is None) != (given.get("gram") is None):
            raise InputError(f"{place} needs both a basis and a Gram matrix")
        squares = [] if given.get("squares") is None else read_squares(given["squares"], variables, place)
        if given.get("gram") is None:
            return squares
        more = _of_gram(_polynomials(given["basis"], variables), _matrix(given["gram"], place), place)
        return [*squares, *more] if squares else more
    if _is_list(given):
        pairs = [tuple(item) if _is_list(item) else (1, item) for item in given]
        if any(len(pair) != 2 for pair in pairs):
            raise InputError(
                f"each square of {place} is a polynomial, or a pair of a weight and a polynomial"
            )
        bases = _polynomials([base for _, base in pairs], variables)
        squares = [(_number(weight), base) for (weight, _), base in zip(pairs, bases, strict=True)]
    else:
        squares = written_squares(read(terms=[given], variables=variables).terms[0], place)
    for weight, base in squares:
        if weight < 0:
            raise ProofError(f"in {place}, the square of {brief(base)} has the negative weight {weight}")
    return [(weight, base) for weight, base in squares if weight and base]


def showing_positivity(squares: Sequence[Square]) -> list[Square]:
    """The same sum, with a positive number among its squares if their combinations give one."""
    if not squares or any(base.is_constant for _, base in squares):
        return list(squares)
    monomials = sorted({m for _, base in squares for m in base.terms}, reverse=True)  # the constant is last
    rows = [[base.terms.get(m, ZERO) for m in monomials] for _, base in squares]
    weighted = [[weight * c for c in row] for (weight, _), row in zip(squares, rows, strict=True)]
    basis = [Polynomial({m: ONE}) for m in monomials]
    found = squares_of_gram(fmpq_mat(rows).transpose() * fmpq_mat(weighted), basis) or []
    return found if any(base.is_constant for _, base in found) else list(squares)


def written_squares(written: Expression, place: str) -> list[Square]:
    match written.operator, written.operands:
        case "+", terms:
            return [square for term in terms for square in written_squares(term, place)]
        case "^", [base] if written.value % 2 == 0:
            return [(ONE, base.polynomial() ** (written.value // 2))]
        case operator, _ if operator != "*" and (value := written.polynomial()).is_constant:
            return [(value.constant_term, Polynomial.of(1))]
        case "-", [term]:
            return [(-weight, base) for weight, base in written_squares(term, place)]
        case "/", [term, divisor] if divisor.polynomial().is_constant:
            scale = divisor.polynomial().constant_term
            return [(weight / scale, base) for weight, base in written_squares(term, place)]
        case "*", factors:
            written.polynomial()  # refuses a product that is past the limits
            squares = [(ONE, Polynomial.of(1))]
            for factor in factors:
                more = written_squares(factor, place)
                squares = list(_merged((v * w, p * q) for v, p in squares for w, q in more))
            return squares
    raise InputError(
        f"in {place}, {brief(written, 80)} is not written as a square; write the sum as in "
        "2*(x - y)^2 + y^4/3, or give a list of the polynomials to be squared"
    )


def _merged(squares: Iterable[Square]) -> Iterable[Square]:
    weights: dict[Polynomial, fmpq] = {}
    for weight, base in squares:
        weights[base] = weights.get(base, ZERO) + weight
    return ((weight, base) for base, weight in weights.items())


def _of_gram(basis: list[Polynomial], rows: list[list[fmpq]], place: str) -> Squares:
    from sosproof.search.exact.squares import short_squares  # which loads NumPy

    size, subject = len(basis), f"the Gram matrix of {place}"
    if len(rows) != size or any(len(row) != size for row in rows):
        lengths = " or ".join(map(str, sorted({len(row) for row in rows})))
        raise InputError(f"{subject} is {len(rows)} by {lengths or 0}, but its basis has {size} entries")
    for i in range(size):
        for j in range(i):
            if rows[i][j] != rows[j][i]:
                raise InputError(
                    f"{subject} is not symmetric: it has {rows[i][j]} in row {i + 1}, column {j + 1}, "
                    f"and {rows[j][i]} in row {j + 1}, column {i + 1}"
                )
    gram = fmpq_mat(rows)
    squares = short_squares(gram, basis) if size else []
    if squares is None:
        direction = fmpq_mat(size, 1, factorise(gram).negative_direction or [])
        direction = fmpq_mat(direction.numer_denom()[0])
        value = (direction.transpose() * gram * direction)[0, 0]
        raise ProofError(
            f"{subject} is not positive semidefinite: v^T G v = {brief(value, 80)} "
            f"for v = {brief(direction.entries())}"
        )
    return squares


def _is_list(value: Any) -> bool:
    is_matrix = hasattr(value, "tolist") and getattr(value, "shape", ()) != ()
    return is_matrix or (isinstance(value, Iterable) and not isinstance(value, str | Expression))


def _polynomials(given: Any, variables: Sequence[Variable]) -> list[Polynomial]:
    if isinstance(given, str):
        from sosproof.algebra.parsing.scope import Scope
        from sosproof.algebra.parsing.vectors import parse_expressions

        return [term.polynomial() for term in parse_expressions(given, Scope(variables))]
    if not _is_list(given):
        raise InputError(f"a basis is a list of polynomials, not {given!r:.80}")
    return [term.polynomial() for term in read(terms=list(given), variables=variables).terms]


def _matrix(given: Any, place: str) -> list[list[fmpq]]:
    if isinstance(given, str):
        given = [row.replace(",", " ").split() for row in given.split(";") if row.strip()]
    rows = given.tolist() if hasattr(given, "tolist") else given
    if not _is_list(rows) or not all(map(_is_list, rows := list(rows))):
        raise InputError(f"the Gram matrix of {place} must be a list of rows")
    return [list(map(_number, row)) for row in rows]


def _number(value: Any) -> fmpq:
    if isinstance(value, Polynomial) and value.is_constant:
        return value.constant_term
    return rational(value.strip().replace("−", "-") if isinstance(value, str) else value)
