import doctest

import numpy as np
import pytest

from sosproof.algebra import InputError
from sosproof.algorithms import ListRegression
from sosproof.algorithms.regression import list_decodable as list_regression

PLANES = np.array([[1.0, 2, 0], [-1, -1, 1], [0, 0, -2]])  # intercept first


def mixture(planes=PLANES, n=150, seed=0):
    rng = np.random.default_rng(seed)
    X, labels = rng.normal(size=(n, planes.shape[1] - 1)), np.arange(n) % len(planes)
    return X, np.sum(np.c_[np.ones(n), X] * planes[labels], axis=1) + 0.02 * rng.normal(size=n), labels


def worst_miss(model, planes):
    found = np.c_[model.intercepts_, model.coefs_]
    return max(np.linalg.norm(found - plane, axis=1).min() for plane in planes)


@pytest.mark.parametrize(("polish", "error"), [(True, 0.02), (False, 0.2)])
def test_three_planes(polish, error):
    X, y, labels = mixture()
    model = ListRegression(1 / 3, polish=polish).fit(X, y)
    assert len(model.coefs_) <= 4
    assert worst_miss(model, PLANES) < error
    assert all(np.bincount(model.labels_[labels == j] + 1).max() >= 43 for j in range(3))


def test_two_close_planes_are_told_apart():
    planes = np.array([[0, -1.0, 1.7], [0, -1.4, -0.75], [0, -1.05, -0.67]])
    assert worst_miss(ListRegression(1 / 3).fit(*mixture(planes)[:2]), planes) < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_a_minority_among_noise_comes_first(seed):
    X, y, _ = mixture(PLANES[:1], 200, seed)
    y[60:] = np.random.default_rng(seed).uniform(-6, 6, 140)
    model = ListRegression(0.3).fit(X, y)
    assert model.predict(X[:60]) == pytest.approx(y[:60], abs=0.1)


def test_one_row_in_twenty():
    rng = np.random.default_rng(10)
    x = rng.normal(size=2000)
    y = np.where(
        np.arange(2000) < 100, 1 - x / 2 + 0.02 * rng.normal(size=2000), x + 2 * rng.normal(size=2000)
    )
    assert worst_miss(ListRegression(0.05).fit(x[:, None], y), [[1, -0.5]]) < 0.02


def test_one_plane_is_listed_once():
    assert len(ListRegression(0.3).fit(*mixture(PLANES[:1, :2])[:2]).coefs_) == 1


def test_units_do_not_matter():
    (X, y, _), units = mixture(PLANES[:2]), np.array([1e6, -1e-3])
    plain, other = ListRegression().fit(X, y), ListRegression().fit(X * units + 5, 3 * y - 100)
    assert other.coefs_ * units / 3 == pytest.approx(plain.coefs_, abs=1e-4)
    assert np.array_equal(other.labels_, plain.labels_)


def test_the_certificate_bounds_what_any_fit_holds():
    X, y, _ = mixture(PLANES[:2, :2], 40)
    model = ListRegression().fit(X, y)
    certificate = model.certificate_
    held = sum(value for name, value in certificate.feasible_point.items() if name.startswith("w_"))
    assert 19 <= held <= certificate.bound < 32
    assert [set(model.labels_[check.rows]) for check in certificate.checks] == [{0}, {1}]
    assert model.predict_all(X).shape == (40, 2)
    assert len(model.plot(X, y).axes[0].lines) == 2
    assert model.plot_moments().axes[0].images


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inlier_fraction": 0}, "inlier_fraction"),
        ({"degree": 6}, "multiple of 4"),
        ({"inlier_fraction": 0.1}, "few"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        ListRegression(**options).fit(*mixture(n=20)[:2])


def test_the_example_runs():
    assert doctest.testmod(list_regression) == (0, 3)
