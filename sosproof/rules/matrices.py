"""Bounds on quadratic forms and on Frobenius norms, at given dimensions."""

from collections.abc import Iterable, Sequence
from itertools import combinations

from flint import fmpq, fmpq_mat

from sosproof import kernel
from sosproof.algebra import Expression, InputError, Polynomial, ProofError
from sosproof.kernel import Step
from sosproof.rules.arrays import Matrix
from sosproof.rules.support import Given, Premises
from sosproof.rules.terms import Argument, Term, constant_of

Rows = Iterable[Iterable[Argument]]


def operator_norm(matrix: Rows, vector: Iterable[Argument], bound: Argument) -> Step:
    """`v'*A*v <= c*|v|^2` for a matrix of numbers whose symmetric part has no eigenvalue above c."""
    a, v, c = _matrix(matrix), _matrix([vector])[0], constant_of(bound, "operator_norm's bound")
    if not len(a) == len(a[0]) == len(v):
        raise InputError(f"operator_norm needs a {len(v)} x {len(v)} matrix for this vector")
    values = _numbers(a, "operator_norm")
    step = _below(
        c, (values + values.transpose()) / 2, Matrix([v]), f"the matrix has an eigenvalue above {c}"
    )
    form = Term.sum(x * e * y for x, row in zip(v, a, strict=True) for e, y in zip(row, v, strict=True))
    return Premises("operator_norm").conclude(step, form <= Term(bound) * v.norm, a, v, c)


def frobenius_product(left: Rows, right: Rows) -> Step:
    """`|A*B|^2 <= |A|^2*|B|^2` in the Frobenius norm, by Lagrange's identity."""
    a, b = _matrix(left), _matrix(right)
    shown = (a @ b).flat.norm <= a.flat.norm * b.flat.norm
    step = kernel.squares(
        (1, x[j].polynomial * y[k].polynomial - x[k].polynomial * y[j].polynomial)
        for x in a
        for y in b.transposed
        for j, k in combinations(range(len(b)), 2)
    )
    return Premises("frobenius_product").conclude(step, shown, a, b)


def frobenius_left(numbers: Rows, matrix: Rows, bound: Argument = 1) -> Step:
    """`|A*B|^2 <= c^2*|B|^2` for a matrix A of numbers with operator norm at most c, as when 0 <= A <= I."""
    a, b = _matrix(numbers), _matrix(matrix)
    return _contraction("frobenius_left", a, b, Term(bound), (a, b))


def frobenius_right(matrix: Rows, numbers: Rows, bound: Argument = 1) -> Step:
    """`|B*A|^2 <= c^2*|B|^2`, likewise."""
    b, a = _matrix(matrix), _matrix(numbers)
    _ = b @ a  # so that a misfit is reported in the order written
    return _contraction("frobenius_right", a.transposed, b.transposed, Term(bound), (b, a))


def frobenius_projection(projector: Rows, matrix: Rows, *, given: Given = None) -> Step:
    """`|P*B|^2 <= |B|^2` for a symmetric P of any terms, from the entries of `P*P == P`."""
    p, b, need = _matrix(projector), _matrix(matrix), Premises("frobenius_projection", given)
    if [e.polynomial for e in p.flat] != [e.polynomial for e in p.transposed.flat]:
        raise InputError("frobenius_projection needs a symmetric matrix first")
    image, squared, gram = p @ b, p @ p, b @ b.transposed
    parts = [(b.flat - image.flat).norm_sign]
    for j in range(len(p)):
        for k in range(j + 1):
            idempotent = need(squared[j][k].compared("==", p[j][k]))
            parts.append(kernel.multiply(idempotent, gram[j][k].polynomial * (-2 if j == k else -4)))
    return need.conclude(kernel.add(parts), image.flat.norm <= b.flat.norm, p, b)


def _contraction(rule: str, a: Matrix, b: Matrix, bound: Term, written: Sequence[Matrix]) -> Step:
    shown = (a @ b).flat.norm <= bound**2 * b.flat.norm
    values, c = _numbers(a, rule), constant_of(bound, f"{rule}'s bound")
    step = _below(c * c, values.transpose() * values, b.transposed, f"the operator norm is above {abs(c)}")
    return Premises(rule).conclude(step, shown, *written, c)


def _below(c: fmpq, symmetric: fmpq_mat, vectors: Matrix, otherwise: str) -> Step:
    """The sum over the vectors of `v'*(c*I - S)*v >= 0`, by exact elimination."""
    rows = [[c * (j == k) - e for k, e in enumerate(row)] for j, row in enumerate(symmetric.table())]
    squares = []
    for k in range(len(rows)):
        row, pivot = rows[k], rows[k][k]
        if pivot < 0 or (not pivot and any(row)):
            raise ProofError(otherwise)
        if pivot:
            for v in vectors:
                form = Polynomial.combination((e / pivot, x.polynomial) for e, x in zip(row, v, strict=True))
                squares.append((pivot, form))
            rows = [[e - other[k] / pivot * f for e, f in zip(other, row, strict=True)] for other in rows]
    return kernel.squares(squares)


def _matrix(rows: Rows) -> Matrix:
    def listed(items: object) -> list[object]:
        if isinstance(items, str | Expression) or not isinstance(items, Iterable):
            raise InputError("a vector is written [a, b], and a matrix by its rows, as in [[a, b], [c, d]]")
        return list(items)

    matrix = [[Term(entry) for entry in listed(row)] for row in listed(rows)]  # type: ignore[arg-type]
    if len({len(row) for row in matrix}) != 1 or not matrix[0]:
        raise InputError("a matrix needs rows of one length, and at least one entry")
    return Matrix(matrix)


def _numbers(matrix: Matrix, rule: str) -> fmpq_mat:
    return fmpq_mat([[constant_of(entry, f"an entry of {rule}'s matrix") for entry in row] for row in matrix])
