"""Optimal values, by policy iteration: in floats with the residual bound of `evaluation`, then exactly."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from rewardsmith.core.vector import Vector
from rewardsmith.tasks.evaluation import FLOATS_FROM, Chain, Pay, Values, rounded
from rewardsmith.tasks.mdp import Choices, Mdp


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
        with suppress(FloatingPointError, OverflowError):
            policy, floats = mdp.floats.optimize([a / b for a, b in map(Fraction.as_integer_ratio, pay)], choices)
            if mdp.discount < 1:
                values = rounded(mdp, choices, floats)
                yield Optimum(values.widen(_residual(values, pay, choices)), policy)
    while True:
        chain = Chain(mdp, policy)
        values = chain.values(chain.rewards(pay))
        better = {}
        for s, pairs in choices.items():
            least, scale = 0, 1
            for pair in pairs if len(pairs) > 1 else ():
                top, bottom = values.shortfall(pair, pay[pair])
                if top < 0 and top * scale < least * bottom:
                    better[s], least, scale = pair, top, bottom
        if not better:
            yield Optimum(values, policy)
            return
        policy = policy | better


def optimum(mdp: Mdp, pay: Pay, choices: Choices) -> Optimum:
    return next(found for found in optimum_estimates(mdp, pay, choices) if not found.values.error)


def optimal_pairs(mdp: Mdp, pay: Pay, choices: Choices) -> dict[int, list[int]]:
    """The exactly optimal pairs of each state."""
    for values, _ in optimum_estimates(mdp, pay, choices):
        best = {s: [k for k in pairs if values.gap(k, pay[k]).sign() != 1] for s, pairs in choices.items()}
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


def _residual(values: Values, pay: Pay, choices: Choices) -> int:
    """A whole number no less than max |V - max Q|, and 0 only if that is."""
    worst = 0
    for pairs in choices.values():
        gaps = [values.shortfall(pair, pay[pair]) for pair in pairs]
        worst = max(worst, -min([top // scale for top, scale in gaps]), min([-(-top // scale) for top, scale in gaps]))
    return worst
