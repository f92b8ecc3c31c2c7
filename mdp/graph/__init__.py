"""Qualitative analysis: what policies can and must do, whatever the probabilities are."""
