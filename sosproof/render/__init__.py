"""Proofs for people and for proof assistants. Nothing here is trusted."""

from typing import TYPE_CHECKING

from sosproof import lazy

if TYPE_CHECKING:
    from sosproof.render.assistants import coq as coq
    from sosproof.render.assistants import lean as lean
    from sosproof.render.formats import FORMATS as FORMATS
    from sosproof.render.formats import export as export
    from sosproof.render.formats import save as save
    from sosproof.render.readers.page import html as html
    from sosproof.render.readers.picture import figure as figure
    from sosproof.render.readers.picture import svg as svg
    from sosproof.render.readers.text import derivation as derivation
    from sosproof.render.readers.typesetting import latex as latex
else:
    __getattr__, __dir__, __all__ = lazy.exports(__file__, __name__)
