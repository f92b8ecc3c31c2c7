"""All the comparisons of a long order at once, in integers that are shown to fit 64 bits."""

import numpy as np

from rewardsmith.core.exact.integer_rows import SAFE
from rewardsmith.core.exact.vector import Vector
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.tasks.instance import Margin
from rewardsmith.tasks.orders.comparison_arrays import STRICT, TIE, ComparisonArrays
from rewardsmith.tasks.orders.integer_values import IntegerValues


def failing(comparisons: ComparisonArrays, values: IntegerValues, weights: Weights, margin: Margin) -> list[int] | None:
    """Return the indices of the comparisons that the weights violate, or None if the numbers are too long."""
    tops, scale = Vector.of(enumerate(weights))
    lead = margin.size * scale * values.denominator  # The margin, in the unit of the integers below.
    if max(values.forms.norm, 1) * max(map(abs, tops.values()), default=0) >= SAFE or lead >= SAFE:
        return None
    point = np.zeros(len(weights), np.int64)
    point[list(tops)] = list(tops.values())
    worth = values.forms.times(point)
    ahead = worth[comparisons.better] - worth[comparisons.worse]
    least = lead // 1 + 1 if margin.exceeded else -(-lead // 1)  # The least whole difference that clears the margin.
    is_met = np.select(
        [comparisons.relation == STRICT, comparisons.relation == TIE], [ahead >= least, ahead == 0], ahead >= 0
    )
    return list(np.flatnonzero(~is_met).tolist())
