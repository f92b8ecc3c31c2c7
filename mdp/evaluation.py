"""The values and visit counts of one policy: first within proved bounds, and exactly only for ties and near ties."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from operator import mul
from typing import TYPE_CHECKING, NamedTuple

from rewardsmith.core.errors import InternalError
from rewardsmith.core.linear import solve
from rewardsmith.core.numbers import ratio
from rewardsmith.core.vector import Vector, combine, inner, transposed, weighted_sum
from rewardsmith.mdp.distribution import Distribution
from rewardsmith.mdp.process import Mdp

if TYPE_CHECKING:
    from rewardsmith.mdp.enclosure import Enclosure, FixedRewards
    from rewardsmith.mdp.floating import Solver

Pay = Sequence[Fraction]  # The expected reward of each pair.
MixedPolicy = Mapping[int, int | Distribution]

FLOATS_FROM = 24  # With fewer states than this, an exact solve is as quick as a float one with its bound.


class Interval(NamedTuple):
    """The numbers within error / denominator of middle / denominator."""

    middle: int
    error: int
    denominator: int

    @property
    def low(self) -> Fraction:
        return ratio(self.middle - self.error, self.denominator)

    @property
    def high(self) -> Fraction:
        return ratio(self.middle + self.error, self.denominator)

    def minus(self, other: "Interval") -> "Interval":
        a = other.denominator
        b = self.denominator
        return Interval(self.middle * a - other.middle * b, self.error * a + other.error * b, a * b)

    def sign(self, beyond: Fraction | None = None) -> int | None:
        """The sign of the number less `beyond`, if the interval settles it."""
        middle = self.middle
        error = self.error
        if beyond:
            middle = middle * beyond.denominator - beyond.numerator * self.denominator
            error = error * beyond.denominator
        return 1 if middle > error else -1 if middle < -error else None if error else 0


class Values:
    """State values as integers over one denominator, each off by at most `error`. Exact when that is 0."""

    def __init__(self, mdp: Mdp, vector: Vector, error: int = 0) -> None:
        self.mdp = mdp
        self.denominator = vector.denominator
        self.error = error
        self.numerators = defaultdict(int, vector.entries)
        self._discount = mdp.discount.as_integer_ratio()

    def expected(self, states: Distribution) -> Interval:
        outcomes, weights, total = states
        middle = sum(map(mul, weights, map(self.numerators.__getitem__, outcomes)))
        return Interval(middle, self.error * total, self.denominator * total)

    def at(self, s: int) -> Fraction:
        return ratio(self.numerators[s], self.denominator)

    def shortfall(self, pair: int, reward: Fraction) -> tuple[int, int]:
        """V(s) - Q(s, a) as a numerator and a scale, in units of 1 / denominator."""
        p, q = self._discount
        top, bottom = reward.as_integer_ratio()
        values = self.numerators
        outcomes, weights, total = self.mdp.moves[pair]
        scale = q * total
        drop = scale * values[self.mdp.numbering.state_of[pair]] - p * sum(
            map(mul, weights, map(values.__getitem__, outcomes))
        )
        return drop * bottom - top * scale * self.denominator, scale * bottom

    def gap(self, pair: int, reward: Fraction) -> Interval:
        """The action gap V(s) - Q(s, a)."""
        middle, scale = self.shortfall(pair, reward)
        return Interval(middle, 2 * self.error * scale, scale * self.denominator)

    def doubtful(self, pairs: Iterable[int], size: Fraction) -> Iterable[int]:
        """These pairs, less some whose gap is certain to exceed `size`."""
        return pairs


class Estimate(Values):
    def __init__(self, enclosure: "Enclosure") -> None:
        up = max(-enclosure.shift, 0)
        down = max(enclosure.shift, 0)
        self._enclosure = enclosure
        numerators = enclosure.values.tolist()
        vector = Vector(dict(enumerate([top << up for top in numerators] if up else numerators)), 1 << down)
        super().__init__(enclosure.fixed.mdp, vector, enclosure.error << up)

    def doubtful(self, pairs: Iterable[int], size: Fraction) -> Iterable[int]:
        above = self._enclosure.surely_above(size)
        return [pair for pair in pairs if not above[pair]]


class Payments(list[Fraction]):
    """The expected reward of each pair, which keeps its fixed-point form for the next policy."""

    def __init__(self, mdp: Mdp, pay: Pay) -> None:
        super().__init__(pay)
        self._mdp = mdp

    @staticmethod
    def fixed(mdp: Mdp, pay: Pay) -> "FixedRewards":
        return (pay if isinstance(pay, Payments) and pay._mdp is mdp else Payments(mdp, pay))._fixed

    @cached_property
    def _fixed(self) -> "FixedRewards":
        from rewardsmith.mdp.enclosure import FixedRewards

        return FixedRewards(self._mdp, self)


class Chain:
    """A policy on a set of states that it never leaves, except by ending the episode."""

    def __init__(self, mdp: Mdp, policy: MixedPolicy) -> None:
        self.mdp = mdp
        self.policy = policy

    @cached_property
    def _rows(self) -> list[Vector]:
        bellman = self.mdp.bellman
        return [
            bellman(choice)
            if isinstance(choice, int)
            else combine([(w, bellman(pair)) for pair, w in zip(choice.outcomes, choice.weights)], choice.total)
            for choice in self.policy.values()
        ]

    @cached_property
    def float_solver(self) -> "Solver":
        from rewardsmith.mdp.floating import FloatMdp

        return self.mdp.derived(FloatMdp).factor(self.policy)

    def values(self, pay: Pay) -> Values:
        rows = self._rows
        rewards = (
            pay[choice]
            if isinstance(choice, int)
            else weighted_sum(choice.weights, [pay[pair] for pair in choice.outcomes], choice.total)
            for choice in self.policy.values()
        )
        right = [reward and reward * row.denominator for reward, row in zip(rewards, rows)]
        return Values(self.mdp, _solved([row.entries for row in rows], right))

    def estimates(self, pay: Pay) -> Iterator[Values]:
        """Ever better values, of which the last is exact."""
        if len(self.policy) >= FLOATS_FROM and self.mdp.discount < 1:
            from rewardsmith.mdp.enclosure import Enclosure
            from rewardsmith.mdp.floating import FloatMdp

            with suppress(FloatingPointError, OverflowError):
                rewards = Payments.fixed(self.mdp, pay)
                floats = self.float_solver(self.mdp.derived(FloatMdp).expected(self.policy, rewards.floats), False)
                yield Estimate(Enclosure(rewards, list(self.policy), floats).of_policy(self.policy))
        yield self.values(pay)

    def occupancy(self, origin: Vector | None = None) -> Vector:
        """The discounted count of each pair, from the start or from a signed weighting of states."""
        origin = self.mdp.start.vector() if origin is None else origin
        rows = self._rows
        columns = transposed(enumerate(row.entries for row in rows))
        found = _solved([columns[s] for s in self.policy], [origin.entries.get(s, 0) for s in self.policy])
        choices = list(self.policy.values())
        denominator = found.denominator * origin.denominator
        visits = [(top * rows[i].denominator, choices[i]) for i, top in found.entries.items()]
        if len(pure := {choice: count for count, choice in visits if isinstance(choice, int)}) == len(visits):
            return Vector(pure, denominator)
        mixes = [(count, Vector({c: 1}) if isinstance(c, int) else c.vector()) for count, c in visits]
        return combine(mixes, denominator)


def _solved(rows: Sequence[Mapping[int, int]], right: Sequence[Fraction | int]) -> Vector:
    """An exact solution, checked against its equations so that no verdict rests on the solve."""
    found = solve(rows, right)
    for row, b in zip(rows, right):
        if inner(row, found.entries) * b.denominator != b.numerator * found.denominator:
            raise InternalError("an exact solution does not satisfy its equations")
    return found


class StartValue:
    """The value from the start, sharpened only when a comparison needs it."""

    def __init__(self, estimates: Iterator[Values]) -> None:
        self._intervals = (values.expected(values.mdp.start) for values in estimates)
        self.interval = next(self._intervals)

    @staticmethod
    def of(mdp: Mdp, policy: MixedPolicy, pay: Pay) -> "StartValue":
        return StartValue(Chain(mdp, policy).estimates(pay))

    def sharpen(self) -> Interval:
        while self.interval.error:
            self.interval = next(self._intervals)
        return self.interval

    def exact(self) -> Fraction:
        return self.sharpen().low

    def compare(self, other: "StartValue", margin: Fraction | None = None) -> int:
        """The sign of self - other - margin."""
        sign = self.interval.minus(other.interval).sign(margin)
        return (self.sharpen().minus(other.sharpen()).sign(margin) or 0) if sign is None else sign
