"""An order on logged trajectories, by their totals of some reward terms. There is no environment."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rewardsmith.core.vector import Vector
from rewardsmith.tasks.orders import Order
from rewardsmith.tasks.rule import Comparison
from rewardsmith.tasks.unknowns import Unknowns

if TYPE_CHECKING:  # It needs NumPy, which a small problem does without.
    from rewardsmith.tasks.totals import Totals


class LogRanking(Order):
    def __init__(self, terms: Sequence[str], totals: "Totals", comparisons: Sequence[Comparison]) -> None:
        super().__init__(list(map(str, comparisons)), comparisons)
        self.space = Unknowns(terms)
        self.totals = totals
        self.compared = {item for each in comparisons for item in (each.better, each.worse)}
        self.space.idle = totals.idle_terms(self.compared)

    @property
    def size(self) -> int:
        return len(self.compared)

    def _derive(self, environment: int, item: str) -> Vector:
        return self.totals.exact(item)
