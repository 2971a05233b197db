"""What `minimize`, `maximize` and `solve` share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from sosproof.algebra import InputError
from sosproof.algebra.files import is_written
from sosproof.cli import common
from sosproof.search.display import on_a_terminal

if TYPE_CHECKING:
    from sosproof.search.minimize_result import Optimum
    from sosproof.search.sos_program_result import SosSolution

_STATUSES = {
    **dict.fromkeys(("optimal", "bounded", "solved"), common.PROVED),
    **dict.fromkeys(("infeasible", "unbounded"), common.REFUTED),
    "unknown": common.UNKNOWN,
}


def search_options(function: common.Decorated) -> common.Decorated:
    for option in (
        common.json_option,
        common.limit_option,
        common.solver_option,
        click.option(
            "--tolerance",
            type=click.FloatRange(0, 1, min_open=True, max_open=True),
            default=1e-6,
            show_default=True,
            help="The relative gap at which a bound counts as optimal.",
        ),
        click.option("--degree", type=click.IntRange(0), help="Use only SoS proofs of at most this degree."),
        common.time_limit_option,
        common.output_option("Save the proof here."),
    ):
        function = option(function)
    return function


def report(result: Optimum | SosSolution, output: Path | None, as_json: bool) -> NoReturn:
    if output and result.status not in ("unknown", "unbounded"):
        result.save(output)
    common.finish(_STATUSES[result.status], as_json, result.to_json(), result.__str__)


def optimizing_command(name: str, summary: str) -> click.Command:
    details = "OBJECTIVE is an expression, or a .sos problem file. Exits 1 if it is infeasible or unbounded."

    @click.command(name, cls=common.MathCommand, help=f"{summary}\n\n{details}")
    @click.argument("objective")
    @common.assume_option
    @search_options
    @common.declaration_options
    def command(
        objective: str, assume: tuple[str, ...], output: Path | None, as_json: bool, **options: Any
    ) -> None:
        from sosproof.search import minimize

        variables = common.take_declarations(options)
        with on_a_terminal(name) as show:
            if not is_written(objective):
                result = getattr(minimize, name)(
                    objective, assume, variables=variables, progress=show, **options
                )
            elif assume or variables:
                raise InputError(f"put the hypotheses and declarations in {objective}")
            else:
                from sosproof.language.problem import read_problem

                problem = read_problem(objective)
                if problem.aim != name:
                    raise InputError(f"{objective} has no line `{name} ...`; use `sosproof solve` for it")
                result = problem.solve(progress=show, **options)
        report(result, output, as_json)

    return command
