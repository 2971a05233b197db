"""List-decodable subspace recovery."""
