"""One adapter for each solver that a user can name."""
