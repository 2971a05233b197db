import numpy as np
import pytest
from scipy import sparse

from sosproof.sdp import Cones, pack
from sosproof.sdp.cone_projection import ConeProjection
from sosproof.sdp.normal_equations import NormalEquations


@pytest.mark.parametrize("shift", [-9, 0, 9])
def test_a_projection_splits_a_vector_between_the_cone_and_its_polar(shift):
    cones = Cones(2, 5, (1, 4, 4, 4), (3, 60, 1, 3, 7, 50))
    vector = np.random.default_rng(shift + 9).normal(size=cones.rows)
    for rows, order in zip(cones.psd_slices, cones.psd, strict=True):
        vector[rows] += shift * pack(np.eye(order))
    nearest = ConeProjection(cones)(vector)
    rest = np.r_[0, 0, (nearest - vector)[2:]]
    assert max(cones.violation(nearest), cones.violation(rest), abs(nearest @ rest)) < 1e-9


@pytest.mark.parametrize("side", [1, -1])
def test_tracking_stays_in_the_cone_and_catches_up_with_a_rank_that_grows(side):
    rng, cones = np.random.default_rng(0), Cones(psd=(120,))
    start, change = (pack(m + m.T) for m in rng.normal(size=(2, 120, 120)))
    tracker = ConeProjection(cones)
    for step in [*range(10), *[10] * 15]:
        vector = side * (start + step / 100 * change - (29 - step / 2) * pack(np.eye(120)))
        tracked = tracker(vector, tracking=True)
        assert cones.violation(tracked if side > 0 else tracked - vector) < 1e-9
    assert tracked == pytest.approx(ConeProjection(cones)(vector), abs=1e-6)


@pytest.mark.parametrize("density", [0, 0.1, 0.5])
@pytest.mark.parametrize("is_quadratic", [False, True])
def test_normal_equations_agree_with_a_dense_solve(density, is_quadratic):
    rng = np.random.default_rng(0)
    single = np.eye(20)[[*range(20), *rng.integers(20, size=30)]]
    A = np.vstack([single, rng.normal(size=(15, 20)) * (rng.random((15, 20)) < density)])
    weights, right, root = rng.uniform(0.1, 10, len(A)), rng.normal(size=20), rng.normal(size=(2, 20))
    quadratic = sparse.csc_array(root.T @ root) if is_quadratic else None
    x = NormalEquations(sparse.csc_array(A), weights, quadratic).solve(right)
    assert (A.T * weights @ A + is_quadratic * root.T @ root) @ x == pytest.approx(right)


def test_singular_normal_equations_have_a_finite_solution():
    A = sparse.csc_array([[1.0, 1, 0], [2, 2, 0]])
    assert A @ NormalEquations(A).solve(A.T @ np.array([1.0, 2])) == pytest.approx([1, 2])
