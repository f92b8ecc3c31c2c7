"""Steps as a program holds them: a replay buffer, a mapping or tuple of arrays, or a list with a record for each."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any

import numpy as np

from rewardsmith.core.errors import InputError, excerpt

_UNNAMED = {
    5: ("observation", "action", "reward", "next_observation", "done"),
    6: ("observation", "action", "reward", "next_observation", "terminated", "truncated"),
}


def buffer_columns(source: Any, attributes: Iterable[str], where: str) -> dict[str, Any]:
    """Return an array for each column. Those of an object are whichever of these `attributes` it has."""
    if _lists_steps(source, where):
        source = _by_column(source, where)
    if isinstance(source := _with_names(source), Mapping):
        return {str(key): _array(own, str(key), where) for key, own in source.items()}
    if not (arrays := {key: own for key in attributes if (own := getattr(source, key, None)) is not None}):
        raise InputError(f"{where}: expected a Gymnasium environment, its id, or logged steps; not {excerpt(source)}")
    if hasattr(source, "n_envs"):  # Stable-Baselines3 keeps a ring of [step, environment], filled up to `pos`.
        order = np.roll(np.arange(source.buffer_size), -source.pos) if source.full else np.arange(source.pos)
        return {key: np.concatenate(np.asarray(own)[order].swapaxes(0, 1)) for key, own in arrays.items()}
    size = len(source) if isinstance(source, Sized) else getattr(source, "size", None)
    filled = slice(size if isinstance(size, int | np.integer) else None)
    return {key: np.atleast_1d(_array(own, key, where))[filled] for key, own in arrays.items()}


def _lists_steps(source: Any, where: str) -> bool:
    """Return whether this is a list of steps, and not one of columns."""
    if not isinstance(source, list | deque) or not source:
        return False
    if isinstance(source, deque) or len(source) not in _UNNAMED or isinstance(source[0], tuple | Mapping):
        return True
    if isinstance(source[0], list) and len(source[0]) in _UNNAMED:
        raise InputError(f"{where}: these lists could be steps or columns; make each step a tuple, or name the columns")
    return False


def _by_column(steps: Sequence[Any], where: str) -> dict[str, Any]:
    """Return the values of each part of the steps. Sequences that are all alike are named once, and not one by one."""
    are_alike = isinstance(steps[0], tuple | list) and len({*map(type, steps)}) == 1 and len({*map(len, steps)}) == 1
    named = list(map(_with_names, [steps[0]] if are_alike else steps))
    if not all(isinstance(step, Mapping) and step.keys() == named[0].keys() for step in named):
        raise InputError(f"{where}: its steps must all have the same parts, and five or six if they have no names")
    return dict(zip(named[0], zip(*steps))) if are_alike else {key: [step[key] for step in named] for key in named[0]}


def _with_names(record: Any) -> Any:
    """Return a named tuple, or a sequence in the usual order, as a mapping. Anything else stays as it is."""
    if hasattr(record, "_fields"):
        return dict(zip(record._fields, record))
    if isinstance(record, tuple | list) and len(record) in _UNNAMED:
        return dict(zip(_UNNAMED[len(record)], record))
    return record


def _array(given: object, key: str, where: str) -> Any:
    try:
        return np.asarray(given)
    except ValueError:
        raise InputError(f"{where}: the rows of {excerpt(key)} differ in length") from None
