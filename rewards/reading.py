"""Reading a reward from any of the forms in which a caller may give it."""

from collections.abc import Mapping
from typing import Any

from rewardsmith.core.errors import InputError, excerpt, unknown
from rewardsmith.core.parsing import folded, is_blank, named
from rewardsmith.rewards.given_array import Cells, is_array
from rewardsmith.rewards.reward import Function, Reward, Word


def read_reward(value: object, where: str) -> Reward:
    """Return the reward given as a `Reward`, an array, a mapping, or a function or word that a problem will resolve."""
    if isinstance(value, Reward):
        return value
    if is_array(value):
        return Reward._held(None, Cells(value, where))
    if isinstance(value, str):
        return Reward._held(None, Word(value))
    if callable(value):
        return Reward._held(None, Function(value))
    return reward_of_mapping(named(value, where, "keys"), where)


def read_stated_reward(value: object, where: str) -> Reward:
    """Read a reward as `read_reward` does, but refuse a word, since there is no problem to resolve it."""
    if isinstance(value, str):
        raise InputError(f"{where}: expected {{of: ..., table: ...}}, not {excerpt(value)}")
    return read_reward(value, where)


def reward_of_mapping(given: Mapping[Any, Any], where: str) -> Reward:
    """Return the reward that a mapping states as a file would, on its own or as part of a result."""
    stated = {key: part for key, part in named(given, where, "keys").items() if not is_blank(part)}
    parts = {folded(key): part for key, part in stated.items() if not key.startswith(("x-", "$")) and key != "format"}
    if "reward" in parts or "status" in parts:
        return reward_of_mapping(named(parts.get("reward"), f"{where}.reward", "keys"), where)
    for key in parts.keys() - {"of", "table", "weights"}:
        raise unknown(where, "key", key, ("of", "table", "weights"))
    try:
        return Reward(**parts)
    except InputError as error:
        raise InputError(where + str(error).removeprefix("reward")) from None
