"""Heuristic search finds a plan within a proved error, for discounts that depend on the state and action.

The best action then depends on the weights, which are each stream's product of discounts so far. A search over (step,
state, weights) keeps two bounds at its frontier: a lower one from following a stationary tail, and an upper one from
letting every stream have its own optimum. It deepens the most promising path until they meet (Smith and Simmons,
"Heuristic Search Value Iteration for POMDPs"). Unlike there, bounds are kept for each node as integers in fixed point,
and the upper one is rounded outward.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from rewardsmith.core.exact.rationals import ONE, ZERO
from rewardsmith.core.runtime.deadline import Deadline, checkpoint, share_of_the_rest
from rewardsmith.mdp.distribution import Distribution
from rewardsmith.mdp.indexing import Policy
from rewardsmith.mdp.values.policy_iteration import optimum
from rewardsmith.multiobjective.objectives import Stream

_BITS = 96  # Bits after the binary point in the fixed-point bounds.
_VISITS = 400_000  # The budget of node visits for each tail that is tried. A first visit counts as ten or more.

Place = tuple[int, int, tuple[Fraction, ...]]  # The step, the state, and how far each stream has been discounted.


class Found(NamedTuple):
    """This is a plan with its exact `value`, and a bound `upper` on the value of any plan.

    `decisions` maps each place that the plan may reach before it turns to `tail` to the pair taken there and the
    probability of reaching it.
    """

    decisions: dict[Place, tuple[int, Fraction]]
    tail: Policy
    value: Fraction
    upper: Fraction


@dataclass(eq=False, slots=True)
class _Node:
    place: Place
    low: int
    high: int
    edges: list[tuple[int, int, list["_Node"]]] = field(default_factory=list)  # (pair, reward, children)
    choice: int | None = None  # The edge behind `low`, if one beats the tail.


class Lookahead:
    """This is the search for one tail. `ceilings` holds each stream's own optimal value in each state."""

    def __init__(self, streams: Sequence[Stream], tail: Policy, ceilings: Sequence[Sequence[Fraction]]) -> None:
        self.streams = streams
        self.world = streams[0].world
        self.tail = tail
        self._floors = [[stream.values(tail).at(s) for s in range(len(ceilings[0]))] for stream in streams]
        tables = ([stream.pay for stream in streams], self._floors, ceilings)
        self._pay, self._low, self._high = ([list(map(_fixed, row)) for row in zip(*table)] for table in tables)
        self._slack = 2 * len(streams)  # In a weighted sum, each term is rounded down twice.
        self._nodes: dict[Place, _Node] = {}

    def search(self, origin: Distribution, tolerance: Fraction, visits: int, stop: Deadline) -> Found:
        """Return the best plan from `origin` once the bounds are within the tolerance, or visits or time run out."""
        fresh = (ONE,) * len(self.streams)
        target = _fixed(tolerance) // 2
        roots = [self._node((0, s, fresh)) for s in origin.outcomes]
        while visits > 0 and not stop.expired and (node := _widest(roots, origin, target)):
            path = []
            while node and visits > 0 and not stop.expired:
                visits -= 1 if node.edges else 10 + max(w.denominator for w in node.place[2]).bit_length() // 100
                path.append(node)
                pair, _, children = node.edges[self._update(node)]
                node = _widest(children, self.world.moves[pair], target)
            for node in reversed(path):
                self._update(node)
        upper = Fraction(sum(w * root.high for w, root in zip(origin.weights, roots)), origin.total << _BITS)
        return Found(*self._extract(roots, origin), upper)

    def _node(self, place: Place) -> _Node:
        if (node := self._nodes.get(place)) is None:
            _, s, weights = place
            high = _dot(weights, self._high[s]) + self._slack if s in self.tail else 0
            node = self._nodes[place] = _Node(place, _dot(weights, self._low[s]), high)
        return node

    def _update(self, node: _Node) -> int:
        """Expand the node if it is new, back up both bounds, and return the index of the edge with the best upper
        bound.
        """
        time, s, weights = node.place
        for pair in () if node.edges else self.world.numbering.options[s]:
            after = tuple([weight * stream.discounts[pair] for weight, stream in zip(weights, self.streams)])
            children = [self._node((time + 1, t, after)) for t in self.world.successors[pair]]
            node.edges.append((pair, _dot(weights, self._pay[pair]), children))
        highs = []
        for at, (pair, reward, children) in enumerate(node.edges):
            _, chances, total = self.world.moves[pair]
            highs.append(reward + self._slack + 1 + sum([w * c.high for w, c in zip(chances, children)]) // total)
            low = reward - 4 * self._slack + sum([w * c.low for w, c in zip(chances, children)]) // total
            if low > node.low:
                node.low = low
                node.choice = at
        node.high = min(node.high, max(highs))
        return highs.index(max(highs))

    def _extract(
        self, roots: list[_Node], origin: Distribution
    ) -> tuple[dict[Place, tuple[int, Fraction]], Policy, Fraction]:
        """Return the decisions, the tail and the exact value of the plan behind the lower bounds."""
        layer = {n: p for n, (_, p) in zip(roots, origin.probabilities())}
        decisions = {}
        value = ZERO
        while layer:
            following: dict[_Node, Fraction] = {}
            for node, chance in layer.items():
                checkpoint()
                _, s, weights = node.place
                if node.choice is None:
                    value += chance * sum(weight * floor[s] for weight, floor in zip(weights, self._floors))
                    continue
                pair, _, children = node.edges[node.choice]
                decisions[node.place] = pair, chance
                value += chance * sum(weight * stream.pay[pair] for weight, stream in zip(weights, self.streams))
                for child, (_, p) in zip(children, self.world.moves[pair].probabilities()):
                    following[child] = following.get(child, ZERO) + chance * p
            layer = following
        return decisions, self.tail, value


def near_best(streams: Sequence[Stream], tolerance: Fraction) -> tuple[Found, Policy]:
    """Return the best plan found, with the tightest upper bound, and the naive policy.

    In each state that it reaches, the naive policy takes the first action of a plan searched for afresh from there.
    """
    world = streams[0].world
    optima = [optimum(stream.mdp, stream.pay, world.reachable) for stream in streams]
    ceilings = [[values.at(s) for s in range(len(world.numbering.states))] for values, _ in optima]
    tries: list[tuple[Found, Lookahead]] = []
    for tail in {frozenset(policy.values()): policy for _, policy in optima}.values():
        search = Lookahead(streams, tail, ceilings)
        tries.append((search.search(world.start, tolerance, _VISITS, share_of_the_rest(0.3)), search))
        best, search = max(tries, key=lambda each: each[0].value)
        upper = min(found.upper for found, _ in tries)
        if upper - best.value <= tolerance:
            break
    naive = dict(best.tail)
    stop = share_of_the_rest(0.3)

    def first_action(s: int) -> list[int]:
        decisions = search.search(Distribution.certain(s), tolerance, _VISITS // len(naive) + 100, stop).decisions
        naive[s] = next((pair for pair, _ in decisions.values()), naive[s])
        return [naive[s]]

    world.reachable_states(first_action)
    return best._replace(upper=upper), naive


def _widest(nodes: list[_Node], chances: Distribution, target: int) -> _Node | None:
    """Return the node that adds most to the gap between the bounds, or None if the mean gap is within the target."""
    excess = [weight * (node.high - node.low - target) for weight, node in zip(chances.weights, nodes)]
    return nodes[excess.index(max(excess))] if sum(excess) > 0 else None


def _fixed(x: Fraction) -> int:
    return math.floor(x * (1 << _BITS))


def _dot(weights: Sequence[Fraction], values: Sequence[int]) -> int:
    return sum([w.numerator * value // w.denominator for w, value in zip(weights, values)])
