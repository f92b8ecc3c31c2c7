"""From names to indices and back.

A *pair* is a state with one of its actions. Pairs are numbered state by state, and a deterministic policy
maps each state to a pair. A state with no pairs ends the episode.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from rewardsmith.core.errors import InputError, unknown

Policy = Mapping[int, int]
Choices = Mapping[int, Sequence[int]]  # The pairs open in each state.


class Numbering:
    """The states and their actions, which several environments may share. There are `count` states and `size` pairs."""

    axis: tuple[str, ...] | None = None  # The actions along the axis of the array that this came from.
    state_words: Mapping[str, str] = {}  # What names that are only numbers stand for.
    action_words: Mapping[str, str] = {}

    def __init__(self, actions: Mapping[str, Iterable[str]]) -> None:
        self.states = list(actions)
        self.index = {state: s for s, state in enumerate(self.states)}
        self.pairs: list[dict[str, int]] = []
        self.options: list[range] = []
        self.state_of: list[int] = []
        self.action_of: list[str] = []
        for s, offered in enumerate(actions.values()):
            first = len(self.action_of)
            self.action_of += offered
            options = range(first, len(self.action_of))
            self.pairs.append(dict(zip(self.action_of[first:], options)))
            self.options.append(options)
            self.state_of += [s] * len(options)
        self.count = len(self.states)
        self.size = len(self.state_of)

    @cached_property
    def actions(self) -> tuple[str, ...]:
        return in_order(list(dict.fromkeys(self.action_of)))

    @cached_property
    def choosers(self) -> int:
        """How many states have actions."""
        return sum(map(bool, self.widths()))

    def widths(self) -> Any:
        """How many actions each state has, as a list or an array."""
        return list(map(len, self.options))

    def has_action(self, action: str) -> bool:
        """Whether any state offers it, or the array that this came from has a place for it."""
        return action in self._every_action

    @cached_property
    def _every_action(self) -> frozenset[str]:
        return frozenset(self.axis or self.actions)

    def state(self, name: str, where: str) -> int:
        if name not in self.index:
            raise unknown(where, "state", name, self.states)
        return self.index[name]

    def pair(self, s: int, action: str, where: str) -> int:
        if action not in self.pairs[s]:
            if not self.pairs[s]:
                raise InputError(f"{where}: the episode ends in '{self.states[s]}', so it has no action '{action}'")
            raise unknown(where, "action", action, self.pairs[s])
        return self.pairs[s][action]

    def policy(self, pairs: Iterable[int]) -> dict[int, int]:
        return {self.state_of[pair]: pair for pair in sorted(pairs)}

    def names(self, policy: Policy) -> dict[str, str]:
        return {self.states[s]: self.action_of[policy[s]] for s in sorted(policy)}

    def path(self, pair: int) -> tuple[str, str]:
        return self.states[self.state_of[pair]], self.action_of[pair]

    def label(self, pair: int) -> str:
        return f"{self.shown_action(pair)} in {self.shown_state(self.state_of[pair])}"

    def shown_state(self, s: int) -> str:
        return with_word(self.states[s], self.state_words)

    def shown_action(self, pair: int) -> str:
        return with_word(self.action_of[pair], self.action_words)

    def is_like(self, other: "Numbering") -> bool:
        return self.states == other.states and self.options == other.options and self.action_of == other.action_of


def in_order(actions: Sequence[str]) -> tuple[str, ...]:
    """Actions named by numbers come in their order, and others as they first appear."""
    return tuple(sorted(actions, key=lambda a: (len(a), a)) if all(map(str.isdecimal, actions)) else actions)


def with_word(name: str, words: Mapping[str, str]) -> str:
    return f"{name} ({words[name]})" if name in words else name
