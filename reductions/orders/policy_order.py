"""The rows of an order on policies are differences of occupancies, each of which costs a linear solve."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rewardsmith.proofs.certificates import Circuit, Ordered
from rewardsmith.reductions.orders.comparisons import OrderReduction
from rewardsmith.tasks.orders.policy_order import PolicyRanking

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_CHEAP_BITS = 6_000


class PolicyOrderReduction(OrderReduction[PolicyRanking]):
    def _is_worth_sketching(self, count: int) -> bool:
        return self.rule.wants_floats

    def _float_values(self, environment: int, items: Sequence[str]) -> "csr_array":
        return self.rule.rough_forms(environment, items).matrix

    def circuit(self, keys: Sequence[Ordered]) -> Circuit | None:
        """Exact weights are determinants: as long as all the rows' values together."""
        mdp = self.rule.mdps[keys[0].environment]
        states = max(len(self.rule.policies[key.environment][key.better]) for key in keys)
        is_cheap = len(keys) * mdp.value_bits(states) < _CHEAP_BITS or (
            len(keys) <= 3 and mdp.is_affordable(10 * states)
        )
        return None if is_cheap else Circuit(tuple(keys))
