"""Applying a theorem: terms for its variables, and facts for its hypotheses."""

from collections.abc import Iterator
from itertools import islice, permutations

from sosproof import kernel
from sosproof.algebra import Expression, Hypothesis, Polynomial, Variable
from sosproof.algebra.scope import Scope
from sosproof.kernel import Step
from sosproof.language.diagnostics import Failure, suggestion
from sosproof.language.facts import Use
from sosproof.proof import Proof
from sosproof.rules import MissingFact, combination, linear
from sosproof.rules.composition import at_written_terms
from sosproof.rules.rebuilding import applied, at_terms

_MOST_ORDERS = 24  # every order of four bound variables


def apply_theorem(theorem: Proof, use: Use, scope: Scope) -> list[Step]:
    written = _terms(theorem, use, scope)
    terms = {v: term for v, e in written.items() if (term := e.polynomial()) != Polynomial.of(v)}
    claims = [at_written_terms(claim, written) for claim in theorem.claims]
    results = list(zip(theorem.roots, claims, strict=True))
    if use.claim is not None:  # one conclusion may need fewer hypotheses than all do
        enough = [pair for pair in results if combination(use.claim, [kernel.assume(pair[1])])]
        results = enough[:1] or results
    supplied = {
        h: _supply(h, written, use) for h in theorem.hypotheses if any(h in r.hypotheses for r, _ in results)
    }
    steps = []
    for root, claim in results:
        proofs = [proof for h, proof in supplied.items() if h in root.hypotheses]
        steps.append(kernel.note(applied(root, terms, proofs), *proofs, name=theorem.name, shown=claim))
    return steps


def _terms(theorem: Proof, use: Use, scope: Scope) -> dict[Variable, Expression]:
    variables = {v.name: v for v in theorem.variables}
    if not use.has_only_named_terms:
        form = f"{use.rule}({', '.join(f'{name} = ...' for name in variables)})"
        raise use.misused("a theorem takes terms by the names of its variables", form)
    for name in use.named.keys() - variables:
        hint = suggestion(name, variables) or f"; it has {', '.join(variables) or 'none'}"
        raise Failure(f"{use.rule} has no variable {name}{hint}", use.span)
    free = {v for claim in theorem.claims for v in claim.symbols}
    free |= {v for h in theorem.hypotheses for v in h.relation.symbols - h.for_all}
    written = {}
    for name, v in variables.items():
        if name in use.named or (v in free and name in scope.abbreviations):
            written[v] = use.named[name] if name in use.named else scope.abbreviations[name]
        elif v in free and name in scope.variables:
            written[v] = Expression("variable", value=scope.variables[name])
        elif v in free:
            raise Failure(
                f"{use.rule} has a variable {name}: give it a term, as in {use.rule}({name} = ...)", use.span
            )
    return written


def _supply(h: Hypothesis, written: dict[Variable, Expression], use: Use) -> Step:
    needed = at_written_terms(h.relation, {v: e for v, e in written.items() if v not in h.for_all})
    for steps in _readings(h, use):
        if step := linear(needed, steps):
            return step
    raise MissingFact(use.rule, needed)


def _readings(h: Hypothesis, use: Use) -> Iterator[list[Step]]:
    """The facts; then each 'for all' fact with its bound variables renamed to those of the hypothesis."""
    yield use.steps
    for fact in use.facts:
        if h.for_all and len(fact.for_all) == len(h.for_all):
            for order in islice(permutations(sorted(h.for_all)), _MOST_ORDERS):
                terms = {v: Polynomial.of(new) for v, new in zip(sorted(fact.for_all), order, strict=True)}
                yield [at_terms(fact.step, terms), *(step for step in use.steps if step is not fact.step)]
