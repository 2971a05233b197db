import random

import pytest
from flint import fmpq, fmpq_mat

from sosproof.algebra import Polynomial, variable, variables
from sosproof.algebra.gram import expand_squares
from sosproof.search.exact.ldl import factorise, squares_of_gram


def random_matrix(rng, rows, columns):
    entries = [fmpq(rng.choice([0, 0, 1, -1, 2, -7]), rng.randint(1, 3)) for _ in range(rows * columns)]
    return fmpq_mat(rows, columns, entries)


@pytest.mark.parametrize("seed", range(3))
def test_psd_matrices_of_any_rank_become_as_many_squares(seed):
    rng = random.Random(seed)
    for _ in range(100):
        size = rng.randint(1, 6)
        factor = random_matrix(rng, rng.randint(1, 8), size)
        gram, basis = factor.transpose() * factor, [variable(f"x{k}") for k in range(size)]
        squares = squares_of_gram(gram, basis)
        form = Polynomial.sum(basis[i] * basis[j] * gram[i, j] for i in range(size) for j in range(size))
        assert expand_squares(squares) == form
        assert len(squares) == gram.rank()
        assert all(weight > 0 and all(c.q == 1 for c in q.terms.values()) for weight, q in squares)


@pytest.mark.parametrize("seed", range(3))
def test_a_symmetric_matrix_is_factorised_or_has_a_negative_direction(seed):
    rng, refused = random.Random(seed), 0
    for _ in range(200):
        size = rng.randint(1, 6)
        factor, noise = random_matrix(rng, rng.randint(1, 8), size), random_matrix(rng, size, size)
        gram = factor.transpose() * factor * rng.randint(0, 9) + noise + noise.transpose()
        rows, direction = factorise(gram)
        if direction is None:
            outer = [fmpq_mat(size, 1, row) * fmpq_mat(1, size, row) * weight for weight, row in rows]
            assert sum(outer, fmpq_mat(size, size)) == gram and all(weight > 0 for weight, _ in rows)
        else:
            refused += 1
            assert (fmpq_mat(1, size, direction) * gram * fmpq_mat(size, 1, direction))[0, 0] < 0
    assert 20 < refused < 200


def test_squares_have_small_coprime_coefficients():
    x, y = variables("x y")
    assert squares_of_gram(fmpq_mat([[4, -6], [-6, 9]]) / 7, [x, y]) == [(fmpq(1, 7), 2 * x - 3 * y)]
    assert squares_of_gram(fmpq_mat([[0, 1], [1, 5]]), [x, y]) is None
    assert squares_of_gram(fmpq_mat(0, 0), []) == []
