"""Some of a task's rows. The checker finds those that are missing."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from rewardsmith.proofs.checked import CheckedReward, examine
from rewardsmith.reductions.kinds import reduction_for
from rewardsmith.search.loop import Candidates, Cuts, cutting_planes
from rewardsmith.search.verdicts import Refuted
from rewardsmith.solvers.system import Row
from rewardsmith.tasks.model import Margin, Model
from rewardsmith.tasks.rule import Rule
from rewardsmith.tasks.unknowns import Weights

S = TypeVar("S")


class Trial(NamedTuple):
    """Weights to check: against the model's margin, or against one that the search has chosen."""

    weights: Weights
    margin: Margin | None = None


class Relaxation:
    def __init__(self, model: Model[Rule]) -> None:
        self.model = model
        self.reduction = reduction_for(model)
        self.keys: list[Any] = self.reduction.seeds()

    def rows(self, margin: Margin | None = None) -> list[Row]:
        return [self.reduction.row(key, margin) for key in self.keys]

    def tighten(self, solve: Callable[[], Candidates[Trial] | S]) -> CheckedReward | S:
        """Add rows until the checker passes what `solve` finds, or `solve` gives up with something else."""
        return cutting_planes(self.keys, solve, self._check)

    def _check(self, trial: Trial) -> Cuts[Any] | CheckedReward:
        model = self.model if trial.margin is None else self.model.with_margin(trial.margin)
        found = examine(model, trial.weights, self.reduction.cuts_per_round)
        if isinstance(found, CheckedReward):
            return found
        # Where the seeds say it all there are no cuts, but some seeds may have been set aside.
        return Cuts([key for breach in found for key in self.reduction.cuts(breach)] or self.reduction.seeds())

    def refutation(self, rows: Sequence[Row], multipliers: Mapping[int, int]) -> Refuted:
        """The rows begin with those of the keys, or with multiples of them."""
        return Refuted(self.reduction.weighting(self.keys, rows, multipliers))


def only(weights: Weights, margin: Margin | None = None) -> Candidates[Trial]:
    return Candidates([Trial(weights, margin)])
