"""Robust clustering of Gaussian mixtures."""
