"""This module rewrites a realizing reward in smaller numbers, where the checker still accepts it."""

from contextlib import suppress
from fractions import Fraction

from rewardsmith.core.exact.vector import Vector, primitive
from rewardsmith.core.runtime.deadline import TimeUp
from rewardsmith.proofs.checked import CheckedReward, check_reward

# The roundings to try: each is the size of the largest integer weight, or a denominator if scaling is not allowed.
_SCALES = (1, 2, 3, 5, 10, 20, 100, 1000, 10**6)
_WORK = 2_400  # The budget for polishing, in roundings tried times the size of the problem.


def polished(reward: CheckedReward) -> CheckedReward:
    """Return the coarsest rounding of the reward that the checker accepts within a budget, or else the reward."""
    instance = reward.instance
    size = instance.rule.size + 8 * len(instance.comparisons)
    if size > _WORK // 4:
        return reward
    tops, denominator = Vector.of(enumerate(reward.weights))
    if not tops:
        return reward
    unknowns = range(instance.space.size)
    whole = primitive(tops)
    # Without bounds away from 0, every positive multiple of a reward realizes the task too.
    is_scalable = not any(domain.low or domain.high for domain in instance.domains)
    height = max(map(abs, whole.values())) if is_scalable else denominator
    divisor = max(map(abs, tops.values())) if is_scalable else denominator
    with suppress(TimeUp):
        for scale in (scale for scale in _SCALES[: _WORK // (size + 1)] if scale < height):
            rounded = [(2 * tops.get(j, 0) * scale + divisor) // (2 * divisor) for j in unknowns]
            if simpler := check_reward(instance, [Fraction(top, 1 if is_scalable else scale) for top in rounded]):
                return simpler
        if is_scalable and height <= 10**4 and whole != tops:
            return check_reward(instance, [Fraction(whole.get(j, 0)) for j in unknowns]) or reward
    return reward


def without_idle_weights(reward: CheckedReward) -> CheckedReward:
    """Return the reward with each weight that nothing depends on as near 0 as allowed, so that it misleads nobody."""
    instance = reward.instance
    least = {j: instance.domains[j].closest(Fraction(0)) for j in instance.space.idle}
    if any(reward.weights[j] != weight for j, weight in least.items()):
        with suppress(TimeUp):
            return check_reward(instance, [least.get(j, weight) for j, weight in enumerate(reward.weights)]) or reward
    return reward
