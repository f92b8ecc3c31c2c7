"""The returns of trajectories, exactly, as integers over one denominator."""

from fractions import Fraction
from operator import mul

from rewardsmith.core.exact.rationals import powers, ratio, sign_of
from rewardsmith.core.exact.vector import Vector
from rewardsmith.mdp.values.policy_evaluation import Difference
from rewardsmith.proofs.realizing.orders import OrderChecker, Valuation
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.tasks.orders.trajectory_order import TrajectoryRanking


class TrajectoryOrderChecker(OrderChecker[TrajectoryRanking]):
    def valuation(self, environment: int, weights: Weights) -> Valuation:
        rule = self.rule
        entries = Vector.of(enumerate(rule.space.entries(weights)))
        factors, scale = powers(rule.mdps[environment].discount, max(map(len, rule.steps.values()), default=0))
        paid = entries.entries.get
        returns = {key: sum(map(mul, factors, [paid(j, 0) for j in steps])) for key, steps in rule.steps.items()}
        unit = scale * entries.denominator

        def sign(better: str, worse: str, lead: Fraction) -> int:
            return sign_of((returns[better] - returns[worse]) * lead.denominator - lead.numerator * unit)

        return Valuation(sign, lambda better, worse: Difference(ratio(returns[better] - returns[worse], unit)))
