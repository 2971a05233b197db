import doctest
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest

import sosproof
from sosproof.algebra import InputError
from sosproof.algorithms import (
    certify_anticoncentration,
    certify_bounded_variance,
    certify_hypercontractivity,
)
from sosproof.algorithms.guarantees import properties

CUBE = np.array(list(product([-1.0, 1.0], repeat=3)))


def heavy(seed, n=40, d=3):
    rng = np.random.default_rng(seed)
    return rng.standard_t(3, size=(n, d)) @ rng.normal(size=(d, d)) + 10


def projections(X, count=2000):
    along = (X - X.mean(axis=0)) @ np.random.default_rng(1).normal(size=(X.shape[1], count))
    return along / along.std(axis=0)


def test_the_cube_has_its_known_constants():
    # The fourth moment is 3 - 2*sum(v^4), and x'Qx varies by twice the squares off Q's diagonal.
    for result, best in [
        (certify_hypercontractivity(CUBE), 7 / 3),
        (certify_bounded_variance(CUBE), 2),
        (certify_bounded_variance(CUBE * [1, 2, 3], degree=1), 9),
    ]:
        assert result.status == "proved"
        assert result.attained == pytest.approx(best, rel=1e-6)
        assert best <= result.constant <= best * 1.001


@pytest.mark.parametrize("degree", [4, 6])
@pytest.mark.parametrize("seed", range(3))
def test_no_direction_beats_the_proved_constant(seed, degree):
    X = heavy(seed)
    result = certify_hypercontractivity(X, degree=degree)
    assert np.mean(projections(X) ** degree, axis=0).max() <= result.constant <= 1.02 * result.attained
    assert result.proof.degree == degree


def test_the_theorem_is_about_the_rows(tmp_path):
    result = certify_hypercontractivity([[1, 0], [0.5, 2], [-1, 0.1]], center=False)
    result.certificate.save(tmp_path / "proof.json")
    mean = "((v_0^{0} + (0.5*v_0 + 2*v_1)^{0} + (0.1*v_1 - v_0)^{0})/3)".format
    sosproof.check(tmp_path / "proof.json", claim=f"{mean(4)} <= {result.constant}*{mean(2)}^2", assume=[])


def test_too_small_a_constant_is_refuted_by_a_direction():
    X = heavy(0)
    result = certify_hypercontractivity(X, 3)
    along = (X - X.mean(axis=0)) @ result.direction
    assert result.status == "refuted"
    assert np.mean(along**4) / along.var() ** 2 == pytest.approx(float(result.attained))
    assert certify_hypercontractivity(X, 40).status == "proved"
    assert certify_hypercontractivity(X, (result.attained + result.constant) / 2).status == "unknown"


def test_bounded_variance_names_the_worst_quadratic():
    X = heavy(1)
    result, centred, S = certify_bounded_variance(X, 1), X - X.mean(axis=0), np.cov(X.T, bias=True)
    Q = result.direction
    assert result.status == "refuted"
    ratio = np.sum(centred @ Q * centred, axis=1).var() / np.trace(S @ Q @ S @ Q)
    assert ratio == pytest.approx(float(result.constant), rel=1e-3)


@pytest.mark.parametrize("certify", [certify_hypercontractivity, certify_bounded_variance])
def test_an_ill_conditioned_map_does_not_change_the_constant(certify):
    X = heavy(2)
    mapped = X @ np.array([[1e9, 1, 0], [0, 1e-4, 0], [0, 0, 1e-9]])
    assert certify(mapped).constant == pytest.approx(certify(X).constant, rel=1e-3)


@pytest.mark.parametrize("seed", range(2))
def test_no_slab_holds_more_than_is_proved(seed):
    X = heavy(seed, d=2)
    result = certify_anticoncentration(X, delta=0.1)
    seen = np.mean(np.abs(projections(X)) <= 0.1, axis=0).max()
    assert seen <= result.constant / 10 < 0.75
    assert result.attained <= result.constant


def test_rows_in_a_hyperplane_break_anticoncentration():
    X = np.random.default_rng(0).normal(size=(40, 3))
    X[:24, 2] = X[:24, 0]
    result = certify_anticoncentration(X, 5, center=False, degree=8)
    assert result.status == "refuted"
    assert result.attained >= Fraction(6)
    assert np.abs(result.direction) == pytest.approx([0.7071, 0, 0.7071], abs=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_a_ratio_that_is_the_same_in_every_direction_is_proved(seed):
    x = heavy(seed, 20, 1)
    assert certify_anticoncentration(x).status == "proved"
    for result in (certify_hypercontractivity(x), certify_bounded_variance(CUBE * x[0], degree=1)):
        assert result.attained <= result.constant <= 1.0001 * result.attained


def test_nearly_collinear_columns_do_not_change_the_constant():
    X = heavy(2)
    mapped = X @ np.array([[1, 1, 1], [0, 1e-10, 0], [0, 0, 1e-5]])
    plain, other = (certify_hypercontractivity(rows, center=False) for rows in (X, mapped))
    assert other.constant == pytest.approx(plain.constant, rel=1e-3)


def test_the_sentence_never_rounds_a_constant_down():
    result = certify_bounded_variance([[1.000001], [-1.000001]], degree=1)
    assert result.guarantee.endswith("at most 1.0001.")


def test_a_subsample_is_declared():
    result = certify_bounded_variance(heavy(0, 500), max_rows=30)
    assert len(result.certificate.rows) == 30
    assert "a subsample of 30 of the 500 rows" in result.guarantee


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([pd.DataFrame({"a": [1, 2, 4], "b": [1, None, 2]})], {}, "'b' has a missing value"),
        ([heavy(0, d=13)], {}, "the limit .* is 12"),
        ([CUBE[:, [0, 0]]], {"center": False}, "linearly dependent"),
        ([CUBE], {"degree": 5}, "multiple of 2"),
        ([CUBE, float("nan")], {}, "not a finite"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(InputError, match=message):
        certify_hypercontractivity(*arguments, **options)


def test_the_example_runs():
    assert doctest.testmod(properties) == (0, 1)
