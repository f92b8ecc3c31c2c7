"""Search among finite values: local search, and branch and bound with proofs."""
