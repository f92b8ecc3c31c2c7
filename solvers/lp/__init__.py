"""This package solves linear programs over the reals: floats propose, and exact arithmetic confirms."""
