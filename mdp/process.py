"""An environment with its names replaced by indices. Every algorithm works on this form."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeVar

from rewardsmith.core.vector import Vector, without_zeros
from rewardsmith.mdp.distribution import Distribution
from rewardsmith.mdp.numbering import Choices, Numbering, Policy

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Mdp:
    numbering: Numbering
    moves: Sequence[Distribution]  # The next state, for each pair.
    start: Distribution
    discount: Fraction

    def walk(self, pairs_in: Callable[[int], Iterable[int]], origins: Iterable[int] | None = None) -> list[int]:
        """The states with actions and a discounted visit count above zero, nearest first."""
        options = self.numbering.options
        moves = self.moves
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
        options = self.numbering.options
        return {s: options[s] for s in self.walk(options.__getitem__)}

    def behaviour(self, policy: Policy, origins: Iterable[int] | None = None) -> dict[int, int]:
        """A policy on the states it reaches. Where it is silent it takes the first action."""
        options = self.numbering.options
        reached = self.walk(lambda s: (policy.get(s, options[s][0]),), origins)
        return {s: policy.get(s, options[s][0]) for s in reached}

    def bellman(self, pair: int) -> Vector:
        """V(s) - discount * E[V(s')] as a linear form in V, which is zero where the episode ends."""
        if (known := self._bellman.get(pair)) is None:
            p, q = self.discount.as_integer_ratio()
            options = self.numbering.options
            outcomes, weights, total = self.moves[pair]
            form = {t: -p * weight for t, weight in zip(outcomes, weights) if options[t]}
            s = self.numbering.state_of[pair]
            form[s] = form.get(s, 0) + q * total
            known = self._bellman[pair] = Vector(without_zeros(form), q * total)
        return known

    @cached_property
    def _bellman(self) -> dict[int, Vector]:
        return {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Mdp, (self.numbering, self.moves, self.start, self.discount)

    def derived(self, make: Callable[["Mdp"], T]) -> T:
        """Another form of this environment, such as that in floats, which is made once."""
        forms: dict[object, T] = vars(self).setdefault("_derived", {})
        if make not in forms:
            forms[make] = make(self)
        return forms[make]
