"""What a search found."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from importlib import import_module
from typing import Any, ParamSpec, Protocol, Self

from rewardsmith._text.result import result_text
from rewardsmith.core.errors import InputError
from rewardsmith.core.parsing import folded
from rewardsmith.core.runtime.call_scope import call_scope
from rewardsmith.core.runtime.reading import Source
from rewardsmith.core.runtime.stats import tallying
from rewardsmith.formats.result import ResultFields, machine_in, read_result, reward_in, reward_of, write_result
from rewardsmith.formats.yaml_json import read_document
from rewardsmith.rewards.label_machine import Machine
from rewardsmith.rewards.potential import Potential
from rewardsmith.rewards.reading import read_reward
from rewardsmith.rewards.reward import Reward
from rewardsmith.rewards.space import RewardSpace
from rewardsmith.rewards.unknowns import Weights

P = ParamSpec("P")
REPORT = "rewardsmith._report.report"  # It draws results and audits, so they can only import it late, by name.


@dataclass(frozen=True, kw_only=True)
class Result(ResultFields):
    """A result is a verdict and what supports it.

    Each field is a key of the result file, described in docs/proofs.md.
    """

    def to_dict(self, *, stats: bool = False) -> dict[str, Any]:
        """Return the contents of a result file."""
        return write_result(self, stats)

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """Return the result that the contents of a result file describe."""
        return cls(**read_result(document))

    @property
    def _problem(self) -> Any:
        """The `Problem` that this process found the result for, or None if it is a copy or comes from a file."""
        return posed if hasattr(posed := vars(self).get("_posed"), "environments") else None

    def __getstate__(self) -> dict[str, Any]:
        return {key: part for key, part in vars(self).items() if key != "_posed"}

    def __str__(self) -> str:
        return result_text(self)

    def _repr_html_(self) -> str:
        return str(import_module(REPORT).result_report(self._problem, self, embedded=True))


def with_stats(search: Callable[P, Result]) -> Callable[P, Result]:
    """Wrap a search so that its result has the `stats` of the call, and knows what it answers."""

    @wraps(search)
    def measured(*arguments: P.args, **options: P.kwargs) -> Result:
        with tallying() as tally, call_scope():
            result = search(*arguments, **options)
            vars(result).update(stats=tally.summary(), _posed=arguments[0] if arguments else options.get("problem"))
            vars(result).update(estimated=None if result._problem is None else result._problem._estimated)
            return result

    return measured


def load_result(path: Source) -> Result:
    """Read a result file. "-" is standard input."""
    return Result.from_dict(read_document(path))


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
