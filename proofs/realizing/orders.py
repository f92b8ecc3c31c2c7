"""The checker of every order. A kind of order says only how its items are valued."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import cache, partial
from math import ceil
from operator import mul
from typing import Any, NamedTuple, TypeVar

from rewardsmith.core.errors import FLOAT_FAILURES
from rewardsmith.core.exact.domain import Relation, holds
from rewardsmith.core.exact.rationals import ZERO, powers, ratio, sign_of
from rewardsmith.core.exact.vector import Vector, combine, inner
from rewardsmith.mdp.values.policy_evaluation import Difference, StartValue
from rewardsmith.mdp.values.values import Interval
from rewardsmith.proofs.certificates import Fact, Ordered, ViolatedFact
from rewardsmith.proofs.realizing.checker import Checker, Misordered, Total, Unfounded
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.tasks.orders.logged_order import LogRanking
from rewardsmith.tasks.orders.order import Order
from rewardsmith.tasks.orders.policy_order import PolicyRanking
from rewardsmith.tasks.orders.trajectory_order import TrajectoryRanking
from rewardsmith.tasks.task import Comparison

R = TypeVar("R", bound=Order, covariant=True)


class Valuation(NamedTuple):
    """Two functions that compare an order's items, by name, under one reward in one environment.

    `sign(a, b, c)` is the sign of value(a) - value(b) - c, and `difference(a, b)` is value(a) - value(b).
    """

    sign: Callable[[str, str, Fraction], int]
    difference: Callable[[str, str], Difference]


class OrderChecker(Checker[R]):
    @abstractmethod
    def valuation(self, environment: int, weights: Weights) -> Valuation: ...

    def violated_facts(self, weights: Weights) -> Iterator[ViolatedFact]:
        for e in range(self.rule.environments):
            for comparison in self._failed(e, weights, cache(partial(self.valuation, e, weights))):
                yield ViolatedFact(Ordered(e, *comparison[:3]))

    def witnesses(self, environment: int, weights: Weights) -> Iterator[Misordered]:
        valuation = cache(partial(self.valuation, environment, weights))
        for comparison in self._failed(environment, weights, valuation):
            yield Misordered(comparison, valuation().difference(comparison.better, comparison.worse))

    def _failed(self, environment: int, weights: Weights, valued: Callable[[], Valuation]) -> Iterator[Comparison]:
        comparisons: Any = self.instance.comparisons
        if self.rule.integer_values is not None:
            from rewardsmith.proofs.realizing.order_arrays import failing

            if (found := failing(comparisons, self.rule.integer_values[environment], weights, self.margin)) is not None:
                yield from map(comparisons.__getitem__, found)
                return
        valuation = valued()
        for comparison in comparisons:
            better, relation, worse, _ = comparison
            if relation == ">":
                met = self.margin.clears(valuation.sign(better, worse, self.margin.size))
            else:
                met = holds(relation, valuation.sign(better, worse, ZERO))
            if not met:
                yield comparison

    def relation(self, fact: Fact) -> Relation:
        if isinstance(fact, Ordered) and (fact.better, fact.relation, fact.worse) in self.instance.first_lines:
            return fact.relation
        raise Unfounded

    def total(self, environment: int, weights: Mapping[Fact, int]) -> Total:
        items, strict = self.item_weights(environment, weights)
        return Total(combine([(weight, self.rule.form(environment, item)) for item, weight in items.items()]), strict)

    def item_weights(self, environment: int, weights: Mapping[Fact, int]) -> tuple[dict[str, int], Fraction]:
        """Return the net multiplier of each item that does not cancel, and the sum of those of strict comparisons."""
        items: defaultdict[str, int] = defaultdict(int)
        strict = 0
        for fact, weight in weights.items():
            assert isinstance(fact, Ordered)
            items[self.rule.representative(environment, fact.better)] += weight
            items[self.rule.representative(environment, fact.worse)] -= weight
            strict += weight * (fact.relation == ">")
        return {item: weight for item, weight in items.items() if weight}, Fraction(strict)


class PolicyOrderChecker(OrderChecker[PolicyRanking]):
    def valuation(self, environment: int, weights: Weights) -> Valuation:
        rule = self.rule
        mdp = rule.mdps[environment]
        pay = cache(lambda: rule.space.paid(environment, weights))
        ranges = self._ranges(environment, weights)

        @cache
        def value(name: str) -> StartValue:
            return StartValue.of(mdp, rule.policies[environment][name], pay())

        whole = cache(lambda: Vector.of(enumerate(weights)))

        def sign(better: str, worse: str, lead: Fraction) -> int:
            if ranges and not lead:
                (low, high), (other_low, other_high) = ranges[better], ranges[worse]
                if low > other_high or high < other_low:
                    return 1 if low > other_high else -1
            has_forms = rule.has_form(environment, better) and rule.has_form(environment, worse)
            if rule.wants_floats or not has_forms:
                if (found := value(better).interval.minus(value(worse).interval).sign(lead)) is not None:
                    return found
                if rule.essence(environment, better) == rule.essence(environment, worse):
                    return sign_of(-lead)
            if has_forms:  # Exact forms that are already computed cost less than solving for the values.
                (first, above), (second, below) = rule.form(environment, better), rule.form(environment, worse)
                tops, scale = whole()
                ahead = inner(first, tops) * below - inner(second, tops) * above
                return sign_of(ahead * lead.denominator - lead.numerator * above * below * scale)
            return value(better).compare(value(worse), lead)

        def difference(better: str, worse: str) -> Difference:
            if rule.essence(environment, better) == rule.essence(environment, worse):
                return Difference(Fraction(0))
            if rule.integer_values is not None:
                return Difference(rule.form(environment, better).minus(rule.form(environment, worse)).dot(weights))
            policies = rule.policies[environment]
            return value(better).minus(
                value(worse), mdp.is_affordable(max(len(policies[better]), len(policies[worse])))
            )

        return Valuation(sign, difference)

    def _ranges(self, environment: int, weights: Weights) -> dict[str, tuple[float, float]]:
        """Return bounds on each policy's value, if its form in floats is at hand and so saves a linear solve."""
        if self.rule.has_float_forms(environment):
            from rewardsmith.proofs.realizing.float_sums import form_ranges

            with suppress(*FLOAT_FAILURES):
                forms = self.rule.float_forms(environment, self.rule.compared)
                lows, highs = form_ranges(self.rule.space, forms, weights)
                return dict(zip(self.rule.compared, zip(lows.tolist(), highs.tolist())))
        return {}

    @property
    def wants_floats(self) -> bool:
        return self.rule.wants_floats

    def float_total(self, environment: int, weights: Mapping[Fact, int]) -> Total:
        from rewardsmith.proofs.realizing.float_sums import exactly, float_sum

        items, strict = self.item_weights(environment, weights)
        form, error = float_sum(self.rule.space, self.rule.float_forms(environment, list(items)), list(items.values()))
        return Total(exactly(form), strict, Fraction(error))


