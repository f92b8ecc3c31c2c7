"""Orders on policies, on trajectories and on logged episodes."""
