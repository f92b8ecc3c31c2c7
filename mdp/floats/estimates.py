"""Figures about one policy for reports, in floats. They have no bound on their error, and no verdict uses them."""

import numpy as np

from rewardsmith.mdp.array_indexing import Flags
from rewardsmith.mdp.floats.array_graph import ArrayGraph
from rewardsmith.mdp.floats.float_mdp import FloatMdp
from rewardsmith.mdp.floats.linear_solvers import Floats
from rewardsmith.mdp.indexing import Policy
from rewardsmith.mdp.mdp import Mdp

_ROUGH = 1e-9  # The relative residual at which an iterative solver may stop.
_MOST_STEPS = 1e12  # Expected steps. Past this many, floats keep fewer than four digits of the answer.


def visits(mdp: Mdp, policy: Policy) -> Floats:
    """Return the discounted number of times that the policy takes each pair, from the start."""
    floats = mdp.derived(FloatMdp)
    pairs = np.sort(np.fromiter(policy.values(), np.intp))
    states = floats.state_of[pairs]
    counts = np.zeros(mdp.numbering.size)
    counts[pairs] = floats.solver_of(floats.ahead[pairs][:, states], _ROUGH)(floats.start[states], True)
    return counts


def mean_steps(mdp: Mdp, policy: Flags, targets: Flags) -> float | None:
    """Return the mean number of steps until a target is reached, given that one is, or None if none can be.

    Raise `FloatingPointError` if the steps are too many, or the chance too small, for floats.
    """
    floats = mdp.derived(FloatMdp)
    graph = mdp.derived(ArrayGraph)
    able = graph.prob_greater0_e(policy, targets)
    if not able[graph.origins].any():
        return None
    pairs = np.flatnonzero(policy & able[graph.state_of])
    states = graph.state_of[pairs]
    if not floats.start[states].any():
        return 0.0
    rows = floats.chances[pairs]
    solve = floats.solver_of(rows[:, states], _ROUGH)
    chances = solve(rows @ targets.astype(float), False)
    steps = solve(chances, False)  # A step counts only in the runs that go on to succeed.
    chance = floats.start[states] @ chances + floats.start[targets].sum()
    if not (chance > 0 and 0 <= (mean := float(floats.start[states] @ steps / chance)) < _MOST_STEPS):
        raise FloatingPointError
    return mean
