"""Quantitative analysis: values, reachability probabilities and mean payoffs, exact or within proved bounds."""
