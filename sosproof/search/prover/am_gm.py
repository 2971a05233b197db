"""Weighted AM-GM: each negative term is covered by positive ones whose geometric mean it is.

A linear program shares the positive terms out, into a sum of nonnegative circuit polynomials (SONC). It needs
no squares of high degree, so it reaches many variables, where all are nonnegative, perhaps with a product
of 1, and equality would hold at all ones.
"""

from collections import Counter
from functools import partial

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof import kernel
from sosproof.algebra import Call, Monomial, Polynomial, Variable
from sosproof.kernel import Step
from sosproof.rules.derived import product_of, square
from sosproof.search.certificate.bases import exponents
from sosproof.search.exact.lattice import orthogonal_lattice
from sosproof.search.exact.rewriting import defined, monomial_sign, plus_terms, vanishing
from sosproof.search.reductions.goal import Goal
from sosproof.search.reductions.radicals import take_roots

_MOST_PAIRS = 4000  # of a positive and a negative term; each is an unknown of the linear program
_MOST_FACTORS = 128  # in one mean; its proof has polynomials of that many times the degree
_MOST_BITS = 60  # of a coefficient; the linear program sees it as a float


def is_beyond_squares(goal: Goal) -> bool:
    degrees = [p.total_degree for p in (goal.target, *(h.polynomial for h in goal.equalities))]
    return len(goal.atoms) > 6 and max(degrees) > 4


def by_means(goal: Goal) -> Step | None:
    if not all(isinstance(a, Variable) and not a.indices and a in goal.signs for a in goal.atoms):
        return None
    units = (h for h in goal.equalities if list((h.polynomial + 1).terms.values()) == [1])
    unit = next(units, None)  # a product that is 1
    if (shares := _shares(goal, unit)) is None:
        return None

    sign = partial(monomial_sign, signs=goal.signs)
    steps = []
    for mean, weights in shares.items():
        scale = 1 / Polynomial(weights).content
        counts = {sign(m): int(w * scale) for m, w in weights.items()}
        if sum(counts.values()) > _MOST_FACTORS:
            return None
        steps.append(kernel.add([_am_gm(counts, sign(mean), unit)], [1 / scale]))
    left = goal.target - Polynomial.sum(step.polynomial for step in steps)
    proof = plus_terms(steps, left, goal.signs)
    return proof if proof and proof.conclusion.implies(goal.claim) else None


def _shares(goal: Goal, unit: Step | None) -> dict[Monomial, dict[Monomial, fmpq]] | None:
    """For each negative term, how much of each positive one covers it."""
    terms = list(goal.target.terms.items())
    positive, negative = ([k for k, (_, c) in enumerate(terms) if c * side > 0] for side in (1, -1))
    is_small = 0 < len(positive) * len(negative) <= _MOST_PAIRS and goal.target.height_bits <= _MOST_BITS
    if not is_small or sum(c for _, c in terms) < 0:
        return None
    from scipy import optimize, sparse

    places = exponents(goal.target, goal.atoms)
    if unit:  # exponents count only up to multiples of the product's
        normal = exponents(unit.polynomial + 1, goal.atoms)
        places = places @ orthogonal_lattice(normal.tolist()).T.astype(int)
    lifted = np.column_stack([np.ones(len(terms), dtype=int), places])
    # The unknowns are the shares, and then what is left of each positive term.
    cover = sparse.kron(sparse.eye(len(negative)), lifted[positive].T)
    use = sparse.kron(np.ones((1, len(negative))), sparse.eye(len(positive)))
    matrix = sparse.block_array([[cover, None], [use, sparse.eye(len(positive))]], format="csc")
    right = [-terms[k][1] * int(e) for k in negative for e in lifted[k]] + [terms[k][1] for k in positive]
    distances = [np.abs(places[i] - places[j]).sum() for j in negative for i in positive]
    found = optimize.linprog(
        distances + [0] * len(positive), A_eq=matrix, b_eq=list(map(float, right)), method="highs-ds"
    ).x
    if found is None:
        return None
    used = np.flatnonzero(found > 1e-9 * found.max())
    columns = matrix[:, used].toarray().astype(int)
    echelon, rank = fmpq_mat([[*row, c] for row, c in zip(columns.tolist(), right, strict=True)]).rref()
    if rank != len(used) or any(echelon[k, k] != 1 or echelon[k, rank] <= 0 for k in range(rank)):
        return None
    shares: dict[Monomial, dict[Monomial, fmpq]] = {}
    for k, column in enumerate(used.tolist()):
        j, i = divmod(column, len(positive))
        if j < len(negative):
            shares.setdefault(terms[negative[j]][0], {})[terms[positive[i]][0]] = echelon[k, rank]
    return shares


def _am_gm(counts: dict[Step, int], mean: Step, unit: Step | None) -> Step:
    """The sum of n terms is at least n times their geometric mean, by Cauchy's forward-backward induction.

    The mean itself fills the list up to a power of two, and then each pair gives way to its own mean.
    """
    size, inputs = sum(counts.values()), [s for s in (*counts, mean, unit) if s and s.polynomial.atoms]
    levels = max(1, (size - 1).bit_length())
    counts = Counter(counts) + Counter({mean: 2**levels - size})
    gaps, definitions = [], {}
    for level in range(levels):
        odd = [term for term, count in counts.items() if count % 2]
        counts = Counter({term: count // 2 for term, count in counts.items() if count > 1})
        for u, v in zip(odd[::2], odd[1::2], strict=True):
            call = Call("sqrt", [u.polynomial * v.polynomial])
            root, definition = defined(call, u * v)
            claim = u.polynomial + v.polynomial >= 2 * root.polynomial
            gap = take_roots(claim, u + v, square(u.polynomial - v.polynomial), definition)
            gaps.append(kernel.add([gap], [2**level]))
            counts[root] += 1
            definitions[call] = definition
    (last,) = counts
    powers = [product_of([last] * 2**k) for k in range(levels)]
    top = last.polynomial**2**levels - mean.polynomial**2**levels
    step = vanishing(top, definitions, unit)
    for k in reversed(range(levels)):
        step = take_roots(powers[k].polynomial >= mean.polynomial**2**k, powers[k], step, step)
    return kernel.note(kernel.add([*gaps, kernel.add([step], [2**levels])]), *inputs, name="AM-GM")
