"""Rewards and reward classes, to and from their sections of a file."""

from collections.abc import Mapping
from typing import Any

from rewardsmith.core.exact.rationals import text
from rewardsmith.formats.schema import ClassSection
from rewardsmith.rewards.reward import Bounds, RewardClass, written


def read_class(value: object) -> RewardClass:
    return RewardClass() if value is None else RewardClass(**ClassSection.read(value, "reward").given)


def write_class(rewards: RewardClass) -> dict[str, Any]:
    section: dict[str, Any] = {"of": rewards.of}
    if rewards.features is not None:
        section["features"] = {key: _write_feature(feature) for key, feature in rewards.features.items()}
    if rewards.values is not None:
        section["values"] = list(map(text, rewards.values))
    if isinstance(rewards.bounds, Mapping):
        section["bounds"] = {key: _write_bounds(pair) for key, pair in rewards.bounds.items()}
    elif rewards.bounds is not None:
        section["bounds"] = _write_bounds(rewards.bounds)
    return section | ({} if rewards.loops is None else {"loops": rewards.loops})


def _write_feature(feature: Any) -> object:
    return written(feature) if isinstance(feature, Mapping) else feature if isinstance(feature, str) else text(feature)


def _write_bounds(bounds: Bounds) -> list[str | None]:
    return [None if end is None else text(end) for end in bounds]
