"""Sets of acceptable policies."""
