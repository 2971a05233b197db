"""The clustering lemmas on two clusters of three points, from the paper's constraints (2.1) to (2.6)."""

from typing import Any, NamedTuple

from flint import fmpq, fmpq_poly

from sosproof import kernel, rules
from sosproof.algebra import evaluate
from sosproof.certificates.build.drafting import Draft, for_all_at, have, use
from sosproof.certificates.build.instances import columns, on_data
from sosproof.certificates.build.mixtures import clustering_lemmas
from sosproof.certificates.build.notation import matrix, mean, points, sample, upper, vector
from sosproof.certificates.build.systems import parameters
from sosproof.certificates.build.witnesses import homogenised, nonnegative_form
from sosproof.kernel import Step
from sosproof.proof import Proof
from sosproof.rules.derived import square
from sosproof.rules.terms import Term

LINE = [(-1,), (0,), (1,), (99,), (100,), (101,)]
PLANE = [(-1, 0), (0, 1), (1, 0), (-100, 5), (0, 6), (100, 5)]
_MEMBERS = {"c": [1, 1, 1, 0, 0, 0], "d": [0, 0, 0, 1, 1, 1]}
_X, _W = fmpq_poly([0, 1]), sample("w")


class _Constants(NamedTuple):
    """Numbers at which each true cluster satisfies the system. The witness takes f/V, and has degree s/2."""

    s: int
    witness: fmpq_poly
    delta: fmpq
    gamma: fmpq
    variance: int
    hypercontractive: fmpq
    subgaussian: int


_ON_A_LINE = _Constants(
    4, (1 - 4 * _X / 3) * (1 - _X / 3) * 11 / 10, fmpq(1, 3), fmpq(5, 12), 5, fmpq(5, 2), 40
)
_IN_THE_PLANE = _Constants(2, (1 - 4 * _X / 9) * 11 / 10, fmpq(1, 2), fmpq(7, 10), 6, fmpq(0), 5)


def mean_separation_instance() -> Proof:
    system = _System(1, _ON_A_LINE)
    lemma = clustering_lemmas(4)["mean_separation_two_clusters"]
    step = system.apply(lemma, mu=0, nu=100, Delta=120, sigma=fmpq(2, 3))
    bound = fmpq(18**4 * 40**2) / (fmpq(1, 2) - _ON_A_LINE.gamma) / 40**8
    shares = (2 * mean(_W * sample("c", 0))) * (2 * mean(_W * sample("d", 0)))
    claim = shares <= bound
    return on_data(
        system.draft.theorem("", "", have("apart", claim, step * (bound / (18**4 * 40**2)))),
        len(LINE),
        {**columns("x", LINE), **_MEMBERS},
        "mean_separation_instance",
        "No solution meets both of two distant clusters of three points on a line. "
        "Source: Bakshi and Kothari 2020, (2.1) to (2.6) and Lemma 2.3.14, at s = 4.",
    )


def spectral_separation_instance() -> Proof:
    system, lemmas, constants = _System(2, _IN_THE_PLANE), clustering_lemmas(2), _IN_THE_PLANE
    narrow = system.apply(lemmas["variance_upper_bound"], sigma=fmpq(2, 3))

    a, sigma = [points("x", 2, 0, index)[0] for index in "ijkl"], fmpq(2 + 2 * 100**2, 3)
    p, covered = system.witness((a[0] - a[1] - a[2] + a[3]) ** 2, Term(2 * sigma))
    members = (sample(name, 0, index) for name, index in zip("ccdd", "ijkl", strict=True))
    level = mean(Term.product([16, *members, p**2]), "ijkl").polynomial / (2 * sigma) ** constants.s
    gamma = evaluate(level, {**columns("x", PLANE), **_MEMBERS})
    wide = system.apply(lemmas["variance_lower_bound"], covered, p=p, sigma=sigma, gamma=gamma)
    return on_data(
        system.draft.theorem("", "", narrow, wide),
        len(PLANE),
        {**columns("x", PLANE), **_MEMBERS},
        "spectral_separation_instance",
        "Both variance bounds along the first axis, for a narrow and a wide triangle in the plane. "
        "Source: Bakshi and Kothari 2020, (2.1) to (2.6) and Lemmas 2.3.7 and 2.3.6, at s = 2.",
    )


