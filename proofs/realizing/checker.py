"""What the checker must know of a kind of task. Everything is rederived from the model, and whatever a kind does
not know, it rejects."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Generic, NamedTuple

from rewardsmith.core.exact.domain import Relation
from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.core.exact.vector import Vector
from rewardsmith.mdp.values.policy_evaluation import Difference
from rewardsmith.proofs.certificates import Fact, Obstruction, ViolatedFact
from rewardsmith.proofs.realizing.soap_counterexamples import Counterexample
from rewardsmith.rewards.machine import RewardMachine
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.tasks.instance import Instance, R
from rewardsmith.tasks.task import Comparison


class Unfounded(Exception):
    """The task does not imply this fact."""


class Misordered(NamedTuple):
    """A comparison that fails, with the value of its better side less that of its worse."""

    comparison: Comparison
    gap: Difference


class Total(NamedTuple):
    """Every realizing reward x has form . x + spare * (the largest size of an entry of x) >= strict * margin."""

    form: Vector
    strict: Fraction
    spare: Fraction = ZERO


Witness = Misordered | Counterexample


class Checker(ABC, Generic[R]):
    def __init__(self, instance: Instance[R]) -> None:
        self.instance = instance
        self.rule = instance.rule
        self.margin = instance.margin

    @abstractmethod
    def violated_facts(self, weights: Weights) -> Iterator[ViolatedFact]:
        """Facts that the weights fail. There is one at least unless they realize the task with the margin."""

    @abstractmethod
    def witnesses(self, environment: int, weights: Weights) -> Iterator[Witness]:
        """What goes wrong, for an audit. Gaps are exact, unless that would take long."""

    @abstractmethod
    def relation(self, fact: Fact) -> Relation:
        """How the fact's left side stands to 0 under every realizing reward. Raises `Unfounded`."""

    @abstractmethod
    def total(self, environment: int, weights: Mapping[Fact, int]) -> Total:
        """The sum of founded facts."""

    @property
    def wants_floats(self) -> bool:
        """Whether `float_total` is worth a try."""
        return False

    def float_total(self, environment: int, weights: Mapping[Fact, int]) -> Total:
        """The same from floats, with their error in `spare`. Raises `FloatingPointError` or `OverflowError`."""
        return self.total(environment, weights)

    def is_obstructed_by(self, certificate: Obstruction) -> bool:
        return False

    def accepts(self, machine: RewardMachine) -> bool:
        return False
