"""The standard relaxation of a constraint system at one degree, dense or sparse."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from sosproof.algebra import Atom, Hypothesis, InputError, Polynomial, Variable
from sosproof.algebra.expression import natural_order
from sosproof.algebra.numbers import whole_number
from sosproof.algebra.system import read
from sosproof.kernel.messages import brief
from sosproof.moments.objective import Objective
from sosproof.moments.program import MomentProgram
from sosproof.moments.quantifier import ForAll
from sosproof.moments.reading import Names
from sosproof.moments.reduction import monomial_counts, monomials
from sosproof.moments.size import ProgramSize
from sosproof.moments.sparsity import chordal_cliques

_SPARSITY = (None, "correlative", "term", "both")


def relaxation(
    constraints: Any = (),
    degree: int | None = None,
    minimize: Any = None,
    maximize: Any = None,
    *,
    expectations: Any = (),
    psd: Sequence[Any] = (),
    products: int | None = None,
    sparsity: str | None = None,
    term_rounds: int | None = None,
    cliques: Sequence[Any] | None = None,
    variables: Any = (),
    scaling: Any = None,
) -> MomentProgram:
    """The program whose solutions are the pseudo-distributions of this degree that satisfy the constraints.

    The degree is by default the least even one that covers the input. `expectations` constrain
    pseudo-expectations only, and `psd` lists polynomial matrices that are PSD at every point. `products`,
    `sparsity`, `term_rounds` and `cliques` give a smaller program, which may be weaker. `scaling` is
    "auto", or maps variables to their centre and radius; it changes only the accuracy.
    """
    if minimize is not None and maximize is not None:
        raise InputError("give minimize or maximize, not both")
    if sparsity not in _SPARSITY:
        raise InputError(f"sparsity is {sparsity!r}; it can be {', '.join(map(repr, _SPARSITY))}")
    aim = minimize if maximize is None else maximize
    names = Names()
    names.listed_variables(variables)
    written = [] if aim is None or isinstance(aim, Objective) else [aim]
    if isinstance(aim, list | tuple | np.ndarray):
        raise InputError("the objective must be one polynomial; norm, squared_norm and largest take several")
    reading = read(assume=constraints, terms=written, variables=names.known)
    hypotheses = names.hypotheses(reading.system)
    objective = Objective.of(reading.terms[0].polynomial() if written else aim or 0, names)
    names.learn(set(reading.variables).difference(*(h.for_all for h in hypotheses)))
    averages = names.hypotheses(expectations)
    if any(h.for_all for h in averages):
        raise InputError("a 'for all' constraint belongs among the constraints, not the expectations")
    averaged = [h.relation.polynomial for h in averages]
    matrices = [names.array(matrix) for matrix in psd]
    if matrices and all(matrix.ndim < 2 for matrix in matrices):  # one matrix, not a list of them
        matrices = [names.array(psd)]

    needs = [(_free_degree(h), h) for h in (*hypotheses, *averages)]
    demands: list[tuple[int, object]] = [*needs, (_objective_degree(objective), "the objective")]
    demands += [(_highest(matrix.flat), "a PSD matrix") for matrix in matrices]
    needed, culprit = max(demands, key=lambda demand: demand[0])
    degree = max(2, needed + needed % 2) if degree is None else whole_number("degree", degree, 1)
    if needed > degree:
        raise InputError(f"{brief(culprit, 120)} has degree {needed}, which is more than degree={degree}")

    scopes = [h.free_symbols for h in hypotheses]
    matrix_scopes = [frozenset().union(*(p.atoms for p in matrix.flat)) for matrix in matrices]
    groups: list[Sequence[Variable]] = [names.variables]
    if cliques is not None:
        groups = [names.listed_variables(clique) for clique in cliques]
    elif sparsity in ("correlative", "both"):
        links = _linked(objective, averaged)
        groups = [*chordal_cliques(names.variables, [*scopes, *matrix_scopes, *links])]

    is_automatic = isinstance(scaling, str) and scaling == "auto"
    rewriting = _safe_to_rewrite(hypotheses, groups)
    program = MomentProgram(hypotheses, rewriting, names.variables, None if is_automatic else scaling)
    program.degree = degree
    if sparsity in ("term", "both"):
        program.term_sparsity = True if term_rounds is None else whole_number("term_rounds", term_rounds, 1)
    for group in groups:
        program.add_clique(group, degree, products)
    program.add_expectations(averages)

    def localizing_basis(scope: Collection[Atom], used: int) -> tuple[Polynomial, ...]:
        group = next((group for group in groups if set(group).issuperset(scope)), [])
        half, caps = (degree - used) // 2, program.reduction.caps(group)
        ProgramSize(blocks={monomial_counts(group, half, caps)[-1]: 1}).require_within(None)
        return tuple(map(program.frame.outward, monomials(group, half, caps)))

    for matrix, scope in zip(matrices, matrix_scopes, strict=True):
        program.add_psd(matrix, localizing_basis(scope, _highest(matrix.flat)))
    for h in hypotheses:
        if h.for_all:
            basis = localizing_basis(h.free_symbols, _free_degree(h))
            program.add_sos(h.relation.polynomial, sorted(h.for_all, key=natural_order), basis)
    (program.minimize if maximize is None else program.maximize)(objective)
    return program.in_frame(program.guessed_frame()) if is_automatic else program


def _highest(polynomials: Any) -> int:
    return max((p.total_degree for p in polynomials), default=0)


def _free_degree(h: Hypothesis) -> int:
    p = h.relation.polynomial
    return ForAll(p, tuple(h.for_all)).degree if h.for_all else p.total_degree


def _objective_degree(objective: Objective) -> int:
    forms = (_highest(form.left) + _highest(form.right) for form in objective.forms)
    return max([_highest(objective.ingredients()), *forms])


def _linked(objective: Objective, others: Sequence[Polynomial]) -> Iterator[Collection[Atom]]:
    """The variables of each term whose moment the program needs."""
    for p in (*objective.ingredients(), *others):
        yield from ([v for v, _ in m] for m in p.terms)
    for form in objective.forms:
        yield from (form.left[i].atoms | form.right[j].atoms for i, j in np.argwhere(form.matrix))


def _safe_to_rewrite(
    hypotheses: Sequence[Hypothesis], groups: Sequence[Sequence[Variable]]
) -> list[Hypothesis]:
    """The equalities whose rewriting cannot carry a monomial out of its clique."""
    homes = defaultdict(list)
    for k, group in enumerate(groups):
        for v in group:
            homes[v].append(k)
    return [
        h
        for h in hypotheses
        if h.relation.kind == "==" and not h.for_all and len({tuple(homes[v]) for v in h.free_symbols}) == 1
    ]
