"""Diagnosis of a reward: the loops that it lets an agent farm, and how an optimal agent fares at a goal."""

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
    """A loop, given as the `policy` on its states, and its mean `reward` per step."""

    policy: Policy
    reward: Fraction


def _farm(mdp: Mdp, pay: Pay, choices: Choices, or_even: bool) -> Farm | None:
    loop = next(loops_above(mdp, pay, choices, ZERO, or_even), None)
    return None if loop is None else Farm(loop, mean_reward(mdp, loop, pay))


def unlosing_loop(mdp: Mdp, pay: Pay) -> Farm | None:
    """Return a loop that some policy reaches and whose mean reward is at least 0, or None if there is none."""
    return _farm(mdp, pay, mdp.derived(undiscounted).reachable, or_even=True)


def gaining_loop(mdp: Mdp, pay: Pay, optimal: Choices) -> Farm | None:
    """Return a loop with a positive mean reward that an optimal policy can reach and stay in, or None."""
    options = mdp.numbering.options
    reached = mdp.derived(undiscounted).reachable_states(lambda s: optimal.get(s, options[s]))
    return _farm(mdp, pay, {s: optimal.get(s, options[s]) for s in reached}, or_even=False)


class Outcome:
    """The worst that an optimal agent does at a goal. At discount 1, every loop must have a negative mean reward.

    `chance` is its least probability of success, and `fails` says whether it may fail the goal.

    Float bounds give a superset of the optimal pairs. If even that keeps the best probability and holds no loop that
    gains, or leaves no real choice in the states that the agent reaches, it serves as `optimal`, and no exact value is
    needed.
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
        """A loop that an optimal agent can farm, or None. One that keeps the agent from the goal is preferred."""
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
        """A loop in which `policy` stays for ever although success is still possible. It is empty if there is none."""
        hopeful = {s: pair for s, pair in self.policy.items() if s in self.specification.value_preserving}
        stuck = prob0_e(self.specification.world, single(hopeful))
        return recurrent_class(self.specification.world, {s: hopeful[s] for s in stuck}) if stuck else {}

    @cached_property
    def missteps(self) -> Mapping[int, Sequence[int]]:
        """The states where `policy` lowers the probability of success, or else loses time, each with better pairs."""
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
        """The states of the likeliest path on which `policy` fails, or if it cannot fail, on which it succeeds."""
        specification = self.specification
        able = prob_greater0_e(specification.world, single(self.policy), specification.reach.__contains__)

        def is_lost(s: int) -> bool:
            return s in self.stall or (
                s not in able and s not in specification.reach and s not in specification.value_preserving
            )

        failure = likeliest_run(specification.world, self.policy, is_lost)
        return failure or likeliest_run(specification.world, self.policy, specification.reach.__contains__)

    def in_time(self, steps: int) -> tuple[float, float]:
        """Return, in floats, an optimal agent's least probability of success within `steps`, and any agent's best."""
        specification = self.specification
        least = float_chance_within(specification.world, self._running, specification.reach, steps, best=False)
        return least, float_chance_within(
            specification.world, specification.running({}), specification.reach, steps, best=True
        )
