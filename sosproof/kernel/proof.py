"""A finished proof: a statement, and steps that the kernel has matched against it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sosproof.algebra import Hypothesis, ProofError, Relation, Variable
from sosproof.algebra.expression import natural_order
from sosproof.algebra.files import PathLike, write_atomically
from sosproof.kernel import degree
from sosproof.kernel.messages import as_word, brief
from sosproof.kernel.primitives import require_implies
from sosproof.kernel.step import Step, steps_under

if TYPE_CHECKING:
    import networkx


class Proof:
    """A theorem with its proof: wherever the `assumptions` hold, all `claims` are defined and true.

    `roots` has a step for each claim, and `domains` one for each denominator and radicand in the statement.
    Left out, the claims and assumptions are those of the steps.
    """

    def __init__(
        self,
        roots: Step | Sequence[Step],
        claims: Relation | Sequence[Relation] | None = None,
        assumptions: Iterable[Hypothesis | Relation] | None = None,
        domains: Sequence[Step] = (),
        name: str = "",
        comment: str = "",
    ) -> None:
        self.roots = (roots,) if isinstance(roots, Step) else tuple(roots)
        self.domains, self.name, self.comment = tuple(domains), name, comment
        if claims is None:
            claims = [root.conclusion for root in self.roots]
        self.claims = (claims,) if isinstance(claims, Relation) else tuple(claims)
        used = frozenset().union(*(step.hypotheses for step in (*self.roots, *self.domains)))
        stated = sorted(used, key=str) if assumptions is None else assumptions
        self.assumptions = tuple(h if isinstance(h, Hypothesis) else Hypothesis(h) for h in stated)
        self.hypotheses = tuple(h for h in self.assumptions if h in used)  # those that the proof needs
        self._check_claims(used)
        self._check_names()
        self._check_domains()

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in ("name", "comment") and (name in vars(self) or hasattr(Proof, name)):
            raise ProofError("only a proof's name and comment can be changed")
        super().__setattr__(name, value)

    def _check_claims(self, used: frozenset[Hypothesis]) -> None:
        if not self.claims or len(self.claims) != len(self.roots):
            raise ProofError("a proof needs at least one claim, and one step for each")
        for root, claim in zip(self.roots, self.claims, strict=True):
            require_implies("the claim", root.conclusion, claim)
        if unstated := used.difference(self.assumptions):
            raise ProofError(
                f"the proof rests on {brief(min(map(str, unstated)))}, which is not a hypothesis"
            )
        for h in self.assumptions:
            if h.local:
                raise ProofError(f"the case {brief(h)} is still open")

    @cached_property
    def _relations(self) -> list[Relation]:
        return [*self.claims, *(h.relation for h in self.assumptions)]

    @cached_property
    def variables(self) -> list[Variable]:
        return sorted({v for relation in self._relations for v in relation.symbols}, key=natural_order)

    def _check_names(self) -> None:
        """Otherwise the printed statement could be read as another one."""
        seen: set[str] = set()
        for v in self.variables:
            if v.name in seen:
                raise ProofError(f"the statement has two different variables called {v.name}")
            seen.add(v.name)

    def _check_domains(self) -> None:
        for stated in (*map(Hypothesis, self.claims), *self.assumptions):
            for needed in stated.domains:
                if not any(step.gives(needed) for step in self.domains):
                    raise ProofError(
                        f"{brief(stated)} is defined only if {brief(needed)}, which is not proved"
                    )

    @property
    def root(self) -> Step:
        """The step that concludes the claim, where there is just one."""
        if len(self.roots) != 1:
            raise ProofError("this proof has several claims; use `roots` and `claims`")
        return self.roots[0]

    @property
    def claim(self) -> Relation:
        return self.claims[self.roots.index(self.root)]

    @property
    def degree(self) -> int | None:
        """Every pseudo-distribution of this degree obeys the theorem. None if it is not an SoS proof."""
        return degree.of_sum([root.cost for root in self.roots]).degree

    @cached_property
    def steps(self) -> list[Step]:
        return steps_under([*self.domains, *self.roots])

    @cached_property
    def graph(self) -> networkx.DiGraph:
        """The steps, numbered as in the saved file, with an edge from each premise to its use."""
        import networkx

        number = {step: k for k, step in enumerate(self.steps)}
        graph = networkx.DiGraph()
        for step, k in number.items():
            graph.add_node(k, step=step, rule=step.rule, conclusion=step.conclusion, degree=step.degree)
            graph.add_edges_from((number[premise], k) for premise in step.premises)
        return graph

    def save(self, path: PathLike) -> None:
        from sosproof.kernel.writing import dumps

        write_atomically(path, dumps([self]))

    def __reduce__(self) -> tuple[Any, ...]:
        # A proof crosses between processes as its file, so the kernel checks it again on arrival.
        from sosproof.kernel.replay import loads_one
        from sosproof.kernel.writing import dumps

        return loads_one, (dumps([self]),)

    def __str__(self) -> str:
        lines = [f"theorem {as_word(self.name)}"] if self.name else []
        for heading, names in self.declarations.items():
            lines.append(f"  {heading:<6} {', '.join(names)}")
        used = set(self.hypotheses)
        lines += [f"  assume {h}{'' if h in used else '   (not used)'}" for h in self.assumptions]
        lines += [f"  show   {claim}" for claim in self.claims]
        lines.append(
            "  no degree: not a pure SoS proof" if self.degree is None else f"  degree {self.degree}"
        )
        return "\n".join(lines)

    @property
    def declarations(self) -> Mapping[str, list[str]]:
        """The variables by kind, unless the statement reads rightly without them."""
        kinds: dict[str, list[str]] = {}
        for v in self.variables:
            kind = ("sample" if v.weight else "data") if v.indices else ("real" if v.weight else "param")
            spelling = v.removesuffix(f"@{v.weight}").removesuffix("[i]")
            kinds.setdefault(kind, []).append(spelling + (f" (weight {v.weight})" if v.weight > 1 else ""))
        if any(v.indices or v.weight != 1 for v in self.variables):
            return kinds
        # E[c^2] == E[c]^2 holds for a real c, and a name under E reads as a sample variable.
        sides = [side for r in self._relations if r.is_written for side in (r.written.left, r.written.right)]
        return kinds if any(node.operator == "E" for side in sides for node in side.walk()) else {}

    def __repr__(self) -> str:
        return f"<Proof of {brief(' and '.join(map(str, self.claims)), 100)}, degree {self.degree}>"

    # What follows only hands the proof to the untrusted layers.

    def __add__(self, other: Proof) -> Proof:
        return _composition().add(self, other)  # type: ignore[no-any-return]

    def __mul__(self, other: Any) -> Proof:
        return _composition().multiply(self, other)  # type: ignore[no-any-return]

    __rmul__ = __mul__

    def substitute(self, terms: Mapping[str, Any] | None = None, /, **named: Any) -> Proof:
        """The theorem with variables, given by name, replaced by terms."""
        return _composition().substitute(self, {**(terms or {}), **named})  # type: ignore[no-any-return]

    def given(self, *proofs: Proof) -> Proof:
        """Transitivity: the theorem without the hypotheses that these proofs conclude."""
        return _composition().given(self, *proofs)  # type: ignore[no-any-return]

    def instantiate(self, n: int | None = None, /, **data: Any) -> Proof:
        """The theorem on n points, or on the lists of values given for its sample variables."""
        return _composition().instantiate(self, n, data)  # type: ignore[no-any-return]

    def explain(self) -> str:
        """The derivation, for people."""
        from sosproof.render.readers.text import derivation

        return derivation(self)

    def _repr_html_(self) -> str:
        from sosproof.render.readers.notebook import fragment

        return fragment(self)


def _composition() -> Any:
    from sosproof.rules import composition

    return composition
