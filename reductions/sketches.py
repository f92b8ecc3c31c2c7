"""Rows in floats. They only guide the search: a candidate goes to the checker, and a conflict is derived again."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from rewardsmith.core.vector import Vector
from rewardsmith.mdp.evaluation import Chain, MixedPolicy
from rewardsmith.mdp.floating import FloatMdp, Floats
from rewardsmith.mdp.numbering import Policy
from rewardsmith.mdp.process import Mdp
from rewardsmith.tasks.space import RewardSpace


def matrix(vectors: Sequence[Vector], width: int) -> csr_array:
    entries = np.array([top / bottom for tops, bottom in vectors for top in tops.values()], dtype=float)
    columns = np.fromiter(chain.from_iterable(vector.entries for vector in vectors), np.int64)
    starts = np.cumsum([0, *(len(vector.entries) for vector in vectors)])
    return csr_array((entries, columns, starts), shape=(len(vectors), width))


def pair_forms(space: RewardSpace, mdp: Mdp) -> csr_array:
    """The expected reward of each pair, as a form in the unknowns."""
    return matrix([space.form(mdp, Vector({pair: 1})) for pair in range(len(mdp.moves))], space.size)


def policy_values(space: RewardSpace, mdp: Mdp, policies: Sequence[MixedPolicy]) -> csr_array:
    """Each policy's start value, as a form in the unknowns."""
    counts = [np.zeros(0)]
    pairs = [np.zeros(0, dtype=np.int64)]
    starts = [0]
    for policy in policies:
        if policy:
            visits = Chain(mdp, policy).float_solver(mdp.derived(FloatMdp).start[list(policy)], True)
            choices = [choice for choice in policy.values() if isinstance(choice, int)]
            if len(choices) < len(policy):
                mixing = mdp.derived(FloatMdp).mixing(policy)
                visits = np.repeat(visits, np.diff(mixing.indptr)) * mixing.data
                choices = mixing.indices.tolist()
            counts.append(visits)
            pairs.append(np.array(choices))
        starts.append(starts[-1] + (len(pairs[-1]) if policy else 0))
    visited = csr_array((np.concatenate(counts), np.concatenate(pairs), starts), shape=(len(policies), len(mdp.moves)))
    return csr_array(visited @ pair_forms(space, mdp))


def trajectory_values(space: RewardSpace, discount: float, walks: Sequence[Sequence[int]]) -> csr_array:
    """Each trajectory's return, as a form in the unknowns."""
    lengths = np.fromiter(map(len, walks), np.int64)
    starts = np.concatenate([[0], np.cumsum(lengths)])
    times = np.arange(starts[-1]) - np.repeat(starts[:-1], lengths)
    entries = np.fromiter(chain.from_iterable(walks), np.int64)
    counts = csr_array((discount**times, entries, starts), shape=(len(walks), len(space.paths)))
    counts.sum_duplicates()
    return counts if space.features is None else csr_array(counts @ matrix(space.features, space.size))


def action_gaps(space: RewardSpace, mdp: Mdp, policy: Policy, pairs: Sequence[int]) -> Floats:
    """V(s) - Q(s, a) under a policy, as forms in a few unknowns."""
    paid = pair_forms(space, mdp).toarray()
    solver = Chain(mdp, policy).float_solver
    values = np.zeros((len(mdp.numbering.states), space.size))
    values[list(policy)] = solver(paid[list(policy.values())], False)
    chosen = np.array(pairs, dtype=np.int64)
    return np.asarray(
        values[np.array(mdp.numbering.state_of)[chosen]] - paid[chosen] - mdp.derived(FloatMdp).ahead[chosen] @ values
    )
