"""Does a reward realize the task? Decided from the definitions, without listing policies."""

from collections.abc import Iterator
from fractions import Fraction
from operator import mul

from rewardsmith.core.deadline import checkpoint
from rewardsmith.core.domain import holds
from rewardsmith.core.numbers import ZERO
from rewardsmith.core.vector import Vector
from rewardsmith.proofs.certificates import Above, Below, Breach, Gap, Margin, Ordered
from rewardsmith.proofs.rivals import clears, rivals
from rewardsmith.tasks.acceptable import Acceptable, SoapRule
from rewardsmith.tasks.evaluation import Pay, Payments, StartValue
from rewardsmith.tasks.mdp import Mdp
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.optimal import optimum_estimates
from rewardsmith.tasks.orders import PolicyRanking, TrajectoryRanking, powers
from rewardsmith.tasks.space import Weights


def realizes(model: Model, weights: Weights, margin: Margin | None = None) -> bool:
    """Whether the weights are in the class, and realize the task with the margin."""
    if not all(domain.admits(weight) for domain, weight in zip(model.space.domains, weights, strict=True)):
        return False
    if isinstance(model.rule, SoapRule) and any(twin for good in model.rule.sets for twin in good.twins()):
        return False
    return next(breaches(model, weights, margin), None) is None


def breaches(model: Model, weights: Weights, margin: Margin | None = None) -> Iterator[Breach]:
    """Facts that the weights fail. There is one at least unless they realize the task, twins aside."""
    space, rule, size = model.space, model.rule, margin.size if margin else ZERO
    entries = space.entries(weights)
    for e, mdp in enumerate(model.mdps):
        match rule:
            case TrajectoryRanking():
                returns, unit = trajectory_returns(rule, Vector.of(enumerate(entries)), mdp.discount)
                least = -(-size.numerator * unit // size.denominator)
                for better, relation, worse, _ in rule.comparisons:
                    difference = returns[better] - returns[worse]
                    if not holds(relation, difference) or (relation == ">" and difference < least):
                        yield Breach(Ordered(e, better, relation, worse))
            case PolicyRanking():
                yield from _misordered(e, rule, mdp, Payments(mdp, space.pay(mdp, entries)), size)
            case SoapRule() if rule.tied and (margin is None or margin.kind == "action"):
                yield from _wrong_gaps(e, rule.sets[e], Payments(mdp, space.pay(mdp, entries)), size)
            case SoapRule():
                yield from _crossings(e, rule.sets[e], rule.equal, Payments(mdp, space.pay(mdp, entries)), size)


def trajectory_returns(rule: TrajectoryRanking, entries: Vector, discount: Fraction) -> tuple[dict[str, int], int]:
    """Each trajectory's return, over one denominator."""
    factors, scale = powers(discount, max(map(len, rule.steps.values()), default=0))
    paid = entries.entries.get
    returns = {key: sum(map(mul, factors, [paid(j, 0) for j in steps])) for key, steps in rule.steps.items()}
    return returns, scale * entries.denominator


def _misordered(e: int, rule: PolicyRanking, mdp: Mdp, pay: Pay, size: Fraction) -> Iterator[Breach]:
    values: dict[str, StartValue] = {}
    for better, relation, worse, _ in rule.comparisons:
        for key in (better, worse):
            if key not in values:
                values[key] = StartValue.of(mdp, rule.policies[e][key], pay)
        sign = values[better].compare(values[worse], size if relation == ">" else None)
        if not (clears(sign, size) if relation == ">" else holds(relation, sign)):
            yield Breach(Ordered(e, better, relation, worse))


def _wrong_gaps(e: int, good: Acceptable, pay: Pay, size: Fraction) -> Iterator[Breach]:
    """Follow one used action where good policies go, and the best one elsewhere. If then the other used actions
    tie with it and the rest fall short, those values are optimal, and so are exactly the behaviours made of used
    actions. These are the good ones unless there is a blend."""
    if good.blend is not None:
        yield Breach(Below(e, frozenset(good.blend.values())))
    mdp, reference = good.mdp, good.reference
    choices = {s: (reference[s],) if s in reference else pairs for s, pairs in mdp.reachable.items()}
    undecided = [pair for s, first in reference.items() for pair in mdp.reachable[s] if pair != first]
    used = {pair for pairs in good.used.values() for pair in pairs}
    for values, policy in optimum_estimates(mdp, pay, choices):
        checkpoint()
        ties = [pair for pair in undecided if pair in used]
        pairs, undecided = [*ties, *values.doubtful((pair for pair in undecided if pair not in used), size)], []
        for pair in pairs:
            sign = values.gap(pair, pay[pair]).sign(None if pair in used else size)
            if sign is not None and (sign == 0 if pair in used else clears(sign, size)):
                continue
            if sign is None or (values.error and len(choices) > len(reference)):
                undecided.append(pair)  # A continuation must be exactly the best to show the breach.
            else:
                yield Breach(Gap(e, pair), policy)
        if not undecided:
            return


def _crossings(e: int, good: Acceptable, equal: bool, pay: Pay, size: Fraction) -> Iterator[Breach]:
    values = {key: StartValue.of(good.mdp, behaviour, pay) for key, behaviour in good.distinct.items()}
    lowest = next(iter(values.values()))
    for key, value in values.items():
        if value is not lowest and (sign := value.compare(lowest)):
            if equal:
                yield Breach(Above(e, key))
            lowest = value if sign < 0 else lowest
    for behaviour in rivals(good, pay, lowest, size):
        yield Breach(Below(e, frozenset(behaviour.values())))
