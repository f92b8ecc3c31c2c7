"""What a search chooses: a number for each unknown, from its domain. It needs no environment."""

from collections.abc import Sequence
from fractions import Fraction

from rewardsmith.core.domain import FREE, Domain
from rewardsmith.tasks.rewards import Reward

Weights = Sequence[Fraction]  # A value for each unknown.


class Unknowns:
    """Free weights of named terms. `RewardSpace` lays them, or the entries of a table, over environments."""

    def __init__(self, feature_names: Sequence[str]) -> None:
        self.feature_names = feature_names
        self.size = len(feature_names)
        self.domains: Sequence[Domain] = [FREE] * self.size
        self.finite = False

    @property
    def description(self) -> str:
        return "weighting of the features"

    def label(self, j: int) -> str:
        return self.feature_names[j]

    def reward(self, weights: Weights) -> Reward:
        return Reward(weights=dict(zip(self.feature_names, weights)))