class TrajectoryOrderChecker(OrderChecker[TrajectoryRanking]):
    def valuation(self, environment: int, weights: Weights) -> Valuation:
        rule = self.rule
        entries = Vector.of(enumerate(rule.space.entries(weights)))
        factors, scale = powers(rule.mdps[environment].discount, max(map(len, rule.steps.values()), default=0))
        paid = entries.entries.get
        returns = {key: sum(map(mul, factors, [paid(j, 0) for j in steps])) for key, steps in rule.steps.items()}
        unit = scale * entries.denominator

        def sign(better: str, worse: str, lead: Fraction) -> int:
            return sign_of((returns[better] - returns[worse]) * lead.denominator - lead.numerator * unit)

        return Valuation(sign, lambda better, worse: Difference(ratio(returns[better] - returns[worse], unit)))


class PreferenceChecker(OrderChecker[LogRanking]):
    """The checker of an order on logged items. It computes exact totals only where estimates leave a sign in doubt."""

    def valuation(self, environment: int, weights: Weights) -> Valuation:
        totals = self.rule.totals
        tops, scale = Vector.of(enumerate(weights))
        error = sum(abs(top) * totals.errors[k] for k, top in tops.items())

        @cache
        def estimate(name: str) -> Interval:
            row, denominator = totals.known[name]
            doubt = ceil(error * denominator) if name in totals.estimated else 0
            return Interval(inner(tops, row), doubt, scale * denominator)

        @cache
        def exact(name: str) -> Fraction:
            return totals.exact(name).dot(weights)

        def sign(better: str, worse: str, lead: Fraction) -> int:
            settled = estimate(better).minus(estimate(worse)).sign(lead)
            return sign_of(exact(better) - exact(worse) - lead) if settled is None else settled

        return Valuation(sign, lambda better, worse: Difference(exact(better) - exact(worse)))
