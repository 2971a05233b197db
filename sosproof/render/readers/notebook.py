"""A proof in Jupyter."""

from sosproof.kernel import Proof
from sosproof.render.readers import wording
from sosproof.render.readers.markup import Room, Writer, resource
from sosproof.render.readers.outline import outline


def fragment(proof: Proof) -> str:
    """HTML with no script, in which named rules and long certificates unfold."""
    writer = Writer(
        outline(proof), Room(wording.MOST_LINES, 200_000, wording.ROOM_FOR_STATEMENT), anchors=False
    )
    # The last two classes keep MathJax from reading a dollar sign in a name as mathematics.
    opening = '<div class="sosproof tex2jax_ignore mathjax_ignore">'
    return f"{opening}<style>{resource('proof.css')}</style>{writer.theorem()}{writer.argument()}</div>"
