"""Putting a simulator back into a state that it was in, and keeping other randomness out of it.

`deepcopy` of an `EzPickle` environment builds a new one, so it is the attributes that are copied.
"""

import pickle
import random
import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from enum import Enum
from types import FunctionType, MethodType, NoneType
from typing import Any, NoReturn, Protocol, Self

import gymnasium
import numpy as np

from rewardsmith.formats.branching import Branching, Refused

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_IMMUTABLE = (NoneType, bool, int, float, str, bytes, np.generic, Enum, type, FunctionType, MethodType, Branching)
_FIXTURES = (gymnasium.Space, gymnasium.Env, gymnasium.envs.registration.EnvSpec)
_WATCHFUL = 100
_BULKY = 4_000  # Bytes. A larger attribute is taken for a table, until it is seen to change.


class Snapshots(Protocol):
    def take(self) -> Any: ...

    def restore(self, snapshot: Any) -> None: ...

    def traits(self) -> Mapping[str, Hashable]:
        """The value of each attribute, which may tell apart what a key does not."""

    def have_held(self) -> bool:
        """Whether every snapshot so far was whole. If not, later ones will be more so."""


class Forbidden:
    """Takes the place of a generator that is not `np_random`."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, method: str) -> NoReturn:
        if method.startswith("_"):
            raise AttributeError(method)
        raise Refused(f"draws from {self._name}, another source of randomness; draw from self.np_random")

    def __deepcopy__(self, _: object) -> Self:
        return self


def forbid_other_generators(layers: Sequence[Any]) -> None:
    for layer in layers:
        for name, holder in _holders(layer, type(layer).__name__, depth=3):
            for key, value in holder.items():
                if isinstance(value, _GENERATORS):
                    holder[key] = Forbidden(f"{name}.{key}")
        for key, value in vars(layer).items():
            if isinstance(value, gymnasium.Space):
                value._np_random = Forbidden(f"{key.lstrip('_')}.sample")  # type: ignore[assignment]


def _holders(owner: Any, name: str, depth: int) -> Iterator[tuple[str, dict[str, Any]]]:
    yield name, vars(owner)
    for key, value in vars(owner).items():
        if depth and hasattr(value, "__dict__") and not isinstance(value, _IMMUTABLE + _FIXTURES + _GENERATORS):
            yield from _holders(value, f"{name}.{key}", depth - 1)


def global_generators(layers: Sequence[Any]) -> dict[str, bytes]:
    """The state of each generator that the simulator's code can see by name."""
    found: dict[str, Any] = {
        "the global `random`": random.getstate(),
        "the global `numpy.random`": np.random.get_state(),
    }
    for kind in {kind for layer in layers for kind in type(layer).__mro__}:
        for scope in (kind, sys.modules.get(kind.__module__, kind)):
            own = list(vars(scope).items())
            found |= {f"{key}.sample": each._np_random for key, each in own if isinstance(each, gymnasium.Space)}
            found |= {
                f"`{key}`": each
                for key, each in own
                if isinstance(each, _GENERATORS) and type(each) is not random.SystemRandom
            }
    return {name: pickle.dumps(state) for name, state in found.items()}


def _pickled(value: object) -> bytes | None:
    with suppress(Exception):
        return pickle.dumps(value)
    return None


class AttributeSnapshots:
    """Of any objects. Bulky attributes, such as a table or a map, are shared between the snapshots."""

    def __init__(self, layers: Sequence[Any], others: Sequence[Any] = ()) -> None:
        self._layers = layers
        self._taken = 0
        self._shared: dict[int, Any] = {id(each): each for each in (*layers, *others)}
        self._bulky: dict[tuple[int, str], tuple[Any, bytes]] = {}
        for at, layer in enumerate(layers):
            for key, value in vars(layer).items():
                if isinstance(value, _IMMUTABLE + _FIXTURES):
                    continue
                if len(content := _pickled(value) or b"") > _BULKY:
                    self._bulky[at, key] = value, content
                if (at, key) in self._bulky or not self._can_copy(value):
                    self._shared[id(value)] = value

    def _can_copy(self, value: object) -> bool:
        with suppress(Exception):
            deepcopy(value, dict(self._shared))
            return True
        return False

    def _changing(self, attributes: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        return (
            (key, each)
            for key, each in attributes.items()
            if id(each) not in self._shared and not isinstance(each, _FIXTURES)
        )

    def _copies(self, states: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        memo = dict(self._shared)
        return [
            state
            | {key: deepcopy(each, memo) for key, each in self._changing(state) if not isinstance(each, _IMMUTABLE)}
            for state in states
        ]

    def take(self) -> Any:
        self._taken += 1
        if self._taken < _WATCHFUL or not self._taken % _WATCHFUL:  # A reset or a step may make one.
            forbid_other_generators(self._layers)
        return self._copies(list(map(vars, self._layers)))

    def restore(self, snapshot: Any) -> None:
        for layer, attributes in zip(self._layers, self._copies(snapshot)):
            layer.__dict__ = attributes

    def traits(self) -> Mapping[str, Hashable]:
        return {
            f"{type(layer).__name__}.{key}": each if isinstance(each, _IMMUTABLE) else _pickled(each)
            for layer in self._layers
            for key, each in self._changing(vars(layer))
        }

    def have_held(self) -> bool:
        changed = [place for place, (value, content) in self._bulky.items() if _pickled(value) != content]
        for at, key in changed:
            value, content = self._bulky.pop((at, key))
            del self._shared[id(value)]
            _put_back(value, pickle.loads(content))  # Our own bytes, from before it changed.
        return not changed


def _put_back(value: Any, original: Any) -> None:
    if isinstance(value, list | np.ndarray):
        value[:] = original
    else:
        contents = value if isinstance(value, dict | set) else vars(value)
        contents.clear()
        contents.update(original if contents is value else vars(original))
