"""A finite system is rewritten over integer variables, for solvers that have them."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from math import lcm
from typing import NamedTuple

from rewardsmith.core.exact.domain import value_lists
from rewardsmith.core.exact.vector import gcd, without_zeros
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.solvers.system import Point, Row, System


class Steps(NamedTuple):
    """This encodes a variable as least + step * n, where n is one of `counts`.

    Evenly spaced values have every count from 0 up.
    """

    least: Fraction
    step: Fraction
    counts: Sequence[int]

    @staticmethod
    def of(values: Sequence[Fraction]) -> "Steps":
        """Return the encoding of these sorted values with the largest possible step."""
        scale = lcm(*(value.denominator for value in values))
        step = Fraction(gcd([int((high - low) * scale) for low, high in pairwise(values)]) or 1, scale)
        return Steps(values[0], step, [int((value - values[0]) / step) for value in values])

    @property
    def are_even(self) -> bool:
        """Whether the values are evenly spaced."""
        return self.counts[-1] == len(self.counts) - 1


class IntegerForm(NamedTuple):
    """This is a system over the counts of its `variables`. None of its `rows` is strict."""

    variables: Sequence[Steps]
    rows: Sequence[Row]

    def point(self, counts: Sequence[int]) -> Point:
        """Return the point of the original system that these counts stand for."""
        return [least + step * count for (least, step, _), count in zip(self.variables, counts)]


def integer_form(system: System, bits: int) -> IntegerForm | None:
    """Return the system over integer variables, or None if Booleans suit it better or its numbers are too long.

    A coefficient may have at most `bits` bits, and a count at most 12.
    """
    distinct = value_lists(system.domains)
    if not all(distinct.values()) or max(map(len, distinct.values()), default=0) <= 2:
        return None
    steps = {key: Steps.of(values) for key, values in distinct.items()}
    if max(each.counts[-1] for each in steps.values()).bit_length() > 12:
        return None
    scale = lcm(*(number.denominator for each in steps.values() for number in each[:2]))
    whole = {key: (int(each.least * scale), int(each.step * scale)) for key, each in steps.items()}
    scaled = [whole[id(domain)] for domain in system.domains]
    rows = []
    for terms, relation, constant in system.rows:
        checkpoint()
        weights = without_zeros({j: coefficient * scaled[j][1] for j, coefficient in terms.items()})
        bound = constant * scale + (relation == ">") - sum(c * scaled[j][0] for j, c in terms.items())
        common = gcd([*weights.values(), *[bound] * (relation == "=")]) or 1
        weights = {j: weight // common for j, weight in weights.items()}
        if max(map(abs, weights.values()), default=0).bit_length() > bits:
            return None
        beyond = (sum(map(abs, weights.values())) << 12) + 1
        rows.append(Row(weights, "=" if relation == "=" else ">=", max(-beyond, min(-(-bound // common), beyond))))
    return IntegerForm([steps[id(domain)] for domain in system.domains], rows)
