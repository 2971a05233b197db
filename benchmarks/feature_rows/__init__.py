"""The features that `features.py` times. Each is a function from a `Draw` to a `Case`."""
