"""The system of a long order as integer arrays: a row for each comparison in each environment, and two for a tie."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rewardsmith.core.exact.integer_rows import SAFE, IntegerRows, Integers
from rewardsmith.proofs.certificates import Fact, Ordered
from rewardsmith.solvers.system import Inequalities
from rewardsmith.tasks.instance import Instance
from rewardsmith.tasks.orders.comparison_arrays import STRICT, TIE, ComparisonArrays
from rewardsmith.tasks.orders.order import Order

_PAGE = 20_000  # Rows that are made at once, which bounds the memory for sorting their entries.


class OrderArrays(NamedTuple):
    """In each environment, row i is the comparison `stated[i]`. After all comparisons come the ties, turned round."""

    inequalities: Inequalities
    comparisons: ComparisonArrays
    stated: Integers
    environments: int

    @staticmethod
    def of(instance: Instance[Order]) -> "OrderArrays | None":
        """Return the system, or None unless the order's values and its margin are short integers."""
        comparisons, margin = instance.comparisons, instance.margin
        every = instance.rule.integer_values
        if every is None or not isinstance(comparisons, ComparisonArrays):
            return None
        ties = np.flatnonzero(comparisons.relation == TIE)
        stated = np.append(np.arange(len(comparisons)), ties)
        higher, lower = (
            np.append(comparisons.better, comparisons.worse[ties]),
            np.append(comparisons.worse, comparisons.better[ties]),
        )
        is_strict = comparisons.relation[stated] == STRICT
        top, bottom = margin.size.as_integer_ratio()
        if any(4 * (forms.norm + 1) * bottom >= SAFE or top * denominator >= SAFE for forms, denominator in every):
            return None
        pages = [slice(first, first + _PAGE) for first in range(0, len(stated) or 1, _PAGE)]
        blocks = [forms.differences(higher[page], lower[page]) for forms, _ in every for page in pages]
        starts = np.append(0, np.cumsum(np.concatenate([block.lengths for block in blocks])))
        _, columns, values = zip(*blocks)
        left = IntegerRows(starts, np.concatenate(columns), np.concatenate(values) * bottom)
        bounds = np.concatenate([is_strict * (top * denominator) for _, denominator in every])
        rows = Inequalities(left, bounds, np.tile(is_strict & margin.exceeded, len(every)))
        return OrderArrays(rows, comparisons, stated, len(every))

    @property
    def size(self) -> int:
        return self.environments * len(self.comparisons)

    @property
    def facts(self) -> Sequence[Fact]:
        return [Ordered(e, *each[:3]) for e in range(self.environments) for each in self.comparisons]

    def weighted(self, row: int) -> dict[Fact, int]:
        """Return the fact of which the row is a positive multiple, with the weight 1; or -1 for a tie turned round."""
        e, at = divmod(row, len(self.stated))
        return {Ordered(e, *self.comparisons[self.stated[at]][:3]): 1 if at < len(self.comparisons) else -1}
