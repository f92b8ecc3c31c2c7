"""The linear systems of a set of acceptable policies."""
