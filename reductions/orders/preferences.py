"""The rows of an order on logged trajectories are differences of totals, which a large log has only estimated."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rewardsmith.reductions.orders.comparisons import MANY, OrderReduction
from rewardsmith.tasks.orders.logged_order import LogRanking

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class PreferenceReduction(OrderReduction[LogRanking]):
    def _is_worth_sketching(self, count: int) -> bool:
        return count >= MANY or bool(self.rule.totals.rough)

    def _float_values(self, environment: int, items: Sequence[str]) -> "csr_array":
        from rewardsmith.reductions.float_rows import matrix

        return matrix([self.rule.totals.known[item] for item in items], self.rule.space.size)
