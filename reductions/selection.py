"""Which reduction suits a problem, and the answers that need none."""

from collections.abc import Iterator
from typing import Any

from rewardsmith.core.domain import FREE
from rewardsmith.core.numbers import ONE, ZERO
from rewardsmith.proofs.certificates import Blend, Twin
from rewardsmith.reductions.bellman import BellmanReduction, PotentialReduction
from rewardsmith.reductions.gaps import FEW_FEATURES, GapReduction
from rewardsmith.reductions.orders import OrderReduction
from rewardsmith.reductions.reduction import Reduction
from rewardsmith.reductions.thresholds import BlendReduction, PairReduction, ThresholdReduction
from rewardsmith.tasks.acceptable import SoapRule
from rewardsmith.tasks.evaluation import FLOATS_FROM
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.space import Weights

_OF_PAIRS = ("state_action", "transition")


def reduction_for(model: Model, gap: str | None = None) -> Reduction[Any]:
    """`gap` is the kind of margin, if one is to be measured; the variables then begin with the reward itself."""
    rule, space = model.rule, model.space
    if not isinstance(rule, SoapRule):
        return OrderReduction(model, rule)
    free = gap is None and space.features is None and all(domain == FREE for domain in space.domains)
    if gap == "value" or not rule.tied:
        if space.finite:
            return PairReduction(model, rule)
        return (free and _blends_only(model, rule)) or ThresholdReduction(model, rule)
    if space.finite or (space.features is not None and space.size <= FEW_FEATURES):
        return GapReduction(model, rule)
    if free and len(model.mdps) == 1 and (space.of == "next_state" or (space.of == "state" and model.mdps[0].discount)):
        return PotentialReduction(model, rule)
    return BellmanReduction(model, rule)


def _blends_only(model: Model, rule: SoapRule) -> BlendReduction | None:
    """Small problems do without it, since its penalty is no small number."""
    large = all(mdp.discount < 1 and len(mdp.reachable) >= FLOATS_FROM for mdp in model.mdps)
    if not large or model.space.of not in _OF_PAIRS or (forbidden := penalized(rule)) is None:
        return None
    reach = min((branch.reach for good in rule.sets for branch in good.branches()), default=ZERO)
    return BlendReduction(model, rule, forbidden, reach) if reach else None


def obstruction(model: Model) -> Twin | Blend | None:
    """A bad policy that no Markov reward of any class can tell from the good ones."""
    rule = model.rule
    if isinstance(rule, SoapRule):
        for e, good in enumerate(rule.sets):
            for key, policy in good.twins():
                return Twin(e, key, policy)
            if rule.tied and (blend := good.blend) is not None:
                return Blend(e, blend)
    return None


def penalized(rule: SoapRule) -> set[int] | None:
    """The forbidden pairs, unless one of them is needed in another environment."""
    forbidden = {pair for good in rule.sets for pair in good.forbidden}
    clash = len(rule.sets) > 1 and any(k in forbidden for good in rule.sets for ks in good.used.values() for k in ks)
    return None if clash else forbidden


def guesses(model: Model) -> Iterator[Weights]:
    """Rewards worth a try before any system: -1 on each forbidden action, and the reward that defined the task."""
    rule, space = model.rule, model.space
    if not isinstance(rule, SoapRule):
        return
    tabular = space.features is None
    unblended = rule.tied or all(good.blend is None for good in rule.sets)
    if tabular and unblended and space.of in _OF_PAIRS and (pairs := penalized(rule)) is not None:
        weights, penalty = [ZERO] * space.size, -ONE
        for mdp in model.mdps:
            for pair in pairs:
                for t in mdp.moves[pair].outcomes if space.on_arrival else (0,):
                    weights[space.entry(pair, t)] = penalty
        yield weights
    for source in model.sources[:1]:
        own, given = space.locate(source)
        if own is space:
            yield given
        elif tabular:
            yield space.imitation(own, own.entries(given))
