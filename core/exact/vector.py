"""Sparse rational vectors are kept fraction-free, as integers over one positive denominator."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from rewardsmith.core.exact.rationals import ZERO, ratio
from rewardsmith.core.runtime.deadline import checkpoint

_LONG_BITS = 4_000  # Bits from which FLINT multiplies and divides faster than Python.


class Vector(NamedTuple):
    """This is a sparse rational vector. `entries` maps keys to nonzero numerators over the common `denominator`."""

    entries: dict[int, int]
    denominator: int = 1

    @staticmethod
    def of(items: Iterable[tuple[int, Fraction | int]]) -> "Vector":
        """Return the vector with these (key, value) pairs."""
        nonzero = [(key, value.numerator, value.denominator) for key, value in items if value]
        scale = lcm({bottom for _, _, bottom in nonzero})
        return Vector({key: top * (scale // bottom) for key, top, bottom in nonzero}, scale)

    def at(self, key: int) -> Fraction:
        return ratio(self.entries[key], self.denominator) if key in self.entries else ZERO

    def dense(self, length: int) -> tuple[Fraction, ...]:
        return tuple(map(self.at, range(length)))

    def dot(self, values: Sequence[Fraction]) -> Fraction:
        return weighted_sum(self.entries.values(), [values[key] for key in self.entries], self.denominator)

    def norm(self, kind: str) -> Fraction:
        """Return the L1 norm if `kind` is "l1", and otherwise the maximum norm."""
        sizes = list(map(abs, self.entries.values()))
        return ratio(sum(sizes) if kind == "l1" else max(sizes, default=0), self.denominator)

    def minus(self, other: "Vector") -> "Vector":
        return combine([(1, self), (-1, other)])

    def reduced(self) -> "Vector":
        """Return the same vector in lowest terms."""
        common = gcd([self.denominator, *self.entries.values()])
        if common == 1:
            return self
        return Vector({key: top // common for key, top in self.entries.items()}, self.denominator // common)


def combine(terms: Sequence[tuple[int, Vector]], denominator: int = 1) -> Vector:
    """Return the sum of weight * vector over `terms`, divided by `denominator`."""
    if len(terms) == 1:
        ((weight, (entries, scale)),) = terms
        return Vector({key: weight * top for key, top in entries.items() if weight}, scale * denominator)
    scale = lcm({vector.denominator for _, vector in terms})
    if scale.bit_length() > _LONG_BITS:
        return _combine_long(terms, scale, denominator)
    total: dict[int, int] = {}
    get = total.get
    for weight, vector in terms:
        factor = weight * (scale // vector.denominator)
        for key, top in vector.entries.items():
            total[key] = get(key, 0) + factor * top
    return Vector(without_zeros(total), scale * denominator)


def _combine_long(terms: Sequence[tuple[int, Vector]], scale: int, denominator: int) -> Vector:
    from flint import fmpz

    total: dict[int, fmpz] = {}
    common = fmpz(scale)
    zero = fmpz(0)
    for weight, vector in terms:
        checkpoint()
        factor = common // vector.denominator * weight
        for key, top in vector.entries.items():
            total[key] = total.get(key, zero) + factor * top
    return Vector({key: int(top) for key, top in total.items() if top}, scale * denominator)


def weighted_sum(weights: Iterable[int], values: Sequence[Fraction], denominator: int = 1) -> Fraction:
    """Return the sum of weight * value, divided by `denominator`, reducing to lowest terms only once."""
    total = 0
    scale = 1
    for weight, value in zip(weights, values):
        top, bottom = value.as_integer_ratio()
        if bottom != scale:
            if scale % bottom:
                widen = bottom // gcd([bottom, scale])
                total = total * widen
                scale = scale * widen
            top *= scale // bottom
        total += weight * top
    return ratio(total, scale * denominator)


def inner(terms: Mapping[int, int], entries: Mapping[int, int]) -> int:
    """Return the inner product of two sparse integer vectors."""
    return sum([coefficient * entries[key] for key, coefficient in terms.items() if key in entries])


def without_zeros(entries: dict[int, int]) -> dict[int, int]:
    return entries if all(entries.values()) else {key: top for key, top in entries.items() if top}


def primitive(entries: Mapping[int, int]) -> dict[int, int]:
    """Return the nonzero entries divided by their greatest common divisor."""
    common = gcd(list(entries.values())) or 1
    return {key: top // common for key, top in entries.items() if top}


def gcd(numbers: Sequence[int]) -> int:
    if not numbers or numbers[0].bit_length() < _LONG_BITS:
        return math.gcd(*numbers)
    from flint import fmpz

    common = fmpz(0)
    for number in numbers:
        if (common := common.gcd(fmpz(number))) == 1:
            break
    return int(common)


def lcm(numbers: Collection[int]) -> int:
    if sum(map(int.bit_length, numbers)) < 10 * _LONG_BITS:
        return math.lcm(*numbers)
    from flint import fmpz

    common = fmpz(1)
    for number in numbers:
        checkpoint()
        common = common.lcm(fmpz(number))
    return int(common)


def transposed(rows: Iterable[tuple[int, Mapping[int, int]]]) -> dict[int, dict[int, int]]:
    """Return the columns of these (index, row) pairs, each as a mapping from row index to coefficient."""
    columns: dict[int, dict[int, int]] = {}
    for i, row in rows:
        for j, coefficient in row.items():
            columns.setdefault(j, {})[i] = coefficient
    return columns
