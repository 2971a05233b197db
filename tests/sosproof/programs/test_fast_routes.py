"""Each short cut of a certified program agrees with writing it out entry by entry."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

import sosproof
from sosproof.programs import writing
from sosproof.programs.skeleton import Skeleton


def unit_rows(seed, n, d):
    rows = np.random.default_rng(seed).normal(size=(n, d))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def instance(name, seed):
    z, p = unit_rows(seed, 12 + seed, 3), np.random.default_rng(seed).uniform(1, 2, 12 + seed)
    return {
        "densest_subspace": {"x": z, "p": p, "r": 1 + seed % 2, "h": 1.2, "maximize": "level"},
        "densest_hyperplane_k4": {"z": z, "p": p, "a": 2 + seed, "b": 1, "maximize": "level"},
        "pair_of_hyperplanes": {"z": z, "mass": p, "minimize": "E_i[mass[i]*<z[i], Q*z[i]>^2]"},
    }[name]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["densest_subspace", "densest_hyperplane_k4", "pair_of_hyperplanes"])
def test_a_skeleton_on_new_data_is_the_compiled_program(name, seed):
    program = sosproof.certified(name).on(**instance(name, seed))
    E = program.solve(checked=False)
    assert isinstance(E.found[0], Skeleton)
    used, whole = E.solution.program, E.distribution.compiled.conic
    assert used.cones == whole.cones and abs(used.A - whole.A).max() < 1e-12
    assert used.b == pytest.approx(whole.b) and used.c == pytest.approx(whole.c)
    assert E.value == pytest.approx(program.solve().value, abs=1e-4)
    assert E.dual_value == pytest.approx(E.value, abs=1e-4)
    assert pickle.loads(pickle.dumps(E)).value == E.value


def test_a_skeleton_reports_an_empty_program_and_takes_a_warm_start():
    program = sosproof.certified("densest_subspace").on(x=unit_rows(0, 9, 3), p=np.ones(9), r=1, h=1.2)
    with pytest.raises(sosproof.Infeasible):
        program.solve(level=2, checked=False)
    settings = {"maximize": "level", "checked": False, "solver": "scs"}
    first = program.solve(**settings)
    assert program.solve(**settings, warm_start=first).solution.iterations < first.solution.iterations


@pytest.mark.parametrize(
    "name", ["densest_subspace", "moments_of_kept_rows", "hypercontractive_fit", "list_is_close"]
)
def test_exact_contraction_writes_the_same_constraints(name, monkeypatch):
    program, rng, data = sosproof.certified(name), np.random.default_rng(0), {}
    for v in sorted(program.system.observed):
        shape = [4 if index.endswith(":n") else 2 for index in v.indices]
        data[v.name] = np.frompyfunc(Fraction, 2, 1)(
            *(rng.integers(1, 9, shape).astype(object) for _ in "pq")
        )
    contracted = program.constraints(**data).hypotheses
    monkeypatch.setattr(writing, "_MOST_PRODUCTS", 0)
    assert contracted == program.constraints(**data).hypotheses


def test_a_plan_is_shared_only_where_the_sizes_that_it_read_agree(spread_file):
    shared = sosproof.certified(spread_file)
    for n, d in [(30, 2), (40, 2), (3, 9), (30, 9)]:
        fresh = sosproof.certified(shared.theorem)
        assert shared.on(n=n, d=d).size == fresh.on(n=n, d=d).size
