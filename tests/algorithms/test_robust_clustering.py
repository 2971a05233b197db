import itertools
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sosproof.algebra import InputError
from sosproof.algorithms import RobustClustering, verify_cluster
from sosproof.algorithms.clustering.membership import Membership
from sosproof.moments import CompiledProgram
from sosproof.proof import loads

# Each component is (rows, mean, standard deviations), before a random affine map.
MIXTURES = {
    "slabs": [(90, [0, 0, 0, 0], [0.1, 2, 2, 2]), (90, [2, 0, 0, 0], [0.1, 2, 2, 2])],
    "wide": [(100, [0] * 10, [0.1] + [4] * 9), (100, [2] + [0] * 9, [0.1] + [4] * 9)],
    "lopsided": [(170, [0, 0, 0], [0.1, 2, 2]), (40, [2, 0, 0], [0.1, 2, 2])],
    "three": [(70, [0, 0, 0], [1, 1, 1]), (70, [12, 0, 0], [1, 2, 1]), (70, [0, 14, 0], [1, 1, 3])],
    "cross": [(100, [0, 0, 0], [0.01, 1, 1]), (100, [0, 0, 0], [1, 0.01, 1])],
    "thin": [(200, [0, 0, 0], [0.005, 1, 1]), (200, [0, 0, 0], [1, 1, 1])],
    "nested": [(150, [0] * 8, [1] * 8), (150, [0] * 8, [4] * 8)],
    "swapped": [(200, [0] * 8, [1] * 4 + [3] * 4), (200, [0] * 8, [3] * 4 + [1] * 4)],
}


def sample(name, outliers=0, repeat=1, seed=0):
    rng = np.random.default_rng(seed)
    parts = [rng.normal(mean, spread, (n * repeat, len(mean))) for n, mean, spread in MIXTURES[name]]
    labels = np.repeat([*range(len(parts)), -1], [*map(len, parts), outliers])
    X = np.vstack(parts)
    d = X.shape[1]
    X = np.r_[X, X.mean(axis=0) + X.std(axis=0) * rng.normal(8, 1, (outliers, d))]
    return X @ rng.normal(size=(d, d)) + rng.normal(size=d), labels


def error(truth, found):
    counts = pd.crosstab(truth[truth >= 0], found[truth >= 0]).drop(columns=-1, errors="ignore").to_numpy()
    return 1 - counts[linear_sum_assignment(-counts)].sum() / (truth >= 0).sum()


@pytest.fixture(scope="module")
def three():
    X, labels = sample("three", outliers=10)
    return X, labels, RobustClustering(3).fit(X)


@parametrize_with_checks([RobustClustering()])
def test_scikit_learn_conventions(estimator, check):
    if check.func.__name__ == "check_n_features_in_after_fitting":  # in 1.6 it has no row to spare
        estimator = RobustClustering(contamination=0)
    check(estimator)


@pytest.mark.parametrize(
    ("name", "view"),
    [
        ("slabs", "mean"),
        ("lopsided", "mean"),
        ("cross", "crossing"),
        ("thin", "thin"),
        ("nested", "radius"),
        ("swapped", "shape"),
    ],
)
def test_each_kind_of_separation_is_found_without_polish(name, view):
    X, labels = sample(name, outliers=8)
    fit = RobustClustering(2, 0.05, polish=False).fit(X)
    assert error(labels, fit.labels_) < 0.1
    assert (fit.labels_[labels < 0] == -1).all()
    assert fit.splits_[0].view.name == view


@pytest.mark.parametrize(("name", "blinded"), [("slabs", {"z_0"}), ("wide", {"v_0", "Q_0_0"})])
def test_an_uninformative_pseudo_distribution_ruins_the_answer(monkeypatch, name, blinded):
    """First the membership program is blinded, then the programs that find its views."""
    X, labels = sample(name)
    assert error(labels, RobustClustering(2, 0, polish=False).fit(X).labels_) < 0.03
    solve = CompiledProgram.solve

    def without_the_data(self, *args, **settings):
        blind = blinded & {v.name for v in self.program.variables}
        return solve(self.minimizing(0) if blind else self, *args, **settings)

    monkeypatch.setattr(CompiledProgram, "solve", without_the_data)
    assert error(labels, RobustClustering(2, 0, polish=False).fit(X).labels_) > 0.25


def test_components_are_those_of_the_true_clusters(three):
    X, labels, fit = three
    assert (fit.labels_ == labels).all()
    for c in range(3):
        assert fit.weights_[c] == pytest.approx(1 / 3)
        assert fit.means_[c] == pytest.approx(X[labels == c].mean(axis=0), abs=1e-3)
        assert fit.covariances_[c] == pytest.approx(np.cov(X[labels == c].T, bias=True), abs=1e-2)


