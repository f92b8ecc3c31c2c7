"""The returns of logged trajectories: from estimated totals where their error bound allows, and otherwise exactly."""

from fractions import Fraction
from functools import cache
from math import ceil

from rewardsmith.core.exact.rationals import sign_of
from rewardsmith.core.exact.vector import Vector, inner
from rewardsmith.mdp.values.policy_evaluation import Difference
from rewardsmith.mdp.values.values import Interval
from rewardsmith.proofs.realizing.orders import OrderChecker, Valuation
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.tasks.orders.logged_order import LogRanking


class PreferenceChecker(OrderChecker[LogRanking]):
    def valuation(self, environment: int, weights: Weights) -> Valuation:
        totals = self.rule.totals
        tops, scale = Vector.of(enumerate(weights))
        error = sum(abs(top) * totals.errors[k] for k, top in tops.items())

        @cache
        def estimate(name: str) -> Interval:
            row, denominator = totals.known[name]
            doubt = ceil(error * denominator) if name in totals.rough else 0
            return Interval(inner(tops, row), doubt, scale * denominator)

        @cache
        def exact(name: str) -> Fraction:
            return totals.exact(name).dot(weights)

        def sign(better: str, worse: str, lead: Fraction) -> int:
            settled = estimate(better).minus(estimate(worse)).sign(lead)
            return sign_of(exact(better) - exact(worse) - lead) if settled is None else settled

        return Valuation(sign, lambda better, worse: Difference(exact(better) - exact(worse)))
