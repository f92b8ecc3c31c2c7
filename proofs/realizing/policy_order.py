"""The values of policies: within proved bounds, and exactly only for ties and near ties."""

from collections.abc import Mapping
from fractions import Fraction
from functools import cache

from rewardsmith.core.exact.rationals import sign_of
from rewardsmith.core.exact.vector import Vector, inner
from rewardsmith.mdp.values.policy_evaluation import Difference, StartValue
from rewardsmith.proofs.certificates import Fact
from rewardsmith.proofs.realizing.checker import Total
from rewardsmith.proofs.realizing.orders import OrderChecker, Valuation
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.tasks.orders.policy_order import PolicyRanking


class PolicyOrderChecker(OrderChecker[PolicyRanking]):
    def valuation(self, environment: int, weights: Weights) -> Valuation:
        rule = self.rule
        mdp = rule.mdps[environment]
        policies = rule.policies[environment]
        pay = rule.space.paid(environment, weights)

        @cache
        def value(name: str) -> StartValue:
            return StartValue.of(mdp, policies[name], pay)

        whole = cache(lambda: Vector.of(enumerate(weights)))

        def sign(better: str, worse: str, lead: Fraction) -> int:
            if len(policies[better]) == len(policies[worse]) == 1:  # Their exact forms cost less than their values.
                (first, above), (second, below) = rule.form(environment, better), rule.form(environment, worse)
                tops, scale = whole()
                ahead = inner(first, tops) * below - inner(second, tops) * above
                return sign_of(ahead * lead.denominator - lead.numerator * above * below * scale)
            if (found := value(better).interval.minus(value(worse).interval).sign(lead)) is not None:
                return found
            if rule.essence(environment, better) == rule.essence(environment, worse):
                return sign_of(-lead)
            if rule.has_form(environment, better) and rule.has_form(environment, worse):
                # As for a tie that was solved for. Its reward has long numbers, and solving for its values would be
                # slow.
                difference = rule.form(environment, better).minus(rule.form(environment, worse))
                return sign_of(difference.dot(weights) - lead)
            return value(better).compare(value(worse), lead)

        def difference(better: str, worse: str) -> Difference:
            if rule.essence(environment, better) == rule.essence(environment, worse):
                return Difference(Fraction(0))
            return value(better).minus(
                value(worse), mdp.is_affordable(max(len(policies[better]), len(policies[worse])))
            )

        return Valuation(sign, difference)

    @property
    def wants_floats(self) -> bool:
        return self.rule.wants_floats

    def rough_total(self, environment: int, weights: Mapping[Fact, int]) -> Total:
        from rewardsmith.proofs.realizing.float_sums import exactly, rough_sum

        items, strict = self.item_weights(environment, weights)
        form, error = rough_sum(self.rule.space, self.rule.rough_forms(environment, list(items)), list(items.values()))
        return Total(exactly(form), strict, Fraction(error))
