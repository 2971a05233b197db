"""All results behave alike, and the package exports their types."""

import numpy as np
import pytest

import sosproof
from sosproof.algorithms import certify_hypercontractivity
from sosproof.proof import load

MOTZKIN = "x^4*y^2 + x^2*y^4 - 3*x^2*y^2 + 1"
SAMPLE = np.random.default_rng(0).normal(size=(30, 2))


def solution(claim):
    program = sosproof.SosProgram()
    program.unknown("c")
    program.require(claim)
    return program.solve()


def distribution():
    return sosproof.pseudo_distribution(["x^2 == 1"], 2, minimize="x")


PROVED = {
    "Result": lambda: sosproof.prove("x^2 >= 0"),
    "Optimum": lambda: sosproof.minimize("x^2"),
    "SosSolution": lambda: solution("x^2 >= c"),
    "BatchResult": lambda: sosproof.prove_batch(["x^2 >= 0"])[0],
    "Report": lambda: sosproof.check_text("theorem t\nreal x\nshow x^2 >= 0 by square(x)"),
    "ProvablePseudoDistribution": distribution,
    "ProvedBound": lambda: distribution().proved,
    "DataCertificate": lambda: certify_hypercontractivity(SAMPLE),
    "Certificate": lambda: certify_hypercontractivity(SAMPLE).certificate,
}
UNPROVED = {
    "Result": lambda: sosproof.prove(f"{MOTZKIN} >= 0", degree=6),
    "Optimum": lambda: sosproof.minimize(MOTZKIN, degree=6),
    "SosSolution": lambda: solution("x^3 >= c"),
    "BatchResult": lambda: sosproof.prove_batch([f"{MOTZKIN} >= 0"], degree=6)[0],
    "Report": lambda: sosproof.check_text("theorem t\nreal x\nshow x >= 0 by square(x)"),
    "DataCertificate": lambda: sosproof.DataCertificate("unknown", "No proof was found."),
    "ErrorBound": lambda: sosproof.ErrorBound("No error bound follows."),
}


@pytest.mark.parametrize("name", PROVED)
def test_what_is_proved_is_true_and_saves(name, tmp_path):
    result = PROVED[name]()
    assert result and type(result) is getattr(sosproof, name)
    result.save(tmp_path / "proof.json")
    assert load(tmp_path / "proof.json")


@pytest.mark.parametrize("name", UNPROVED)
def test_what_is_not_is_false_and_replaces_no_file(name, tmp_path):
    result, path = UNPROVED[name](), tmp_path / "proof.json"
    path.write_text("kept")
    assert not result and type(result) is getattr(sosproof, name)
    with pytest.raises(sosproof.InputError, match="no proof to save"):
        result.save(path)
    assert path.read_text() == "kept"


def test_an_infeasible_problem_has_no_bound_but_a_proof(tmp_path):
    found = sosproof.minimize("x", ["x^2 <= -1"])
    found.save(tmp_path / "proof.json")
    assert not found and str(sosproof.check(tmp_path / "proof.json").claim) == "false"


@pytest.mark.parametrize("package", [sosproof, sosproof.certificates, sosproof.rules])
def test_every_lazy_name_is_found(package):
    assert package.__all__ and set(package.__all__) <= set(dir(package))
    assert all(hasattr(package, name) for name in dir(package)) and not hasattr(package, "misspelt")
