"""The values of policies: within proved bounds, and exactly only for ties and near ties."""

from functools import cache

from rewardsmith.mdp.evaluation import Payments, StartValue
from rewardsmith.proofs.orders import OrderChecker, Valuation
from rewardsmith.tasks.policy_order import PolicyRanking
from rewardsmith.tasks.unknowns import Weights


class PolicyOrderChecker(OrderChecker[PolicyRanking]):
    def valuation(self, environment: int, weights: Weights) -> Valuation:
        space = self.rule.space
        mdp = space.mdps[environment]
        pay = Payments(mdp, space.pay(mdp, space.entries(weights)))

        @cache
        def value(name: str) -> StartValue:
            return StartValue.of(mdp, self.rule.policies[environment][name], pay)

        return Valuation(
            sign=lambda better, worse, lead: value(better).compare(value(worse), lead),
            exact=lambda name: value(name).exact(),
        )
