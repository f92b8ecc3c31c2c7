"""Formulas over labels, and the decision diagrams in which their automata are held."""
