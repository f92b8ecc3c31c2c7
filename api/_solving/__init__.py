"""The public functions that search for a reward or a plan."""
