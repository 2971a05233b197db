"""A variable under "for all" is not the free variable of the same name."""

from pathlib import Path

import pytest
from click.testing import CliRunner

import sosproof
from sosproof import InputError, ProofError, check_text
from sosproof.cli.main import main
from sosproof.proof import load


@pytest.mark.parametrize("free", ["u", "v"])
@pytest.mark.parametrize(
    "hypothesis", ["1/v >= a", "sqrt(v) >= a", "abs(1/v) + v^2 >= a", "1/v + a <= 1/v", "sqrt(v + b^2) >= a"]
)
def test_a_bound_variable_borrows_no_definedness(hypothesis, free):
    with pytest.raises(InputError, match="for all v|v cancels"):
        sosproof.prove("a <= 0", [f"{free} > 0", f"for all v: {hypothesis}"])


@pytest.mark.parametrize("denominator", ["1 + v^2", "v^2 - v + 1", "c + v^2"])
def test_what_is_defined_everywhere_is_shown_to_be_without_the_free_variable(denominator, tmp_path):
    assume = ["v > 0", "c > 0", "a <= 1", f"for all v: v^2/({denominator}) >= b"]
    sosproof.prove("a <= 2", assume).save(tmp_path / "proof.json")
    proof = sosproof.check(tmp_path / "proof.json", "a <= 2", assume)
    assert all(str(h) != "v > 0" for step in proof.domains for h in step.hypotheses)


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        ("show for all x: sqrt(x)^2 >= 0 by square(sqrt(x))", "invalid"),
        ("have g: x > 0 by sum from h\nshow for all x: (1/x)^2 >= 0 by square(1/x)", "invalid"),
        ("assume g: for all x: 1/x >= 0\nshow x >= 0 by sum from h", "invalid"),
        ("show sqrt(x)^2 >= 0 by square(sqrt(x))", "proved"),
        ("show for all x: sqrt(x^2 + 1)^2 >= 0 by square(sqrt(x^2 + 1))", "proved"),
        ("show for all y: (y/x)^2 >= 0 by square(y/x)", "proved"),
    ],
)
def test_in_a_written_proof(lines, status):
    report = check_text(f"theorem t\nreal x\nassume h: x >= 1\n{lines}")
    assert report.status == status
    assert all("defined only if for all x" in error.message for error in report.errors)


def test_a_file_that_binds_the_variable_afterwards_is_rejected(tmp_path):
    path = tmp_path / "proof.json"
    sosproof.prove("v >= 0", ["v > 0", "1/v >= 1"]).save(path)
    path.write_text(path.read_text().replace('">=","1"]}', '">=","1"],"for_all":[0]}', 1))
    with pytest.raises(ProofError, match="for all v: v != 0, which is not proved"):
        sosproof.check(path)


SAVED = Path(__file__).parent / "kernel" / "version_1_free_and_bound.json"


def test_a_released_file_that_borrowed_needlessly_is_migrated(tmp_path):
    with pytest.raises(ProofError, match="for all v"):
        load(SAVED)
    assume = ["v > 0", "c > 0", "a <= 1", "for all v: 1/(v^2 - v + 1) >= b"]
    assert list(map(str, sosproof.check(SAVED, "a <= 2", assume).assumptions)) == assume
    assert CliRunner().invoke(main, ["check", str(SAVED), "-o", str(tmp_path / "new.json")]).exit_code == 0
    assert str(load(tmp_path / "new.json")[0].claim) == "a <= 2"
    assert check_text(f'import "{SAVED.name}"\ntheorem t\nshow 1 >= 0 by sum', folder=SAVED.parent)
