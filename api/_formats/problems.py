"""Problem files, to and from the values that they describe."""

from collections.abc import Mapping
from typing import Any

from rewardsmith._environment import Environment
from rewardsmith._formats.sections import (
    FORMAT,
    ClassSection,
    EnvironmentSection,
    ProblemFile,
    RewardSection,
    TaskSection,
    check_format,
)
from rewardsmith.core.errors import InputError
from rewardsmith.core.names import keyword, listed, named
from rewardsmith.core.numbers import text
from rewardsmith.tasks.rewards import Reward, RewardClass, written
from rewardsmith.tasks.task import NamedPolicy, PolicyOrder, Soap, Task, TrajectoryOrder

_TASK_KEYS = {
    "soap": ("policies", "criterion", "ignore_unreached", "allowed", "optimal_for"),
    "policy_order": ("policies", "order"),
    "trajectory_order": ("trajectories", "order"),
}


def read_problem(document: object) -> tuple[list[Environment], Task | None, RewardClass]:
    check_format(document, "problem")
    file = ProblemFile.read(document, "problem")
    if (file.environment is None) == (file.environments is None):
        raise InputError("problem: give exactly one of `environment` and `environments`")
    if file.environment is not None:
        environments = [read_environment(file.environment, "environment")]
    else:
        sections = enumerate(listed(file.environments, "environments", "environments"))
        environments = [read_environment(section, f"environments[{e}]") for e, section in sections]
    rewards = RewardClass() if file.reward is None else RewardClass(**dict(ClassSection.read(file.reward, "reward")))
    return environments, None if file.task is None else _read_task(file.task), rewards


def read_environment(value: object, where: str, discount: int | None = None) -> Environment:
    """`discount` stands in for a missing one."""
    section = EnvironmentSection.read(value, where)
    given = discount if section.discount is None else section.discount
    needed = {"discount": given}
    if section.gymnasium is None:
        needed |= {"transitions": section.transitions, "start": section.start}  # type: ignore[dict-item]
    if missing := [key for key, item in needed.items() if item is None]:
        raise InputError(f"{where}: the key '{missing[0]}' is missing")
    other = ("options",) if section.gymnasium is None else ("transitions", "start", "native_reward", "layout")
    if stray := [key for key in other if key in section.model_fields_set]:
        raise InputError(
            f"{where}.{stray[0]}: this goes only {'with' if 'options' in other else 'without'} `gymnasium`"
        )
    if section.gymnasium is not None:
        from rewardsmith._formats.gymnasium import imported, typed

        options = {key: typed(item) for key, item in named(section.options, f"{where}.options", "options").items()}
        return imported(section.gymnasium, given, options, where)
    native = None if section.native_reward is None else read_reward(section.native_reward, f"{where}.native_reward")
    return Environment._read(section.transitions, section.start, given, section.layout, native, where)


def read_reward(value: object, where: str) -> Reward:
    if isinstance(value, Reward):
        return value
    section = RewardSection.read(value, where)
    try:
        return Reward(section.of, section.table, section.weights)
    except InputError as error:
        raise InputError(where + str(error).removeprefix("reward")) from None


def _read_task(value: object) -> Task:
    section = TaskSection.read(value, "task")
    kind = keyword(section.type, "task.type", _TASK_KEYS)
    given = {key: getattr(section, key) for key in sorted(section.model_fields_set - {"type"})}
    if stray := [key for key in given if key not in _TASK_KEYS[kind]]:
        raise InputError(f"task.{stray[0]}: a {kind} has no such key; its keys are {', '.join(_TASK_KEYS[kind])}")
    if kind == "soap":
        if isinstance(given.get("optimal_for"), Mapping):
            given["optimal_for"] = read_reward(given["optimal_for"], "task.optimal_for")
        return Soap(**given)
    if missing := [key for key in _TASK_KEYS[kind] if key not in given]:
        raise InputError(f"task: the key '{missing[0]}' is missing")
    return PolicyOrder(**given) if kind == "policy_order" else TrajectoryOrder(**given)


def write_problem(environments: tuple[Environment, ...], task: Task | None, rewards: RewardClass) -> dict[str, Any]:
    places = [environment.to_dict() for environment in environments]
    document = {"format": FORMAT, **({"environments": places} if len(places) > 1 else {"environment": places[0]})}
    return document | ({} if task is None else {"task": _write_task(task)}) | {"reward": _write_class(rewards)}


def _write_task(task: Task) -> dict[str, Any]:
    match task:
        case TrajectoryOrder():
            walks = {key: list(walk) for key, walk in task.trajectories.items()}
            return {"type": "trajectory_order", "trajectories": walks, "order": list(task.order)}
        case PolicyOrder():
            return {"type": "policy_order", "policies": _write_policies(task.policies), "order": list(task.order)}
    if task.policies is not None:
        options = {"criterion": task.criterion, "ignore_unreached": task.ignore_unreached}
        return {"type": "soap", "policies": _write_policies(task.policies), **options}
    if task.allowed is not None:
        return {"type": "soap", "allowed": {state: list(actions) for state, actions in task.allowed.items()}}
    source = task.optimal_for
    return {"type": "soap", "optimal_for": source.to_dict() if isinstance(source, Reward) else source}


def _write_policies(policies: Mapping[str, NamedPolicy]) -> dict[str, Any]:
    return {
        key: {state: choice if isinstance(choice, str) else written(choice) for state, choice in policy.items()}
        for key, policy in policies.items()
    }


def _write_class(rewards: RewardClass) -> dict[str, Any]:
    def ends(pair: Any) -> list[str | None]:
        return [None if end is None else text(end) for end in pair]

    section: dict[str, Any] = {"of": rewards.of}
    if rewards.features is not None:
        section["features"] = written(rewards.features)
    if rewards.values is not None:
        section["values"] = list(map(text, rewards.values))
    if (bounds := rewards.bounds) is not None:
        section["bounds"] = (
            {k: ends(pair) for k, pair in bounds.items()} if isinstance(bounds, Mapping) else ends(bounds)
        )
    return section
