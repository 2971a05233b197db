"""Checking one written theorem, step by step. After a failed step, the rest is checked as if it held."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sosproof import kernel
from sosproof.algebra import Hypothesis, InputError, LimitError, ProofError
from sosproof.algebra.allowance import check_allowances
from sosproof.algebra.errors import Exhausted
from sosproof.algebra.syntax import Node
from sosproof.kernel import Step
from sosproof.kernel.messages import brief
from sosproof.language.diagnostics import Diagnostic, Failure, Skipped, diagnosed, suggestion
from sosproof.language.facts import Fact, Use, supposed_by
from sosproof.language.justifications import JUSTIFICATIONS, DoesNotFollow, listing
from sosproof.language.lemmas import apply_theorem
from sosproof.language.names import Names
from sosproof.language.references import References
from sosproof.language.report import StepReport, TheoremReport
from sosproof.language.searching import Searcher
from sosproof.language.statements import Statement
from sosproof.proof import Proof
from sosproof.rules import MissingFact, combination
from sosproof.rules.derived import suppose

Theorems = Mapping[str, Sequence[Proof | None]]  # None for one that is not proved; several if imports clash
_LABELLED = ("assume", "suppose", "have", "show")


@dataclass
class _Entry:
    """A hypothesis or step that has been read."""

    statement: Statement
    facts: list[Fact]
    uses: list[str] = field(default_factory=list)
    rule: str = ""


class TheoremChecker:
    def __init__(self, name: str, names: Names, theorems: Theorems, searcher: Searcher) -> None:
        self.name, self.names, self.theorems, self.searcher = name, names, theorems, searcher
        self.known: dict[str, list[Fact] | None] = {}
        self.lines: dict[str, int] = {}
        self.entries: list[_Entry] = []
        self.hypotheses: list[Fact] = []
        self.diagnostics: list[Diagnostic] = []
        self.descriptions: list[str] = []
        self.sound = True  # until a statement fails, or is skipped
        self.is_exhausted = False  # time or memory has run out, so nothing more is checked

    def check(self, header: Statement, body: Sequence[Statement]) -> TheoremReport:
        self.lines = {s.label: s.span.line for s in reversed(body) if s.keyword in _LABELLED and s.label}
        for statement in body:
            try:
                check_allowances()
                self._statement(statement)
            except Exhausted as error:
                self._record(error, statement)
                break
            except (Failure, Skipped, ProofError, InputError, RecursionError) as error:
                self._record(error, statement)
                if statement.keyword not in ("let", "real", "param", "sample", "data") and statement.label:
                    self.known.setdefault(statement.label, None)
        report = TheoremReport(self.name, header.span.line)
        try:
            if not any(statement.keyword == "show" for statement in body) and self.sound:
                raise Failure("nothing is shown: a theorem ends with `show RELATION by RULE`")
            if self.sound:
                self._finish(report, "\n".join(self.descriptions) or header.comment_above)
        except (Failure, ProofError, InputError, Exhausted) as error:
            self._record(error, header)
        return report

    def _record(self, error: Exception, statement: Statement) -> None:
        self.sound = False
        self.is_exhausted |= isinstance(error, Exhausted)
        if not isinstance(error, Skipped):
            step = (statement.label or "show") if statement.keyword in ("have", "show") else ""
            self.diagnostics.append(diagnosed(error, statement.span, self.name, step))

    def _statement(self, statement: Statement) -> None:
        if statement.keyword == '"':
            self.descriptions.append(statement.description)
            return
        tree = statement.parse()
        if tree.data == "declaration":
            self.names.declare(statement, tree)
        elif tree.data == "let":
            self.names.abbreviate(statement, tree)
        elif statement.label in self.known:
            message = f"the label {statement.label} is taken, on line {self.lines.get(statement.label)}"
            raise Failure(message, statement.place(tree.children[1]))
        else:
            claims = self.names.relations(statement.place(tree.children[2]))
            entry = (
                self._step(statement, tree, claims)
                if tree.data == "step"
                else self._assume(statement, claims)
            )
            self.entries.append(entry)
            if statement.label:
                self.known[statement.label] = entry.facts

    def _assume(self, statement: Statement, stated: list[Hypothesis]) -> _Entry:
        label = statement.label
        if statement.keyword == "assume":
            facts = [Fact(kernel.note(kernel.assume(h), label=label), label, h.for_all) for h in stated]
            self.hypotheses += facts
        elif any(h.for_all for h in stated):
            raise Failure("a supposition cannot be 'for all'")
        else:
            steps = [kernel.note(suppose(h.relation), label=label) for h in stated]
            facts = [Fact(step, label, supposed=frozenset({step.conclusion})) for step in steps]
        return _Entry(statement, facts)

    def _step(self, statement: Statement, tree: Node, claims: list[Hypothesis]) -> _Entry:
        _, _, formula, rule, arguments, sources = tree.children
        references = References(statement, self.names, self.known, self.lines, self._run)
        entry, label = _Entry(statement, [], rule=str(rule)), statement.label
        try:
            use = references.use(rule, arguments)
            use.facts = [
                fact for node in (sources.children if sources else ()) for fact in references.facts(node)
            ]
            for claim in claims:
                use.claim = claim.relation
                step = self._justified(use, claim)
                inputs, name = dict.fromkeys(use.steps), brief(use.span.words, 120)
                step = kernel.note(step, *inputs, name=name, label=label, shown=claim.relation)
                entry.facts.append(Fact(step, label, claim.for_all, supposed_by(use.facts) - use.closed))
        except (Failure, Skipped, ProofError, InputError) as error:
            if isinstance(error, Failure) and error.span is None:
                error.span = statement.place(formula)
            self._record(error, statement)
            named = [fact for used in references.labels for fact in self.known[used] or ()]
            supposed = frozenset() if rule in ("cases", "contradiction") else supposed_by(named)
            entry.facts = [Fact(kernel.assume(claim), label, claim.for_all, supposed) for claim in claims]
        entry.uses = list(references.labels)
        return entry

    def _justified(self, use: Use, claim: Hypothesis) -> Step:
        try:
            given = self._run(use)
            step = combination(claim.relation, given)
            if step is None:
                raise _mismatch(use, given)
        except DoesNotFollow as failure:
            self.searcher.explain(failure, use, self.hypotheses)
            raise
        for h in step.hypotheses if claim.for_all and self.sound else ():
            if shared := h.free_symbols & claim.for_all:
                raise Failure(f"{min(shared).name} is not arbitrary here: the step rests on {brief(h)}")
        return step

    def _run(self, use: Use) -> list[Step]:
        if use.rule == "sos":
            return [self.searcher.prove(use, self.hypotheses)]
        try:
            if use.rule in self.theorems and (use.named or use.rule not in JUSTIFICATIONS):
                return apply_theorem(self._theorem(use), use, self.names.scope)
            if use.rule in JUSTIFICATIONS:
                return JUSTIFICATIONS[use.rule](use)
        except LimitError:
            raise
        except InputError as error:
            raise Failure(str(error), use.span) from None
        except ProofError as error:
            details = listing(use.facts) if isinstance(error, MissingFact) else []
            kind = Failure if use.claim is None else DoesNotFollow
            raise kind(str(error), use.span, details) from None
        if use.rule == self.name:
            raise Failure(f"{use.rule} cannot be applied in its own proof", use.span)
        hint = f"; to use that fact, write `by sum from {use.rule}`" if use.rule in self.known else ""
        hint = hint or suggestion(use.rule, ["sos", *JUSTIFICATIONS, *self.theorems])
        raise Failure(f"there is no rule or earlier theorem {use.rule}{hint}", use.span)

    def _theorem(self, use: Use) -> Proof:
        theorem, *others = self.theorems[use.rule]
        if others:
            choices = " or ".join(name for name in self.theorems if name.endswith(f".{use.rule}"))
            raise Failure(f"several imports have a theorem {use.rule}; write {choices}", use.span)
        if theorem is None:
            raise Skipped
        return theorem

    def _finish(self, report: TheoremReport, description: str) -> None:
        shown = [entry for entry in self.entries if entry.statement.keyword == "show"]
        roots = [fact.step for entry in shown for fact in entry.facts]
        assumptions = list(dict.fromkeys(fact.as_hypothesis for fact in self.hypotheses))
        for entry in shown:
            left_open = (
                frozenset().union(*(fact.step.hypotheses for fact in entry.facts)).difference(assumptions)
            )
            if left_open:
                message = f"this still rests on the supposition {brief(min(map(str, left_open)))}"
                self._record(Failure(f"{message}; close it by cases or contradiction"), entry.statement)
        if not self.sound:
            return
        stated = [entry for entry in self.entries if entry.statement.keyword == "assume"]
        needed = {
            h: entry
            for entry in (*shown, *stated)
            for fact in entry.facts
            for h in fact.as_hypothesis.domains
        }
        domains = [self._defined(h, entry.statement, shown[0]) for h, entry in needed.items()]
        report.proof = Proof(roots, None, assumptions, domains, self.name, description)
        self._account(report, shown, set(report.proof.hypotheses))

    def _defined(self, needed: Hypothesis, statement: Statement, shown: _Entry) -> Step:
        for entry in self.entries:
            for fact in entry.facts:
                step = None if fact.supposed else combination(needed.relation, [fact.step])
                if step and step.holds_for_all(needed.for_all):
                    shown.uses += [entry.statement.label]
                    return step
        facts = [fact for fact in self.hypotheses if fact.step.holds_for_all(needed.for_all)]
        if needed.for_all:  # an instance of what is not yet shown to be defined may divide by zero
            facts = [fact for fact in facts if not any(h.for_all for h in fact.as_hypothesis.domains)]
        try:
            return self.searcher.prove(Use("sos", statement.span, facts=facts, claim=needed.relation), ())
        except Failure as failure:
            failure.message = f"the statement is defined only if {brief(needed)}, which is not shown"
            failure.span = statement.span
            raise

    def _account(self, report: TheoremReport, shown: list[_Entry], needed: set[Hypothesis]) -> None:
        """List the steps that the conclusions rest on, and leave a note at everything else."""
        used = {label for entry in shown for label in entry.uses}
        for entry in reversed(self.entries):
            keyword, label, span = entry.statement.keyword, entry.statement.label, entry.statement.span
            is_used = keyword == "show" or label in used
            if keyword == "assume":
                is_used = any(fact.as_hypothesis in needed for fact in entry.facts)
            if not is_used:
                what = {"assume": "hypothesis", "suppose": "supposition", "have": "step"}[keyword]
                message = f"the {what} {label} of {self.name} is not used"
                self.diagnostics.append(Diagnostic("note", span, message, self.name, label))
            elif entry.rule:
                used.update(entry.uses)
                for step in (fact.step for fact in reversed(entry.facts)):
                    row = StepReport(
                        label or "show", span.line, str(step.conclusion), entry.rule, step.degree
                    )
                    report.steps.append(row)
        report.steps.reverse()
        self.diagnostics.reverse()


def _mismatch(use: Use, given: Sequence[Step]) -> Failure:
    gives = [brief(step.conclusion) for step in given] or ["nothing"]
    details = [*(("the rule gives", text) for text in gives), ("claimed", brief(use.goal))]
    if len(given) == 1:
        left = use.goal.polynomial - given[0].polynomial
        weaker = f"none, but {given[0].kind} does not give {use.goal.kind}"
        details.append(("difference", brief(left) if left else weaker))
    return DoesNotFollow(f"the claim is not what {brief(use.span.words, 80)} gives", details=details)
