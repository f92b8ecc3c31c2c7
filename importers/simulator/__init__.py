"""The exploration of a Gymnasium environment that has no table."""
