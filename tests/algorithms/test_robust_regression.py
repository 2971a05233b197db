import doctest
import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sosproof
from sosproof.algebra import InputError, ProofError
from sosproof.algorithms import RobustRegression, regression_system
from sosproof.algorithms.regression import refit
from sosproof.algorithms.regression import robust as regression

COEF = np.array([2.0, -1.0])


def sample(n=60, outliers=12, seed=0, d=2):
    """The first rows are a clump far out in X and off the plane."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    X[:outliers] = 0.4 * X[:outliers] + 4 / np.sqrt(d)
    y = 1 + X @ np.resize(COEF, d) + 0.1 * rng.normal(size=n)
    y[:outliers] -= 9
    return X, y


@pytest.fixture(scope="module")
def fitted():
    return RobustRegression(0.2).fit(*sample())


def test_finds_the_plane_and_the_outliers(fitted):
    X, y = sample()
    clean = np.linalg.lstsq(np.c_[np.ones(48), X[12:]], y[12:])[0]
    assert np.r_[fitted.intercept_, fitted.coef_] == pytest.approx(clean)
    assert np.flatnonzero(~fitted.inlier_mask_).tolist() == list(range(12))
    assert fitted.scale_ == pytest.approx(0.1, rel=0.3)
    assert fitted.trimmed_loss_ == pytest.approx(np.sum((y - fitted.predict(X))[12:] ** 2))


def test_the_pseudo_distribution_drops_the_outliers(fitted):
    assert "w_59^2 == w_59" in str(fitted.program_)
    E = fitted.pseudo_distribution_
    kept = np.array([E(f"w_{i} * ({fitted.program_.normalization})") for i in range(60)])
    assert kept[:12].max() < 0.5 < kept[12:].min()


@pytest.mark.parametrize("size", [1e6, 1e300])
def test_the_size_of_an_outlier_does_not_matter(size):
    X, y = sample(30, 0)
    y[:4], X[4, 0] = size, -size
    assert RobustRegression(polish=False).fit(X, y).coef_ == pytest.approx(COEF, abs=0.15)


@pytest.mark.parametrize("polish", [False, True])
def test_units_do_not_matter(polish):
    (X, y), units = sample(30, 5), np.array([1e-9, -2540.0])
    plain = RobustRegression(polish=polish).fit(X, y)
    other = RobustRegression(polish=polish).fit(X * units + [0, 1e6], 1.8 * y + 32)
    assert other.coef_ * units / 1.8 == pytest.approx(plain.coef_, rel=1e-4)
    assert np.array_equal(other.inlier_mask_, plain.inlier_mask_)


def test_many_rows_are_fitted_through_a_subsample():
    X, y = sample(5000, 500)
    model = RobustRegression(0.1, max_rows=50, random_state=1).fit(X, y)
    assert model.coef_ == pytest.approx(COEF, abs=0.01)
    assert not model.inlier_mask_[:500].any()
    assert np.array_equal(model.certificate_.rows, model.program_rows_)
    assert "a subsample of 50 of the 5000 rows" in model.certificate_.guarantee


@pytest.mark.parametrize(("polish", "error"), [(True, 0.03), (False, 0.06)])
def test_a_large_clump_in_many_columns(polish, error):
    model = RobustRegression(0.4, polish=polish).fit(*sample(300, 120, d=10))
    assert model.coef_ == pytest.approx(np.resize(COEF, 10), abs=error)
    assert model.program_ is model.pseudo_distribution_.program
    assert model.plot_moments().axes[0].images[0].get_array().shape == (78, 78)


def test_a_rare_category_is_not_fitted_by_its_one_outlier():
    X, y = sample(60, 0, d=1)
    rows = np.c_[np.ones(60), X, np.arange(60) < 5, y + 4 * (np.arange(60) < 5) + 9 * (np.arange(60) == 0)]
    stuck = refit.concentrate(rows, np.array([1, 2, 13.0]), 48)
    assert stuck[2] == pytest.approx(13, abs=0.3)
    assert refit.exchanged(rows, stuck, 48) == pytest.approx([1, 2, 4], abs=0.2)


def test_a_small_clean_sample_gets_least_squares():
    X, y = sample(24, 0, d=9)
    model = RobustRegression().fit(X, y)
    assert model.coef_ == pytest.approx(np.linalg.lstsq(np.c_[np.ones(24), X], y)[0][1:])


def test_more_outliers_than_allowed_are_warned_of():
    X, y = sample(40, 0, d=1)
    with pytest.warns(UserWarning, match="6 rows lie far from the fit, .* drop only 4"):
        RobustRegression(0.1).fit(X, y + 4 * (np.arange(40) < 6))


def test_too_few_rows_for_a_high_contamination_are_warned_of():
    with pytest.warns(UserWarning, match="takes about 100 rows, not 40"):
        RobustRegression(0.4).fit(*sample(40, 0, d=8))


def test_a_weak_relaxation_is_warned_of():
    with pytest.warns(UserWarning, match="reliable up to a contamination of about 0.25"):
        RobustRegression(0.4, degree=2).fit(*sample(20, 0))


def test_an_exact_fit():
    X, _ = sample(20, 0)
    y = X @ COEF + 7 * (np.arange(20) < 3)
    model = RobustRegression(fit_intercept=False).fit(X, y)
    assert (model.intercept_, model.inlier_mask_.sum()) == (0, 17)
    assert model.coef_ == pytest.approx(COEF, abs=1e-12)
    assert model.certificate_.bound == 0


def test_the_certificate_is_nearly_tight_and_replays(fitted, tmp_path):
    certificate = fitted.certificate_
    assert 0.9 * fitted.trimmed_loss_ <= certificate.bound <= fitted.trimmed_loss_
    assert certificate.proof.claim.holds(certificate.feasible_point)
    certificate.save(tmp_path / "fit.json")
    assert sosproof.check(tmp_path / "fit.json").claim == certificate.proof.claim


@pytest.mark.parametrize("seed", range(3))
def test_the_certificate_is_about_the_data_and_below_the_true_optimum(seed, tmp_path):
    x, y = np.random.default_rng(seed).standard_t(2, size=(2, 8)).round(2)
    model = RobustRegression(0.25).fit(x[:, None], y)
    subsets = map(list, combinations(range(8), 6))
    optimum = min(np.linalg.lstsq(np.c_[np.ones(6), x[rows]], y[rows])[1][0] for rows in subsets)
    assert 0 < model.certificate_.bound <= optimum

    model.certificate_.save(tmp_path / "fit.json")
    loss = " + ".join(f"w_{i}*({y[i]} - intercept - ({x[i]})*coef_0)^2" for i in range(8))
    system = [*(f"w_{i}^2 == w_{i}" for i in range(8)), " + ".join(f"w_{i}" for i in range(8)) + " == 6"]
    sosproof.check(tmp_path / "fit.json", claim=f"{loss} >= {model.certificate_.bound}", assume=system)
    with pytest.raises(ProofError):
        sosproof.check(tmp_path / "fit.json", claim=f"{loss} >= {optimum + 1}", assume=system)


def test_a_category_small_enough_to_trim_still_gets_a_certificate():
    X, y = sample(30, 0)
    rare = np.arange(30) < 3
    model = RobustRegression().fit(np.c_[X[:, 0], rare], y + X[:, 1] + 5 * rare)
    assert 0 <= model.certificate_.bound <= model.trimmed_loss_


def test_refitting_discards_the_certificate():
    model = RobustRegression()
    with pytest.raises(NotFittedError):
        _ = model.certificate_
    X, y = sample(12, 2, d=1)
    first = model.fit(X, y).certificate_.bound
    assert pickle.loads(pickle.dumps(model)).certificate_.bound == first
    assert model.fit(X, 10 * y).certificate_.bound == pytest.approx(100 * first, rel=0.05)


def test_showing_a_fit_does_not_make_its_certificate(monkeypatch):
    model = RobustRegression().fit(*sample(12, 2, d=1))
    monkeypatch.setattr(regression, "certify_trimmed_loss", lambda *_: pytest.fail("made"))
    assert "coef_" in dir(model)
    assert "RobustRegression" in model._repr_html_()


def test_data_frames_pipelines_and_plots(fitted):
    X, y = sample(30, 5)
    table = pd.DataFrame(X, columns=["height", "age"])
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), RobustRegression()).fit(
        table, y
    )
    assert pipeline.score(table[5:], y[5:]) > 0.99
    assert list(pipeline[-1].feature_names_in_) == ["height", "age"]
    assert fitted.plot(*sample()).axes[0].get_ylabel() == "residual"
    assert fitted.plot_moments().axes[0].images[0].get_array().shape == (10, 10)
    assert fitted.plot_moments().axes[0].get_xticklabels()[1].get_text() == "u_0*u_1"


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"contamination": 0.5}, sample()[0], "contamination must be"),
        ({"degree": 3}, sample()[0], "degree must be a multiple of 2"),
        ({"degree": 16}, sample(d=20)[0], "beyond reach .* the limit is 84"),
        ({"max_rows": 3}, sample()[0], "max_rows"),
        ({}, sample()[0][:4], "too few rows"),
        ({}, sample(d=31)[0], "the limit for robust regression is 30"),
        ({}, sample()[0][:, [0, 1, 0]], "'x2' is collinear with 'x0'"),
    ],
)
def test_bad_input_is_named(options, X, message):
    with pytest.raises(InputError, match=message):
        RobustRegression(**options).fit(X, np.arange(len(X)))


def test_the_example_runs():
    assert doctest.testmod(regression) == (0, 3)


SMALL = np.array([[1.0], [2], [-1], [1.5]]), np.array([2.1, 3.9, -2, -3])


def test_the_papers_system_is_solved_on_a_small_instance():
    paper = regression_system(*SMALL, contamination=0.25, hypercontractivity=2)
    E = paper.program().solve(solver="scs", max_iterations=1000)
    assert E(paper.theta) == pytest.approx([11.9 / 6], abs=0.05)
    assert E(paper.w) == pytest.approx([1, 1, 1, 0], abs=0.05)


def test_the_papers_system_as_printed_is_sized():
    paper = regression_system(*SMALL, contamination=0.25, as_printed=True)
    assert paper.objective.total_degree == paper.least_degree == 16
    assert sum(bool(h.for_all) for h in paper.system) == 4
    assert paper.size().largest_block > 10_000
