"""What a search chooses: a number for each unknown, from its domain. It needs no environment."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from rewardsmith.core.domain import FREE, Domain
from rewardsmith.core.rounded import Rounded
from rewardsmith.tasks.rewards import Reward

Weights = Sequence[Fraction]  # A value for each unknown.


class Unknowns:
    """Free weights of named terms. `RewardSpace` lays them, or the entries of a table, over environments."""

    loops_lose = False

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

    @property
    def places(self) -> Sequence[tuple[str, ...]]:
        """What each unknown is called in a file."""
        return [(name,) for name in self.feature_names]

    def entry_bound(self, domains: Sequence[Domain]) -> Fraction | None:
        """No step pays more in size, if the domains limit that."""
        return None

    def reward(self, weights: Weights) -> Reward:
        return Reward(weights=dict(zip(self.feature_names, weights)))


def outside(domains: Sequence[Domain], weights: Weights) -> Iterator[int]:
    """The unknowns whose domains do not admit their weights."""
    is_uniform = bool(domains) and domains.count(domains[0]) == len(domains)
    if is_uniform and domains[0] == FREE:
        return iter(())
    suspects: Sequence[int] = range(len(domains))
    if is_uniform and isinstance(weights, Rounded):
        suspects = weights.perhaps_outside(domains[0])
    return (j for j in suspects if not domains[j].admits(weights[j]))
