"""A small job loads only the libraries that it uses, since importing them is most of its time."""

import subprocess
import sys

import pytest

HEAVY = {"networkx", "numpy", "pandas", "picos", "rich", "scipy", "sklearn", "sympy", "lark"}
SEARCH = """
from sosproof.algebra import Hypothesis, variables
from sosproof.algebra.system import ConstraintSystem, Reading
from sosproof.search.run.budget import Budget
from sosproof.search.settle import settle
x, y = variables("x y")
system = ConstraintSystem((Hypothesis((x + y).equals(1)),))
assert settle(Reading((4 * x * y <= 1,), system, (), ()), None, Budget.of(60))
"""


@pytest.mark.parametrize(
    ("script", "needed"),
    [
        ("import sosproof; assert 'proved' in str(sosproof.prove('x*y <= 1/4', 'x + y == 1'))", {"lark"}),
        ("from sosproof.certificates import catalog; assert catalog.group('classics')", set()),
        (SEARCH, {"numpy"}),
    ],
    ids=["the caller of prove", "a replay", "a search that needs no solver"],
)
def test_what_is_loaded(script, needed):
    listing = f"{script}\nimport sys; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True, check=True)
    assert HEAVY.intersection(run.stdout.split()) == needed
