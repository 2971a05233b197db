"""`sosproof certify`."""

import json
from pathlib import Path
from typing import Any

import click

from sosproof.algebra import InputError
from sosproof.algebra.files import read_text, unique_keys
from sosproof.cli import common

_KEYS = ("squares", "basis", "gram", "multipliers", "denominator")


@click.command("certify", cls=common.MathCommand)
@click.argument("claim")
@common.assume_option
@click.option("--squares", metavar="SUM", help='A sum of squares, as in "(x - y)^2/2 + 1".')
@click.option("--basis", metavar="LIST", help='The basis of the Gram matrix, as in "x^2, x*y, y^2".')
@click.option("--gram", metavar="ROWS", help='A Gram matrix, as in "1, -1/2; -1/2, 1".')
@click.option(
    "--multiplier",
    nargs=2,
    multiple=True,
    metavar="HYPOTHESIS SUM",
    help="A hypothesis and the sum of squares that multiplies it; for an equality, any polynomial.",
)
@click.option("--denominator", metavar="SUM", help="A sum of squares that multiplies the claim.")
@click.option("--file", type=click.Path(path_type=Path), help=f"A JSON object with {', '.join(_KEYS)}.")
@common.output_option("Save the proof here.")
@common.declaration_options
@common.limit_option
@common.json_option
def command(claim: str, file: Path | None, output: Path | None, as_json: bool, **options: Any) -> None:
    """Check your own certificate of CLAIM, exactly and without a solver."""
    from sosproof.search.certify import certify

    options["multipliers"] = unique_keys(options["multiplier"]) or None
    parts = {key: value for key in _KEYS if (value := options.pop(key)) is not None}
    parts = unique_keys([*parts.items(), *(_read_certificate(file).items() if file else ())])
    if not parts:
        raise InputError("give a certificate: --squares, --basis with --gram, --multiplier or --file")
    proof = certify(claim, options["assume"], variables=common.take_declarations(options), **parts)
    if output:
        proof.save(output)
    statement = {"claim": str(proof.claim), "hypotheses": list(map(str, proof.hypotheses))}
    record = {"status": "valid", **statement, "degree": proof.degree}
    common.finish(common.VALID, as_json, record, f"valid\n{proof}")


def _read_certificate(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        # Numbers stay text, which keeps all their digits.
        parts = json.loads(text, parse_float=str, parse_int=str, object_pairs_hook=unique_keys)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(parts, dict) or not set(parts) <= set(_KEYS):
        raise InputError(f"{path} must hold one JSON object, whose keys are among {', '.join(_KEYS)}")
    return parts
