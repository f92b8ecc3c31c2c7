"""The maximum expected total reward until a run leaves some states, exactly, by policy iteration.

This is a stochastic shortest path problem. The iteration starts from a proper policy, one that surely leaves the
states. Strict improvements keep it proper, unless some loop has a positive mean reward.
"""

from contextlib import suppress
from itertools import chain

from rewardsmith.core.errors import FLOAT_FAILURES
from rewardsmith.core.exact.float_backed import rounded
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.graph.qualitative import prob_greater0_e, single
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.mdp.values.policy_evaluation import Chain
from rewardsmith.mdp.values.values import Pay, Values


def best_totals(mdp: Mdp, pay: Pay, choices: Choices) -> tuple[Values, dict[int, int]]:
    """Return the maximum expected total rewards, and a policy that attains them.

    The discount must be 1, no loop may gain, and the first pairs of the states must make a proper policy.
    """
    return improved(mdp, pay, choices, likely_best(mdp, pay, choices))


def likely_best(mdp: Mdp, pay: Pay, choices: Choices) -> dict[int, int]:
    """Return a proper policy for choices such as `best_totals` takes. With many states, it is the best in floats."""
    policy = {s: pairs[0] for s, pairs in choices.items()}
    if mdp.wants_floats(len(choices)) and any(len(pairs) > 1 for pairs in choices.values()):
        with suppress(*FLOAT_FAILURES):
            return _leaving(mdp, _guess(mdp, pay, choices), policy)
    return policy


def improved(mdp: Mdp, pay: Pay, choices: Choices, policy: dict[int, int]) -> tuple[Values, dict[int, int]]:
    """Return optimal values and an optimal policy, by exact policy iteration from `policy`, at any discount."""
    while better := improvements(values := Chain(mdp, policy).values(pay), pay, choices):
        policy = policy | (_with_ties_toward(values, pay, choices, better) if mdp.discount < 1 else better)
    return values, policy


def _with_ties_toward(values: Values, pay: Pay, choices: Choices, better: dict[int, int]) -> dict[int, int]:
    """Return the better pairs, and elsewhere pairs that are as good as the policy's and may lead to those.

    Without them an improvement would travel along a corridor by one state for each exact solve.
    """
    others = ((s, pairs) for s, pairs in choices.items() if s not in better)
    tied = {s: [pair for pair in pairs if not values.shortfall(pair, pay[pair])[0]] for s, pairs in others}
    return prob_greater0_e(values.mdp, tied, better.__contains__) | better


def improvements(values: Values, pay: Pay, choices: Choices) -> dict[int, int]:
    """Return the best pair of each state in which some pair's Q-value exceeds the state's value."""
    better = {}
    for s, pairs in choices.items():
        checkpoint()
        least, scale = 0, 1
        for pair in pairs:
            top, bottom = values.shortfall(pair, pay[pair])
            if top < 0 and top * scale < least * bottom:
                better[s] = pair
                least, scale = top, bottom
    return better


def _guess(mdp: Mdp, pay: Pay, choices: Choices) -> Policy:
    import numpy as np

    from rewardsmith.mdp.floats.float_mdp import FloatMdp

    pairs = np.fromiter(chain.from_iterable(choices.values()), np.intp)
    starts = np.cumsum([0, *map(len, choices.values())])[:-1]
    chosen, _ = mdp.derived(_nearly).derived(FloatMdp).optimize(rounded(pay).approximation.floats, pairs, starts)
    return dict(zip(choices, chosen.tolist()))


def _nearly(mdp: Mdp) -> Mdp:
    """Return the MDP with a discount just below 1, so that floats can evaluate a policy that never leaves."""
    return mdp.with_discount(1 - mdp.discount / 10**11)


def _leaving(mdp: Mdp, wanted: Policy, fallback: Policy) -> dict[int, int]:
    """Return the wanted policy in the states from which it can leave, and the fallback elsewhere."""
    able = prob_greater0_e(mdp, single(wanted))
    return {s: able.get(s, pair) for s, pair in fallback.items()}
