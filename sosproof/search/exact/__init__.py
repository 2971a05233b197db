"""Exact linear algebra, numbers and points. No solver."""
