"""Deciding and repairing a goal, whose realizing rewards do not form a convex set."""
