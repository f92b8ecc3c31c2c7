"""Recheck a result against its problem. Nothing here imports a solver or a reduction."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rewardsmith._formats.certificates import read_certificate
from rewardsmith._problem import Problem, as_problem
from rewardsmith._result import Result, Status
from rewardsmith.core.errors import InputError, listing
from rewardsmith.core.numbers import brief
from rewardsmith.proofs.certificates import Margin, Weighting
from rewardsmith.proofs.memory import machine_realizes
from rewardsmith.proofs.realization import realizes
from rewardsmith.proofs.refutation import ceiling, refutes
from rewardsmith.tasks.acceptable import SoapRule
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.rewards import Reward


@dataclass(frozen=True)
class Verification:
    """`holds` is None where there is nothing to check."""

    holds: bool | None
    message: str


def verify(problem: Problem, result: Result | Mapping[str, Any]) -> bool:
    """True only if the checker confirms the result, under the margin, pins and dropped lines that it states."""
    return recheck(problem, result).holds is True


def recheck(problem: Problem, given: Result | Mapping[str, Any]) -> Verification:
    model, result = as_problem(problem)._model, given if isinstance(given, Result) else Result.from_dict(given)
    if result.status == Status.UNKNOWN:
        return Verification(None, "the result is unknown")
    if result.status == Status.UNREALIZABLE and result.certificate is None and result.proof == "solver":
        return Verification(None, "this 'no' rests on a solver's search, and has no certificate")
    try:
        model, margin = _conditions(model, result)
        if result.status == Status.UNREALIZABLE:
            claim = _refutation(model, margin, result)
        else:
            claim = _realization(model, margin, result)
    except InputError as fault:
        return Verification(False, str(fault))
    conditions = {
        f" with margin {brief(result.margin or 0)}": margin,
        f" with {listing(result.pinned or ())} pinned": result.pinned,
        f", less {len(result.dropped or ())} of its lines": result.dropped,
    }
    return Verification(True, claim + "".join(phrase for phrase, stated in conditions.items() if stated))


def _conditions(model: Model, result: Result) -> tuple[Model, Margin | None]:
    if result.dropped:
        model = model.without(set(result.dropped))
    if result.pinned:
        model = model.pinned(
            {j: value for key, value in result.pinned.items() for j in model.space.terms(key, "pinned")}
        )
    if result.margin is None:
        return model, None
    tied = isinstance(model.rule, SoapRule) and model.rule.tied
    listed = not isinstance(model.rule, SoapRule) or bool(model.rule.sets[0].listed)
    if result.margin <= 0 or not (tied if result.margin_kind == "action" else listed):
        raise InputError("this task has no such margin")
    return model, Margin("action" if result.margin_kind == "action" else "value", result.margin)


def _refutation(model: Model, margin: Margin | None, result: Result) -> str:
    if result.certificate is None:
        raise InputError("the result has no certificate")
    if not refutes(model, read_certificate(result.certificate, model), margin):
        raise InputError("the certificate does not refute this problem")
    return "no reward in the class realizes the task"


def _realization(model: Model, margin: Margin | None, result: Result) -> str:
    if result.machine is not None:
        if result.reward is not None or margin or not machine_realizes(model, result.machine):
            raise InputError("the machine does not realize the task")
        return "the machine realizes the task"
    if result.reward is None:
        raise InputError("the result has no reward")
    largest = result.objective in ("margin", "action-gap")
    if largest and not model.space.finite:
        model = model.within_unit_box()
    if not realizes(model, _weights(model, result.reward), margin):
        raise InputError("the reward is outside the class, or does not realize the task; `audit` shows where")
    if largest and (margin is None or result.objective_value != margin.size):
        raise InputError("the objective's value is not the margin")
    if not (largest and margin and result.optimal) or model.space.finite:
        return "the reward realizes the task"
    bound = read_certificate(result.certificate, model)
    found = ceiling(model, bound, margin.kind) if isinstance(bound, Weighting) else None
    if found is None or not found.strict or found.most > found.strict * margin.size:
        raise InputError("the certificate does not show that the margin is the largest")
    return "no reward within [-1, 1] does better: the reward realizes the task"


def _weights(model: Model, reward: Reward) -> Any:
    own, weights = model.space.locate(reward)
    if own is not model.space and (own.of != model.space.of or model.space.features is not None):
        wanted = "weights over its features" if model.space.features is not None else f"a reward of {model.space.of}"
        raise InputError(f"the problem asks for {wanted}")
    return weights
