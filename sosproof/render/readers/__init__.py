"""Proofs for people: text, LaTeX, HTML and pictures."""
