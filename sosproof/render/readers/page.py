"""A proof as one web page, which loads nothing."""

import math
from base64 import b64encode
from hashlib import sha256
from string import Template

from sosproof.kernel import Proof
from sosproof.render.readers import picture
from sosproof.render.readers.markup import Room, Writer, escaped, resource
from sosproof.render.readers.outline import outline


def html(proof: Proof, *, full: bool = False) -> str:
    """A page on which a reader clicks a step to see its premises, and unfolds a rule down to its squares.

    Past some megabytes it summarises, unless `full` is set.
    """
    plan = outline(proof)
    writer = Writer(plan, Room(math.inf, math.inf) if full else Room(5_000, 10_000_000), anchors=True)
    script = resource("page.js")
    return Template(resource("page.html")).substitute(
        title=escaped(proof.name or " and ".join(map(str, proof.claims))[:80]),
        style=resource("proof.css"),
        theorem=writer.theorem(),
        argument=writer.argument(),
        picture=picture.drawing(plan, writer.id_of),
        script=script,
        digest=b64encode(sha256(script.encode()).digest()).decode(),
    )
