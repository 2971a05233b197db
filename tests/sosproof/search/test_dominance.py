import numpy as np
import pytest

from sosproof import kernel
from sosproof.algebra import Polynomial, Variable, rational, variables
from sosproof.moments.reduction import monomials
from sosproof.search.exact.dominance import dominant_squares

x, y = variables("x y")


@pytest.mark.parametrize("spread", [1, 1e3])
def test_a_noisy_gram_matrix_gives_the_exact_target(spread):
    rng = np.random.default_rng(0)
    basis = [m * (k % 3 + 1) for k, m in enumerate(monomials([Variable(name) for name in "abcd"], 2))]
    factor = rng.integers(-9, 10, (30, 15)) * np.array([spread**b.total_degree for b in basis])
    target = Polynomial.sum((row @ np.array(basis)) ** 2 for row in factor) * rational("1/7")
    gram = factor.T @ factor / 7
    noise = rng.normal(size=gram.shape) * 1e-4
    assert kernel.squares(dominant_squares(target, basis, gram * (1 + noise + noise.T))).polynomial == target


@pytest.mark.parametrize("target", [(x + y) ** 2, x * x + 3 * x * y + y * y, x * x + y * y + x])
def test_singular_indefinite_and_unreachable_targets_give_none(target):
    assert dominant_squares(target, [x, y], np.eye(2)) is None


@pytest.mark.parametrize("tiny", [1e-3, 1e-6, 1e-9])
def test_a_tiny_diagonal_entry_is_not_swamped_by_its_neighbours(tiny):
    gram = np.array([[4 / 3, 0, -2 / 3], [0, tiny, 0], [-2 / 3, 0, 4 / 3]])
    target = (4 * x**4 + 4 * y**4 - 4 * x**2 * y**2) / 3 + rational(tiny) * x**2 * y**2
    assert kernel.squares(dominant_squares(target, [x * x, x * y, y * y], gram)).polynomial == target
