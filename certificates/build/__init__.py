"""The library's lemmas that are built in Python, at any parameters."""
