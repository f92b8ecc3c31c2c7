"""Occupancies (discounted visit counts) in floats, with a proved bound on the sum of their errors.

Visits d obey d = start + discount * d P. If floats leave a residual in that equation, the L1 norm of their error is at
most that of the residual, times the horizon. Rounding is counted as in `value_bounds`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rewardsmith.core.exact.float_backed import ULP, UNDERFLOW
from rewardsmith.mdp.distribution import MixedPolicy
from rewardsmith.mdp.floats.float_mdp import FloatMdp
from rewardsmith.mdp.floats.linear_solvers import Floats
from rewardsmith.mdp.floats.value_bounds import UPWARD, discounted_horizon, policy_horizon
from rewardsmith.mdp.mdp import Mdp


class Occupancies(NamedTuple):
    """Float occupancies. `counts` is a matrix [policy, pair], and `errors` bounds the L1 error of each row."""

    counts: csr_array
    errors: Floats


class Flow:
    """The flow equations that occupancies obey in the non-terminal states, which `is_live` flags.

    `matrix` maps counts of pairs to the visits that leave each such state, minus the discounted visits that arrive.
    """

    def __init__(self, mdp: Mdp) -> None:
        floats = mdp.derived(FloatMdp)
        pairs, states = floats.ahead.shape
        widths = np.asarray(mdp.numbering.widths())
        self.is_live = widths > 0
        leaving = csr_array((np.ones(pairs), floats.state_of, np.arange(pairs + 1)), shape=(pairs, states))
        parts = floats.ahead.data * self.is_live[floats.ahead.indices], floats.ahead.indices, floats.ahead.indptr
        self.matrix = csr_array(leaving - csr_array(parts, shape=(pairs, states)))
        terms = int(np.bincount(self.matrix.indices, minlength=1).max() + widths.max())
        # The sum of the errors of counts @ matrix, for each unit of the counts.
        self.error = floats.row_error + 2 * (terms + 8) * ULP


def occupancies(mdp: Mdp, policies: Sequence[MixedPolicy]) -> Occupancies:
    """Return the occupancies of the policies, each of which must be given on the states that it reaches.

    Raises `FloatingPointError` or `OverflowError` if floats fail.
    """
    floats = mdp.derived(FloatMdp)
    flow = mdp.derived(Flow)
    horizons = np.full(len(policies), discounted_horizon(mdp) if mdp.discount < 1 else 1.0)
    visits = [np.zeros(0)]
    pairs = [np.zeros(0, dtype=np.intp)]
    starts = [0]
    for at, policy in enumerate(policies):
        if policy:
            solver = floats.factor(policy)
            own = np.abs(solver(floats.start.take(list(policy)), True))
            if all(type(choice) is int for choice in policy.values()):
                pairs.append(np.fromiter(policy.values(), np.intp, len(policy)))
            else:
                mixing = floats.mixing(policy)
                own = np.repeat(own, np.diff(mixing.indptr)) * mixing.data
                pairs.append(mixing.indices.astype(np.intp))
            visits.append(own)
            if mdp.discount == 1:
                horizons[at] = policy_horizon(mdp, policy, solver)
        starts.append(starts[-1] + (len(pairs[-1]) if policy else 0))
    shape = len(policies), mdp.numbering.size
    counts = csr_array((np.concatenate(visits), np.concatenate(pairs), starts), shape=shape)
    residuals = np.abs((counts @ flow.matrix).toarray() - floats.start * flow.is_live).sum(axis=1)
    residuals *= 1 + (mdp.numbering.count + 2) * ULP
    sizes: Floats = np.asarray(counts.sum(axis=1))
    return Occupancies(counts, ((residuals + flow.error * (sizes + 1)) * horizons + UNDERFLOW) * UPWARD)
