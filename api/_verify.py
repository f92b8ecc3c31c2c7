"""Recheck a result against its problem. Nothing here imports a solver or a reduction."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from rewardsmith._problem import Problem, as_problem
from rewardsmith._result import Result
from rewardsmith.core.errors import InputError, listing
from rewardsmith.core.numbers import brief
from rewardsmith.formats.results import Status, stated


@dataclass(frozen=True)
class Verification:
    """`holds` is None where there is nothing to check. `unchecked` has the keys that state something unconfirmed."""

    holds: bool | None
    message: str
    unchecked: tuple[str, ...] = ()


def verify(problem: Problem, result: Result | Mapping[str, Any], *, plain: bool = False) -> bool:
    """True only if the result's proof holds, under the conditions that it states, and no key of it is found false.

    With `plain`, a second and much smaller checker decides, which shares no code with the first and may be slow.
    """
    return recheck(problem, result, plain=plain).holds is True


def recheck(problem: Problem, given: Result | Mapping[str, Any], *, plain: bool = False) -> Verification:
    result = given if isinstance(given, Result) else Result.from_dict(given)
    return (_by_plain_checker if plain else _by_checker)(as_problem(problem), result)


def _by_checker(problem: Problem, result: Result) -> Verification:
    from rewardsmith._claims import Claims

    model = problem._model
    try:
        claims = Claims(model, result)
        confirmed = claims.confirm()
    except InputError as fault:
        return Verification(False, str(fault))
    if confirmed is not None:
        return Verification(True, confirmed + _conditions(result), _in_order(claims.unchecked, result))
    if result.status == Status.UNKNOWN:
        return Verification(None, "the result is unknown", tuple(stated(result)))
    return Verification(None, "this 'no' rests on a solver's search, and has no certificate", tuple(stated(result)))


def _by_plain_checker(problem: Problem, result: Result) -> Verification:
    from rewardsmith.proofs.plain.claims import check

    holds, message, unchecked = check(problem._mended_dict(), result.to_dict())
    return Verification(holds, message + (_conditions(result) if holds else ""), _in_order(unchecked, result))


def _in_order(keys: Collection[str], result: Result) -> tuple[str, ...]:
    return tuple(key for key in stated(result) if key in keys)


def _conditions(result: Result) -> str:
    margin = f" with margin {brief(result.margin)}" if result.margin else ""
    pins = f" with {listing(result.pinned)} pinned" if result.pinned else ""
    dropped = f", less {len(result.dropped)} of its lines" if result.dropped else ""
    return margin + pins + dropped
