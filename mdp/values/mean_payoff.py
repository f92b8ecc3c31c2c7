"""Loops that an agent can stay in for ever, and their mean reward for a step.

A *loop* is a deterministic policy on states that all lead to each other, and to no other. To find one that gains, let
every state quit for nothing, and improve on that: a policy that comes to stay for ever has found such a loop. If none
does, the values are a potential under which no step gains, and a loop breaks even only by steps that are tight.
"""

from collections.abc import Iterator
from fractions import Fraction

from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.core.exact.vector import Vector
from rewardsmith.mdp.graph.qualitative import followed_from, prob0_e, prob_greater0_e, recurrent_class, single
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.mdp.mdp import Mdp, undiscounted
from rewardsmith.mdp.values.policy_evaluation import Chain
from rewardsmith.mdp.values.total_reward import improvements
from rewardsmith.mdp.values.values import Pay


def loops_above(mdp: Mdp, pay: Pay, choices: Choices, bar: Fraction, or_at: bool) -> Iterator[dict[int, int]]:
    """Some loops among the choices whose mean is above the bar, `or_at` it; none only if there is none."""
    world = mdp.derived(undiscounted)
    if all(pay[pair] < bar if or_at else pay[pair] <= bar for pairs in choices.values() for pair in pairs):
        return
    staying = prob0_e(world, choices)
    excess = [ZERO] * world.numbering.size
    for pair in (pair for pairs in staying.values() for pair in pairs):
        excess[pair] = pay[pair] - bar
    while (loop := _one_loop(world, excess, staying, or_at)) is not None:
        yield loop
        richest = max(loop.values(), key=excess.__getitem__)
        staying = prob0_e(world, {s: [pair for pair in pairs if pair != richest] for s, pairs in staying.items()})


def _one_loop(world: Mdp, pay: Pay, choices: Choices, or_even: bool) -> dict[int, int] | None:
    policy: dict[int, int] = {}
    while better := improvements(values := Chain(world, policy).values(pay), pay, choices):
        policy |= better
        if stuck := prob0_e(world, single(policy)):
            return recurrent_class(world, {s: policy[s] for s in stuck})
    if not or_even:
        return None
    tight = prob0_e(
        world, {s: [k for k in pairs if not values.shortfall(k, pay[k])[0]] for s, pairs in choices.items()}
    )
    return recurrent_class(world, {s: pairs[0] for s, pairs in tight.items()}) if tight else None


def is_loop(mdp: Mdp, policy: Policy) -> bool:
    """Whether it is one, and some policy reaches it."""
    world = mdp.derived(undiscounted)
    if not policy or (first := next(iter(policy))) not in world.reachable:
        return False
    others = {s: [pair] for s, pair in policy.items() if s != first}
    is_closed = followed_from(world, single(policy), [first]).keys() == policy.keys()
    return is_closed and len(prob_greater0_e(world, others)) == len(others)


def frequencies(mdp: Mdp, loop: Policy) -> Vector:
    """The share of its steps that a loop spends on each pair: their counts between two visits to one state."""
    world = mdp.derived(undiscounted)
    (_, first), *others = loop.items()
    counts = Chain(world, dict(others)).occupancy(world.moves[first].vector())
    entries = counts.entries | {first: counts.denominator}
    return Vector(entries, sum(entries.values()))


def mean_reward(mdp: Mdp, loop: Policy, pay: Pay) -> Fraction:
    paid = {pay[pair] for pair in loop.values()}
    return paid.pop() if len(paid) == 1 else frequencies(mdp, loop).dot(pay)
