"""The rows of an order on trajectories are differences of discounted counts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rewardsmith.reductions.orders.comparisons import MANY, OrderReduction
from rewardsmith.tasks.orders.trajectory_order import TrajectoryRanking

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class TrajectoryOrderReduction(OrderReduction[TrajectoryRanking]):
    def _environments(self) -> Sequence[int]:
        """A return depends on the environment only through its discount."""
        discounts = [mdp.discount for mdp in self.rule.mdps]
        return [e for e, discount in enumerate(discounts) if discounts.index(discount) == e]

    def _is_worth_sketching(self, count: int) -> bool:
        return count >= MANY

    def _float_values(self, environment: int, items: Sequence[str]) -> "csr_array":
        from rewardsmith.reductions.float_rows import trajectory_values

        discount = float(self.rule.mdps[environment].discount)
        return trajectory_values(self.rule.space, discount, [self.rule.steps[item] for item in items])
