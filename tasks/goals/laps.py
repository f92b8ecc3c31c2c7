"""A goal that repeats: a run succeeds if it completes laps for ever, which is a Büchi condition.

The best chance is that of reaching an end component with a lap in it. The least is 1 minus the best chance of failing,
or of reaching states among which a run can stay for ever with no lap (Baier and Katoen, *Principles of Model Checking*,
10.6.3).
"""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from rewardsmith.core.exact.vector import Vector
from rewardsmith.mdp.array_indexing import Flags
from rewardsmith.mdp.floats.array_graph import ArrayGraph
from rewardsmith.mdp.floats.chance_bounds import ChanceBounds, completed, greatest_chances
from rewardsmith.mdp.floats.choice_masks import PairMask
from rewardsmith.mdp.graph.qualitative import single
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.mdp.values.reachability import Chances, best_chances
from rewardsmith.mdp.values.values import Values
from rewardsmith.tasks.goals.bounded_goal import BoundedGoal
from rewardsmith.tasks.goals.exact_goal import GoalSpecification
from rewardsmith.tasks.goals.success_bounds import SuccessBounds


def settled_states(mdp: Mdp, running: Flags, laps: Collection[int], best: bool) -> tuple[Flags, Flags]:
    """Return the states where the `best` agent is sure to succeed, or else the worst one to fail, and its policy."""
    graph = mdp.derived(ArrayGraph)
    is_lap = graph.flags(np.fromiter(laps, np.intp))
    if not best:
        idling = graph.prob0_e(running & ~is_lap[graph.state_of])
        return graph.owners(idling) | ~graph.owners(running), completed(mdp, np.zeros_like(running), idling)
    inner, standing_for = graph.end_components(running)
    lapping = graph.owners(inner) & graph.flags(standing_for[is_lap & graph.owners(inner)])[standing_for]
    inner = inner & lapping[graph.state_of]
    return lapping, completed(mdp, graph.toward(inner, is_lap & lapping), inner)


class RepeatedGoal(GoalSpecification):
    """A goal that repeats, in exact arithmetic."""

    @property
    def is_possible(self) -> bool:
        return bool(settled_states(self.mdp, PairMask.of(self.mdp, self.running({})).flags, self.laps, True)[0].any())

    def _chances(self, running: Choices, best: bool) -> Chances:
        states, policy = settled_states(self.mdp, PairMask.of(self.mdp, running).flags, self.laps, best)
        settled = {*np.flatnonzero(states).tolist()}
        open_choices = {s: pairs for s, pairs in running.items() if s not in settled}
        values, heading = best_chances(self.world, open_choices, settled.__contains__)
        numerators = dict(values.numerators) | dict.fromkeys(settled, values.denominator)
        staying = {s: pairs[0] for s, pairs in PairMask(self.mdp, policy).items()}
        chances = Chances(Values(self.world, Vector(numerators, values.denominator)), heading | staying)
        return chances if best else chances.complement()

    @cached_property
    def near_fastest(self) -> Choices:
        """One policy with the best chance, since laps have no fastest."""
        return single({s: pair for s, pair in self.best.policy.items() if s in self.value_preserving})

    def able(self, policy: Policy) -> Collection[int]:
        graph = self.mdp.derived(ArrayGraph)
        pairs = PairMask.of(self.mdp, single(policy)).flags
        lapping, _ = settled_states(self.mdp, pairs, self.laps, True)
        return {*np.flatnonzero(graph.prob_greater0_e(pairs, lapping)).tolist()}


class _LapBounds(SuccessBounds):
    def __init__(self, specification: GoalSpecification) -> None:
        super().__init__(specification)
        self._laps = specification.laps

    def _hitting(self, running: Flags, most: bool, steps: int | None) -> ChanceBounds:
        states, policy = settled_states(self._mdp, running, self._laps, most)
        bounds = greatest_chances(self._mdp, running & ~states[self._graph.state_of], states)
        bounds = bounds._replace(policy=bounds.policy | policy)
        return bounds if most else bounds.complement()

    def _stalls(self, pairs: Flags) -> Flags:
        return super()._stalls(pairs & ~self._graph.flags(np.fromiter(self._laps, np.intp))[self._graph.state_of])


class BoundedRepeatedGoal(BoundedGoal, RepeatedGoal):
    """A goal that repeats, by bounds where they suffice."""

    is_possible = RepeatedGoal.is_possible
    able = RepeatedGoal.able

    @cached_property
    def _bounds(self) -> SuccessBounds:
        return _LapBounds(self)

    @cached_property
    def near_fastest(self) -> Choices:
        best = self._bounds.chances(self._every, True, None)
        return PairMask(self.mdp, best.policy & ~best.never[self._graph.state_of])
