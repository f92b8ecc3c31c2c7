"""The rows of an order on policies are differences of occupancies, each of which costs a linear solve."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rewardsmith.mdp.evaluation import FLOATS_FROM
from rewardsmith.reductions.orders import OrderReduction
from rewardsmith.tasks.policy_order import PolicyRanking

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class PolicyOrderReduction(OrderReduction[PolicyRanking]):
    def _is_worth_sketching(self, count: int) -> bool:
        return any(len(policy) >= FLOATS_FROM for policies in self.rule.policies for policy in policies.values())

    def _float_values(self, environment: int, items: Sequence[str]) -> "csr_array":
        from rewardsmith.reductions.sketches import policy_values

        policies = self.rule.policies[environment]
        return policy_values(self.rule.space, self.rule.mdps[environment], [policies[item] for item in items])
