"""Encodings of finite systems as pseudo-Boolean constraints and as clauses."""
