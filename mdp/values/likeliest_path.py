"""Likely paths and step-bounded reachability probabilities, for reports. They are floats, and no verdict uses them."""

import heapq
import math
from collections.abc import Callable, Collection
from itertools import chain

from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.mdp.mdp import Mdp


def likeliest_run(mdp: Mdp, policy: Policy, is_wanted: Callable[[int], bool]) -> list[int]:
    """Return the states of the policy's likeliest path to a wanted state, or an empty list if there is no path.

    This is Dijkstra's algorithm on negative log probabilities.
    """

    def surprises(outcomes: Collection[int], weights: Collection[int], total: int) -> list[tuple[float, int]]:
        return [(math.log(total) - math.log(weight) + 1e-9, t) for t, weight in zip(outcomes, weights)]

    waiting = sorted((surprise, s, -1) for surprise, s in surprises(*mdp.start))
    came_from: dict[int, int] = {}
    while waiting:
        so_far, s, before = heapq.heappop(waiting)
        if s in came_from:
            continue
        came_from[s] = before
        if is_wanted(s):
            run = [s]
            while came_from[run[-1]] >= 0:
                run.append(came_from[run[-1]])
            return run[::-1]
        for surprise, t in surprises(*mdp.moves[policy[s]]) if s in policy else ():
            heapq.heappush(waiting, (so_far + surprise, t, s))
    return []


def float_chance_within(mdp: Mdp, choices: Choices, targets: Collection[int], steps: int, best: bool) -> float:
    """Return the probability of `reachability.chance_within` in floats, which can afford any number of steps."""
    import numpy as np

    from rewardsmith.mdp.floats.float_mdp import FloatMdp

    floats = mdp.derived(FloatMdp)
    rows = floats.chances[np.fromiter(chain.from_iterable(choices.values()), np.intp)]
    starts = np.cumsum([0, *map(len, choices.values())])[:-1]
    states = np.fromiter(choices, np.intp)
    chances = np.zeros(mdp.numbering.count)
    chances[list(targets)] = 1
    for _ in range(steps if choices else 0):
        checkpoint()
        sooner = chances[states]
        chances[states] = (np.maximum if best else np.minimum).reduceat(rows @ chances, starts)
        if np.abs(chances[states] - sooner).max() < 1e-16:
            break
    return float(floats.start @ chances)
