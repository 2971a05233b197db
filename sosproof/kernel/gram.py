"""The primitive rule for a large sum of squares."""

from sosproof.algebra import Relation
from sosproof.algebra.gram_matrix import Gram, quadratic_form
from sosproof.kernel.degree import Cost
from sosproof.kernel.primitives import Step, _derive, _require


def gram(squares: Gram) -> Step:
    """`squares` for those that a matrix stands for. The step lists them only if it is asked to."""
    _require("gram", squares.is_sum_of_squares, "the matrix less its factor's is not diagonally dominant")
    conclusion = Relation(quadratic_form(squares.basis, squares.weight, squares.matrix), ">=")
    cost = Cost(2 * max(b.degree for b in squares.basis))
    return _derive("squares", (), conclusion, cost, (), squares=squares)
