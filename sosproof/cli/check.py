"""`sosproof check`: a proof file or a written proof."""

from pathlib import Path
from typing import Any

import click

from sosproof.algebra.allowance import time_allowance
from sosproof.algebra.files import is_written
from sosproof.cli import common
from sosproof.kernel.checking import insist, select
from sosproof.language.migration import general_domains
from sosproof.language.report import Report, summary
from sosproof.proof import Proof, load
from sosproof.writing import save


@click.command("check", cls=common.MathCommand)
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@common.output_option("Freeze the theorems into a proof file, which is checked with no solver.")
@click.option("--claim", metavar="RELATION", multiple=True, help="Insist that the theorem shows this.")
@common.assume_option
@common.declaration_options
@click.option("--theorem", metavar="NAME", help="The theorem to show, save or compare; by default the last.")
@click.option("--explain", is_flag=True, help="Print the derivation too.")
@common.time_limit_option
@common.solver_option
@common.limit_option
@common.json_option
def command(file: Path, output: Path | None, time_limit: float, as_json: bool, **options: Any) -> None:
    """Check FILE: a proof file (.json), or a written proof (.sos).

    With --claim or --assume, the theorem must also be that claim, from those hypotheses and no others.
    The time limit is for the whole check, and again for each step of a written proof that searches.
    """
    name, variables = options["theorem"], common.take_declarations(options)

    def chosen(proofs: list[Proof]) -> list[Proof]:
        proof = insist(select(proofs, name), options["claim"] or None, options["assume"] or None, variables)
        return proofs if name is None else [proof]

    with time_allowance(time_limit):
        if is_written(file):
            report = _checked_as_written(file, time_limit, options["solver"])
            if report.errors:
                common.report(report, as_json)
            proofs = chosen(report.proofs)
            report.theorems = [theorem for theorem in report.theorems if theorem.proof in proofs]
            names = {proof.name for proof in proofs}
            report.diagnostics = [note for note in report.diagnostics if note.theorem in names]
            text, record = str(report), report.to_json()
        else:
            proofs = chosen(load(file, general_domains))
            text = "valid\n" + "\n\n".join(map(str, proofs))
            record = {"file": str(file), "status": "proved", "theorems": list(map(summary, proofs))}
        if output is not None:
            save(proofs, output)
        if options["explain"]:
            record["derivations"] = [proof.explain() for proof in proofs]
            text = "\n\n".join([text, *record["derivations"]])
    if output is not None:
        record["output"], text = str(output), f"{text}\n\nsaved to {output}"
    common.finish(common.VALID, as_json, record, text)


def _checked_as_written(file: Path, time_limit: float, solver: str | None) -> Report:
    from sosproof.language.written import check_file
    from sosproof.search.run.progress import on_a_terminal

    with on_a_terminal(str(file)) as progress:
        return check_file(file, time_limit=time_limit, solver=solver, progress=progress)