def _pairs(term: Term) -> Term:
    return 4 * mean(_W * sample("w", 1, "j") * term, "ij")


class _System:
    """The constraints on a subset w of half of the points, and what they give along the first axis."""

    def __init__(self, d: int, constants: _Constants) -> None:
        self.constants, self.draft, s = constants, Draft(), constants.s
        indicator = self.draft.equate("indicator", _W**2, _W)
        size = self.draft.equate("size", 2 * mean(_W), 1)
        _, sigma, root, moments, squares = parameters(self.draft, "x", d, 0, share=2 * _W)
        averages = [*moments, (mean(_W), size)]
        apart = points("x", d, 0) - points("x", d, 0, "j")
        v, q = vector("v", d), matrix("Q", d, symmetric=True)
        witness, _ = self.witness((apart @ v) ** 2 / 2, sigma.form(v))
        light = _pairs(witness**2) <= Term(constants.gamma) * sigma.form(v) ** s
        anti = for_all_at(self.draft.assume("anti", light, for_all=v), v, [1, *[0] * (d - 1)])
        centred = q.form(apart) - _pairs(q.form(apart))
        frobenius = (root @ (q @ root)).flat.norm
        bounded = self.draft.assume("bounded", _pairs(centred**2) <= constants.variance * frobenius, q.flat)

        # At Q = v*v^T/2 the quadratic form is f, and its mean is V.
        axis = [fmpq(place == (0, 0), 2) for place in upper(d)]
        f, self.variance = apart[0] ** 2 / 2, sigma[0][0]
        deviation, ceiling = f - _pairs(f), Term(fmpq(constants.variance, 4)) * self.variance**2
        at_axis = for_all_at(bounded, q.upper, axis)
        moment = have("second", _pairs(deviation**2) <= ceiling, at_axis, modulo=squares)
        chosen = have("chosen", _W >= 0, square(_W.polynomial), modulo=[(_W**2, indicator)])
        both = chosen * kernel.rename(chosen, {"i": "j"})

        def over_pairs(step: Step) -> Step:
            return kernel.average(kernel.average(both * step, "j")) * 4

        if s == 4:
            higher = _pairs(centred**4) <= Term(constants.hypercontractive) * _pairs(centred**2) ** 2
            hypercontractive = self.draft.assume("hypercontractive", higher, q.flat)
            sign = over_pairs(square(deviation.polynomial))
            raised = rules.power(_pairs(deviation**2), ceiling, 2, given=[sign, moment])
            moment = for_all_at(hypercontractive, q.upper, axis) + raised * constants.hypercontractive
        split = over_pairs(rules.triangle(s, deviation, _pairs(f)))
        tails = _pairs(f**s) <= constants.subgaussian * self.variance**s
        subgaussian = have("subgaussian", tails, split, moment * 2 ** (s - 1), modulo=averages)
        positive = have("variance", self.variance >= 0, root[0].norm_sign, modulo=squares)
        self.q, covered = self.witness(f, self.variance)
        self.facts = [indicator, size, anti, subgaussian, positive, covered]

    def witness(self, f: Term, variance: Term) -> tuple[Term, Step]:
        """q, and `f^s + delta^(2s)*q^2 >= delta^(2s)*V^s`."""
        s, p, delta = self.constants[:3]
        gap = _X**s + delta ** (2 * s) * (p**2 - 1)
        return homogenised(p.coeffs(), f, variance, s // 2), nonnegative_form(gap, f, variance)

    def apply(self, lemma: Proof, *facts: Step, **terms: Any) -> Step:
        constants = self.constants
        shared = {"a": sample("x1", 0), "V": self.variance, "q": self.q, "K": 2, "C": constants.subgaussian}
        shared |= {"delta": constants.delta, "gamma": constants.gamma}
        present = {v.name for v in lemma.variables}
        terms = {name: term for name, term in (shared | terms).items() if name in present}
        return use(lemma, terms, [*self.facts, *facts], inline=True)
