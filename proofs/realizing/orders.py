"""The checker of every order. A kind of order says only how its items are valued."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple, TypeVar

from rewardsmith.core.exact.domain import Relation, holds
from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.core.exact.vector import combine
from rewardsmith.mdp.values.policy_evaluation import Difference
from rewardsmith.proofs.certificates import Breach, Fact, Ordered
from rewardsmith.proofs.realizing.checker import Checker, Misordered, Total, Unfounded
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.tasks.orders.order import Order
from rewardsmith.tasks.task import Comparison

R = TypeVar("R", bound=Order, covariant=True)


class Valuation(NamedTuple):
    """The values of the items, under one reward in one environment."""

    sign: Callable[[str, str, Fraction], int]  # That of the first item's value, less the second's, less the number.
    difference: Callable[[str, str], Difference]


class OrderChecker(Checker[R]):
    @abstractmethod
    def valuation(self, environment: int, weights: Weights) -> Valuation: ...

    def breaches(self, weights: Weights) -> Iterator[Breach]:
        for e in range(self.rule.environments):
            for comparison in self._failed(self.valuation(e, weights)):
                yield Breach(Ordered(e, *comparison[:3]))

    def witnesses(self, environment: int, weights: Weights) -> Iterator[Misordered]:
        valuation = self.valuation(environment, weights)
        for comparison in self._failed(valuation):
            yield Misordered(comparison, valuation.difference(comparison.better, comparison.worse))

    def _failed(self, valuation: Valuation) -> Iterator[Comparison]:
        for comparison in self.model.comparisons:
            better, relation, worse, _ = comparison
            if relation == ">":
                met = self.margin.clears(valuation.sign(better, worse, self.margin.size))
            else:
                met = holds(relation, valuation.sign(better, worse, ZERO))
            if not met:
                yield comparison

    def relation(self, fact: Fact) -> Relation:
        if isinstance(fact, Ordered) and (fact.better, fact.relation, fact.worse) in self.model.first_lines:
            return fact.relation
        raise Unfounded

    def total(self, environment: int, weights: Mapping[Fact, int]) -> Total:
        items, strict = self.item_weights(environment, weights)
        return Total(combine([(weight, self.rule.form(environment, item)) for item, weight in items.items()]), strict)

    def item_weights(self, environment: int, weights: Mapping[Fact, int]) -> tuple[dict[str, int], Fraction]:
        """The weight that comparisons put on each item, where it does not cancel; and that on strict ones."""
        items: defaultdict[str, int] = defaultdict(int)
        strict = 0
        for fact, weight in weights.items():
            assert isinstance(fact, Ordered)
            items[self.rule.representative(environment, fact.better)] += weight
            items[self.rule.representative(environment, fact.worse)] -= weight
            strict += weight * (fact.relation == ">")
        return {item: weight for item, weight in items.items() if weight}, Fraction(strict)
