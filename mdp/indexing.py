"""From names to indices and back.

A *pair* is a state with one of its actions. Pairs are numbered state by state, and a deterministic policy
maps each state to a pair. A state with no pairs is terminal.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from rewardsmith.core.errors import InputError, unknown

Policy = Mapping[int, int]
Choices = Mapping[int, Sequence[int]]  # The pairs that may be taken in each state.


class Numbering:
    """The indices of `count` states and of their `size` pairs, which several environments may share.

    `states` has the name of each state, and `index` is its inverse. For a state s, `options[s]` is the range of its
    pairs, and `pairs[s]` maps action names to them. For a pair, `state_of` has its state and `action_of` its action's
    name.
    """

    axis: tuple[str, ...] | None = None  # The actions along the axis of the array that this came from.
    state_words: Mapping[str, str] = {}  # Descriptions of names that are only numbers, for messages.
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
            if first == len(self.action_of) and self.options and not self.options[-1]:  # Terminal states may be many.
                self.pairs.append(self.pairs[-1])
                self.options.append(self.options[-1])
                continue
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
        """The number of states that are not terminal."""
        return sum(map(bool, self.widths()))

    def widths(self) -> Any:
        """Return the number of actions of each state, as a list or an array."""
        return list(map(len, self.options))

    def has_action(self, action: str) -> bool:
        """Return whether any state offers the action, or the array that this came from has a place for it."""
        return action in self._every_action

    @cached_property
    def _every_action(self) -> frozenset[str]:
        return frozenset(self.axis or self.actions)

    def state(self, name: str, where: str) -> int:
        """Return the index of the named state, or raise an `InputError` that points to `where`."""
        if name not in self.index:
            raise unknown(where, "state", name, self.states)
        return self.index[name]

    def pair(self, s: int, action: str, where: str) -> int:
        """Return the pair of state s and the named action, or raise an `InputError` that points to `where`."""
        if action not in self.pairs[s]:
            if not self.pairs[s]:
                raise InputError(f"{where}: the episode ends in '{self.states[s]}', so it has no action '{action}'")
            raise unknown(where, "action", action, self.pairs[s])
        return self.pairs[s][action]

    def policy(self, pairs: Iterable[int]) -> dict[int, int]:
        """Return the policy that takes these pairs."""
        return {self.state_of[pair]: pair for pair in sorted(pairs)}

    def names(self, policy: Policy) -> dict[str, str]:
        """Return the policy as a mapping from state names to action names."""
        return {self.states[s]: self.action_of[policy[s]] for s in sorted(policy)}

    def path(self, pair: int) -> tuple[str, str]:
        """Return the names of the pair's state and action."""
        return self.states[self.state_of[pair]], self.action_of[pair]

    def label(self, pair: int) -> str:
        """Return the pair as messages show it, such as "walk in home"."""
        return f"{self.shown_action(pair)} in {self.shown_state(self.state_of[pair])}"

    def shown_state(self, s: int) -> str:
        return with_word(self.states[s], self.state_words)

    def short_state(self, s: int) -> str:
        """Return the bare name of a state, as in a run."""
        return self.states[s]

    def stage_words(self, s: int) -> str:
        """Return the words for how far a goal in stages has come in this state, if there is one."""
        return ""

    def loop_names(self, policy: Policy) -> dict[str, str]:
        """Return a loop's policy by name. A product leaves out the stage where that loses nothing."""
        return self.names(policy)

    def shown_action(self, pair: int) -> str:
        return with_word(self.action_of[pair], self.action_words)

    def is_like(self, other: "Numbering") -> bool:
        """Return whether both have the same states and actions, in the same order."""
        return self.states == other.states and self.options == other.options and self.action_of == other.action_of


def in_order(actions: Sequence[str]) -> tuple[str, ...]:
    """Return the actions in numerical order if all their names are numbers, and otherwise in the order given."""
    return tuple(sorted(actions, key=lambda a: (len(a), a)) if all(map(str.isdecimal, actions)) else actions)


def with_word(name: str, words: Mapping[str, str]) -> str:
    """Return the name, followed in parentheses by what it stands for if `words` says."""
    return f"{name} ({words[name]})" if name in words else name
