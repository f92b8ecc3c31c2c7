"""The checker of a SOAP. It decides from the definitions, without listing policies."""

from collections.abc import Iterator, Mapping
from typing import assert_never

from rewardsmith.core.deadline import checkpoint
from rewardsmith.core.domain import Relation
from rewardsmith.core.vector import Vector, combine
from rewardsmith.mdp.evaluation import Chain, Pay, Payments, StartValue
from rewardsmith.mdp.numbering import Policy
from rewardsmith.mdp.optimal import optimum_estimates
from rewardsmith.proofs.certificates import Above, Below, Blend, Breach, Fact, Gap, Mimic, Obstruction, Twin
from rewardsmith.proofs.checker import Checker, Unfounded
from rewardsmith.proofs.memory import mimics, singles_out
from rewardsmith.proofs.offenders import Offender, offenders
from rewardsmith.proofs.rivals import rivals
from rewardsmith.tasks.machine import RewardMachine
from rewardsmith.tasks.soap import SoapRule
from rewardsmith.tasks.unknowns import Weights


class SoapChecker(Checker[SoapRule]):
    def _pay(self, environment: int, weights: Weights) -> Pay:
        space = self.rule.space
        mdp = space.mdps[environment]
        return Payments(mdp, space.pay(mdp, space.entries(weights)))

    def breaches(self, weights: Weights) -> Iterator[Breach]:
        by_action = self.rule.tied and self.margin.kind != "value"
        for e, good in enumerate(self.rule.sets):
            for _, twin in good.twins():
                yield Breach(Below(e, frozenset(twin.values())))
            yield from (self._wrong_gaps if by_action else self._crossings)(e, self._pay(e, weights))

    def _wrong_gaps(self, e: int, pay: Pay) -> Iterator[Breach]:
        """Follow one used action where good policies go, and the best one elsewhere. If then the other used actions
        tie with it and the rest fall short, those values are optimal, and so are exactly the behaviours made of used
        actions. These are the good ones unless there is a blend."""
        good = self.rule.sets[e]
        if good.blend is not None:
            yield Breach(Below(e, frozenset(good.blend.values())))
        mdp = good.mdp
        reference = good.reference
        choices = {s: (reference[s],) if s in reference else pairs for s, pairs in mdp.reachable.items()}
        undecided = [pair for s, first in reference.items() for pair in mdp.reachable[s] if pair != first]
        used = {pair for pairs in good.used.values() for pair in pairs}
        for values, policy in optimum_estimates(mdp, pay, choices):
            checkpoint()
            # A continuation must be exactly the best to show a breach.
            is_best = not values.error or len(choices) == len(reference)
            ties = [pair for pair in undecided if pair in used]
            others = values.doubtful((pair for pair in undecided if pair not in used), self.margin.size)
            pairs = [*ties, *others]
            undecided = []
            for pair in pairs:
                sign = values.gap(pair, pay[pair]).sign(None if pair in used else self.margin.size)
                if sign is not None and (sign == 0 if pair in used else self.margin.clears(sign)):
                    continue
                if sign is not None and is_best:
                    yield Breach(Gap(e, pair), policy)
                else:
                    undecided.append(pair)
            if not undecided:
                return

    def _crossings(self, e: int, pay: Pay) -> Iterator[Breach]:
        """Good policies that do not tie when they must, and bad ones that come too near the least good one."""
        good = self.rule.sets[e]
        values = {key: StartValue.of(good.mdp, behaviour, pay) for key, behaviour in good.distinct.items()}
        lowest = next(iter(values.values()))
        for key, value in values.items():
            sign = 0 if value is lowest else value.compare(lowest)
            if sign and self.rule.equal:
                yield Breach(Above(e, key))
            if sign < 0:
                lowest = value
        for behaviour in rivals(good, pay, lowest, self.margin):
            yield Breach(Below(e, frozenset(behaviour.values())))

    def witnesses(self, environment: int, weights: Weights) -> Iterator[Offender]:
        return offenders(self.rule.sets[environment], self.rule.equal, self._pay(environment, weights))

    def relation(self, fact: Fact) -> Relation:
        good = self.rule.sets[fact.environment]
        by_start = bool(good.listed) and self.margin.kind != "action"
        by_action = self.rule.tied and self.margin.kind != "value"
        match fact:
            case Above(_, key) if by_start and key in good.listed:
                return "=" if self.rule.equal else ">="
            case Below() if by_start and not good.accepts(self._behaviour(fact)):
                return ">"
            case Gap(_, pair) if by_action and self.rule.numbering.state_of[pair] in good.mdp.reachable:
                return good.gap_relation(pair)
        raise Unfounded

    def _behaviour(self, fact: Above | Below) -> Policy:
        good = self.rule.sets[fact.environment]
        if isinstance(fact, Above):
            return good.behaviours[fact.good]
        return good.mdp.behaviour(self.rule.numbering.policy(fact.pairs))

    def total(self, environment: int, weights: Mapping[Fact, int]) -> Vector:
        mdp = self.rule.mdps[environment]
        gaps = {fact.pair: weight for fact, weight in weights.items() if isinstance(fact, Gap)}
        sides = [
            (weight if isinstance(fact, Above) else -weight, self._behaviour(fact))
            for fact, weight in weights.items()
            if isinstance(fact, Above | Below)
        ]
        threshold = sum(weight for weight, _ in sides)
        values = combine([(weight, mdp.bellman(pair)) for pair, weight in gaps.items()])
        if threshold or values.entries:
            raise Unfounded
        counts = [(weight, Chain(mdp, behaviour).occupancy()) for weight, behaviour in sides]
        return self.rule.space.form(mdp, combine([*counts, (-1, Vector(gaps))]))

    def is_obstructed_by(self, certificate: Obstruction) -> bool:
        good = self.rule.sets[certificate.environment]
        behaviour = good.mdp.behaviour(certificate.policy)
        ties_a_bad_one = self.rule.tied and not good.accepts(behaviour)
        match certificate:
            case Twin(_, key, policy):
                is_whole = len(policy) == sum(map(bool, self.rule.numbering.options))
                is_unlisted = good.literal and is_whole and policy not in good.listed.values()
                return is_unlisted and good.behaviours.get(key) == behaviour
            case Blend():
                return ties_a_bad_one and all(pair in good.used.get(s, ()) for s, pair in behaviour.items())
            case Mimic():
                return ties_a_bad_one and mimics(good, behaviour)
            case _:
                assert_never(certificate)

    def accepts(self, machine: RewardMachine) -> bool:
        return all(not any(good.twins()) and singles_out(good, machine) for good in self.rule.sets)
