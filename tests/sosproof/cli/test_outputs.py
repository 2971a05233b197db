"""No command loses a file, and an export is the same bytes wherever it goes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import sosproof
from sosproof.cli.main import main

LEMMA = "lemma l\n real x\n show x^2 >= 0 by square(x)\n"
FILES = {
    "lemma.sos": LEMMA,
    "uses.sos": 'import "lib.json"\ntheorem t\n real y\n show y^2 >= 0 by l(x = y)\n',
    "nested.sos": "import uses\ntheorem u\n real y\n show y^2 >= 0 by t\n",
    "problem.txt": "real x\nassume x^2 <= 1\nmaximize x\n",
    "problem.sos": "real x\nassume x^2 <= 1\nmaximize x\n",
    "squares.json": '{"squares": "x^2"}',
    "table.csv": "x,y\n" + "".join(f"{k},{k * k % 7}\n" for k in range(20)),
    "results.jsonl": '{"claim": "x^2 >= 0"}',
    "journal.jsonl": '{"claim": "x^2 >= 0"}',
}


def run(*arguments):
    return CliRunner().invoke(main, arguments)


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.fixture(autouse=True)
def among_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    sosproof.check("lemma.sos").save("lib.json")


def another_name(name, way):
    if way in ("symlink", "link"):
        getattr(os, way)(name, "other.json")
        return "other.json"
    return {"itself": name, "absolute": os.path.abspath(name)}[way]


@pytest.mark.parametrize("way", ["itself", "absolute", "symlink", "link"])
@pytest.mark.parametrize(
    ("command", "source"),
    [
        ("solve problem.txt -o", "problem.txt"),
        ("maximize problem.sos -o", "problem.sos"),
        ("certify x^2>=0 --file squares.json -o", "squares.json"),
        ("check lib.json -o", "lib.json"),
        ("check uses.sos -o", "lib.json"),
        ("check nested.sos -o", "lib.json"),
        ("export lib.json --to text -o", "lib.json"),
        ("export nested.sos --to coq -o", "lib.json"),
        ("regress table.csv -o", "table.csv"),
        ("cluster table.csv -k 2 --proof", "table.csv"),
    ],
)
def test_no_output_replaces_an_input(command, source, way):
    output = another_name(source, way)
    before = contents()
    result = run(*command.split(), output)
    assert result.exit_code == 2 and output in result.output
    assert contents() == before


@pytest.mark.parametrize("name", ["results.jsonl", "journal.jsonl"])
def test_a_batch_keeps_its_own_file(name):
    assert run("prove", "--batch", name, "-o", ".").exit_code == 2
    with pytest.raises(sosproof.InputError, match="would be overwritten"):
        sosproof.prove_batch(name, folder=".")
    assert Path(name).read_text() == FILES[name]


@pytest.mark.parametrize("way", ["itself", "symlink"])
@pytest.mark.parametrize(
    "command",
    [
        "prove x^2>=0 -o",
        "minimize x^2 -o",
        "certify x^2>=0 --squares x^2 -o",
        "library classics -o",
        "check lib.json -o",
        "export lib.json --to text -o",
        "regress table.csv --proof",
    ],
)
def test_nothing_replaces_a_written_proof(command, way):
    output = another_name("lemma.sos", way)
    assert run(*command.split(), output).exit_code == 2
    with pytest.raises(sosproof.InputError, match="lemma.sos is a name for a written proof"):
        sosproof.check("lib.json").save(output)
    assert Path("lemma.sos").read_text() == LEMMA


def test_two_outputs_need_two_names():
    result = run("regress", "table.csv", "-o", "new.json", "--proof", "./new.json")
    assert result.exit_code == 2 and "its own name" in result.stderr


def test_an_earlier_output_is_replaced_and_python_may_save_what_it_read():
    assert run("prove", "y^4 >= 0", "-o", "lib.json").exit_code == 0
    sosproof.check("lib.json").save("lib.json")
    assert str(sosproof.check("lib.json").claim) == "y^4 >= 0"


def test_every_claim_given_to_check_is_compared():
    assert run("check", "lib.json", "--claim", "x >= 0", "--claim", "x^2 >= 0").exit_code == 1


@pytest.mark.parametrize("to", ["lean", "html"])
def test_a_redirected_export_is_utf8_in_any_locale(to):
    run("export", "lib.json", "--to", to, "-o", "saved")
    command = [sys.executable, "-m", "sosproof", "export", "lib.json", "--to", to]
    piped = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert piped.stdout == Path("saved").read_bytes() and "≥" in piped.stdout.decode()
