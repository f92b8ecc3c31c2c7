"""Smaller numbers, where the checker allows them."""

from contextlib import suppress
from fractions import Fraction

from rewardsmith.core.deadline import TimeUp
from rewardsmith.core.vector import Vector, primitive
from rewardsmith.proofs.realization import realizes
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.orders import Order
from rewardsmith.tasks.space import Weights

_SCALES = (1, 2, 3, 5, 10, 20, 100, 1000, 10**6)
_WORK = 2_400  # Tries times the size of the problem.


def polished(model: Model, weights: Weights) -> Weights:
    tops, denominator = Vector.of(enumerate(weights))
    if not tops:
        return weights
    largest, whole = max(map(abs, tops.values())), primitive(tops)
    # Without bounds away from 0, every positive multiple of a reward realizes the task too.
    scalable = not any(domain.low or domain.high for domain in model.space.domains)
    height = max(map(abs, whole.values())) if scalable else denominator
    size = len(model.layout.state_of) * len(model.mdps) + (
        8 * len(model.rule.comparisons) if isinstance(model.rule, Order) else 0
    )
    if size > _WORK // 4:
        return weights
    with suppress(TimeUp):
        for scale in (scale for scale in _SCALES[: _WORK // (size + 1)] if scale < height):
            divisor = largest if scalable else denominator
            rounded = [(2 * tops.get(j, 0) * scale + divisor) // (2 * divisor) for j in range(len(weights))]
            if realizes(model, trial := [Fraction(top, 1 if scalable else scale) for top in rounded]):
                return trial
        if scalable and height <= 10**4 and whole != tops:
            trial = [Fraction(whole.get(j, 0)) for j in range(len(weights))]
            return trial if realizes(model, trial) else weights
    return weights
