import doctest
import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import sosproof
from sosproof.algebra import InputError, ProofError
from sosproof.algorithms import RobustRegression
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


def plain(X, y):
    return np.linalg.lstsq(np.c_[np.ones(len(y)), X], y)[0]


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


def test_the_unpolished_fit_is_least_squares_under_the_pseudo_expectation():
    X, y = sample(60, 6)
    model = RobustRegression(0.2, polish=False).fit(X, y)
    kept = model.pseudo_distribution_("w[i]")
    assert model.program_.theorem.name == "hypercontractive_fit"
    assert kept[:6].max() < 1e-3 and kept.sum() == pytest.approx(48, abs=0.01)
    rows = np.c_[np.ones(60), X, y] * np.sqrt(kept)[:, None]
    assert np.r_[model.intercept_, model.coef_] == pytest.approx(
        np.linalg.lstsq(rows[:, :-1], rows[:, -1])[0], abs=1e-3
    )
    assert np.array_equal(model.guarantee_.estimate[1], model.coef_)
    assert np.isnan(model.coef_stderr_).all()


def test_a_program_that_ignores_the_data_ruins_the_unpolished_fit(monkeypatch):
    X, y = sample()
    assert RobustRegression(polish=False).fit(X, y).coef_ == pytest.approx(COEF, abs=0.05)
    read = sosproof.programs.CertifiedSolution.__call__
    monkeypatch.setattr(
        sosproof.programs.CertifiedSolution,
        "__call__",
        lambda E, term: np.full(60, 0.8) if term == "w[i]" else read(E, term),
    )
    assert np.abs(RobustRegression(polish=False).fit(X, y).coef_ - COEF).max() > 0.3


