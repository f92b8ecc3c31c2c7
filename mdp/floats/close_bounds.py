"""Which pairs may be optimal, or nearly so, and which surely are, by proved bounds on the action gaps."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from rewardsmith.core.exact.float_backed import ULP, Approximation
from rewardsmith.mdp.array_indexing import Flags
from rewardsmith.mdp.floats.array_graph import ArrayGraph
from rewardsmith.mdp.floats.choice_masks import PairMask, reachable_pairs
from rewardsmith.mdp.floats.float_mdp import FloatMdp
from rewardsmith.mdp.floats.linear_solvers import Floats
from rewardsmith.mdp.floats.shortest_path_bounds import greatest_totals
from rewardsmith.mdp.floats.value_bounds import Enclosure, above, discounted_horizon, rounding_error
from rewardsmith.mdp.mdp import Mdp

_REMEMBERED = 4  # Rewards. A search, its check and its report ask about the same one, with few others in between.


class Doubt(NamedTuple):
    """A set of pairs that is known only to lie between those that are `certain` and those that are `possible`.

    `likely` has the certain pairs, and what floats suggest in the states that have none.
    """

    possible: Flags
    certain: Flags
    likely: Flags

    @staticmethod
    def none(pairs: Flags) -> "Doubt":
        return Doubt(pairs, pairs, pairs)


class GapBounds(NamedTuple):
    """The action gap V(s) - Q(s, a) of each of the `pairs` lies from `low` to `high`. `policy` seems optimal."""

    pairs: Flags
    low: Floats
    high: Floats
    policy: Flags

    def close(self, mdp: Mdp, size: Fraction) -> Doubt:
        """Return the pairs whose gap is below `size`, or at most that. Each state must have at least one such pair."""
        graph = mdp.derived(ArrayGraph)
        bar = min(size, Fraction(10) ** 300)
        possible = self.pairs & ~(self.low > above(bar))
        certain = graph.lone(possible) | (possible & (self.high < -above(-bar)))
        return Doubt(possible, certain, certain | (self.policy & ~graph.owners(certain)[graph.state_of]))


def gap_bounds(mdp: Mdp, pay: Approximation, pairs: Flags, low: Floats, high: Floats, policy: Flags) -> GapBounds:
    """Return bounds on the undiscounted gaps, given finite bounds on the optimal values."""
    floats = mdp.derived(FloatMdp)
    if not (size := float(max(np.abs(low).max(), np.abs(high).max()))) < 1e290:
        raise FloatingPointError
    noise = pay.error + rounding_error(mdp, pay.largest + 2 * size) + 2 * ULP * size
    least = low[floats.state_of] - pay.floats - floats.chances @ high - noise
    return GapBounds(pairs, least, high[floats.state_of] - pay.floats - floats.chances @ low + noise, policy)


def undiscounted_gaps(mdp: Mdp, pay: Approximation, pairs: Flags) -> GapBounds:
    """Return bounds on the gaps in a shortest path problem, on the terms of `greatest_totals`."""
    return gap_bounds(mdp, pay, pairs, *greatest_totals(mdp, pay, pairs))


class Optimizer:
    """Bounds on the gaps of one reward after another, each from the last one's policy. Pass this to `Mdp.derived`.

    Its methods raise one of `FLOAT_FAILURES` if floats give no bounds.
    """

    def __init__(self, mdp: Mdp) -> None:
        self._mdp = mdp
        self._pairs = PairMask.of(mdp, mdp.reachable) if mdp.is_endless else mdp.derived(reachable_pairs)
        self._recent: list[tuple[Approximation, GapBounds, Enclosure | None]] = []

    def gaps(self, pay: Approximation) -> GapBounds:
        return self._solved(pay)[0]

    def _solved(self, pay: Approximation) -> tuple[GapBounds, Enclosure | None]:
        for known, gaps, enclosure in self._recent:
            if known.error == pay.error and np.array_equal(known.floats, pay.floats):
                return gaps, enclosure
        if self._mdp.discount == 1 or not len(self._pairs):
            gaps, enclosure = undiscounted_gaps(self._mdp, pay, self._pairs.flags), None
        else:
            gaps, enclosure = self._discounted(pay)
        self._recent = [(pay, gaps, enclosure), *self._recent[: _REMEMBERED - 1]]
        return gaps, enclosure

    def _discounted(self, pay: Approximation) -> tuple[GapBounds, Enclosure]:
        own = self._pairs
        first = np.flatnonzero(self._recent[0][1].policy) if self._recent else None
        chosen, values = self._mdp.derived(FloatMdp).optimize(pay.floats, own.pairs, own.starts, first)
        enclosure = Enclosure(self._mdp, pay, values).of_optimum(own.pairs, own.starts, chosen)
        policy = np.zeros_like(own.flags)
        policy[chosen] = True
        error = enclosure.gap_error + enclosure.noise  # The second term covers the rounding of these two sums.
        return GapBounds(own.flags, enclosure.gaps - error, enclosure.gaps + error, policy), enclosure

    def possible_between(self, first: Approximation, second: Approximation) -> Flags:
        """Return a superset of the pairs that are optimal under any blend of two rewards. The discount is below 1.

        Along the segment an optimal Q-value is convex, so it lies below its chord. An optimal value lies above the
        value of either end's policy, which is linear. A pair is ruled out if, on each half, its chord stays below the
        line of the nearer end's policy.
        """
        (one, at_first), (other, at_second) = self._solved(first), self._solved(second)
        if at_first is None or at_second is None:
            raise FloatingPointError
        loss = np.maximum(self._loss(one.policy, second, at_second), self._loss(other.policy, first, at_first))
        slack = 2 * (at_first.gap_error + at_second.gap_error)
        state_of = self._mdp.derived(FloatMdp).state_of
        is_worse = (np.minimum(one.low, other.low) > slack) & (one.low + other.low > loss[state_of] + 2 * slack)
        return np.asarray(self._pairs.flags & ~is_worse)

    def _loss(self, policy: Flags, pay: Approximation, optimum: Enclosure) -> Floats:
        """Return an upper bound on how far each state's value under the policy falls short of the optimum's floats."""
        floats = self._mdp.derived(FloatMdp)
        pairs = np.flatnonzero(policy)
        own = dict(zip(self._pairs.states.tolist(), pairs.tolist()))
        values = np.zeros_like(optimum.values)
        values[self._pairs.states] = floats.factor(own)(pay.floats[pairs], False)
        enclosure = Enclosure(self._mdp, pay, values).of_policy(own, discounted_horizon(self._mdp))
        return optimum.values - values + enclosure.gap_error
