"""This module computes linear forms in floats.

They only guide the search: a candidate goes to the checker, and a conflict is derived again.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from rewardsmith.core.exact.vector import Vector
from rewardsmith.mdp.floats.linear_solvers import Floats
from rewardsmith.mdp.floats.occupancy_bounds import Flow
from rewardsmith.mdp.floats.value_bounds import spread
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.mdp.values.policy_evaluation import Chain
from rewardsmith.rewards.space import RewardSpace


def matrix(vectors: Sequence[Vector], width: int) -> csr_array:
    """Return a sparse float matrix whose rows are these exact vectors, rounded."""
    entries = np.array([top / bottom for tops, bottom in vectors for top in tops.values()], dtype=float)
    columns = np.fromiter(chain.from_iterable(vector.entries for vector in vectors), np.int64)
    starts = np.cumsum([0, *(len(vector.entries) for vector in vectors)])
    return csr_array((entries, columns, starts), shape=(len(vectors), width))


def pair_forms(space: RewardSpace, mdp: Mdp) -> csr_array:
    """Return the expected reward of each state-action pair, as a linear form in the unknowns."""
    payers = space.floats.payers(mdp)
    return payers if space.floats.features is None else csr_array(payers @ space.floats.features)


def trajectory_values(space: RewardSpace, discount: float, walks: Sequence[Sequence[int]]) -> csr_array:
    """Return the discounted return of each trajectory, as a linear form in the unknowns."""
    lengths = np.fromiter(map(len, walks), np.int64)
    starts = np.concatenate([[0], np.cumsum(lengths)])
    times = np.arange(starts[-1]) - np.repeat(starts[:-1], lengths)
    entries = np.fromiter(chain.from_iterable(walks), np.int64)
    counts = csr_array((discount**times, entries, starts), shape=(len(walks), len(space.keys)))
    counts.sum_duplicates()
    return counts if space.floats.features is None else csr_array(counts @ space.floats.features)


def action_gaps(space: RewardSpace, chain: Chain, pairs: Sequence[int]) -> Floats:
    """Return V(s) - Q(s, a) for each pair under a deterministic policy, as dense linear forms in the unknowns."""
    mdp = chain.mdp
    paid = pair_forms(space, mdp)
    values = spread(mdp, chain.policy, chain.float_solver(paid[np.array(list(chain.policy.values()))].toarray(), False))
    return np.asarray(mdp.derived(Flow).matrix[list(pairs)] @ values - paid[list(pairs)].toarray())


def plan_flows(chain: Chain, deviations: Mapping[int, int]) -> Iterable[tuple[int, int]]:
    """Return integer multipliers on the gaps of a policy's own pairs that nearly cancel V in these weighted gaps."""
    origin = np.array(list(map(float, deviations.values()))) @ chain.mdp.derived(Flow).matrix[list(deviations)]
    flows = -chain.float_solver(origin[list(chain.policy)], True)
    return [(pair, round(flow)) for pair, flow in zip(chain.policy.values(), flows.tolist()) if isinstance(pair, int)]
