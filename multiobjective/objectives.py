"""This module holds objectives by index. A *stream* is a reward with its own discount for each state-action pair.

A discount that depends on the pair equals the largest discount combined with a probability that the episode ends. So
each stream is an ordinary MDP, and everything that evaluates those serves here too.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

from rewardsmith.core.exact.rationals import ONE, ZERO, ratio
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.distribution import Distribution
from rewardsmith.mdp.graph.end_components import endless_loop
from rewardsmith.mdp.indexing import Numbering, Policy
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.mdp.values.policy_evaluation import Chain
from rewardsmith.mdp.values.values import Pay, Values


class Stream:
    """A stream is one objective: an expected reward (`pay`) and a discount for each pair of `world`.

    `largest` is the largest discount of a reachable pair, and `constant` says whether all of those are equal.
    """

    def __init__(self, world: Mdp, pay: Pay, discounts: Sequence[Fraction]) -> None:
        """Make a stream. `world` must be undiscounted, so that its reachable states are all that any stream reaches."""
        self.world = world
        self.pay = pay
        self.discounts = discounts
        met = {discounts[pair] for pairs in world.reachable.values() for pair in pairs}
        self.largest = max(met, default=ZERO)
        self.constant = len(met) <= 1
        self._values: dict[frozenset[int], Values] = {}

    @cached_property
    def mdp(self) -> Mdp:
        """The equivalent MDP with the largest discount, in which smaller discounts lead to an added terminal state."""
        if self.constant:
            return self.world.with_discount(self.largest)
        numbering = self.world.numbering
        moves = []
        for (outcomes, weights, total), discount in zip(self.world.moves, self.discounts):
            p, q = min(discount / self.largest, ONE).as_integer_ratio()
            row = [*zip(outcomes, (weight * p for weight in weights)), (len(numbering.states), total * (q - p))]
            moves.append(Distribution(*zip(*(entry for entry in row if entry[1])), total * q))  # type: ignore[call-arg,arg-type]
        ended = dict(zip([*numbering.states, max(numbering.states) + "'"], [*numbering.pairs, {}]))
        return Mdp(Numbering(ended), moves, self.world.start, self.largest)

    def endless_loop(self) -> str | None:
        """Return a description of a loop in which an agent can stay for ever undiscounted, or None if there is none."""
        return endless_loop(self.mdp, self.world.reachable) if self.largest == 1 else None

    def values(self, policy: Policy) -> Values:
        """Return the exact values of a policy in every reachable state."""
        whole = {s: policy[s] for s in self.world.reachable}
        if (key := frozenset(whole.values())) not in self._values:
            chain = Chain(self.mdp, whole)
            self._values[key] = chain.values(self.pay)
        return self._values[key]

    def gaps(self, policy: Policy) -> dict[int, Fraction]:
        """Return V(s) - Q(s, a) under the policy, for each reachable pair."""
        values = self.values(policy)
        return {k: values.gap(k, self.pay[k]).low for pairs in self.world.reachable.values() for k in pairs}

    def worth(self, prefix: Sequence[Policy], tail: Policy, origin: Distribution) -> Fraction:
        """Return the value from `origin` of following each policy of `prefix` for one step, and then `tail`.

        It is the tail's value, less the expected discounted gap of each early step that departs from the tail.
        """
        values = self.values(tail)
        mdp = self.mdp
        p, q = mdp.discount.as_integer_ratio()
        options = mdp.numbering.options
        visits = dict(zip(origin.outcomes, origin.weights))
        scale = origin.total
        lost = 0
        common = math.lcm(*{move.total for move in mdp.moves})
        # Every shortfall's scale divides this.
        unit = q * common * math.lcm(*{reward.denominator for reward in self.pay})
        for policy in prefix:
            checkpoint()
            taken = [(s, policy[s], count) for s, count in visits.items() if options[s]]
            visits = {}
            for s, pair, count in taken:
                if pair != tail[s]:
                    top, bottom = values.shortfall(pair, self.pay[pair])
                    lost += count * top * (unit // bottom)
                outcomes, weights, total = mdp.moves[pair]
                share = count * (p * common // total)
                for t, weight in zip(outcomes, weights):
                    visits[t] = visits.get(t, 0) + share * weight
            scale = scale * q * common
            lost = lost * q * common
        return values.expected(origin).low - ratio(lost, scale * unit * values.denominator)


def merged(streams: Sequence[Stream], weights: Sequence[Fraction]) -> list[Stream]:
    """Return the weighted streams with those of equal discounts added up, the largest discount first.

    Streams whose rewards are all 0 are left out, though one is kept if no other remains.
    """
    world = streams[0].world
    pairs = [pair for pairs in world.reachable.values() for pair in pairs]
    groups: dict[object, Stream] = {}
    for stream, weight in zip(streams, weights):
        key = tuple(stream.discounts[pair] for pair in pairs)
        before = groups[key].pay if key in groups else [ZERO] * len(stream.pay)
        groups[key] = Stream(world, [total + weight * r for total, r in zip(before, stream.pay)], stream.discounts)
    paying = [group for group in groups.values() if any(group.pay[pair] for pair in pairs)]
    return sorted(paying or list(groups.values())[:1], key=lambda group: -group.largest)
