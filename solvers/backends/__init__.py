"""This package has one adapter for each solver that a user can name."""
