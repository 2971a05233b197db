"""What `minimize`, `maximize` and `solve` share."""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from sosproof.algebra import InputError
from sosproof.algebra.allowance import LEAST_SECONDS, time_allowance
from sosproof.algebra.files import is_written
from sosproof.cli import common
from sosproof.search.run.progress import on_a_terminal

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


def solve_file(path: Path, aim: str | None, time_limit: float, **options: Any) -> Optimum | SosSolution:
    """Reading and solving share the time. With `aim`, the file must have that one."""
    from sosproof.language.problem import read_problem

    started = time.monotonic()
    with time_allowance(time_limit):
        problem = read_problem(path)
    if aim not in (None, problem.aim):
        raise InputError(f"{path} has no line `{aim} ...`; use `sosproof solve` for it")
    left = max(started + time_limit - time.monotonic(), min(time_limit, LEAST_SECONDS))
    return problem.solve(time_limit=left, **options)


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
        from sosproof.search import optimize as minimize

        variables = common.take_declarations(options)
        with on_a_terminal(name) as show:
            if not is_written(objective):
                result = getattr(minimize, name)(
                    objective, assume, variables=variables, progress=show, **options
                )
            elif assume or variables:
                raise InputError(f"put the hypotheses and declarations in {objective}")
            else:
                result = solve_file(Path(objective), name, progress=show, **options)
        report(result, output, as_json)

    return command
