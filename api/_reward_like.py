"""The forms in which a caller may give a reward, and what can be read from a result that is given as one."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from rewardsmith._result import Result
from rewardsmith.core.errors import InputError
from rewardsmith.core.parsing import folded
from rewardsmith.formats.result import machine_in, reward_in, reward_of
from rewardsmith.rewards.label_machine import Machine
from rewardsmith.rewards.potential import Potential
from rewardsmith.rewards.reading import read_reward
from rewardsmith.rewards.reward import Reward
from rewardsmith.rewards.space import RewardSpace
from rewardsmith.rewards.unknowns import Weights


class Array(Protocol):
    """This type stands for a NumPy array, so that NumPy need not be imported."""

    def __array__(self) -> Any: ...


RewardLike = Reward | Result | Machine | Mapping[str, Any] | Array | str | Callable[[str, str, str], Any]


def as_reward(given: RewardLike) -> Reward:
    """Return the `Reward` that the argument stands for. A whole result serves, as does "native" or a term's name."""
    if not isinstance(given, Result) and machine_in(given) is not None:
        raise InputError("reward: this holds a machine, which serves only to audit a goal or to train")
    if isinstance(given, Mapping):
        return reward_in(given, "reward")
    return reward_of(given, "reward") if isinstance(given, Result) else read_reward(given, "reward")


def carried_weights(given: RewardLike, space: RewardSpace) -> Reward | None:
    """Return a result's weights without its table, which is only for the map that it was designed on.

    Return None for anything but a result with weights, and for a space with no features.
    """
    is_result = isinstance(given, Result) or (isinstance(given, Mapping) and "status" in given)
    weights = as_reward(given).weights if is_result and space.feature_names else None
    return None if weights is None else Reward(weights=weights)


def located(given: RewardLike, space: RewardSpace) -> tuple[RewardSpace, Weights, list[str]]:
    """Return a space that holds the reward, its weights there, and notes. A result may be from another map."""
    try:
        own, weights = space.locate(as_reward(given))
    except InputError:
        if (carried := carried_weights(given, space)) is None:
            raise
        return *space.locate(carried), ["the result's table does not fit this problem, so only its weights are used"]
    return own, weights, [] if own is space else list(own.notes)


def potential_in(given: object) -> Potential | None:
    """Return the potential of a result or of a result file's contents, or None if there is none."""
    if isinstance(given, Mapping) and {"status", "potential"} <= set(map(folded, map(str, given))):
        given = Result.from_dict(given)
    return given.potential if isinstance(given, Result) else None


def require_own_map(given: object, digest: str | None) -> None:
    """Raise `InputError` if a result is shaped by the values of another map than the one with this digest."""
    if (potential := potential_in(given)) is not None and potential.weights is None:
        maps = (given if isinstance(given, Result) else Result.from_dict(given)).maps  # type: ignore[arg-type]
        if maps and digest is not None and digest not in maps:
            raise InputError("reward: it is shaped by the values of another map; only shaping by `labels` carries over")


def refuse_potential(given: object, taker: str) -> None:
    """Raise `InputError` if a result has a potential, which would otherwise be lost in silence."""
    if potential_in(given) is not None:
        raise InputError(
            f"reward: this result has a potential, and {taker} has no place for one; DesignedReward pays it, "
            "and the result's `reward` or `machine` is without it"
        )
