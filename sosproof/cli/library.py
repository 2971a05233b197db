"""`sosproof library`: list the checked lemmas, or show one."""

import shutil
import textwrap
from itertools import groupby
from pathlib import Path

import click

from sosproof.certificates import catalog
from sosproof.cli import common
from sosproof.kernel.messages import brief
from sosproof.language.report import summary
from sosproof.proof import Proof
from sosproof.writing import save

_NUMBERING = "Statements are numbered as in Bakshi's thesis, whose chapters are these papers."


@click.command("library")
@click.argument("name", required=False)
@click.option("--check", is_flag=True, help="Replay what is listed in the kernel. One theorem always is.")
@common.output_option("Save the theorem or group NAME as a proof file.")
@common.limit_option
@common.json_option
def command(name: str | None, check: bool, output: Path | None, as_json: bool) -> None:
    """List the library of checked lemmas.

    NAME is a group, to list, or a theorem, to state in full.
    """
    if output and name is None:
        raise click.UsageError("-o needs the NAME of a theorem or a group")
    single = name is not None and name not in catalog.GROUPS
    entries = [catalog.entry(name)] if name is not None and single else catalog.entries(name)
    proofs = [catalog.theorem(entry.name) for entry in entries] if check or single or output else []
    if output:
        save(proofs, output)
    if single:
        record = entries[0]._asdict() | {key: summary(proofs[0])[key] for key in ("assume", "claims")}
        common.finish(common.VALID, as_json, record, lambda: _page(entries[0], proofs[0]))
    listing = {"checked": bool(proofs), "theorems": [entry._asdict() for entry in entries]}
    common.finish(common.VALID, as_json, listing, lambda: _listing(entries, checked=bool(proofs)))


def _wrapped(text: str, indent: int) -> str:
    width = max(50, min(110, shutil.get_terminal_size().columns))
    return textwrap.fill(text, width, initial_indent=" " * indent, subsequent_indent=" " * indent)


def _listing(entries: list[catalog.Entry], checked: bool) -> str:
    lines = []
    for group, members in groupby(entries, lambda entry: entry.group):
        lines.append(f"{group}: {catalog.GROUPS[group]}")
        for entry in members:
            degree = "no degree" if entry.degree is None else f"degree {entry.degree}"
            lines += [f"  {entry.name} ({degree})", _wrapped(f"{entry.summary} [{entry.source}]", 6)]
        lines.append("")
    advice = "`sosproof library NAME` states one, and --check replays them"
    ending = "all accepted by the kernel" if checked else advice
    return "\n".join([*lines, _NUMBERING, f"{len(entries)} theorems; {ending}."])


def _page(entry: catalog.Entry, proof: Proof) -> str:
    statement = [brief(line, 600) for line in str(proof).splitlines()]
    use = f"In a .sos file: `import {entry.group}`, then `by {entry.name}(...) from ...`."
    paragraphs = [f"{entry.summary} {entry.notes}", f"Source: {entry.source}.", _NUMBERING, use]
    return "\n".join([*statement, "", *(_wrapped(paragraph, 0) for paragraph in paragraphs)])
