"""This package encodes finite systems as pseudo-Boolean constraints and as clauses."""