@pytest.mark.parametrize(("n", "d", "theorem"), [(300, 2, "hypercontractive_fit"), (400, 12, "gradient_fit")])
def test_the_promise_holds_and_least_squares_breaks_it(n, d, theorem):
    X, y = sample(n, n // 20, d=d)
    model, clean = RobustRegression(0.05, polish=False).fit(X, y), np.arange(n) >= n // 20
    promise, truth = model.guarantee_, plain(X[clean], y[clean])
    assert theorem in repr(promise)
    estimate = np.r_[promise.estimate[0], promise.estimate[1]]
    errors = [np.linalg.norm(fit - truth) for fit in (estimate, plain(X, y))]  # X is about isotropic
    assert errors[0] < promise.radius < 0.3 < errors[1]

    # With the real clean rows for its hidden data, the theorem's hypotheses and its claim hold.
    E = promise.solution
    x, r = E("x[i]"), E("r[i]")
    best, theta = (np.linalg.solve(x.T * w @ x, x.T * w @ r) for w in (clean, E("w[i]")))
    assert E("moved") == pytest.approx(np.linalg.norm(theta), abs=1e-9)
    E = E.given(t=1.0 * clean, R=np.linalg.norm(theta - best))
    assert not E.unmet and E.conclusion.holds
    assert np.linalg.eigvalsh(x.T * clean * (r - x @ best) ** 2 @ x / n)[-1] < E("noise")


def test_beyond_its_regime_the_theorem_promises_nothing():
    promise = RobustRegression(0.35).fit(*sample(150, 52)).guarantee_
    assert not promise and "sqrt(eps*fourth) < low" in promise.reason


def wine():
    table = load_wine().data
    return table[:, :-1], table[:, -1]


@pytest.mark.parametrize(
    ("table", "column", "share", "contamination"),
    [
        ("diabetes", 5, 0.1, 0.2),
        ("diabetes", 5, 0.03, 0.2),
        ("diabetes", 7, 0.1, "auto"),
        ("wine", 6, 0.1, 0.2),
    ],
)
def test_leverage_points_on_collinear_columns_are_flagged(table, column, share, contamination):
    """They are far out along a direction in which the others hardly vary, so fitting them costs no loss."""
    X, y = wine() if table == "wine" else load_diabetes(return_X_y=True)
    bad = np.random.default_rng(column).permutation(len(y)) < share * len(y)
    X[bad, column] += 6 * X[:, column].std()
    y[bad] -= 8 * y.std()
    model = RobustRegression(contamination, random_state=0).fit(X, y)
    assert not model.inlier_mask_[bad].any() and np.sum(~model.inlier_mask_[~bad]) <= 3
    assert np.all(np.abs(model.coef_ - plain(X[~bad], y[~bad])[1:]) < model.coef_stderr_)


def test_far_rows_on_the_plane_are_kept():
    X, y = sample(80, 0)
    X[:8], y[:8] = X[:8] + 10, y[:8] + 10 * COEF.sum()
    assert RobustRegression().fit(X, y).inlier_mask_[:8].all()


@pytest.mark.parametrize("outliers", [0, 10, 56])
def test_the_contamination_is_found(outliers):
    model = RobustRegression("auto").fit(*sample(160, outliers))
    assert outliers / 160 <= model.contamination_ <= (outliers + 2) / 160
    assert not model.inlier_mask_[:outliers].any()
    assert model.coef_ == pytest.approx(COEF, abs=0.04)
    assert model.pseudo_distribution_.parameters["eps"] == pytest.approx(model.contamination_, abs=1e-3)


def test_a_weight_counts_as_copies():
    (X, y), weights = sample(40, 6), np.random.default_rng(1).integers(0, 4, 40)
    weighted = RobustRegression(0.25).fit(X, y, sample_weight=weights)
    copied = RobustRegression(0.25).fit(X.repeat(weights, axis=0), y.repeat(weights))
    for name in "coef_", "intercept_", "scale_", "trimmed_loss_", "coef_stderr_", "intercept_stderr_":
        assert getattr(weighted, name) == pytest.approx(getattr(copied, name))
    assert np.array_equal(weighted.inlier_mask_.repeat(weights), copied.inlier_mask_)
    assert weighted.guarantee_.estimate[1] == pytest.approx(copied.guarantee_.estimate[1], abs=0.01)
    assert np.array_equal(weighted.program_rows_, np.flatnonzero(weights))
    assert 0.8 * weighted.trimmed_loss_ < weighted.certificate_.bound <= weighted.trimmed_loss_


@pytest.mark.parametrize("n", [100, 1000])
def test_the_contamination_is_a_share_of_the_weight(n):
    (X, y), bad = sample(n, 6 * n // 10), np.arange(n) < 6 * n // 10
    model = RobustRegression(random_state=0).fit(X, y, sample_weight=np.where(bad, 0.001, 0.01))
    assert model.coef_ == pytest.approx(COEF, abs=0.05)
    assert not model.inlier_mask_[bad].any()


@pytest.mark.parametrize("heavy", [[20, 30, 60], [110]])
def test_a_few_heavy_rows_do_not_make_the_light_ones_outliers(heavy):
    (X, y), weights = sample(50, 0), np.r_[np.ones(50 - len(heavy)), heavy]
    y[:9] += 9
    model = RobustRegression().fit(X, y, sample_weight=weights)
    assert np.flatnonzero(~model.inlier_mask_).tolist() == list(range(9))
    assert model.coef_ == pytest.approx(COEF, abs=0.15)


def test_weights_that_leave_no_choice_are_refused():
    with pytest.raises(InputError, match="the 3 heaviest rows have 96.4% of the weight"):
        RobustRegression().fit(*sample(40, 0), sample_weight=np.r_[1000, np.ones(39)])


def test_standard_errors_are_those_of_least_squares_on_the_clean_rows():
    X, y = sample(2000, 200)
    X = X * [1, 100] + [5, 0]
    model, design = RobustRegression(random_state=0).fit(X, y), np.c_[np.ones(1800), X[200:]]
    textbook = 0.1 * np.sqrt(np.diag(np.linalg.inv(design.T @ design)))
    assert np.r_[model.intercept_stderr_, model.coef_stderr_] == pytest.approx(textbook, rel=0.1)


def test_intervals_cover_the_truth():
    covered = []
    for seed in range(12):
        model = RobustRegression().fit(*sample(60, 6, seed, d=4))
        errors = np.r_[model.intercept_ - 1, model.coef_ - np.resize(COEF, 4)]
        covered += list(np.abs(errors) < 1.96 * np.r_[model.intercept_stderr_, model.coef_stderr_])
    assert 0.87 < np.mean(covered) < 1


def test_a_wide_clump_in_too_many_columns_for_the_pair():
    rng, bad = np.random.default_rng(0), np.arange(1500) < 225
    X = rng.normal(size=(1500, 40)) + bad[:, None]
    y = X.sum(axis=1) + 0.1 * rng.normal(size=1500) + 8 * bad
    model = RobustRegression(0.15, max_rows=250, random_state=0).fit(X @ rng.normal(size=(40, 40)), y)
    assert not model.inlier_mask_[bad].any()


def test_a_hundred_columns():
    X, y = sample(1000, 100, d=100)
    model = RobustRegression(0.12, max_rows=400, random_state=0).fit(X, y)
    assert model.coef_ == pytest.approx(np.resize(COEF, 100), abs=0.02)
    assert not model.inlier_mask_[:100].any()


@pytest.mark.parametrize(("n", "outliers", "d"), [(300, 105, 8), (100, 15, 15)], ids=["pair", "crowding"])
def test_mixing_the_columns_hides_no_clump(n, outliers, d):
    X, y = sample(n, outliers, d=d)
    model = RobustRegression(outliers / n).fit(X @ np.random.default_rng(1).normal(size=(d, d)), y)
    assert np.flatnonzero(~model.inlier_mask_).tolist() == list(range(outliers))


@pytest.mark.parametrize("size", [1e6, 1e300])
def test_the_size_of_an_outlier_does_not_matter(size):
    X, y = sample(30, 0)
    y[:4], X[4, 0] = size, -size
    assert RobustRegression(polish=False).fit(X, y).coef_ == pytest.approx(COEF, abs=0.15)


@pytest.mark.parametrize("polish", [False, True])
def test_units_do_not_matter(polish):
    (X, y), units = sample(30, 5), np.array([1e-9, -2540.0])
    first = RobustRegression(polish=polish).fit(X, y)
    other = RobustRegression(polish=polish).fit(X * units + [0, 1e6], 1.8 * y + 32)
    assert other.coef_ * units / 1.8 == pytest.approx(first.coef_, rel=1e-4)
    assert np.array_equal(other.inlier_mask_, first.inlier_mask_)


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
    assert model.program_ is model.pseudo_distribution_.certified
    assert model.plot_moments().axes[0].images[0].get_array().shape == (22, 22)


@pytest.mark.parametrize("n", [60, 1500])
def test_a_rare_category_is_neither_dropped_nor_fitted_by_its_one_outlier(n):
    (X, y), rare = sample(n, 0, d=1), np.arange(n) < 5
    model = RobustRegression(max_rows=60, random_state=0).fit(
        np.c_[X, rare], y + 4 * rare + 9 * (np.arange(n) == 0)
    )
    assert model.coef_ == pytest.approx([2, 4], abs=0.2)
    assert model.inlier_mask_[:5].tolist() == [False, True, True, True, True]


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


def test_the_degree_is_that_of_the_certificate():
    low, high = (RobustRegression(0.3, degree=degree).fit(*sample(20, 6, d=1)) for degree in (2, 4))
    assert np.array_equal(low.coef_, high.coef_)
    assert low.certificate_.bound < high.certificate_.bound <= high.trimmed_loss_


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
    assert fitted.plot_moments().axes[0].images[0].get_array().shape == (6, 6)
    assert fitted.plot_moments().axes[0].get_xticklabels()[4].get_text() == "r*x1"


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"contamination": 0.5}, sample()[0], "contamination must be"),
        ({"contamination": "most"}, sample()[0], 'or "auto", not'),
        ({"degree": 3}, sample()[0], "degree must be a multiple of 2"),
        ({"degree": 16}, sample(d=20)[0], "beyond reach .* the limit is 84"),
        ({"max_rows": 3}, sample()[0], "max_rows"),
        ({}, sample()[0][:4], "too few rows"),
        ({}, sample(d=101)[0], "the limit for robust regression is 100"),
        ({}, sample()[0][:, [0, 1, 0]], "'x2' is collinear with 'x0'"),
    ],
)
def test_bad_input_is_named(options, X, message):
    with pytest.raises(InputError, match=message):
        RobustRegression(**options).fit(X, np.arange(len(X)))


def test_the_example_runs():
    assert doctest.testmod(regression) == (0, 3)


TOO_FEW_ROWS = {"check_sample_weight_equivalence_on_dense_data": "its table has more columns than rows"}


@parametrize_with_checks(
    [RobustRegression(max_iterations=5, max_rows=40)], expected_failed_checks=lambda _: TOO_FEW_ROWS
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
