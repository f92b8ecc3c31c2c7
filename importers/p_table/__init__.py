"""Gymnasium environments that have a transition table `P`."""
