"""Rewards, and the classes of rewards that a search ranges over."""
