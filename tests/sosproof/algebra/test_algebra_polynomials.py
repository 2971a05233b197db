import pickle
import random
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq

from sosproof.algebra import (
    InputError,
    Polynomial,
    average,
    evaluate,
    gram,
    matrix,
    samples,
    substitute,
    variables,
    vector,
)
from sosproof.algebra.gram import expand_squares
from sosproof.algebra.system import polynomial, relation

UNKNOWNS = variables("a b c")


def random_polynomial(rng, terms):
    monomials = (np.prod([v ** rng.randrange(3) for v in UNKNOWNS]) for _ in range(terms))
    return Polynomial.sum(Fraction(rng.randint(-9, 9), rng.randint(1, 4)) * m for m in monomials)


@pytest.mark.parametrize("terms", [1, 3, 40], ids=["monomials", "term by term", "through FLINT"])
def test_arithmetic_commutes_with_evaluation(terms):
    rng = random.Random(terms)
    for _ in range(10):
        p, q = random_polynomial(rng, terms), random_polynomial(rng, terms)
        point = {name: Fraction(rng.randint(-9, 9), 7) for name in "abc"}
        u, v = evaluate(p, point), evaluate(q, point)
        assert p.equals(u).holds(point) and not (p > u).holds(point)
        assert evaluate(p * q - p**3 + q / 2, point) == u * v - u**3 + v / 2


@pytest.mark.parametrize("terms", [0, 1, 2, 4], ids=["zero", "a scaling", "two terms", "four terms"])
def test_substitution_commutes_with_evaluation(terms):
    rng = random.Random(terms)
    for _ in range(10):
        p = random_polynomial(rng, rng.choice([0, 1, 30]))
        images = {
            min(v.symbols): random_polynomial(rng, terms) for v in rng.sample(UNKNOWNS, rng.randint(1, 3))
        }
        point = {name: Fraction(rng.randint(-9, 9), 7) for name in "abc"}
        moved = point | {v.name: evaluate(image, point) for v, image in images.items()}
        assert evaluate(substitute(p, images), point) == evaluate(p, moved)


@pytest.mark.parametrize("count", [1, 12])
def test_squares_expand_the_same_by_every_route(count):
    rng = random.Random(count)
    squares = [(fmpq(rng.randint(0, 5), 3), random_polynomial(rng, n)) for n in (2, 40) for _ in range(count)]
    assert expand_squares(squares) == Polynomial.sum(w * q * q for w, q in squares)


def test_a_float_is_the_decimal_that_it_prints_as():
    assert Polynomial.of(0.1) == Polynomial.of(np.float64(0.1)) == Fraction(1, 10)
    with pytest.raises(InputError, match="finite"):
        Polynomial.of(float("nan"))


def test_vectors_and_matrices():
    v, A = vector("v", 2), matrix("A", 2, symmetric=True)
    assert v @ A @ v == polynomial("A_0_0*v_0^2 + 2*A_0_1*v_0*v_1 + A_1_1*v_1^2")
    assert np.array([2, 0.5]) @ v == polynomial("2*v[0] + v[1]/2")
    assert matrix("B", 2, 3).shape == (2, 3)


def test_evaluation_on_a_sample():
    (f,) = samples("f")
    assert evaluate(average(f**2) - average(f) ** 2, {"f": [1, 3]}) == 1
    assert relation("f >= E[f] - 1").holds({"f": [1, 3]})
    assert not relation("f >= E[f]").holds({"f": [1, 3]})
    with pytest.raises(InputError, match="different lengths"):
        relation("E[f*g] >= 0").holds({"f": [1], "g": [1, 2]})


def test_pickling():
    p = polynomial("E_i[E_j[k[i,j]]^2] + sqrt(x)/y", variables={"y": "param"})
    assert pickle.loads(pickle.dumps(p)) == p


@pytest.mark.parametrize("words", [10, 200, 10**6])
def test_squares_expand_alike_in_pieces_of_any_size(words, monkeypatch):
    monkeypatch.setattr(gram, "WORDS_AT_ONCE", words)
    rng, (t,) = random.Random(0), variables("t")
    squares = [
        (fmpq(1, 10**30 + k), sum(fmpq(rng.randint(1, 9), rng.randint(1, 9)) * t**e for e in range(9)))
        for k in range(12)
    ]
    assert gram.expand_squares(squares) == sum(w * q * q for w, q in squares)
