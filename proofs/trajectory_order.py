"""The returns of trajectories, exactly, as integers over one denominator."""

from fractions import Fraction
from operator import mul

from rewardsmith.core.numbers import powers, ratio, sign_of
from rewardsmith.core.vector import Vector
from rewardsmith.mdp.evaluation import Difference
from rewardsmith.proofs.orders import OrderChecker, Valuation
from rewardsmith.tasks.trajectory_order import TrajectoryRanking
from rewardsmith.tasks.unknowns import Weights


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
