"""What comes of a reward: the loops that it lets an agent farm, and how an optimal agent fares at a goal."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.mdp.graph.qualitative import prob0_e, prob_greater0_e, recurrent_class, single
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.mdp.mdp import Mdp, undiscounted
from rewardsmith.mdp.values.likeliest_path import float_chance_within, likeliest_run
from rewardsmith.mdp.values.mean_payoff import loops_above, mean_reward
from rewardsmith.mdp.values.policy_iteration import are_alike, close_pairs
from rewardsmith.mdp.values.values import Pay
from rewardsmith.tasks.goals.reach_avoid import GoalSpecification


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
    reached = mdp.derived(undiscounted).reachable_states(lambda s: optimal.get(s, options[s]))
    return _farm(mdp, pay, {s: optimal.get(s, options[s]) for s in reached}, or_even=False)


class Outcome:
    """The worst that an optimal agent does at a goal. At discount 1, every loop must lose.

    Bounds give a few more pairs than the optimal ones. If even those give no chance away and hold no loop that gains,
    or leave no choice where the agent goes, they serve as `optimal`, and no exact value is needed.
    """

    def __init__(self, specification: GoalSpecification, pay: Pay) -> None:
        self.specification = specification
        mdp = specification.mdp
        for self.optimal in close_pairs(mdp, pay, mdp.reachable, ZERO, or_at=True):
            if all(are_alike(mdp, pay, self.optimal[s]) for s in mdp.reachable_states(self.optimal.__getitem__)):
                break
            is_best = mdp.is_large and specification.task.within is None and specification.keeps_the_best(self.optimal)
            if is_best and not specification.fails(self.optimal) and gaining_loop(mdp, pay, self.optimal) is None:
                break
        self._pay = pay
        self._running = specification.running(self.optimal)
        self.chance = specification.least_chance(self.optimal)
        self.fails = (
            specification.fails(self.optimal) if specification.task.prefer else self.chance < specification.needed
        )

    @cached_property
    def loop(self) -> Farm | None:
        """Of several, one that keeps an agent from the goal."""
        mdp = self.specification.mdp
        return _farm(mdp, self._pay, self._running, or_even=False) or gaining_loop(mdp, self._pay, self.optimal)

    @cached_property
    def policy(self) -> dict[int, int]:
        """An optimal policy that does as badly as any, in the states that it reaches before it succeeds or fails."""
        specification = self.specification
        is_slow = self.fails and self.chance >= specification.needed
        worst = (specification.counterexample(self.optimal) if is_slow else None) or specification.worst(
            self.optimal
        ).policy
        return {s: pairs[0] for s, pairs in specification.running({**self._running, **single(worst)}).items()}

    @cached_property
    def stall(self) -> Policy:
        """A loop in which that policy stays for ever, though there is still a chance. It may be empty."""
        hopeful = {s: pair for s, pair in self.policy.items() if s in self.specification.value_preserving}
        stuck = prob0_e(self.specification.world, single(hopeful))
        return recurrent_class(self.specification.world, {s: hopeful[s] for s in stuck}) if stuck else {}

    @cached_property
    def missteps(self) -> Mapping[int, Sequence[int]]:
        """Where that policy gives chance away, or else loses time; with the pairs that would not."""
        if not self.fails:
            return {}
        specification = self.specification

        def departures(right: Choices, among: Policy) -> dict[int, Sequence[int]]:
            return {s: sorted(right[s]) for s, pair in among.items() if s in right and pair not in right[s]}

        risky = departures(specification.value_preserving, self.policy)
        stalling = departures(specification.near_fastest, self.stall) if self.stall else {}
        return stalling | risky or departures(specification.near_fastest, self.policy)

    @cached_property
    def run(self) -> list[int]:
        """The states of its likeliest way to fail, or if it cannot fail, to succeed."""
        specification = self.specification
        able = prob_greater0_e(specification.world, single(self.policy), specification.reach.__contains__)

        def is_lost(s: int) -> bool:
            return s in self.stall or (
                s not in able and s not in specification.reach and s not in specification.value_preserving
            )

        failure = likeliest_run(specification.world, self.policy, is_lost)
        return failure or likeliest_run(specification.world, self.policy, specification.reach.__contains__)

    def in_time(self, steps: int) -> tuple[float, float]:
        """Roughly, the least chance within so many steps, and the best that any agent has."""
        specification = self.specification
        least = float_chance_within(specification.world, self._running, specification.reach, steps, best=False)
        return least, float_chance_within(
            specification.world, specification.running({}), specification.reach, steps, best=True
        )
