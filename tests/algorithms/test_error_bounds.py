from fractions import Fraction
from math import inf

import numpy as np
import pytest

import sosproof
from sosproof import certificates
from sosproof.algebra import InputError, fraction
from sosproof.algorithms import RobustCovariance, RobustRegression, certify_hypercontractivity
from sosproof.algorithms.common import exact

N, BAD = 150, 3


def rests_on(proof, name):
    return certificates.theorem(name).claim in [step.conclusion for step in proof.steps]


def columns(**named):
    return {f"{name}_{i}": fraction(x) for name, values in named.items() for i, x in enumerate(values)}


def test_the_mean_is_within_its_bound_and_the_plain_mean_is_not(tmp_path):
    clean = np.random.default_rng(0).normal(size=(N, 2))
    X = clean + 200 * (np.arange(N) < BAD)[:, None]
    model = RobustCovariance(BAD / N).fit(X)
    bound = model.error_bound(variance=1.5)
    errors = [np.linalg.norm(estimate - clean.mean(axis=0)) for estimate in (model.location_, X.mean(axis=0))]
    assert errors[0] <= bound.radius < 0.6 < errors[1]
    assert rests_on(bound.certificate.proof, "robust_mean")
    bound.certificate.save(tmp_path / "mean.json")
    proof = sosproof.check(tmp_path / "mean.json")

    # The real clean sample meets the hypotheses, so the theorem speaks of it.
    v = exact.exact([0.6, -0.8])
    a = exact.exact(clean) @ v
    point = columns(v=v, a=a, clean=exact.exact(1 * (np.arange(N) >= BAD))) | {"mean": fraction(a.sum() / N)}
    assert all(h.relation.holds(point) for h in proof.assumptions)


def test_the_regression_is_within_its_bound_and_least_squares_is_not(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 2)).round(3)
    clean = (1 + X @ [2, -1] + 0.1 * rng.normal(size=N)).round(3)
    y, design = clean + 50 * (np.arange(N) < BAD), np.c_[np.ones(N), X]
    assert certify_hypercontractivity(design, 4.5, center=False).status == "proved"
    model = RobustRegression(BAD / N).fit(X, y)
    bound = model.error_bound(noise=0.15, hypercontractivity=4.5)
    truth, plain = (design @ np.linalg.lstsq(design, target)[0] for target in (clean, y))
    errors = [np.sqrt(np.mean((fit - truth) ** 2)) for fit in (model.predict(X), plain)]
    assert errors[0] <= bound.radius < 0.2 < errors[1]
    assert rests_on(bound.certificate.proof, "regression_error_bound")
    bound.certificate.save(tmp_path / "regression.json")
    proof = sosproof.check(tmp_path / "regression.json")

    rows, target = exact.exact(design), exact.exact(clean)
    theta = exact.inverse(rows.T @ rows) @ (rows.T @ target)
    a = rows @ (exact.exact(np.r_[model.intercept_, model.coef_]) - theta)
    point = columns(
        a=a, r=target - rows @ theta, coef=theta[1:], clean=exact.exact(1 * (np.arange(N) >= BAD))
    )
    point |= {"intercept": fraction(theta[0]), "error": fraction((a @ a) / N)}
    assert all(h.relation.holds(point) for h in proof.assumptions)
    assert Fraction(0) < point["error"] <= bound.certificate.bound


def test_an_assumption_that_the_kept_rows_break_is_widened():
    X = 3 * np.random.default_rng(0).normal(size=(40, 1))
    bound = RobustCovariance().fit(X).error_bound(variance=0.01)
    assert "at most 0.01" not in bound.guarantee
    assert bound.radius > 1


def test_it_says_why_there_is_no_bound():
    X, y = np.random.default_rng(0).normal(size=(2, 20, 1))
    model = RobustRegression(0.3).fit(X, y.ravel())
    bound = model.error_bound(noise=2)
    assert (bound.radius, bound.certificate) == (inf, None)
    assert "the theorem needs less than 0.25" in bound.guarantee
    assert "less than one row" in RobustCovariance(0).fit(X).error_bound(1).guarantee
    with pytest.raises(InputError, match="noise must be"):
        model.error_bound(noise=-1)
