"""Probability distributions as integer weights, and the mending of rows that were rounded when saved."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from rewardsmith.core.errors import InputError
from rewardsmith.core.numbers import brief, exact, simplest
from rewardsmith.core.vector import Vector


class Distribution(NamedTuple):
    """Outcome i has probability weights[i] / total, which is above zero."""

    outcomes: tuple[int, ...]
    weights: tuple[int, ...]
    total: int

    @staticmethod
    def certain(outcome: int) -> "Distribution":
        return Distribution((outcome,), (1,), 1)

    def vector(self) -> Vector:
        return Vector(dict(zip(self.outcomes, self.weights)), self.total)

    def probabilities(self) -> list[tuple[int, Fraction]]:
        return [(outcome, Fraction(weight, self.total)) for outcome, weight in zip(self.outcomes, self.weights)]


class Shares(NamedTuple):
    """A row of probabilities that sums to 1, zeros included."""

    weights: tuple[int, ...]
    total: int
    mended: bool

    def over(self, outcomes: tuple[int, ...]) -> Distribution:
        if all(self.weights):
            return Distribution(outcomes, self.weights, self.total)
        possible = tuple(outcome for outcome, weight in zip(outcomes, self.weights) if weight)
        return Distribution(possible, tuple(filter(None, self.weights)), self.total)


def shares(row: Mapping[str, object], where: str) -> Shares:
    """Read a row of probabilities. One that misses 1 by at most 1e-6 is mended."""
    ratios = [exact(value, f"{where}.{key}").as_integer_ratio() for key, value in row.items()]
    scale = math.lcm(*[bottom for _, bottom in ratios])
    weights = tuple([top * (scale // bottom) for top, bottom in ratios])
    total = sum(weights)
    if weights and min(weights) < 0:
        key = next(key for key, weight in zip(row, weights) if weight < 0)
        raise InputError(f"{where}.{key}: a probability cannot be negative")
    if total == scale:
        return Shares(weights, total, False)
    if not total:
        raise InputError(f"{where}: probabilities sum to 0; if this is not available here, leave it out")
    if abs(total - scale) * 10**6 > scale:
        raise InputError(
            f"{where}: probabilities sum to {brief(Fraction(total, scale))}, not 1; "
            "add what is missing or correct an entry, and write thirds as 1/3"
        )
    weights = _unrounded(weights, scale) or weights
    common = math.gcd(*weights)
    return Shares(tuple(weight // common for weight in weights), total=sum(weights) // common, mended=True)


def _unrounded(weights: tuple[int, ...], scale: int) -> tuple[int, ...] | None:
    """The simple fractions that the row was rounded from, if some sum to 1. A tiny entry is never rounded away."""
    miss = abs(sum(weights) - scale)
    fractions = []
    for weight in weights:
        slack = min(1000 * miss, weight)
        top, bottom = simplest(1000 * weight - slack, 1000 * weight + slack, 1000 * scale)
        if bottom > 10_000:
            return None
        fractions.append((top, bottom))
    common = math.lcm(*[bottom for _, bottom in fractions])
    snapped = tuple(top * (common // bottom) for top, bottom in fractions)
    return snapped if sum(snapped) == common else None
