"""This module finds the reward nearest to a target that meets a margin: a repair, or for a target of 0 the sparsest."""

import math
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from rewardsmith.core.exact.domain import FREE
from rewardsmith.core.exact.rationals import ONE, ZERO, brief
from rewardsmith.core.exact.vector import lcm
from rewardsmith.core.runtime.deadline import TimeUp, share_of_the_rest, within
from rewardsmith.proofs.checked import CheckedReward, check_reward
from rewardsmith.search.finite.certify import concluded
from rewardsmith.search.finite.decide import search_values
from rewardsmith.search.loop.best import Best
from rewardsmith.search.loop.cutting_planes import Candidates
from rewardsmith.search.loop.distances import distance_rows
from rewardsmith.search.loop.relaxation import Relaxation, Trial, one_candidate
from rewardsmith.search.loop.session import Session
from rewardsmith.search.loop.verdicts import Exhausted, Refuted, Verdict, passed
from rewardsmith.search.optimize.bisection import Bisection
from rewardsmith.search.optimize.optimize import optimized, with_some_margin
from rewardsmith.solvers.lp import exact_simplex as simplex
from rewardsmith.solvers.system import System, Unknown
from rewardsmith.tasks.instance import Instance, Margin, Target
from rewardsmith.tasks.task import Rule

Nearest = Best | Refuted | Exhausted | Unknown


def with_usual_margin(instance: Instance[Rule], size: Fraction) -> Instance[Rule]:
    """Return the instance with a margin of this size, of the task's default kind."""
    return instance.with_margin(Margin(instance.rule.margin_kinds[0], size))


class NearestSearch(NamedTuple):
    """This is a search for the reward nearest to `target`. `known` is any reward that realizes the task."""

    known: CheckedReward
    target: Target
    session: Session
    tolerance: Fraction | None = None

    def by_default(self, size: Fraction) -> tuple[Instance[Rule], Nearest]:
        """Return what `at` does for a default margin, which shrinks to one that `known` meets if no reward is found."""
        instance = with_usual_margin(self.known.instance, size)
        shortfall = "no reward has"
        if not instance.finite or check_reward(instance, self.known.weights):
            if not isinstance((found := self.at(size))[1], Refuted):
                return found
        elif isinstance(first := self._soon(instance), CheckedReward):
            return instance, self._among_values(instance, first)
        elif isinstance(first, Unknown):
            shortfall = "no reward was found with"
        smaller = self.known_margin(size)
        self.session.notes.append(f"{shortfall} the default margin of {brief(size)}, so it is {brief(smaller)}")
        return self.at(smaller)

    def _soon(self, instance: Instance[Rule]) -> Verdict:
        """Search the finite values for half of the time left, saving the rest for a margin that is known to be met."""
        try:
            with within(share_of_the_rest(0.5)):
                return search_values(Relaxation(instance), self.session)
        except TimeUp as late:
            return Unknown(str(late))

    def known_margin(self, size: Fraction) -> Fraction:
        """Return the first of size, size / 10, size / 100 and so on that `known` meets as a margin."""
        while not check_reward(with_usual_margin(self.known.instance, size), self.known.weights):
            size /= 10
        return size

    def at(self, size: Fraction) -> tuple[Instance[Rule], Nearest]:
        """Return the instance with this margin, and its nearest reward or else the reason why none was found."""
        instance = with_usual_margin(self.known.instance, size)
        relaxation = Relaxation(instance)
        if instance.finite:
            first = check_reward(instance, self.known.weights) or search_values(relaxation, self.session)
            if not isinstance(first, CheckedReward):
                first = concluded(relaxation, self.session, first)
            return instance, self._among_values(instance, first) if isinstance(first, CheckedReward) else first
        return instance, optimized(
            relaxation,
            self.tolerance,
            lambda floats: floats.nearest(self.target),
            lambda: self._exactly(relaxation),
            lambda: self._scaled_up(instance),
        )

    def _scaled_up(self, instance: Instance[Rule]) -> Best | None:
        if (narrow := with_some_margin(instance, self.known.weights)) is None:
            return None
        factor = max(instance.margin.size / narrow.instance.margin.size, ONE)
        reward = check_reward(instance, [weight * factor for weight in narrow.weights])
        return None if reward is None else replace(_measured(self.target, reward), optimal=False, bound=ZERO)

    def _exactly(self, relaxation: Relaxation) -> Nearest:
        """Return the exactly nearest real reward. Ties in the max norm are broken by the least L1 distance."""
        instance = relaxation.instance
        target = self.target
        best = _nearest_real(relaxation, target, self.session)
        if target.norm == "l1" or not isinstance(best, Best):
            return best
        try:
            fewer = _nearest_real(
                Relaxation(_boxed(instance, target, best)), Target(target.weights, "l1"), self.session
            )
        except TimeUp:
            return best
        return replace(best, reward=fewer.reward) if isinstance(fewer, Best) else best

    def _among_values(self, instance: Instance[Rule], first: CheckedReward) -> Best:
        target = self.target
        step = _distance_step(instance, target)

        def quickly(search: Bisection) -> None:
            from rewardsmith.search.optimize.rounding import approach

            approach(instance, target, search)

        def measured(reward: CheckedReward) -> Best:
            """Return the reward with its distance, checked again without the ball that it was found in."""
            found = (
                reward
                if reward.instance is instance
                else passed(check_reward(instance, reward.weights), "a nearer reward")
            )
            return replace(_measured(target, found), optimal=False, bound=ZERO)

        def nearer(distance: Fraction) -> Instance[Rule]:
            """Return the instance that asks for a reward nearer than `distance`.

            Its radius lies just past the next smaller possible distance, where the linear program is tightest.
            """
            return instance.nearer_than(target, (math.ceil(distance / step) - Fraction(999, 1000)) * step)

        best = Bisection(measured(first), nearer, measured, is_maximum=False).run(self.session, self.tolerance, quickly)
        if target.norm == "l1" or not best.optimal:
            return best
        with suppress(TimeUp):
            in_sum = self._replace(target=Target(target.weights, "l1"))
            best = replace(best, reward=in_sum._among_values(_boxed(instance, target, best), best.reward).reward)
        return best


def _boxed(instance: Instance[Rule], target: Target, best: Best) -> Instance[Rule]:
    return instance.confined(
        [each.within(x - best.value, x + best.value) for each, x in zip(instance.domains, target.weights)]
    )


def _measured(target: Target, reward: CheckedReward) -> Best:
    return Best(reward, target.distance(reward.weights))


def _nearest_real(relaxation: Relaxation, target: Target, session: Session) -> Nearest:
    domains = relaxation.reduction.domains
    covering, objective = distance_rows(target, len(domains))

    def solve() -> Candidates[Trial] | Refuted:
        system = System([*domains, *[FREE] * len(objective)], relaxation.rows() + covering)
        found = session.exact.maximize(system, objective)
        if isinstance(found, simplex.Contradiction):
            return relaxation.refutation(system.rows, found.multipliers.entries)
        return one_candidate(found.point.dense(len(target.weights)))

    found = relaxation.tighten(solve)
    return _measured(target, found) if isinstance(found, CheckedReward) else found


def _distance_step(instance: Instance[Rule], target: Target) -> Fraction:
    """Return a step such that any two distances of finite values from the target differ by a multiple of it."""
    values = (
        value for domain in {id(each): each for each in instance.domains}.values() for value in domain.values or ()
    )
    return Fraction(1, lcm({number.denominator for number in (*values, *target.weights)}))
