"""This reduction measures a margin between start values, if all good policies are optimal and reach every choice.

The best bad policy is then a detour, which deviates from a good one in a single state. By the performance difference
lemma, it loses its discounted visits to that state times the action's gap. So the rows are the sparse Bellman rows, in
which each forbidden action must lose the margin divided by those visits. No row holds an occupancy.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rewardsmith.core.exact.domain import Relation
from rewardsmith.core.exact.rationals import ONE
from rewardsmith.proofs.certificates import Below, Detour, Gap, ViolatedFact
from rewardsmith.reductions.float_rows import Cost, FloatRows
from rewardsmith.reductions.soap.bellman import BellmanFloats, BellmanReduction
from rewardsmith.tasks.soap.deviations import Detours

if TYPE_CHECKING:
    from rewardsmith.mdp.floats.linear_solvers import Floats


class DetourReduction(BellmanReduction):
    """This is the Bellman system with each strict row repeated for each good policy, under its own margin."""

    def seeds(self) -> list[Any]:
        gaps = super().seeds()
        return [key for gap in gaps for key in (self._detours(gap) if self.relation(gap) == ">" else [gap])]

    def _detours(self, gap: Gap) -> list[Detour]:
        return [Detour(gap.environment, key, gap.pair) for key in self.rule.sets[gap.environment].distinct]

    def cuts(self, violated: ViolatedFact) -> list[Any]:
        gaps = (
            [Gap(violated.fact.environment, pair) for pair in violated.fact.pairs]
            if isinstance(violated.fact, Below)
            else []
        )
        return [key for gap in gaps if self.relation(gap) == ">" for key in self._detours(gap)]

    def essential(self, key: Any) -> bool:
        return isinstance(key, Gap)

    def relation(self, key: Gap | Detour) -> Relation:
        return self.rule.sets[key.environment].gap_relation(key.pair)

    def lead(self, key: Any) -> Fraction:
        detours: Detours = self.rule.sets[key.environment].detours(key.good)
        return ONE / detours.visits(key.pair)

    @cached_property
    def floats(self) -> FloatRows[Gap]:
        return _DetourFloats(self)


class _DetourFloats(BellmanFloats):
    exact: DetourReduction

    @property
    def cost(self) -> Cost:
        return Cost.EXPENSIVE

    def leads(self, keys: Sequence[Any]) -> "Floats":
        import numpy as np

        sets = self.exact.rule.sets
        return np.array([1 / sets[key.environment].detours(key.good).visit_bounds()[1][key.pair] for key in keys])
