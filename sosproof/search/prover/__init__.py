"""The order in which reductions and certificates are tried for a claim."""
