"""`certified`: the program of a checked theorem, its size, and its solution on data."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sosproof.algebra import InputError, Polynomial, Variable
from sosproof.algebra.files import PathLike, is_written
from sosproof.algebra.system import ConstraintSystem
from sosproof.certificates import catalog
from sosproof.kernel.checking import select
from sosproof.moments import CompiledProgram, MomentProgram, ProgramSize, PseudoDistribution
from sosproof.programs.binding import Values
from sosproof.programs.running import Condition, Run
from sosproof.programs.skeleton import solved_on_skeleton
from sosproof.programs.solution import CertifiedSolution
from sosproof.programs.solving import Settings
from sosproof.programs.system import System
from sosproof.proof import Proof
from sosproof.sdp.weights import WeightSolution

if TYPE_CHECKING:
    from sosproof.moments.picos_bridge import PicosModel


def certified(
    source: PathLike | Proof, theorem: str | None = None, *, time_limit: float = 60
) -> CertifiedProgram:
    """The smallest program that obeys a theorem, as its proof shows.

    `source` is a .sos file, a proof file, a `Proof`, or the name of a theorem or a group in the library.
    `theorem` picks one by name; by default it is the last. A file is checked first, within `time_limit`.
    """
    if isinstance(source, Proof):
        return CertifiedProgram(System(select([source], theorem), {}))
    if isinstance(source, str) and source.isidentifier() and not Path(source).is_file():
        is_group = source in catalog.GROUPS
        proofs = list(catalog.group(source).values()) if is_group else [catalog.theorem(source)]
        return CertifiedProgram(_of_library(select(proofs, theorem).name))
    if not is_written(source):
        from sosproof.language.checking import check

        return CertifiedProgram(System(check(source, theorem=theorem, time_limit=time_limit), {}))
    from sosproof.language.written import check_file

    report = check_file(source, time_limit=time_limit)
    proof = select(report.require(), theorem)
    steps = next(own.steps for own in report.theorems if own.proof is proof)
    return CertifiedProgram(System(proof, {step.relation: step.line for step in reversed(steps)}))


@cache
def _of_library(name: str) -> System:
    return _Library(catalog.theorem(name), {})


class _Library(System):
    def __reduce__(self) -> tuple[Any, ...]:
        return _of_library, (self.theorem.name,)


@dataclass(frozen=True, eq=False, repr=False)
class CertifiedProgram:
    """A theorem's constraints, relaxed just enough that every solution obeys the theorem.

    Its methods take the observed data, the parameters and the sizes by name. `minimize=` and `maximize=`
    take a term in the theorem's notation. A parameter that is left out is solved for.
    """

    system: System
    values: Values = field(default_factory=Values)
    objective: Polynomial = field(default_factory=lambda: Polynomial({}))
    maximizes: bool = False
    objective_text: str = ""

    @property
    def theorem(self) -> Proof:
        return self.system.theorem

    def on(self, /, minimize: Any = None, maximize: Any = None, **data: Any) -> CertifiedProgram:
        """The same program with this data, or just these sizes, and this objective. Nothing is built."""
        bound = replace(self, values=self.values.joined(self.theorem, self.system.roles.unknowns, data))
        if minimize is None and maximize is None:
            return bound
        if minimize is not None and maximize is not None:
            raise InputError("give minimize or maximize, not both")
        term = maximize if minimize is None else minimize
        read = self.system.read(term) if isinstance(term, str) else None
        objective = read[0] if read else self.system.without_definitions(Polynomial.of(term))
        if objective.free_indices:
            raise InputError(f"an objective is one number, but {term} has an index or is an array")
        return replace(bound, objective=objective, maximizes=minimize is None, objective_text=str(term))

    @property
    def _run(self) -> Run:
        return Run(self.system, self.values, self.objective, self.maximizes)

    @property
    def conditions(self) -> list[Condition]:
        """What the proof asks of a pseudo-expectation, the largest block first."""
        return self._run.conditions

    @property
    def size(self) -> ProgramSize:
        """An estimate from the sizes alone."""
        return self._run.size

    def relax(self, /, memory_limit: float | None = None, **data: Any) -> MomentProgram:
        """The moment program on this data. It is refused if it needs more than `memory_limit` bytes."""
        return self.on(**data)._run.relaxed(memory_limit, dict.fromkeys(self.system.roles.indicators, 1.0))

    def constraints(self, /, **data: Any) -> ConstraintSystem:
        """The system itself on this data, for a relaxation of your own."""
        writer = self.on(**data)._run.writer
        return ConstraintSystem(tuple(g for h in self.system.constraints for g in writer.hypotheses(h)))

    def compile(self, memory_limit: float | None = None) -> CompiledProgram:
        return self.relax(memory_limit).compile(memory_limit)

    def to_picos(self) -> PicosModel:
        return self.relax().to_picos()

    def text(self, abridged: bool = False) -> str:
        """The moment program, written out on its data."""
        return self.relax().text(abridged)

    def solve(self, /, **data: Any) -> CertifiedSolution:
        """Solve it on this data. It also takes `memory_limit` and the settings of `CompiledProgram.solve`."""
        names = {v.name for v in self.theorem.variables}
        keys = (setting.name for setting in fields(Settings))
        settings = {key: data.pop(key) for key in keys if key in data and key not in names}
        bound = self.on(**data)
        if start := settings.get("warm_start"):
            settings["warm_start"] = (
                None if isinstance(start.solution, WeightSolution) else start.distribution
            )
        chosen, run = Settings(**settings), bound._run
        if found := solved_on_skeleton(run, chosen):
            numbers = {v.name: float(found[0].moments(found[1].x, [(v, 1)], ())) for v in run.left_out}
            return CertifiedSolution(bound.on(**numbers), run.writer, found, bound.objective)
        solved = chosen.solved(run)
        return CertifiedSolution(bound.on(**solved.numbers), solved.writer, solved.found, bound.objective)

    def read(self, distribution: PseudoDistribution) -> CertifiedSolution:
        """A solution of `relax()` that came from elsewhere, such as PICOS, with the theorem's conclusion."""
        run = self._run
        return CertifiedSolution(
            self.on(**run.numbers_in(distribution)), run.writer, distribution, self.objective
        )

    def __str__(self) -> str:
        system, stated = self.system, self.theorem.notation

        def listed(symbols: frozenset[Variable]) -> str:
            return ", ".join(stated.declared(v) if stated else v.name for v in sorted(symbols)) or "none"

        lines = [f"program of {self.theorem.name or 'the theorem'}", f"  observed {listed(system.observed)}"]
        lines += [
            f"  unknown  {listed(system.roles.unknowns)}",
            *(f"  subject to {h}" for h in system.constraints),
        ]
        if self.objective:
            lines.append(f"  {'maximize' if self.maximizes else 'minimize'} {self.objective_text}")
        lines += [f"  promises {claim}" for claim in system.claims[-1:]]
        if system.sorts <= self.values.sizes.keys():
            sizes = ", ".join(f"{sort or 'n'} = {self.values.sizes[sort]}" for sort in sorted(system.sorts))
            lines += [
                f"{f'at {sizes}, ' if sizes else ''}its proof needs",
                *(f"  {c}" for c in self.conditions),
            ]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return (
            f"<program of {self.theorem.name}, on {', '.join(sorted(v.name for v in self.system.observed))}>"
        )
