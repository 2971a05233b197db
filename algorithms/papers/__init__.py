"""The constraint systems of the papers, written out for small data."""
