"""Weights from logs of reward terms and a list of preferences, with no model of the environment."""
