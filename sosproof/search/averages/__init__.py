"""Proofs and counterexamples for claims about averages over a sample."""
