"""Certified properties of a data set, and the error bounds that they give."""
