"""Robust and list-decodable linear regression."""
