"""The only place where a floating-point Gram matrix becomes a proof step."""
