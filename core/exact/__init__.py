"""This package does exact rational arithmetic: numbers as written, sparse vectors, and linear solves."""
