"""A SOAP within one environment.

A policy's value depends only on its *behaviour*: what it does in the states it reaches. Two things can make a SOAP
unrealizable before any number is looked at. A *twin* is an unlisted policy with a good one's behaviour. A *blend* is a
bad behaviour made wholly of actions that good ones use; it is optimal whenever they all are.
"""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from rewardsmith.core.exact.domain import Relation
from rewardsmith.core.exact.vector import Vector
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.mdp.values.policy_evaluation import Chain
from rewardsmith.tasks.policies import behaviour_of
from rewardsmith.tasks.soap.deviations import Detours, can_bound_visits

if TYPE_CHECKING:
    from rewardsmith.mdp.floats.choice_masks import PairMask

_UNIT = 1 << 60  # The fixed-point denominator of the lower bounds on visits in `branches`.


class Branch(NamedTuple):
    """The policies that agree with `fixed` and take one of the pairs `leaving` in `state`, which they all reach.

    Their discounted visits to that state are at least `reach`, which may have been rounded down to 0.
    """

    fixed: Policy
    state: int
    leaving: list[int]
    reach: Fraction


class Acceptable:
    """The good policies of one environment: those `listed`, or else all that take only `allowed` pairs where they go.

    If `literal`, policies that differ only in states that neither reaches count as different. `behaviours` has each
    listed policy on the states that it reaches.
    """

    def __init__(self, mdp: Mdp, listed: Mapping[str, Policy], allowed: Choices | None, literal: bool) -> None:
        self.mdp = mdp
        self.listed = listed
        self.literal = literal
        self.behaviours = {key: behaviour_of(mdp, policy) or mdp.behaviour(policy) for key, policy in listed.items()}
        self._allowed = allowed
        self._occupancies: dict[frozenset[int], Vector] = {}
        self._detours: dict[str, Detours] = {}

    @cached_property
    def _first_of(self) -> dict[frozenset[int], str]:
        first: dict[frozenset[int], str] = {}
        for key, behaviour in self.behaviours.items():
            first.setdefault(frozenset(behaviour.values()), key)
        return first

    @cached_property
    def distinct(self) -> dict[str, dict[int, int]]:
        """Each good behaviour, under the first name that has it."""
        return {key: self.behaviours[key] for key in self._first_of.values()}

    @cached_property
    def used(self) -> Choices:
        """The pairs that good policies take, in each state that one of them reaches."""
        if (allowed := self._allowed) is not None:
            options = self.mdp.numbering.options
            return {
                s: allowed.get(s, options[s]) for s in self.mdp.reachable_states(lambda s: allowed.get(s, options[s]))
            }
        used: dict[int, list[int]] = {}
        for behaviour in self.distinct.values():
            for s, pair in behaviour.items():
                if pair not in used.setdefault(s, []):
                    used[s].append(pair)
        return used

    @cached_property
    def used_mask(self) -> "PairMask":
        """The `used` pairs as a mask, computed without a graph traversal in Python."""
        from rewardsmith.mdp.floats.choice_masks import PairMask

        if self._allowed is None:
            return PairMask.of(self.mdp, {at: list(each.values()) for at, each in enumerate(self.behaviours.values())})
        given = PairMask.of(self.mdp, self._allowed)
        return PairMask(self.mdp, given.flags | ~given.beside()).reached()

    def occupancy(self, behaviour: Policy) -> Vector:
        """Return the behaviour's exact occupancy, cached since a search and the checker both ask for it."""
        if (key := frozenset(behaviour.values())) not in self._occupancies:
            self._occupancies[key] = Chain(self.mdp, behaviour).occupancy()
        return self._occupancies[key]

    def detours(self, key: str) -> Detours:
        """Return the one-state deviations from the named good policy. The set must be `complete`."""
        if key not in self._detours:
            self._detours[key] = Detours(self.mdp, self.behaviours[key])
        return self._detours[key]

    @cached_property
    def reference(self) -> dict[int, int]:
        """One used pair in each state that good policies reach."""
        return {s: pairs[0] for s, pairs in self.used.items()}

    @cached_property
    def forbidden(self) -> list[int]:
        """The pairs that no good policy takes, in states that one reaches."""
        options = self.mdp.numbering.options
        return [pair for s, pairs in self.used.items() for pair in options[s] if pair not in pairs]

    @cached_property
    def complete(self) -> bool:
        """Whether each good policy reaches every state in which any policy has a choice to make."""
        forks = [s for s, pairs in self.mdp.reachable.items() if len(pairs) > 1]
        return all(s in behaviour for behaviour in self.distinct.values() for s in forks)

    @property
    def has_bounded_detours(self) -> bool:
        """Whether the set is complete, and large enough, but not too large, for `Detours.visit_bounds`."""
        return self.mdp.wants_floats(len(self.mdp.reachable)) and can_bound_visits(self.mdp) and self.complete

    def gap_relation(self, pair: int) -> Relation:
        """Return the relation of the pair's V(s) - Q(s, a) to 0 that holds if exactly the good policies are optimal."""
        used = self.used.get(self.mdp.numbering.state_of[pair])
        return ">=" if used is None else "=" if pair in used else ">"

    def accepts(self, behaviour: Policy) -> bool:
        if self._allowed is None:
            return frozenset(behaviour.values()) in self._first_of
        return all(pair in self.used.get(s, ()) for s, pair in behaviour.items())

    def twins(self) -> Iterator[tuple[str, dict[int, int]]]:
        """Yield the name of each distinct good behaviour that has a twin, with that twin as a whole policy."""
        if not self.literal:
            return
        options = self.mdp.numbering.options
        wholes = {frozenset(policy.values()) for policy in self.listed.values()}
        for key, behaviour in self.distinct.items():
            policy = self.listed[key]
            # This many free states already have more variants than there are listed policies.
            free = [s for s in policy if s not in behaviour and len(options[s]) > 1][: len(wholes).bit_length()]
            for pairs in product(*(sorted(options[s], key=policy[s].__ne__) for s in free)):
                other = {**policy, **dict(zip(free, pairs))}
                if frozenset(other.values()) not in wholes:
                    yield key, other
                    break

    def branches(self) -> Iterator[Branch]:
        """Yield a partition of the bad behaviours, by where they first leave the decision tree of the listed ones.

        Each branch's `fixed` is valid only until the next branch is drawn.
        """
        mdp = self.mdp
        options = self.mdp.numbering.options
        outcomes, weights, total = mdp.start
        start = {s: weight * _UNIT // total for s, weight in zip(outcomes, weights) if options[s]}
        stack: list[tuple[Sequence[Policy], dict[int, int], dict[int, int]]] = [
            (list(self.distinct.values()), {}, start)
        ]
        while stack and self.listed:
            checkpoint()
            good, fixed, waiting = stack.pop()
            while waiting:
                s = next(iter(waiting))
                taken = {policy[s]: None for policy in good}
                if leaving := [pair for pair in options[s] if pair not in taken]:
                    yield Branch(fixed, s, leaving, Fraction(waiting[s], _UNIT))
                if len(taken) > 1:
                    for pair in taken:
                        child = [policy for policy in good if policy[s] == pair], dict(fixed), dict(waiting)
                        self._fix(pair, *child[1:])
                        stack.append(child)
                    break
                self._fix(good[0][s], fixed, waiting)

    def _fix(self, pair: int, fixed: dict[int, int], waiting: dict[int, int]) -> None:
        """Fix the pair as its state's choice, and pass the visits waiting there on to the states not yet fixed."""
        mdp = self.mdp
        s = self.mdp.numbering.state_of[pair]
        p, q = mdp.discount.as_integer_ratio()
        outcomes, weights, total = mdp.moves[pair]
        fixed[s] = pair
        visits = waiting.pop(s)
        for t, weight in zip(outcomes, weights):
            if p and t not in fixed and mdp.numbering.options[t]:
                waiting[t] = waiting.get(t, 0) + visits * p * weight // (q * total)

    @cached_property
    def blend(self) -> dict[int, int] | None:
        """A bad behaviour that takes only `used` pairs, or None if there is none."""
        if len(self.distinct) > 1:
            for fixed, s, leaving, _ in self.branches():
                for pair in leaving:
                    if pair in self.used[s]:
                        return self.mdp.behaviour({**self.reference, **fixed, s: pair})
        return None
