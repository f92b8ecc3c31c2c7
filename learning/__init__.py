"""Tabular learners, and potentials that speed them up. All of this is experiment in floats, and no verdict uses it."""
