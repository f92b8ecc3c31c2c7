"""From names to indices and back.

A *pair* is a state with one of its actions. Pairs are numbered state by state, and a deterministic policy
maps each state to a pair. A state with no pairs ends the episode.
"""

from collections.abc import Iterable, Mapping, Sequence

from rewardsmith.core.errors import InputError, unknown

Policy = Mapping[int, int]
Choices = Mapping[int, Sequence[int]]  # The pairs open in each state.


class Numbering:
    """The states and their actions, which several environments may share."""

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

    def label(self, pair: int) -> str:
        return f"{self.action_of[pair]} in {self.states[self.state_of[pair]]}"
