"""Optimal values, by policy iteration: in floats with the bound of `enclosure`, then exactly."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from rewardsmith.core.numbers import ZERO
from rewardsmith.core.vector import Vector
from rewardsmith.mdp.evaluation import FLOATS_FROM, Chain, Estimate, Pay, Payments, Values
from rewardsmith.mdp.numbering import Choices
from rewardsmith.mdp.process import Mdp


class Optimum(NamedTuple):
    """The policy attains the values if they are exact, and is a good guess otherwise."""

    values: Values
    policy: dict[int, int]


def optimum_estimates(mdp: Mdp, pay: Pay, choices: Choices) -> Iterator[Optimum]:
    """Ever better optimal values over `choices`, which no step may leave; the last is exact."""
    if (free := _costless(pay, choices)) is not None:
        yield Optimum(Values(mdp, Vector({})), free)
        return
    policy = {s: pairs[0] for s, pairs in choices.items()}
    if len(choices) >= FLOATS_FROM:
        from rewardsmith.mdp.enclosure import Enclosure
        from rewardsmith.mdp.floating import FloatMdp

        with suppress(FloatingPointError, OverflowError):
            if mdp.discount == 1:
                policy, _ = mdp.derived(FloatMdp).optimize(FloatMdp.vector(pay), choices)
            else:
                rewards = Payments.fixed(mdp, pay)
                policy, floats = mdp.derived(FloatMdp).optimize(rewards.floats, choices)
                yield Optimum(Estimate(Enclosure(rewards, list(choices), floats).of_optimum(choices)), policy)
    while True:
        values = Chain(mdp, policy).values(pay)
        better = {}
        for s, pairs in choices.items():
            least = 0
            scale = 1
            for pair in pairs if len(pairs) > 1 else ():
                top, bottom = values.shortfall(pair, pay[pair])
                if top < 0 and top * scale < least * bottom:
                    better[s] = pair
                    least = top
                    scale = bottom
        if not better:
            yield Optimum(values, policy)
            return
        policy = policy | better


def optimum(mdp: Mdp, pay: Pay, choices: Choices) -> Optimum:
    return next(found for found in optimum_estimates(mdp, pay, choices) if not found.values.error)


def optimal_pairs(mdp: Mdp, pay: Pay, choices: Choices) -> dict[int, list[int]]:
    """The exactly optimal pairs of each state."""
    for values, _ in optimum_estimates(mdp, pay, choices):
        close = set(values.doubtful(chain.from_iterable(choices.values()), ZERO))
        best = {s: [k for k in ks if k in close and values.gap(k, pay[k]).sign() != 1] for s, ks in choices.items()}
        if not values.error or all(len(pairs) == 1 for pairs in best.values()):
            break
    return best


def _costless(pay: Pay, choices: Choices) -> dict[int, int] | None:
    """A policy that pays nothing, if no action pays more: then every optimal value is 0."""
    policy = {}
    for s, pairs in choices.items():
        signs = [pay[pair].numerator for pair in pairs]
        if max(signs):
            return None
        policy[s] = pairs[signs.index(0)]
    return policy
