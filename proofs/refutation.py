"""Does a certificate prove what it claims? Every fact is rebuilt from the problem, and must be one that it implies."""

from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from rewardsmith.core.domain import Relation, supremum
from rewardsmith.core.errors import InternalError
from rewardsmith.core.vector import Vector, combine
from rewardsmith.proofs.certificates import (
    Above,
    Below,
    Blend,
    Certificate,
    Fact,
    Gap,
    Margin,
    Mimic,
    Ordered,
    Twin,
    Weighting,
)
from rewardsmith.proofs.memory import mimics
from rewardsmith.tasks.acceptable import Acceptable, SoapRule
from rewardsmith.tasks.evaluation import Chain, MixedPolicy
from rewardsmith.tasks.mdp import Mdp, Policy
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.orders import Order, PolicyRanking, TrajectoryRanking, discounted_counts


class Ceiling(NamedTuple):
    """For every realizing reward, the gaps of the strict facts, weighted to a total of `strict`, are at most `most`."""

    most: Fraction
    strict: int
    bounded: list[int]  # The unknowns that do not cancel, and whose bounds therefore count.


class _Unfounded(Exception):
    """The task does not imply this fact."""


def refutes(model: Model, certificate: Certificate, margin: Margin | None = None) -> bool:
    """Whether the certificate shows that no reward within the bounds realizes the task with the margin."""
    rule = model.rule
    if isinstance(certificate, Weighting):
        if (found := ceiling(model, certificate, margin and margin.kind)) is None:
            return False
        return found.most < found.strict * margin.size if margin else found.most < 0 or found.most == 0 < found.strict
    if not isinstance(rule, SoapRule):
        return False
    good = rule.sets[certificate.environment]
    behaviour = good.mdp.behaviour(certificate.policy)
    match certificate:
        case Twin(_, key, policy):
            whole = len(policy) == sum(map(bool, model.layout.options))
            return (
                good.literal and whole and good.behaviours.get(key) == behaviour and policy not in good.listed.values()
            )
        case Blend():
            used = all(pair in good.used.get(s, ()) for s, pair in behaviour.items())
            return rule.tied and used and not good.accepts(behaviour)
        case Mimic():
            return rule.tied and not good.accepts(behaviour) and mimics(good, behaviour)


def ceiling(model: Model, weighting: Weighting, kind: str | None) -> Ceiling | None:
    """Add the facts up. None unless each follows from the task, and all but the reward cancels."""
    strict, forms = 0, []
    try:
        for e in range(len(model.mdps)):
            ledger = _Ledger(model, e, kind)
            for fact, weight in weighting.weights.items():
                if fact.environment == e:
                    relation = ledger.enter(fact, weight)
                    if weight < 0 and relation != "=":
                        raise _Unfounded
                    strict += weight if relation == ">" else 0
            forms.append((1, ledger.close()))
    except _Unfounded:
        return None
    total = combine(forms)
    most = supremum(total.entries, model.space.domains)
    return None if most is None else Ceiling(most / total.denominator, strict, list(total.entries))


class _Ledger:
    """The weight on each policy, trajectory and pair of one environment, so that each is worked out once."""

    def __init__(self, model: Model, e: int, kind: str | None) -> None:
        self.space, self.rule, self.e, self.mdp, self.kind = model.space, model.rule, e, model.mdps[e], kind
        self.stated = {c[:3] for c in self.rule.comparisons} if isinstance(self.rule, Order) else set()
        self.named: defaultdict[str, int] = defaultdict(int)
        self.bad: list[tuple[int, Policy]] = []
        self.pairs: dict[int, int] = {}
        self.threshold = 0

    def enter(self, fact: Fact, weight: int) -> Relation:
        match fact, self.rule:
            case Ordered(_, better, relation, worse), _ if (better, relation, worse) in self.stated:
                self.named[better] += weight
                self.named[worse] -= weight
                return relation
            case Above(_, key), SoapRule(sets, equal) if self.kind != "action" and key in sets[self.e].listed:
                self.named[key] += weight
                self.threshold -= weight
                return "=" if equal else ">="
            case Below(_, pairs), SoapRule(sets) if self.kind != "action" and sets[self.e].listed:
                self.bad.append((-weight, _bad_behaviour(sets[self.e], pairs)))
                self.threshold += weight
                return ">"
            case Gap(_, pair), SoapRule(sets, tied=True) if self.kind != "value":
                s, used = self.mdp.layout.state_of[pair], sets[self.e].used
                if s in self.mdp.reachable:
                    self.pairs[pair] = weight
                    return ">=" if s not in used else "=" if pair in used[s] else ">"
        raise _Unfounded

    def close(self) -> Vector:
        """The sum, as a form in the unknowns."""
        mdp, named = self.mdp, [(weight, key) for key, weight in self.named.items() if weight]
        if self.threshold or _net_flow(mdp, self.pairs).entries:
            raise _Unfounded
        match self.rule:
            case TrajectoryRanking(steps=steps):
                counts = [(weight, discounted_counts(steps[key], mdp.discount)) for weight, key in named]
                return self.space.of_entries(combine(counts))
            case PolicyRanking(policies=policies):
                followed: Mapping[str, MixedPolicy] = policies[self.e]
            case SoapRule(sets):
                followed = sets[self.e].behaviours
        policies_of = [*((weight, followed[key]) for weight, key in named), *self.bad]
        visits = [(weight, _visits(mdp, policy)) for weight, policy in policies_of] + [(-1, Vector(self.pairs))]
        return combine([(weight, self.space.form(mdp, counts)) for weight, counts in visits])


def _bad_behaviour(good: Acceptable, pairs: frozenset[int]) -> Policy:
    behaviour = good.mdp.behaviour(good.mdp.layout.policy(pairs))
    if good.accepts(behaviour):
        raise _Unfounded
    return behaviour


def _net_flow(mdp: Mdp, counts: Mapping[int, int], denominator: int = 1) -> Vector:
    """For each state, the count that leaves it less the discounted count that arrives."""
    return combine([(count, mdp.bellman(pair)) for pair, count in counts.items()], denominator)


def _visits(mdp: Mdp, policy: MixedPolicy) -> Vector:
    """Discounted visit counts, with the solve behind them checked against the flow equations."""
    visits = Chain(mdp, policy).occupancy()
    if any(s in policy for s in _net_flow(mdp, *visits).minus(mdp.start.vector()).entries):
        raise InternalError("visit counts do not balance")
    return visits
