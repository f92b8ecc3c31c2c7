"""What a search found, and the file that holds it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from fractions import Fraction
from typing import Any, NamedTuple, Self

from rewardsmith._formats.documents import read_document
from rewardsmith._formats.files import Source
from rewardsmith._formats.problems import read_reward
from rewardsmith._formats.sections import FORMAT, check_format
from rewardsmith.core import limits
from rewardsmith.core.errors import InputError, excerpt, unknown
from rewardsmith.core.names import Frozen, folded, keyword, listed, name, named
from rewardsmith.core.numbers import exact, text, whole
from rewardsmith.tasks.machine import RewardMachine
from rewardsmith.tasks.rewards import Reward


class Status(StrEnum):
    REALIZABLE = "realizable"
    UNREALIZABLE = "unrealizable"
    UNKNOWN = "unknown"

    def __repr__(self) -> str:
        return repr(self.value)


class Change(NamedTuple):
    term: str
    before: Fraction
    after: Fraction


@dataclass(frozen=True, kw_only=True)
class Result:
    """A verdict and what supports it. Each field is a key of the result file, described in docs/proofs.md."""

    status: Status
    backend: str | None = None
    proof: str | None = None
    confirmed_by: str | None = None
    reason: str | None = None
    reward: Reward | None = None
    machine: RewardMachine | None = None
    explanation: tuple[str, ...] = ()
    conflict: tuple[str, ...] = ()
    objective: str | None = None
    objective_value: Fraction | None = None
    optimal: bool | None = None
    margin: Fraction | None = None
    margin_kind: str | None = None
    pinned: Mapping[str, Fraction] | None = None
    changes: tuple[Change, ...] | None = None
    dropped: Mapping[int, str] | None = None
    ranges: Mapping[str, tuple[Fraction, Fraction]] | None = None
    certificate: Mapping[str, Any] | None = None
    notes: tuple[str, ...] = ()
    maps: tuple[str, ...] = field(default=(), compare=False)

    def to_dict(self) -> dict[str, Any]:
        parts = {key: part for key in _READERS if (part := getattr(self, key)) is not None}
        return {"format": FORMAT} | {key: _plain(part) for key, part in parts.items() if part != () or key == "changes"}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        check_format(document, "result")
        parts: dict[str, Any] = {}
        for key, part in named(document, "result", "keys such as status").items():
            if folded(key) in parts:
                raise InputError(f"result: the key '{folded(key)}' is given twice; keep one")
            parts[folded(key)] = part
        if parts.get("status") is None:
            raise InputError("result: the key 'status' is missing; expected what `design --json` writes")
        for key in parts.keys() - _READERS.keys() - {"format"}:
            raise unknown("result", "key", key, _READERS)
        return cls(**{key: read(parts[key], key) for key, read in _READERS.items() if parts.get(key) is not None})

    def __str__(self) -> str:
        from rewardsmith._display import result_text

        return result_text(self)

    def _repr_html_(self) -> str:
        from rewardsmith._display import result_html

        return result_html(self)


def load_result(path: Source) -> Result:
    """Read a result file. "-" is standard input."""
    return Result.from_dict(read_document(path))


RewardLike = Reward | Result | Mapping[str, Any]


def as_reward(given: RewardLike) -> Reward:
    """Wherever a reward is asked for, a whole result serves too."""
    if isinstance(given, Mapping):
        check_format(given, "reward")
        keys = {folded(str(key)): key for key in given}
        if "status" in keys:
            given = Result.from_dict(given)
        elif "reward" in keys:
            given = given[keys["reward"]]
        else:
            given = {key: part for key, part in given.items() if folded(str(key)) != "format"}
    if not isinstance(given, Result):
        return read_reward(given, "reward")
    if given.reward is None:
        raise InputError(f"reward: this result holds {'a machine' if given.machine else 'none'}; it is {given.status}")
    return given.reward


def _plain(part: Any) -> Any:
    if isinstance(part, Fraction):
        return text(part)
    if isinstance(part, Reward | RewardMachine):
        return part.to_dict()
    if isinstance(part, Change):
        return _plain(part._asdict())
    if isinstance(part, Mapping):
        return {str(key): _plain(item) for key, item in part.items()}
    return list(map(_plain, part)) if isinstance(part, tuple | list) else str(part) if isinstance(part, str) else part


def _number(value: object, where: str) -> Fraction:
    return exact(value, where, limits.RESULT_DIGITS)


def _lines(value: object, where: str) -> tuple[str, ...]:
    return tuple(name(line, where) for line in listed(value, where, "lines"))


def _flag(value: object, where: str) -> bool:
    return keyword(str(value) if isinstance(value, bool) else value, where, ("true", "false")) == "true"


def _machine(value: object, where: str) -> RewardMachine:
    parts = named(value, where, "`start` and `steps`")
    return RewardMachine(parts.get("start"), parts.get("steps"))  # type: ignore[arg-type]


def _changes(value: object, where: str) -> tuple[Change, ...]:
    rows = [named(row, where, "`term`, `before` and `after`") for row in listed(value, where, "changes")]
    return tuple(
        Change(name(r.get("term"), where), *(_number(r.get(k), where) for k in ("before", "after"))) for r in rows
    )


def _range(value: object, where: str) -> tuple[Fraction, ...]:
    if len(ends := listed(value, where, "two numbers")) != 2:
        raise InputError(f"{where}: expected [low, high], not {excerpt(value)} of {len(ends)}")
    return tuple(_number(end, where) for end in ends)


def _each(read: Callable[[Any, str], Any], key_of: Callable[[Any, str], Any] = name) -> Callable[[Any, str], Any]:
    return lambda value, at: Frozen(
        {key_of(k, at): read(item, f"{at}.{k}") for k, item in named(value, at, "keys").items()}
    )


def _certificate(value: object, where: str) -> Mapping[str, Any]:
    """Its meaning is read by `verify`, which has the problem. Only its counts lose the text that files give them."""

    def counted(record: Any) -> Any:
        if not isinstance(record, Mapping):
            return record
        return {key: whole(item, where) if key in ("format", "environment") else item for key, item in record.items()}

    record = counted(named(value, where, "keys such as kind"))
    return record | {"facts": list(map(counted, record["facts"]))} if isinstance(record.get("facts"), list) else record  # type: ignore[no-any-return]


_SPECIAL: dict[str, Callable[[Any, str], Any]] = {
    "status": lambda value, where: Status(keyword(value, where, Status)),
    "proof": lambda value, where: keyword(value, where, ("checked", "solver")),
    "reward": read_reward,
    "machine": _machine,
    "explanation": _lines,
    "conflict": _lines,
    "objective_value": _number,
    "optimal": _flag,
    "margin": _number,
    "margin_kind": lambda value, where: keyword(value, where, ("value", "action")),
    "pinned": _each(_number),
    "changes": _changes,
    "dropped": _each(name, whole),
    "ranges": _each(_range),
    "certificate": _certificate,
    "notes": _lines,
    "maps": _lines,
}
_READERS = {each.name: _SPECIAL.get(each.name, name) for each in fields(Result)}
