"""The values and visit counts of one policy: first within proved bounds, and exactly only for ties and near ties."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from rewardsmith.core.errors import FLOAT_FAILURES, InternalError
from rewardsmith.core.exact.float_backed import rounded
from rewardsmith.core.exact.linear_solve import solve
from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.core.exact.vector import Vector, combine, inner, transposed, weighted_sum
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.distribution import MixedPolicy
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.mdp.values.values import Estimate, Interval, Pay, Values

if TYPE_CHECKING:
    from rewardsmith.mdp.floats.float_mdp import Solver


class Chain:
    """A policy on a set of states. A run that leaves them earns no more."""

    def __init__(self, mdp: Mdp, policy: MixedPolicy) -> None:
        self.mdp = mdp
        self.policy = policy

    @cached_property
    def _rows(self) -> list[Vector]:
        bellman = self.mdp.bellman
        rows = [
            bellman(choice)
            if isinstance(choice, int)
            else combine([(w, bellman(pair)) for pair, w in zip(choice.outcomes, choice.weights)], choice.total)
            for choice in self.policy.values()
        ]
        states = self.policy.keys()
        return [
            row
            if row.entries.keys() <= states
            else row._replace(entries={s: row.entries[s] for s in row.entries.keys() & states})
            for row in rows
        ]

    @cached_property
    def float_solver(self) -> "Solver":
        from rewardsmith.mdp.floats.float_mdp import FloatMdp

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
        mdp = self.mdp
        if mdp.wants_floats(len(self.policy)):
            from rewardsmith.mdp.floats.float_mdp import FloatMdp
            from rewardsmith.mdp.floats.value_bounds import Enclosure, policy_horizon, spread
            from rewardsmith.mdp.values.iterative_refinement import refinements

            with suppress(*FLOAT_FAILURES):
                paid = rounded(pay).approximation
                horizon = policy_horizon(mdp, self.policy, self.float_solver)
                floats = self.float_solver(mdp.derived(FloatMdp).expected(self.policy, paid.floats), False)
                enclosure = Enclosure(mdp, paid, spread(mdp, self.policy, floats)).of_policy(self.policy, horizon)
                yield (first := Estimate(enclosure))
                for values, _ in refinements(first, pay, {s: [choice] for s, choice in self.policy.items()}, horizon):
                    yield values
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
        checkpoint()
        if inner(row, found.entries) * b.denominator != b.numerator * found.denominator:
            raise InternalError("an exact solution does not satisfy its equations")
    return found


class Difference(NamedTuple):
    """A number that is off by at most `error`."""

    value: Fraction
    error: Fraction = ZERO


class StartValue:
    """The value from the start, sharpened only when a comparison needs it."""

    def __init__(self, estimates: Iterator[Values]) -> None:
        self._intervals = (values.from_start() for values in estimates)
        self.interval: Interval = next(self._intervals)

    @staticmethod
    def of(mdp: Mdp, policy: MixedPolicy, pay: Pay) -> "StartValue":
        return StartValue(Chain(mdp, policy).estimates(pay))

    def sharpen(self) -> None:
        if self.interval.error:
            self.interval = next(self._intervals)

    def exact(self) -> Fraction:
        while self.interval.error:
            self.sharpen()
        return self.interval.low

    def compare(self, other: "StartValue", margin: Fraction | None = None) -> int:
        """The sign of self - other - margin."""
        while (sign := self.interval.minus(other.interval).sign(margin)) is None:
            self.sharpen()
            other.sharpen()
        return sign

    def minus(self, other: "StartValue", exactly: bool) -> Difference:
        """Otherwise with the right sign, and as sharp as the values are by then."""
        if exactly:
            return Difference(self.exact() - other.exact())
        self.compare(other)
        middle, error, denominator = self.interval.minus(other.interval)
        return Difference(Fraction(middle, denominator), Fraction(error, denominator))
