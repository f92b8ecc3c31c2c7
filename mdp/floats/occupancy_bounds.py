"""Occupancies (discounted visit counts) in floats, with a proved bound on the sum of their errors.

Visits d obey d = start + discount * d P. If floats leave a residual in that equation, the L1 norm of their error is at
most that of the residual, times the horizon. Rounding is counted as in `value_bounds`.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rewardsmith.core.exact.float_backed import ULP, UNDERFLOW
from rewardsmith.mdp.distribution import MixedPolicy
from rewardsmith.mdp.floats.float_mdp import FloatMdp
from rewardsmith.mdp.floats.linear_solvers import Floats, finite
from rewardsmith.mdp.floats.value_bounds import UPWARD, discounted_horizon, policy_horizon
from rewardsmith.mdp.mdp import Mdp

_STACK = 15_000  # Entries of one stack of systems, which then stays in the cache.
_SMALL = 100  # States (speed: order-conflict).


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
    counts = _together(mdp, policies) if _are_small(mdp, policies) else _one_by_one(mdp, policies, horizons)
    residuals = np.abs((counts @ flow.matrix).toarray() - floats.start * flow.is_live).sum(axis=1)
    residuals *= 1 + (mdp.numbering.count + 2) * ULP
    sizes: Floats = np.asarray(counts.sum(axis=1))
    return Occupancies(counts, ((residuals + flow.error * (sizes + 1)) * horizons + UNDERFLOW) * UPWARD)


def _are_small(mdp: Mdp, policies: Sequence[MixedPolicy]) -> bool:
    """Return whether the policies are deterministic, and so small that a call for each costs more than its solve."""
    states = mdp.numbering.count
    is_pure = set(map(type, chain.from_iterable(policy.values() for policy in policies))) == {int}
    return mdp.discount < 1 and is_pure and states <= _SMALL and mdp.numbering.size <= 100 * _SMALL


def _together(mdp: Mdp, policies: Sequence[Any]) -> csr_array:
    """Return the counts of pairs from stacks of dense systems. A state that is not reached leads nowhere."""
    floats = mdp.derived(FloatMdp)
    states = mdp.numbering.count
    lengths = list(map(len, policies))
    owners = np.repeat(np.arange(len(policies)), lengths)
    pairs = np.fromiter(chain.from_iterable(policy.values() for policy in policies), np.intp)
    taken = np.full((len(policies), states), mdp.numbering.size)
    taken[owners, floats.state_of[pairs]] = pairs
    rows = np.vstack([-floats.ahead.toarray(), np.zeros(states)])
    visits = []
    for some in np.array_split(taken, taken.size * states // _STACK + 1):
        systems = rows[some]
        systems.reshape(len(some), states**2)[:, :: states + 1] += 1
        try:
            visits.append(np.linalg.solve(systems.transpose(0, 2, 1), floats.start))
        except np.linalg.LinAlgError:
            raise FloatingPointError from None
    parts = np.abs(finite(np.concatenate(visits)))[owners, floats.state_of[pairs]], pairs, np.cumsum([0, *lengths])
    return csr_array(parts, shape=(len(policies), mdp.numbering.size))


def _one_by_one(mdp: Mdp, policies: Sequence[MixedPolicy], horizons: Floats) -> csr_array:
    """Return the counts of pairs. At discount 1, each policy's bound on its horizon is written into `horizons`."""
    floats = mdp.derived(FloatMdp)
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
    return csr_array((np.concatenate(visits), np.concatenate(pairs), starts), shape=shape)
