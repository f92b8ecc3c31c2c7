"""Rewards and reward classes, to and from their sections of a file."""

from collections.abc import Mapping
from typing import Any

from rewardsmith.core.errors import InputError
from rewardsmith.core.numbers import text
from rewardsmith.formats.sections import ClassSection, RewardSection
from rewardsmith.tasks.cells import Cells, is_array
from rewardsmith.tasks.rewards import Bounds, Reward, RewardClass, written


def read_reward(value: object, where: str) -> Reward:
    if isinstance(value, Reward):
        return value
    if is_array(value):
        return Reward._held(None, Cells(value, where))
    section = RewardSection.read(value, where)
    try:
        return Reward(section.of, section.table, section.weights)
    except InputError as error:
        raise InputError(where + str(error).removeprefix("reward")) from None


def read_class(value: object) -> RewardClass:
    return RewardClass() if value is None else RewardClass(**dict(ClassSection.read(value, "reward")))


def write_class(rewards: RewardClass) -> dict[str, Any]:
    section: dict[str, Any] = {"of": rewards.of}
    if rewards.features is not None:
        section["features"] = written(rewards.features)
    if rewards.values is not None:
        section["values"] = list(map(text, rewards.values))
    if isinstance(rewards.bounds, Mapping):
        section["bounds"] = {key: _write_bounds(pair) for key, pair in rewards.bounds.items()}
    elif rewards.bounds is not None:
        section["bounds"] = _write_bounds(rewards.bounds)
    return section


def _write_bounds(bounds: Bounds) -> list[str | None]:
    return [None if end is None else text(end) for end in bounds]
