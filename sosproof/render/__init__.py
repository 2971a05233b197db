"""Proofs for people and for proof assistants. Nothing here is trusted."""

from sosproof.render.assistants import coq, lean
from sosproof.render.formats import FORMATS, export, save
from sosproof.render.readers.page import html
from sosproof.render.readers.picture import figure, svg
from sosproof.render.readers.text import derivation
from sosproof.render.readers.typesetting import latex

__all__ = ["FORMATS", "coq", "derivation", "export", "figure", "html", "latex", "lean", "save", "svg"]
