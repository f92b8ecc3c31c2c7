"""Optimal values in floats, with no bound on their error."""

import numpy as np

from rewardsmith.mdp.floats.float_mdp import FloatMdp
from rewardsmith.mdp.floats.linear_solvers import Floats
from rewardsmith.mdp.mdp import Mdp


def optimal_values(mdp: Mdp, pay: Floats) -> Floats:
    """Return each state's optimal value. At discount 1, one from which the episode may never end gets the least."""
    floats = mdp.derived(FloatMdp)
    if mdp.discount < 1:
        pairs, first = np.arange(mdp.numbering.size), None
    else:
        pairs = np.sort([pair for own in mdp.reachable.values() for pair in own])
        first = np.sort([own[0] for own in mdp.reachable.values()])
    if not len(pairs):
        return np.zeros(mdp.numbering.count)
    states, starts = np.unique(floats.state_of[pairs], return_index=True)
    _, values = floats.optimize(pay, pairs, starts, first)
    values[np.setdiff1d(floats.state_of, states)] = values.min()
    return values
