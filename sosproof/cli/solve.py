"""`sosproof solve`."""

from pathlib import Path
from typing import Any

import click

from sosproof.cli import common
from sosproof.cli.optimizing import report, search_options, solve_file
from sosproof.search.run.progress import on_a_terminal


@click.command("solve", cls=common.MathCommand)
@click.argument("file", type=click.Path(path_type=Path))
@search_options
def command(file: Path, output: Path | None, as_json: bool, **options: Any) -> None:
    """Solve the problem in FILE: an optimum, or unknown coefficients that meet some requirements."""
    with on_a_terminal("solving") as show:
        result = solve_file(file, None, progress=show, **options)
    report(result, output, as_json)
