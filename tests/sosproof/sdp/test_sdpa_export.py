import re
import shutil
import subprocess

import numpy as np
import pytest

from sosproof.moments import largest, norm, relaxation, squared_norm

CYCLE = [f"x{k}^2 == 1" for k in range(5)]
CUT = "(5 - x0*x1 - x1*x2 - x2*x3 - x3*x4 - x4*x0)/2"


def test_the_file_of_a_small_program(tmp_path):
    relaxation(["x^2 <= 4"], 2, "x + 3").compile().write_sdpa(tmp_path / "small.dat-s")
    lines = (tmp_path / "small.dat-s").read_text().splitlines()
    assert lines[:3] == [
        "* sosproof moment program: the objective is (c.x + 3.0)",
        "* x1 = E[x]",
        "* x2 = E[x^2]",
    ]
    assert lines[3:7] == ["2", "2", "-1 2", "1.0 0.0"]
    assert sorted(lines[7:]) == ["0 1 1 1 -4.0", "0 2 1 1 -1.0", "1 2 1 2 1.0", "2 1 1 1 -1.0", "2 2 2 2 1.0"]


@pytest.mark.skipif(shutil.which("csdp") is None, reason="needs Debian's coinor-csdp")
@pytest.mark.parametrize(
    "program",
    [
        relaxation(CYCLE, 2, maximize=CUT),
        relaxation(CYCLE, 4, maximize=CUT),
        relaxation(["x*y == 1", "x, y >= 0", "x^2 + y^2 <= 5"], 4, "x - y^2"),
        relaxation(
            ["x^2 + y^2 <= 1"], 2, norm(["x - 3", "y"]) + largest(["x", "y"]) + squared_norm(["y - 1"])
        ),
        relaxation([*CYCLE[:3], "y^2 <= 1"], 3, "x0*y + x1*x2"),
    ],
)
def test_csdp_finds_the_same_optimum(program, tmp_path):
    compiled = program.compile()
    compiled.write_sdpa(tmp_path / "program.dat-s")
    run = subprocess.run(["csdp", "program.dat-s", "solution"], cwd=tmp_path, capture_output=True, text=True)
    value = float(re.search(r"Dual objective value: (\S+)", run.stdout)[1]) + compiled.offset
    expected = compiled.solve().value
    assert (-value if program.maximizes else value) == pytest.approx(expected, abs=1e-5)
    found = np.array((tmp_path / "solution").read_text().splitlines()[0].split(), dtype=float)
    assert compiled.objective_at(compiled.moments_in(found)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.skipif(shutil.which("csdp") is None, reason="needs Debian's coinor-csdp")
@pytest.mark.parametrize("objective", ["x^3", "-x^3"])
def test_csdp_sees_no_bound_on_a_moment_that_is_only_in_the_objective(objective, tmp_path):
    relaxation(["x^2 <= 1"], 3, objective).compile().write_sdpa(tmp_path / "program.dat-s")
    run = subprocess.run(["csdp", "program.dat-s"], cwd=tmp_path, capture_output=True, text=True)
    assert "SDP is primal infeasible" in run.stdout  # its primal is the dual of the file's program
