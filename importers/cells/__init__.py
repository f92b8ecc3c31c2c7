"""The cells of an estimated environment, and what else it keeps beside its table."""
