"""Finding points: local search, Newton's method and counterexamples."""
