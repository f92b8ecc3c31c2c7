"""This package finds the best realizing reward: the widest margin, the least change, or the fewest dropped lines."""