def test_new_rows(three):
    _, _, fit = three
    rows = np.r_[fit.means_, [[1e4, 0, 0]]]
    assert fit.predict(rows).tolist() == [0, 1, 2, -1]
    assert fit.predict_proba(rows)[:3] == pytest.approx(np.eye(3), abs=1e-6)
    peak = np.log(1 / 3) - np.linalg.slogdet(2 * np.pi * fit.covariances_[0])[1] / 2
    assert fit.score_samples(rows)[0] == pytest.approx(peak, abs=1e-3)


def test_round_clusters_with_few_rows_for_their_columns():
    labels = np.arange(80) % 2
    X = np.random.default_rng(0).normal(size=(80, 12)) + 1.3 * labels[:, None]
    fit = RobustClustering(2, 0).fit(X)
    assert error(labels, fit.labels_) < 0.05
    assert fit.covariance_form_ == "tied diagonal"


def test_wine():
    X, labels = load_wine(return_X_y=True)
    assert error(labels, RobustClustering(3, 0).fit(X).labels_) < 0.07


def test_clean_data_has_no_outliers():
    assert (RobustClustering(2, 0.1).fit(sample("slabs")[0]).labels_ >= 0).all()


@pytest.mark.parametrize("polish", [True, False])
@pytest.mark.parametrize("name", ["three", "cross"])
def test_units_do_not_change_the_clustering(name, polish):
    X, _ = sample(name, outliers=8)
    fit = RobustClustering(len(MIXTURES[name]), polish=polish)
    assert (fit.fit_predict(X) == fit.fit_predict(X * [1e-9, -1.8, 1e12] + [0, 32, 5e12])).all()


@pytest.mark.parametrize("size", [1e6, 1e200])
def test_huge_outliers(size):
    X, labels = sample("slabs", outliers=9)
    X[labels < 0] *= size
    assert (RobustClustering().fit(X).labels_ == labels).all()


def test_many_rows_are_labelled_from_a_sample():
    X, labels = sample("slabs", outliers=500, repeat=100)
    pipeline = make_pipeline(StandardScaler(), RobustClustering(random_state=0))
    assert error(labels, pipeline.fit_predict(pd.DataFrame(X))) < 0.002
    assert len(pipeline[-1].splits_[0].rows) <= 5000


def test_more_clusters_than_distinct_rows():
    with pytest.raises(InputError, match="n_clusters=4 is too many"):
        RobustClustering(4, 0).fit(np.repeat([[0, 0], [1, 0], [0, 1]], 8, axis=0))


def test_the_program_prints_and_its_solution_obeys_it(three):
    fit = pickle.loads(pickle.dumps(three[2]))
    assert "z_0 >= 0" in str(fit.program_)
    assert fit.pseudo_distribution_("z_5") == pytest.approx(1, abs=0.02)


def test_the_relaxation_is_below_every_division():
    membership = Membership(np.random.default_rng(0).normal(size=(9, 2)))
    sides = [np.array(bits) for bits in itertools.product([False, True], repeat=9) if len(set(bits)) == 2]
    best = min(map(membership.scatter, sides))
    assert 0.8 * best < membership.solution.value < best + 0.02
    assert membership.scatter(membership.rounded()) == pytest.approx(best)


def test_certificate(three, tmp_path):
    _, labels, fit = three
    certificate, membership = fit.certificate_, fit.splits_[0].membership
    achieved = membership.scatter(membership.rounded())
    assert 0.8 * achieved < certificate.bound <= achieved
    assert sum(certificate.feasible_point.values()) == Fraction(len(certificate.rows))
    verified = [check for check in certificate.checks if check.guarantee.startswith("Cluster 1")]
    assert len(verified) == 3
    assert all((check.rows == np.flatnonzero(labels == 1)).all() for check in verified)
    assert [float(check.bound) for check in verified] == pytest.approx(fit.verify()[1].constants, rel=0.05)
    certificate.save(tmp_path / "proof.json")
    assert len(loads((tmp_path / "proof.json").read_text())) == 2 + 3 * 3


@pytest.mark.parametrize(
    ("name", "failure"), [("slabs", "spread"), ("cross", "hypercontractivity"), ("swapped", "variance")]
)
def test_verification_rejects_a_merged_cluster(name, failure):
    X, labels = sample(name)
    assert verify_cluster(X[labels == 0]).accepted
    assert failure in verify_cluster(X).failures


def test_plots_show_each_cluster_and_the_blocks(three):
    X, _, fit = three
    legend = [text.get_text() for text in fit.plot(X).axes[0].get_legend().get_texts()]
    assert legend[0].startswith("outliers (10")
    assert legend[1:] == [f"cluster {c} (70)" for c in range(3)]
    image = fit.plot_moments(split=1).axes[0].images[0].get_array()
    assert image[0, 1] > 1.5 and abs(image[0, -1]) < 0.1
