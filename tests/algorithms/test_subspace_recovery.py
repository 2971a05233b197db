import re
from fractions import Fraction

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from sosproof.algorithms import SubspaceRecovery
from sosproof.moments import CompiledProgram
from sosproof.proof import loads


def sample(planes, rows=30, others=40, d=5, noise=0.003, seed=0):
    """Rows near each of some random planes, then rows in a tight clump and rows everywhere."""
    rng = np.random.default_rng(seed)
    bases = [np.linalg.svd(rng.normal(size=(2, d)), full_matrices=False)[2] for _ in range(planes)]
    parts = [rng.normal(size=(rows, 2)) @ basis for basis in bases]
    parts += [rng.normal(1, 0.3, (others // 2, d)), rng.normal(size=(others // 2, d))]
    X = np.vstack(parts)
    return X + noise * rng.normal(size=X.shape), [basis.T @ basis for basis in bases]


def distance(fit, projector):
    return np.linalg.norm(fit.projectors_ - projector, axis=(1, 2)).min()


@pytest.fixture(scope="module")
def two_planes():
    X, projectors = sample(2)
    return X, projectors, SubspaceRecovery(2, 0.3).fit(X)


@parametrize_with_checks([SubspaceRecovery()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_every_plane_is_in_a_short_list(two_planes):
    X, projectors, fit = two_planes
    assert len(fit.projectors_) <= 6
    assert len(fit.pruning_rows_) == len(X)  # too few to hold any out
    assert max(distance(fit, P) for P in projectors) < 0.01
    assert {*fit.labels_[:30]} | {*fit.labels_[30:60]} == {0, 1}
    assert fit.residuals_[:2].max() < 0.02
    inliers = X[fit.labels_ == 0]
    assert fit.transform(inliers) @ fit.components_ == pytest.approx(inliers, abs=0.02)


def test_an_uninformative_pseudo_distribution_ruins_the_answer(monkeypatch):
    X, (projector,) = sample(1, others=70)
    assert distance(SubspaceRecovery(2, 0.3, polish=False).fit(X), projector) < 0.15
    solve = CompiledProgram.solve
    monkeypatch.setattr(CompiledProgram, "solve", lambda self, *a, **k: solve(self.minimizing(0), *a, **k))
    assert distance(SubspaceRecovery(2, 0.3, polish=False).fit(X), projector) > 0.5


def test_lengths_and_zero_rows_do_not_matter(two_planes):
    X, projectors, _ = two_planes
    X = np.r_[X[:60], X[60:] * 1e150, np.zeros((50, 5))]
    fit = SubspaceRecovery(2, 0.3).fit(X)
    assert max(distance(fit, P) for P in projectors) < 0.01
    assert (fit.labels_[100:] == -1).all()


def test_many_rows():
    X, (projector,) = sample(1, rows=3000, others=7000)
    fit = SubspaceRecovery(2, 0.3, random_state=0).fit(X)
    assert len(fit.program_rows_) == 120
    assert len(fit.pruning_rows_) == 5000 and not {*fit.pruning_rows_} & {*fit.program_rows_}
    assert np.linalg.norm(fit.projectors_[0] - projector) < 0.002


def test_the_program_prints_and_its_solution_obeys_it(two_planes):
    fit = two_planes[2]
    assert "w_0^2 == w_0" in str(fit.program_)
    assert fit.pseudo_distribution_("P_0_0 + P_1_1 + P_2_2 + P_3_3 + P_4_4") == pytest.approx(2, abs=0.01)


def test_certificate(tmp_path):
    X, (projector,) = sample(1, rows=20, others=20, d=4)
    fit = SubspaceRecovery(2, 0.5).fit(X)
    certificate = fit.certificate_
    assert certificate.rows.tolist() == list(range(20))
    least = np.linalg.eigvalsh(X[:20].T @ X[:20] / 20)[:2].sum()
    assert 0.9 * least < certificate.bound <= least
    assert "within 0.0" in certificate.guarantee

    # The program's bound is below its value at the feasible point, which has noise.
    bound = certificate.checks[0]
    chosen = np.array([bound.feasible_point[f"w_{i}"] == Fraction(1) for i in range(40)])
    assert 0.9 * 13**2 / 40 < bound.bound <= 13 + 5 * (np.sin(fit.angles(X)[chosen, 0]) ** 2).sum()
    certificate.save(tmp_path / "proof.json")
    assert loads((tmp_path / "proof.json").read_text())[-1].claim == certificate.proof.claim


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_noiseless_rows_in_any_unit_pin_their_subspace(unit):
    X, _ = sample(1, rows=20, others=20, d=4, noise=0)
    certificate = SubspaceRecovery(2, 0.5).fit(X * unit).certificate_
    assert -1e-5 * unit**2 < certificate.bound <= 1e-12 * unit**2
    assert float(re.search(r"within (\S+)", certificate.guarantee)[1]) < 0.01


def test_plots(two_planes):
    X, _, fit = two_planes
    angles = fit.plot(X).axes[0].lines[0].get_ydata()
    assert angles[25] < 1 < angles[35]
    assert fit.plot_moments().axes[0].images[0].get_array().shape == (100, 100)
