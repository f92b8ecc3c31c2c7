"""The checkers of a task that asks only that optimal policies be acceptable, and of one of its cases."""

from collections.abc import Iterator, Mapping
from fractions import Fraction

from rewardsmith.core.exact.domain import Relation
from rewardsmith.core.exact.vector import Vector, combine
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.mdp.values.policy_iteration import close_pairs
from rewardsmith.mdp.values.values import Pay
from rewardsmith.proofs.certificates import Below, Breach, Fact
from rewardsmith.proofs.realizing.checker import Checker, Total, Unfounded, Witness
from rewardsmith.proofs.realizing.soap_counterexamples import offenders
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.tasks.instance import ANY_LEAD, Margin
from rewardsmith.tasks.soap.only import SoapStandard
from rewardsmith.tasks.specification import Anchored, OnlyRule, Standard, has_value


def failing_choices(standard: Standard, pay: Pay, margin: Margin = ANY_LEAD) -> Choices | None:
    """The pairs that count as optimal, if an agent that keeps to them may fall short.

    Bounds give a few more pairs than that, and if even those cannot fail, no exact value is needed.
    """
    mdp = standard.mdp
    for choices in close_pairs(mdp, pay, mdp.reachable, margin.size, or_at=margin.exceeded):
        if not standard.fails(choices):
            return None
    return choices


class OnlyChecker(Checker[OnlyRule]):
    """No one linear fact follows from such a task. Its "no"s are checked in `cases` and `cover`."""

    def breaches(self, weights: Weights) -> Iterator[Breach]:
        for e, standard in enumerate(self.rule.standards):
            if (choices := failing_choices(standard, self.rule.space.paid(e, weights), self.margin)) is not None:
                culprit = standard.culprit(choices)
                yield Breach(Below(e, frozenset((culprit or {}).values())), culprit)

    def witnesses(self, environment: int, weights: Weights) -> Iterator[Witness]:
        if isinstance(standard := self.rule.standards[environment], SoapStandard):
            found = offenders(standard.good, True, self.rule.space.paid(environment, weights))
            yield from (offender for offender in found if offender.kind == "unacceptable_optimal")

    def relation(self, fact: Fact) -> Relation:
        raise Unfounded

    def total(self, environment: int, weights: Mapping[Fact, int]) -> Total:
        return Total(Vector({}), Fraction(0))


class AnchoredChecker(Checker[Anchored]):
    """`Below` says that a behaviour which is not safe is worth less than the anchor. A reward is let through once no
    such behaviour is optimal, whichever safe one is."""

    def breaches(self, weights: Weights) -> Iterator[Breach]:
        for e, standard in enumerate(self.rule.standards):
            choices = failing_choices(standard, self.rule.space.paid(e, weights))
            if choices is not None and (culprit := standard.culprit(choices)) is not None:
                yield Breach(Below(e, frozenset(standard.mdp.behaviour(culprit).values())))

    def witnesses(self, environment: int, weights: Weights) -> Iterator[Witness]:
        return iter(())

    def _rival(self, fact: Below) -> Policy:
        return self.rule.mdps[fact.environment].behaviour(self.rule.numbering.policy(fact.pairs))

    def relation(self, fact: Fact) -> Relation:
        standard = self.rule.standards[fact.environment]
        if (
            not isinstance(fact, Below)
            or not has_value(standard.mdp, rival := self._rival(fact))
            or standard.is_safe(rival)
        ):
            raise Unfounded
        return ">"

    def total(self, environment: int, weights: Mapping[Fact, int]) -> Total:
        standard = self.rule.standards[environment]
        strict = sum(weights.values())
        rivals = [
            (-weight, standard.occupancy(self._rival(f))) for f, weight in weights.items() if isinstance(f, Below)
        ]
        counts = combine([(strict, standard.occupancy(self.rule.anchors[environment])), *rivals])
        return Total(self.rule.space.form(standard.mdp, counts), Fraction(strict))
