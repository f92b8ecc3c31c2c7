"""What comes of a reward: the loops that it lets an agent farm, and how an optimal agent fares at a goal."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.mdp.graph.qualitative import attractor, recurrent_class, single, trap
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.mdp.mdp import Mdp, undiscounted
from rewardsmith.mdp.values.likeliest_path import likeliest_run, rough_chance_within
from rewardsmith.mdp.values.mean_payoff import loops_above, mean_reward
from rewardsmith.mdp.values.policy_iteration import are_alike, close_pairs
from rewardsmith.mdp.values.values import Pay
from rewardsmith.tasks.goals.reach_avoid import GoalStandard


class Farm(NamedTuple):
    """A loop, and its mean reward for a step."""

    policy: Policy
    reward: Fraction


def _farm(mdp: Mdp, pay: Pay, choices: Choices, or_even: bool) -> Farm | None:
    loop = next(loops_above(mdp, pay, choices, ZERO, or_even), None)
    return None if loop is None else Farm(loop, mean_reward(mdp, loop, pay))


def unlosing_loop(mdp: Mdp, pay: Pay) -> Farm | None:
    """One that any policy can reach."""
    return _farm(mdp, pay, mdp.derived(undiscounted).reachable, or_even=True)


def gaining_loop(mdp: Mdp, pay: Pay, optimal: Choices) -> Farm | None:
    """One that an optimal policy can reach and stay in."""
    options = mdp.numbering.options
    reached = mdp.derived(undiscounted).walk(lambda s: optimal.get(s, options[s]))
    return _farm(mdp, pay, {s: optimal.get(s, options[s]) for s in reached}, or_even=False)


class Outcome:
    """The worst that an optimal agent does at a goal. At discount 1, every loop must lose.

    Bounds give a few more pairs than the optimal ones. If even those give no chance away and hold no loop that gains,
    or leave no choice where the agent goes, they serve as `optimal`, and no exact value is needed.
    """

    def __init__(self, standard: GoalStandard, pay: Pay) -> None:
        self.standard = standard
        mdp = standard.mdp
        for self.optimal in close_pairs(mdp, pay, mdp.reachable, ZERO, or_at=True):
            if all(are_alike(mdp, pay, self.optimal[s]) for s in mdp.walk(self.optimal.__getitem__)):
                break
            is_best = mdp.is_large and standard.task.within is None and standard.keeps_the_best(self.optimal)
            if is_best and not standard.fails(self.optimal) and gaining_loop(mdp, pay, self.optimal) is None:
                break
        self._pay = pay
        self._running = standard.running(self.optimal)
        self.chance = standard.least_chance(self.optimal)
        self.fails = standard.fails(self.optimal) if standard.task.prefer else self.chance < standard.needed

    @cached_property
    def loop(self) -> Farm | None:
        """Of several, one that keeps an agent from the goal."""
        mdp = self.standard.mdp
        return _farm(mdp, self._pay, self._running, or_even=False) or gaining_loop(mdp, self._pay, self.optimal)

    @cached_property
    def policy(self) -> dict[int, int]:
        """An optimal policy that does as badly as any, in the states that it reaches before it succeeds or fails."""
        standard = self.standard
        is_slow = self.fails and self.chance >= standard.needed
        worst = (standard.culprit(self.optimal) if is_slow else None) or standard.worst(self.optimal).policy
        return {s: pairs[0] for s, pairs in standard.running({**self._running, **single(worst)}).items()}

    @cached_property
    def stall(self) -> Policy:
        """A loop in which that policy stays for ever, though there is still a chance. It may be empty."""
        hopeful = {s: pair for s, pair in self.policy.items() if s in self.standard.conserving}
        stuck = trap(self.standard.world, single(hopeful))
        return recurrent_class(self.standard.world, {s: hopeful[s] for s in stuck}) if stuck else {}

    @cached_property
    def missteps(self) -> Mapping[int, Sequence[int]]:
        """Where that policy gives chance away, or else loses time; with the pairs that would not."""
        if not self.fails:
            return {}
        standard = self.standard

        def departures(right: Choices, among: Policy) -> dict[int, Sequence[int]]:
            return {s: sorted(right[s]) for s, pair in among.items() if s in right and pair not in right[s]}

        risky = departures(standard.conserving, self.policy)
        stalling = departures(standard.near_fastest, self.stall) if self.stall else {}
        return stalling | risky or departures(standard.near_fastest, self.policy)

    @cached_property
    def run(self) -> list[int]:
        """The states of its likeliest way to fail, or if it cannot fail, to succeed."""
        standard = self.standard
        able = attractor(standard.world, single(self.policy), standard.reach.__contains__)

        def is_lost(s: int) -> bool:
            return s in self.stall or (s not in able and s not in standard.reach and s not in standard.conserving)

        failure = likeliest_run(standard.world, self.policy, is_lost)
        return failure or likeliest_run(standard.world, self.policy, standard.reach.__contains__)

    def in_time(self, steps: int) -> tuple[float, float]:
        """Roughly, the least chance within so many steps, and the best that any agent has."""
        standard = self.standard
        least = rough_chance_within(standard.world, self._running, standard.reach, steps, best=False)
        return least, rough_chance_within(standard.world, standard.running({}), standard.reach, steps, best=True)
