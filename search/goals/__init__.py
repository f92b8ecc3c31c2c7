"""Deciding and repairing a goal, whose realizing rewards are no convex set."""
