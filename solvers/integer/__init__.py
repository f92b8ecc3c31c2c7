"""This package searches among finite values, by local search and by branch and bound with proofs."""
