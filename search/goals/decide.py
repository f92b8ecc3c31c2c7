"""A reward under which every optimal policy is acceptable.

First a likely policy is made the best. If that cannot be done, a few weights are searched completely, and so are a few
safe behaviours. Beyond those the search may end without an answer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from math import prod
from typing import NamedTuple, assert_never

from rewardsmith.core import limits
from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.core.runtime.progress import stage
from rewardsmith.core.tuning import tuning
from rewardsmith.mdp.graph.qualitative import single
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.proofs.certificates import Below, Case, Cases, Unattainable, facts_of
from rewardsmith.proofs.checked import CheckedReward, check_reward
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.search.convex.decide import decide
from rewardsmith.search.goals.initial_guesses import usual_tables, with_natural_signs
from rewardsmith.search.goals.partition_weights import cover
from rewardsmith.search.loop.session import Engine
from rewardsmith.search.loop.strategies import Strategy, first_verdict
from rewardsmith.search.loop.verdicts import Exhausted, Refuted, Verdict
from rewardsmith.solvers.system import Unknown
from rewardsmith.tasks.goals.reach_avoid import GoalRule
from rewardsmith.tasks.goals.weight_polytopes import MOST_WEIGHTS
from rewardsmith.tasks.instance import Model
from rewardsmith.tasks.soap.soap import SoapRule
from rewardsmith.tasks.specification import Anchored, OnlyRule, Standard, has_value
from rewardsmith.tasks.task import Rule

_EXEMPLARS = 8
_DEAD_ENDS = 20  # For each safe behaviour that may be listed.
_RIVALS = 4  # Those that refuted the last cases are tried first on the next.
_ONLY_STATIONARY = "the rewards that were found fail only by changing among optimal actions from step to step"


def allowing(model: Model[OnlyRule], choices: Sequence[Choices]) -> Model[Rule]:
    """The convex task in which exactly these pairs are optimal, under the same conditions."""
    return replace(model, rule=SoapRule.allowing(model.rule.space, choices))  # type: ignore[arg-type]


class _Search(NamedTuple):
    model: Model[OnlyRule]
    engine: Engine


def search_behaviours(model: Model[OnlyRule], engine: Engine) -> Verdict:
    return first_verdict(_STRATEGIES, _Search(model, engine))


def _unattainable(search: _Search) -> Refuted | None:
    rule = search.model.rule
    for e, standard in enumerate(rule.standards if isinstance(rule, GoalRule) else ()):
        if standard.best_chance < standard.needed:
            return Refuted(Unattainable(e, standard.best_chance))
    return None


def _usual_weights(search: _Search) -> CheckedReward | None:
    return next(filter(None, (check_reward(search.model, guess) for guess in usual_tables(search.model))), None)


def _likely_policies(search: _Search) -> CheckedReward | None:
    model, engine = search
    exemplars = list(islice(product(*map(_safe_exemplars, model.rule.standards)), _EXEMPLARS))
    trials = (weights for weights in _likely_weights(model, exemplars, engine) if weights is not None)
    return next(filter(None, (check_reward(model, weights) for weights in trials)), None)


def _likely_weights(
    model: Model[OnlyRule], exemplars: Sequence[Sequence[Policy]], engine: Engine
) -> Iterator[Weights | None]:
    """Those with natural signs come first, down to a prize for success and nothing else."""
    for natural in with_natural_signs(model):
        yield from (_around(natural, anchors, engine) for anchors in exemplars)
        yield [domain.closest(ZERO) for domain in natural.domains]
    yield from (_around(model, anchors, engine) for anchors in exemplars)


def _safe_exemplars(standard: Standard) -> Iterator[Policy]:
    behaviours = (standard.mdp.behaviour(policy) for policy in islice(standard.exemplars(), _EXEMPLARS))
    distinct = {frozenset(behaviour.values()): behaviour for behaviour in behaviours}
    return (each for each in distinct.values() if has_value(standard.mdp, each) and standard.is_safe(each))


def _around(model: Model[OnlyRule], anchors: Sequence[Policy], engine: Engine) -> Weights | None:
    """A few weights need only put the anchors above what is not safe. A table can make them the only optimal
    policies."""
    rule = model.rule
    if 0 < len(rule.space.columns) <= tuning().few_features:
        rivals = [(e, rival) for e, standard in enumerate(rule.standards) for rival in _first_rival(standard)]
        verdict = decide(_case(model, anchors, rivals), engine)
    else:
        verdict = decide(allowing(model, list(map(single, anchors))), engine)
    return verdict.weights if isinstance(verdict, CheckedReward) else None


def _first_rival(standard: Standard) -> list[frozenset[int]]:
    culprit = standard.culprit(standard.mdp.reachable)
    behaviour = None if culprit is None else standard.mdp.behaviour(culprit)
    return [frozenset(behaviour.values())] if behaviour is not None and has_value(standard.mdp, behaviour) else []


def _case(
    model: Model[OnlyRule], anchors: Sequence[Policy], rivals: Sequence[tuple[int, frozenset[int]]]
) -> Model[Rule]:
    return replace(model, rule=Anchored(model.rule.space, model.rule.standards, anchors, rivals))  # type: ignore[arg-type]


def _by_cases(model: Model[OnlyRule], engine: Engine) -> Verdict:
    safe = []
    for standard in model.rule.standards:
        with stage("listing the acceptable behaviours"):
            safe.append(_few_safe(standard))
        if safe[-1] == []:
            return Refuted(Cases([]))
    lists = [own for own in safe if own is not None]
    if len(lists) < len(safe) or prod(map(len, lists)) > limits.BEHAVIOURS:
        return Unknown(
            f"no reward was found, and there are too many acceptable behaviours to rule them all out (the limit is "
            f"{limits.BEHAVIOURS:,})"
        )
    cases = []
    rivals: dict[tuple[int, frozenset[int]], None] = {}
    doubt = None
    for anchors in product(*lists):
        match verdict := decide(_case(model, anchors, list(rivals)[-_RIVALS:]), engine):
            case Refuted(certificate):
                cases.append(Case(anchors, certificate))
                rivals |= {(f.environment, f.pairs): None for f in facts_of(certificate) if isinstance(f, Below)}
            case CheckedReward():
                if reward := check_reward(model, verdict.weights):
                    return reward
                doubt = Unknown(_ONLY_STATIONARY)
            case Exhausted():
                doubt = Unknown("no reward was found, but the proof of one case is too large to keep")
            case Unknown():
                doubt = verdict
            case _:
                assert_never(verdict)
    return doubt or Refuted(Cases(cases))


def _few_safe(standard: Standard) -> list[dict[int, int]] | None:
    found = []
    for tried, behaviour in enumerate(standard.safe_behaviours()):
        found += [] if behaviour is None else [behaviour]
        if len(found) > limits.BEHAVIOURS or tried > _DEAD_ENDS * limits.BEHAVIOURS:
            return None
    return found


_STRATEGIES: list[Strategy[_Search]] = [
    Strategy("unattainable", _unattainable),
    Strategy("usual_weights", _usual_weights, lambda search: search.engine.allows_shortcuts),
    Strategy("likely_policies", _likely_policies),
    Strategy(
        "partition_weights",
        lambda search: cover(search.model),
        lambda search: 0 < search.model.space.size <= MOST_WEIGHTS,
    ),
    Strategy("cases", lambda search: _by_cases(*search)),
]
