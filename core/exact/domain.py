"""A domain says which values one unknown may take, and a relation says how two numbers must compare."""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from rewardsmith.core.exact.vector import weighted_sum

Relation = Literal[">", ">=", "="]


def holds(relation: Relation, difference: int | Fraction) -> bool:
    """Return whether `left relation right` is true, given the difference left - right."""
    return difference > 0 if relation == ">" else difference >= 0 if relation == ">=" else difference == 0


class Domain(NamedTuple):
    """A domain is the set of numbers that one unknown may take.

    They run from `low` to `high` inclusive, with None for no bound. If `values` is given, only those count.
    """

    low: Fraction | None = None
    high: Fraction | None = None
    values: tuple[Fraction, ...] | None = None

    def admits(self, value: Fraction) -> bool:
        """Return whether the number is in the domain."""
        return (
            (self.low is None or self.low <= value)
            and (self.high is None or value <= self.high)
            and (self.values is None or value in self.values)
        )

    def within(self, low: Fraction | None, high: Fraction | None) -> "Domain":
        """Return the part of the domain that lies between these bounds."""
        lows, highs = ([end for end in ends if end is not None] for ends in ((self.low, low), (self.high, high)))
        box = Domain(max(lows, default=None), min(highs, default=None))
        return box if self.values is None else box._replace(values=tuple(filter(box.admits, self.values)))

    def closest(self, value: Fraction) -> Fraction:
        """Return the number in the domain that is nearest to `value`."""
        if self.values is not None:
            return min(self.values, key=lambda choice: abs(choice - value))
        raised = value if self.low is None else max(value, self.low)
        return raised if self.high is None else min(raised, self.high)

    @property
    def empty(self) -> bool:
        """Whether it has no values, or bounds that cross."""
        return self.values == () or (self.low is not None and self.high is not None and self.low > self.high)


FREE = Domain()


def value_lists(domains: Iterable[Domain]) -> dict[int, list[Fraction]]:
    """Return the sorted admitted values of each distinct domain, keyed by its `id` since fractions hash slowly."""
    distinct = {id(domain): domain for domain in domains}
    return {key: sorted({v for v in each.values or () if each.admits(v)}) for key, each in distinct.items()}


def whole_values(domains: Sequence[Domain]) -> tuple[list[list[int]], int]:
    """Return the admitted values of each domain times a common denominator, and that denominator."""
    distinct = value_lists(domains)
    scale = math.lcm(*{value.denominator for values in distinct.values() for value in values})
    whole = {key: [int(value * scale) for value in values] for key, values in distinct.items()}
    return [whole[id(domain)] for domain in domains], scale


def ends(domain: Domain) -> tuple[Fraction | None, Fraction | None]:
    """Return the domain's tightest lower and upper bounds. Any `values` must be sorted, as a reward class's are."""
    return (domain.values[0], domain.values[-1]) if domain.values else (domain.low, domain.high)


def reach(domain: Domain) -> Fraction | None:
    """Return a bound on the absolute value of the domain's numbers, or None if it is unbounded."""
    low, high = ends(domain)
    return None if low is None or high is None else max(-low, high)


def supremum(form: Mapping[int, int], domains: Sequence[Domain]) -> Fraction | None:
    """Return the maximum of a linear form within the domains' bounds, or None if it is unbounded.

    The form must hold no zero coefficients.
    """
    limits = [domains[j].high if coefficient > 0 else domains[j].low for j, coefficient in form.items()]
    bounded = [limit for limit in limits if limit is not None]
    return weighted_sum(form.values(), bounded) if len(bounded) == len(limits) else None
