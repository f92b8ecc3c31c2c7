"""Stand-ins for random generators, by which every branch of a step is taken."""
