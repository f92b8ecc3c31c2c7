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
    def __init__(self, terms: Sequence[str], totals: "Totals", pairs: Sequence[tuple[str, str]]) -> None:
        comparisons = [Comparison(better, ">", worse, line) for line, (better, worse) in enumerate(pairs)]
        super().__init__(list(map(str, comparisons)), comparisons)
        self.space = Unknowns(terms)
        self.totals = totals
        self.compared = {item for pair in pairs for item in pair}

    @property
    def size(self) -> int:
        return len(self.compared)

    def _derive(self, environment: int, item: str) -> Vector:
        return self.totals.exact(item)
