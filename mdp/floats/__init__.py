"""An MDP as sparse matrices of floats, and the proved bounds on what is computed from them."""
