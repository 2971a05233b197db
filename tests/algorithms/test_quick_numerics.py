"""The estimators' quick numerics agree with the plain NumPy that they stand for."""

import numpy as np
import pytest

from sosproof.algorithms import RobustRegression, certify_bounded_variance
from sosproof.algorithms.common import exact, lists
from sosproof.algorithms.common.bands import triangle_of
from sosproof.algorithms.common.sorting import distinct_rows, stable_order
from sosproof.algorithms.common.validation import robust_scale
from sosproof.cores import granting
from sosproof.proof import load


@pytest.mark.parametrize("digits", [0, 2, 15])
def test_sorts_and_medians_with_and_without_ties(digits):
    table = np.random.default_rng(digits).normal(size=(401 + digits, 3)).round(digits)
    assert np.array_equal(stable_order(table.T), np.argsort(table.T, kind="stable"))
    first, places = np.unique(table, axis=0, return_index=True, return_inverse=True)[1:]
    assert all(map(np.array_equal, distinct_rows(table), (first, places.ravel())))
    centre, spread = robust_scale(table)
    assert np.array_equal(centre, np.median(table, axis=0))
    assert spread == pytest.approx(1.4826 * np.median(np.abs(table - centre), axis=0))


@pytest.mark.parametrize("is_even", [True, False])
def test_trimmed_losses_of_a_stack_of_entries_or_of_masses(is_even):
    rng = np.random.default_rng(0)
    gaps, copies = rng.uniform(size=(3, 50)), np.ones(50) if is_even else rng.integers(0, 3, 50) * 1.0
    masses = np.array([0.1, 0.33, 0.7])
    plain = np.array([np.mean(lists.nearest(gaps, copies, mass) * gaps, axis=1) for mass in masses])
    assert lists.trimmed_loss(gaps, copies, masses[1]) == pytest.approx(plain[1])
    assert lists.trimmed_loss(gaps[0], copies, masses) == pytest.approx(plain[:, 0])


def test_bands_give_one_triangle_on_any_number_of_cores():
    table = np.random.default_rng(0).normal(size=(40_000, 8))
    with granting(1):
        alone = triangle_of(table)
    with granting(3):
        assert np.array_equal(triangle_of(table), alone)
    assert np.abs(alone) == pytest.approx(np.abs(np.linalg.qr(table, mode="r")), abs=1e-9)


def test_columns_that_are_dependent_only_modulo_the_prime():
    assert exact.has_independent_columns(exact.exact([[1, 1], [1, 2**31]]))
    assert not exact.has_independent_columns(exact.exact([[1, 0.1], [3, 0.3]]))


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_a_variance_in_many_columns_is_tight_and_replays(scale, tmp_path):
    X = scale * np.random.default_rng(0).normal(size=(90, 70)).round(2)
    found = certify_bounded_variance(X, degree=1)
    assert found.attained <= found.constant < found.attained * (1 + 1e-5)
    assert float(found.constant) == pytest.approx(
        np.linalg.eigvalsh(np.cov(X.T, ddof=0))[-1], rel=1e-5, abs=0
    )
    found.certificate.save(tmp_path / "variance.json")
    assert load(tmp_path / "variance.json")[-1].claim == found.proof.claim


def test_a_warning_names_the_callers_line():
    X = np.random.default_rng(0).normal(size=(30, 1))
    with pytest.warns(UserWarning, match="constant") as caught:
        RobustRegression().fit(X, np.ones(30))
    assert caught[0].filename == __file__
