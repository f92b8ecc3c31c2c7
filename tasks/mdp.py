"""An environment with its names replaced by indices. Every algorithm works on this form.

A *pair* is a state with one of its actions. Pairs are numbered state by state, and a deterministic policy
maps each state to a pair. A state with no pairs ends the episode.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rewardsmith.core.errors import InputError, listing, unknown
from rewardsmith.core.vector import Vector, without_zeros
from rewardsmith.tasks.distribution import Distribution

if TYPE_CHECKING:
    from rewardsmith.tasks.enclosure import FixedMdp
    from rewardsmith.tasks.floating import FloatMdp

Policy = Mapping[int, int]
Choices = Mapping[int, Sequence[int]]  # The pairs open in each state.


class Layout:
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


@dataclass(frozen=True, eq=False)
class Mdp:
    layout: Layout
    moves: Sequence[Distribution]  # The next state, for each pair.
    start: Distribution
    discount: Fraction

    def walk(self, pairs_in: Callable[[int], Iterable[int]], origins: Iterable[int] | None = None) -> list[int]:
        """The states with actions and a discounted visit count above zero, nearest first."""
        options, moves = self.layout.options, self.moves
        order = [s for s in dict.fromkeys(self.start.outcomes if origins is None else origins) if options[s]]
        if self.discount:
            seen = set(order)
            for s in order:
                for pair in pairs_in(s):
                    for t in moves[pair].outcomes:
                        if t not in seen:
                            seen.add(t)
                            if options[t]:
                                order.append(t)
        return order

    @cached_property
    def reachable(self) -> Choices:
        """Every pair of every state that some policy reaches."""
        options = self.layout.options
        return {s: options[s] for s in self.walk(options.__getitem__)}

    def behaviour(self, policy: Policy, origins: Iterable[int] | None = None) -> dict[int, int]:
        """A policy on the states it reaches. Where it is silent it takes the first action."""
        options = self.layout.options
        reached = self.walk(lambda s: (policy.get(s, options[s][0]),), origins)
        return {s: policy.get(s, options[s][0]) for s in reached}

    def bellman(self, pair: int) -> Vector:
        """V(s) - discount * E[V(s')] as a linear form in V, which is zero where the episode ends."""
        if (known := self._bellman.get(pair)) is None:
            (p, q), options = self.discount.as_integer_ratio(), self.layout.options
            outcomes, weights, total = self.moves[pair]
            form = {t: -p * weight for t, weight in zip(outcomes, weights) if options[t]}
            s = self.layout.state_of[pair]
            form[s] = form.get(s, 0) + q * total
            known = self._bellman[pair] = Vector(without_zeros(form), q * total)
        return known

    @cached_property
    def _bellman(self) -> dict[int, Vector]:
        return {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Mdp, (self.layout, self.moves, self.start, self.discount)

    @cached_property
    def floats(self) -> "FloatMdp":
        from rewardsmith.tasks.floating import FloatMdp

        return FloatMdp(self)

    @cached_property
    def fixed(self) -> "FixedMdp":
        from rewardsmith.tasks.enclosure import FixedMdp

        return FixedMdp(self)

    def endless_loop(self, choices: Choices, together: bool = False) -> str | None:
        """A loop in which some policy over `choices` stays for ever; `together`, the policy that mixes them all."""
        entering: dict[int, list[int]] = {}
        for pairs in choices.values():
            for pair in pairs:
                for t in self.moves[pair].outcomes:
                    entering.setdefault(t, []).append(pair)
        staying = {s: set(pairs) for s, pairs in choices.items()}
        ending = [t for t in entering if t not in choices]
        for t in ending:
            for pair in entering.get(t, ()):
                if (s := self.layout.state_of[pair]) in staying:
                    staying[s].discard(pair)
                    if together or not staying[s]:
                        del staying[s]
                        ending.append(s)
        if not staying:
            return None
        path: dict[int, int] = {}
        s = next(iter(staying))
        while s not in path:
            path[s] = min(staying[s])
            s = self.moves[path[s]].outcomes[0]
        return listing(map(self.layout.label, list(path.values())[list(path).index(s) :]))
