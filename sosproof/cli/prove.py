"""`sosproof prove`, for one claim or a batch."""

from __future__ import annotations

from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sosproof.algebra import InputError
from sosproof.algebra.files import reserve_output
from sosproof.cli import common
from sosproof.search.run import worker
from sosproof.search.run.progress import on_a_terminal

if TYPE_CHECKING:
    from sosproof.search.batch.journal import BatchResult

# A batch exits with the status of the first of these that occurs in it.
_WORST_FIRST = ("error", "refuted", "crashed", "unknown", "proved")


@click.command("prove", cls=common.MathCommand)
@click.argument("claim", required=False)
@common.assume_option
@click.option(
    "-o",
    "--output",
    type=click.Path(readable=False, path_type=Path),
    help="Save the proof in this file. For a batch, the folder of results: FILE.results by default.",
)
@common.search_options
@click.option(
    "--batch",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Prove each line of FILE; a rerun resumes.",
)
@click.option("-j", "--jobs", type=click.IntRange(1), help="How many lines of a batch to work on at once.")
@common.declaration_options
@common.limit_option
@common.json_option
def command(claim: str | None, batch: Path | None, jobs: int | None, as_json: bool, **options: Any) -> None:
    """Prove CLAIM exactly, or refute it with an exact point. The claim `false` asks for a contradiction."""
    output, options["variables"] = options.pop("output"), common.take_declarations(options)
    if (claim is None) == (batch is None):
        raise click.UsageError("Give either a claim or --batch FILE.")
    if batch is not None:
        _prove_batch(batch, output or batch.with_name(f"{batch.name}.results"), jobs or 1, as_json, options)
    elif jobs is not None:
        raise click.UsageError("--jobs needs --batch.")
    else:
        _prove_claim(claim, output, as_json, options)


def _prove_claim(claim: str | None, output: Path | None, as_json: bool, options: dict[str, Any]) -> None:
    worker.prepare("sosproof.search.settle")
    from sosproof.search.prove import prove

    if claim and claim.endswith((".sos", ".json", ".jsonl", ".txt")):
        raise InputError(
            f"{claim} looks like a file: use `sosproof check` or `sosproof prove --batch` for one"
        )
    if not as_json:
        import_module("sosproof.render.readers.text")  # now, since the worker is not ready yet
    if output:
        reserve_output(output)
    with on_a_terminal("proving") as show:
        result = prove(claim, progress=show, **options)
    if output and result:
        result.save(output)
    common.report(result, as_json)


def _prove_batch(file: Path, folder: Path, jobs: int, as_json: bool, options: dict[str, Any]) -> None:
    from sosproof.search.batch import prove_batch

    with on_a_terminal("batch") as show:

        def report(result: BatchResult, finished: int, total: int) -> None:
            show(f"{finished} of {total} done")
            if not as_json:
                click.echo(_line(result))

        results = prove_batch(file, folder=folder, jobs=jobs, progress=report, **options)
    counts = Counter(result.status for result in results)
    record = {"counts": counts, "folder": str(folder), "results": [result.to_json() for result in results]}
    found = [status for status in _WORST_FIRST if counts[status]]
    tally = ", ".join(f"{counts[status]} {status}" for status in reversed(found))
    text = f"{tally}; the results are in {folder / 'results.jsonl'}"
    common.finish(common.EXIT_STATUS[found[0]], as_json, record, text)


def _line(result: BatchResult) -> str:
    name = result.id if result.id.isprintable() else repr(result.id)
    if error := result.details.get("error"):
        return f"{name}: {result.status}: {error}"
    values = result.details.get("counterexample") or {}
    point = ", ".join(f"{key} = {value}" for key, value in values.items())
    timing = "from an earlier run" if result.resumed else f"{result.seconds:.1f} s"
    unread = "".join(f"; the key {key!r} is not read" for key in result.details.get("unread", ()))
    return f"{name}: {result.status}{f' at {point}' if point else ''} ({timing}){unread}"
