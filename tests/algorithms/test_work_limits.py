import numpy as np
import pytest

from sosproof.algorithms import RobustClustering
from sosproof.algorithms.clustering import effort
from sosproof.algorithms.regression.list_decodable import _default_iterations


@pytest.mark.parametrize("columns", [2, 10, 14, 20])
@pytest.mark.parametrize("clusters", [2, 4, 9, 20])
def test_the_views_stay_within_the_limit_when_no_solve_ends_early(columns, clusters):
    work = effort.Effort(columns, clusters)
    for _ in range(2 * clusters - 3):
        work.charge(None, work.start_group())
        for _ in range(3):
            if work.allows_costly_view():
                work.charge(None, columns)
    assert work._left >= 0
    assert clusters > 2 or not work.curtailed


def test_a_curtailed_search_warns_only_if_a_split_is_unclear(monkeypatch, recwarn):
    monkeypatch.setattr(effort, "_TOTAL", 0)
    X = np.random.default_rng(0).normal(size=(300, 12))
    with pytest.warns(UserWarning, match="left some views untried for 2 clusters in 12 columns"):
        RobustClustering(2, 0).fit(X)
    X[150:] += 8
    assert RobustClustering(2, 0).fit(X).labels_.tolist() == [0] * 150 + [1] * 150
    assert not recwarn


def test_many_rounds_of_a_large_program_share_their_iterations():
    assert _default_iterations(0.5, 210) == 400
    assert _default_iterations(0.05, 84) == 100
    assert 0 < _default_iterations(0.05, 253) < _default_iterations(0.05, 210) < 100
