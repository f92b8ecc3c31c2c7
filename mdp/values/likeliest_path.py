"""The likeliest path of a policy, for reports. It is found in floats, and no verdict uses it."""

import heapq
import math
from collections.abc import Callable, Collection

from rewardsmith.mdp.indexing import Policy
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
