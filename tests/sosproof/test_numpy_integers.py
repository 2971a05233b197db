"""Wherever a whole number is taken, NumPy's is too, with the same result."""

import numpy as np
import pytest

import sosproof
from sosproof import render


def unknown_polynomial(whole):
    return sosproof.SosProgram().unknown_polynomial("V", "x", whole(4), lowest=whole(2))


def solved(whole):
    program = sosproof.SosProgram()
    program.maximize(program.unknown("c"))
    program.require("x^2 + 1 >= c*x")
    return program.solve(degree=whole(2)).values


def limited(whole):
    with sosproof.limits(degree=whole(100)):
        return sosproof.prove_batch(["x^2 >= 0"], jobs=whole(1), degree=whole(2), folder="out")[0].status


def variance():
    return sosproof.prove("E[f]^2 <= E[f^2]").proof


USES = {
    "prove": lambda whole: sosproof.prove("x^2 >= 0", degree=whole(2), time_limit=whole(60)).status,
    "minimize": lambda whole: sosproof.minimize("x^2", degree=whole(2)).lower_bound,
    "unknown_polynomial": unknown_polynomial,
    "solve": solved,
    "batch": limited,
    "weight": lambda whole: sosproof.variable("q", whole(2)),
    "instantiate": lambda whole: variance().instantiate(whole(2)).claim,
    "export": lambda whole: render.coq(variance(), whole(2)),
}


@pytest.mark.parametrize("kind", [np.int64, np.uint8])
@pytest.mark.parametrize("use", USES)
def test_a_numpy_integer_is_a_whole_number(use, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert USES[use](kind) == USES[use](int)


@pytest.mark.parametrize("degree", [2.5, True, "2", np.int64(-2)])
def test_other_values_are_not(degree):
    with pytest.raises(sosproof.InputError, match="degree must be a whole number"):
        sosproof.prove("x^2 >= 0", degree=degree)
