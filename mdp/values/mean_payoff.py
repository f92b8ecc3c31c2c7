"""Loops that an agent can stay in for ever, and their mean payoff, which is the long-run reward per step.

A *loop* is an end component of a deterministic policy: its states all lead to each other, and to no other. To find one
with a positive mean, let every state quit with reward 0, and run policy iteration from there: a policy that comes to
stay for ever has found such a loop. If none does, the final values are a potential under which no step gains, and a
loop has mean 0 only if all its steps are tight, that is, have an action gap of 0.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from rewardsmith.core.exact.float_backed import rounded
from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.core.exact.vector import Vector
from rewardsmith.mdp.graph.qualitative import followed_from, prob0_e, prob_greater0_e, recurrent_class, single
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.mdp.mdp import Mdp, undiscounted
from rewardsmith.mdp.values.policy_evaluation import Chain
from rewardsmith.mdp.values.total_reward import improvements
from rewardsmith.mdp.values.values import Pay


def loops_above(mdp: Mdp, pay: Pay, choices: Choices, bar: Fraction, or_at: bool) -> Iterator[dict[int, int]]:
    """Yield some loops among the choices whose mean reward is above `bar`, or with `or_at` at least `bar`.

    If there is any such loop, at least one is yielded.
    """
    world = mdp.derived(undiscounted)
    if mdp.is_large:
        choices = _in_end_components(mdp, pay, choices, bar)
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


def _in_end_components(mdp: Mdp, pay: Pay, choices: Choices, bar: Fraction) -> Choices:
    """Return the choices that lie in end components, or none if all those surely pay less than `bar`."""
    from rewardsmith.mdp.floats.array_graph import ArrayGraph
    from rewardsmith.mdp.floats.choice_masks import PairMask
    from rewardsmith.mdp.floats.value_bounds import above

    graph = mdp.derived(ArrayGraph)
    staying = graph.prob0_e(PairMask.of(mdp, choices).flags)
    with suppress(OverflowError):
        floats, error = rounded(pay).approximation
        if floats[staying].max(initial=-math.inf) < -above(Fraction(error) - bar):
            return {}
    return PairMask(mdp, graph.end_components(staying)[0])


def _one_loop(world: Mdp, pay: Pay, choices: Choices, or_even: bool) -> dict[int, int] | None:
    """Return a loop whose mean reward is above 0, or with `or_even` at least 0. Return None if there is none."""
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
    """Return whether the policy is a loop, and some policy reaches its states from the start."""
    world = mdp.derived(undiscounted)
    if not policy or (first := next(iter(policy))) not in world.reachable:
        return False
    others = {s: [pair] for s, pair in policy.items() if s != first}
    is_closed = followed_from(world, single(policy), [first]).keys() == policy.keys()
    return is_closed and len(prob_greater0_e(world, others)) == len(others)


def frequencies(mdp: Mdp, loop: Policy) -> Vector:
    """Return the loop's stationary distribution over pairs, from their expected counts between visits to one state."""
    world = mdp.derived(undiscounted)
    (_, first), *others = loop.items()
    counts = Chain(world, dict(others)).occupancy(world.moves[first].vector())
    entries = counts.entries | {first: counts.denominator}
    return Vector(entries, sum(entries.values()))


def mean_reward(mdp: Mdp, loop: Policy, pay: Pay) -> Fraction:
    paid = {pay[pair] for pair in loop.values()}
    return paid.pop() if len(paid) == 1 else frequencies(mdp, loop).dot(pay)
