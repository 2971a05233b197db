"""Smaller blocks from a program's structure: correlative sparsity, term sparsity and idle rows."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from itertools import combinations, count

import networkx as nx
import numpy as np
from networkx.algorithms.approximation import treewidth_min_degree
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sosproof.algebra import Atom, Polynomial, Variable
from sosproof.moments.assembly import Assembly
from sosproof.moments.parts import Block, Condition, Multiples, Products
from sosproof.sdp import triangle
from sosproof.sdp.program import Integers

_FEWEST_FOR_CLIQUES, _LARGEST_SHARE = 8, 0.7  # fewer variables, or a larger clique, save little time


def chordal_cliques(
    variables: Sequence[Variable], groups: Iterable[Collection[Atom]]
) -> list[list[Variable]]:
    """The maximal cliques of a chordal extension of the graph that joins the variables of each group."""
    place: dict[Atom, int] = {v: k for k, v in enumerate(variables)}
    graph = nx.empty_graph(len(variables))
    for group in {frozenset(group) for group in groups}:
        graph.add_edges_from(combinations([place[v] for v in group], 2))
    _, tree = treewidth_min_degree(graph)
    walk = nx.dfs_preorder_nodes(tree, min(tree, key=sorted))  # keeps overlapping cliques close together
    return [
        [variables[k] for k in sorted(bag)] for bag in walk if not any(bag < other for other in tree[bag])
    ]


def worthwhile_cliques(
    variables: Sequence[Variable], target: Polynomial, constraints: Iterable[Polynomial]
) -> list[list[Variable]]:
    """Those of the terms and constraints, or just one if the gain is not worth a weaker relaxation."""
    if len(variables) >= _FEWEST_FOR_CLIQUES:
        groups = [*([v for v, _ in m] for m in target.terms), *(p.atoms for p in constraints)]
        cliques = chordal_cliques(variables, [set(variables).intersection(group) for group in groups])
        if max(map(len, cliques)) <= _LARGEST_SHARE * len(variables):
            return cliques
    return [list(variables)]


def split_by_terms(assembly: Assembly, wanted: Integers, rounds: int | None) -> list[Condition] | None:
    """Split each block into the components that the terms of the objective and constraints connect.

    Each round adds the moments of the last one's blocks to those terms. Once no block grows, the dropped
    entries can all be zero, so the bound is that of the whole program. This is Wang, Magron and Lasserre's
    TSSOS. The result is None if nothing splits.
    """
    pattern = abs(assembly.matrix)
    support = np.isin(np.arange(pattern.shape[1]), wanted)
    in_use = np.ones(pattern.shape[0], dtype=bool)
    for part, rows in zip(assembly.parts, assembly.rows, strict=True):
        if isinstance(part, Block):
            in_use[rows] = np.equal(*triangle(part.order)[:2])
        elif isinstance(part, Multiples):
            in_use[rows] = [m.is_constant for m in part.multipliers]
    for done in count(1):
        support |= pattern.T @ in_use > 0
        touched, before = pattern @ support > 0, in_use.copy()
        parts: list[Condition] = []
        for part, rows in zip(assembly.parts, assembly.rows, strict=True):
            if isinstance(part, Block):
                upper, lower, _ = triangle(part.order)
                edges = upper[touched[rows]], lower[touched[rows]]
                graph = sparse.coo_array((np.ones(len(edges[0])), edges), (part.order, part.order))
                number, labels = connected_components(graph, directed=False)
                in_use[rows] = labels[upper] == labels[lower]
                parts += [part.restricted(np.flatnonzero(labels == k).tolist()) for k in range(number)]
            elif isinstance(part, Multiples):
                in_use[rows] = touched[rows]
                parts.append(part.restricted(np.flatnonzero(touched[rows]).tolist()))
            else:
                parts.append(part)
        if done == rounds or np.array_equal(before, in_use):
            break
    return None if in_use.all() else parts


def without_idle_rows(assembly: Assembly, wanted: Integers) -> list[Condition] | None:
    """The parts without the elements whose weight is zero in every certificate; None if there are none.

    If a moment that is not `wanted` occurs only on diagonals, and with one sign, nothing can cancel it.
    This diagonal test of Löfberg's leaves no monomial outside half the Newton polytope.
    """
    matrix = assembly.matrix
    first, second = np.full((2, matrix.shape[0]), -1)  # the elements that a row belongs to; -1 always stays
    elements: dict[Condition, range] = {}
    total = 0
    for part, rows in zip(assembly.parts, assembly.rows, strict=True):
        if isinstance(part, Block | Products):
            size = part.order if isinstance(part, Block) else part.count
            upper, lower = (
                triangle(size)[:2] if isinstance(part, Block) else (np.arange(size), np.arange(size))
            )
            first[rows], second[rows] = total + upper, total + lower
            elements[part] = range(total, total + size)
            total += size
    diagonal = (first == second) & (first >= 0)
    positive, negative = (matrix > 0).astype(float), (matrix < 0).astype(float)
    pattern, free = positive + negative, ~np.isin(np.arange(matrix.shape[1]), wanted)
    kept = np.ones(total + 1, dtype=bool)
    while True:
        alive = kept[first] & kept[second]
        one_sign = (positive.T @ alive == 0) | (negative.T @ alive == 0)
        lonely = free & one_sign & (pattern.T @ (alive & ~diagonal) == 0)
        idle = alive & diagonal & (pattern @ lonely > 0)
        if not idle.any():
            break
        kept[first[idle]] = False
    if kept.all():
        return None
    parts: list[Condition] = []
    for part in assembly.parts:
        if not isinstance(part, Block | Products):
            parts.append(part)
        elif chosen := np.flatnonzero(kept[elements[part]]).tolist():
            parts.append(part.restricted(chosen))
    return parts
