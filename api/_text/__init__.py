"""Results, refutations and goals in words."""
