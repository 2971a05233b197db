"""The `gram` step, judged by plain fractions at random points and by exact elimination."""

import json
import random
from dataclasses import replace
from fractions import Fraction
from math import prod
from pathlib import Path

import numpy as np
import pytest
from flint import fmpq, fmpq_mat

import sosproof
from sosproof import kernel
from sosproof.algebra import InputError, LimitError, Polynomial, ProofError, Size, fraction, variables
from sosproof.algebra.gram_matrix import Gram
from sosproof.algebra.polynomial import ONE
from sosproof.proof import Proof, loads_one
from sosproof.search.exact.ldl import factorise
from sosproof.search.exact.squares import short_squares, squares_step
from sosproof.writing import dumps

x, y, z = variables("x y z")
INVERSE_SIZE = Polynomial({((Size("n"), -1),): ONE})
MONOMIALS = [x**0, x, y, z, x * y, x**2, y**2 * z, x**3, INVERSE_SIZE, Polynomial.of(Size("n")) * x]


def value(p, point):
    return sum(fraction(c) * prod(point[atom] ** e for atom, e in m) for m, c in p.terms.items())


def triangle(matrix):
    return [row[k:] for k, row in enumerate(np.asarray(matrix).tolist())]


def random_gram(rng):
    """Its rest is dominant about half of the time."""
    order, unit = rng.randint(1, 6), rng.choice([1, 2, 0])
    basis = rng.sample(MONOMIALS, order)
    if rng.random() < 0.5:
        basis = [b * fmpq(rng.randint(-2, 2), rng.randint(1, 3)) + rng.choice([0, *MONOMIALS]) for b in basis]
    factor, rest = (np.triu([[rng.randint(-3, 3) for _ in basis] for _ in basis], k) for k in (0, 1))
    rest += rest.T
    rest += np.diag(np.abs(rest).sum(axis=1) + [rng.choice([-1, 0, 0, 0, 1, 1]) for _ in basis])
    matrix = 3 * (unit * factor.T @ factor + rest)
    weight = fmpq(rng.randint(-1, 9), rng.randint(1, 4))
    return Gram(basis, weight, triangle(matrix), fmpq(3 * unit, 4), triangle(2 * factor)), matrix


def test_an_accepted_matrix_is_psd_and_its_step_is_its_form_and_its_squares():
    rng, accepted = random.Random(0), 0
    for _ in range(400):
        gram, matrix = random_gram(rng)
        try:
            step = kernel.gram(gram)
        except ProofError:
            continue
        accepted += 1
        assert factorise(fmpq_mat(matrix.tolist())).negative_direction is None
        point = {a: Fraction(rng.randint(1, 9), rng.choice([-3, 1, 2])) for m in MONOMIALS for a in m.atoms}
        b = np.array([value(p, point) for p in gram.basis])
        assert value(step.polynomial, point) == fraction(gram.weight) * (b @ matrix.astype(object) @ b) >= 0
        listed = kernel.squares(gram)
        assert listed.polynomial == step.polynomial and listed.degree <= step.degree
    assert 100 < accepted < 300


@pytest.fixture(scope="module")
def large():
    rng, basis = np.random.default_rng(0), variables(" ".join(f"v{k}" for k in range(20)))
    rows = rng.integers(-(10**4), 10**4, (30, 20))
    matrix = rows.T @ rows
    squares = short_squares(fmpq_mat(matrix.tolist()) / 7, basis)
    assert isinstance(squares, Gram)
    claim = Polynomial.sum(fmpq(int(c), 7) * basis[i] * basis[j] for (i, j), c in np.ndenumerate(matrix))
    return Proof(squares_step(squares), claim >= 0)


def test_a_large_matrix_is_saved_as_one_and_still_reads_as_squares(large):
    text = dumps([large])
    assert [step["rule"] for step in json.loads(text)["steps"]] == ["gram"]
    again = loads_one(text)
    assert (again.claim, again.degree) == (large.claim, 2)
    assert "squares" in again.explain()
    assert again.substitute(v0="v1^2").degree == 4


def test_a_saved_matrix_still_opens():
    assert str(sosproof.check(Path(__file__).with_name("version_2_gram.json")).claim) == "x^2 + y^2 >= x*y"


def test_a_damaged_matrix_is_rejected_or_still_true(large):
    rng, rejected = random.Random(1), 0
    for _ in range(60):
        document = json.loads(dumps([large]))
        step = document["steps"][0]
        row = rng.choice(step[rng.choice(["matrix", "factor"])])
        row[rng.randrange(len(row))] = rng.choice([0, -row[0], row[-1] + 1, 1.5, "1", None, [1], 10**30])
        try:
            assert loads_one(json.dumps(document)).root.polynomial == large.claim.polynomial
        except ProofError:
            rejected += 1
    assert rejected > 40


@pytest.mark.parametrize("change", [{"weight": -1}, {"unit": -1}, {"matrix": [[1, 2], [1]]}])
def test_no_sign_can_be_turned(change):
    gram = Gram([x, y], ONE, [[1, 0], [1]], ONE, [[0, 0], [0]])
    with pytest.raises(ProofError, match="gram"):
        kernel.gram(replace(gram, **change))


@pytest.mark.parametrize("rows", [[], [[1, 0], [0, 1]], [[1], [1]], [[1, 0]]])
def test_a_matrix_of_the_wrong_shape_is_named(rows):
    with pytest.raises(InputError, match="the matrix is not a triangle"):
        Gram([x, y], ONE, rows, ONE, [[0, 0], [0]])


def test_a_short_step_with_a_vast_conclusion_is_refused():
    wide = Polynomial.sum(variables(" ".join(f"v{k}" for k in range(5000))))
    with pytest.raises(LimitError):
        kernel.gram(Gram([wide], ONE, [[1]], ONE, [[1]]))
