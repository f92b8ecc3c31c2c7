"""Exact rational arithmetic: numbers as written, sparse vectors, and linear solves."""
