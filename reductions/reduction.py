"""A reduction gives a task's linear rows by key, and turns their solution into a reward or a certificate.

Rows are made on demand, so a search can start from a few and add those that its candidates violate.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Generic, TypeVar

from rewardsmith.core.exact.domain import Domain, Relation
from rewardsmith.core.exact.rationals import ONE
from rewardsmith.core.exact.vector import Vector
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.proofs.certificates import Fact, FarkasCertificate, ViolatedFact
from rewardsmith.reductions.float_rows import FloatRows, Weighted, merged
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.solvers.system import Point, Row
from rewardsmith.tasks.instance import Instance, Margin, R

K = TypeVar("K", bound=Hashable)


class Reduction(ABC, Generic[R, K]):
    """A reduction writes an instance as linear rows, each named by a key. `domains` has one entry for each variable.

    Unless `weights` is overridden, the variables are the reward's unknowns, followed by any that are added.
    """

    cuts_per_round: int | None = None  # The most violated facts to ask for, where each is expensive to find.
    seeds_are_all = False  # Whether the seeds are all of the task's rows.

    def __init__(self, instance: Instance[R]) -> None:
        self.instance = instance
        self.rule = instance.rule
        self.domains: list[Domain] = list(instance.domains)
        self._forms: dict[K, Vector] = {}

    @cached_property
    def floats(self) -> FloatRows[K]:
        """The same rows in floats. A reduction that can make those directly returns its own kind."""
        return FloatRows(self)

    @abstractmethod
    def seeds(self) -> list[K]:
        """Return the keys of the rows that a search begins with."""

    @abstractmethod
    def cuts(self, violated: ViolatedFact) -> list[K]:
        """Return keys of rows, at least one of which is violated by any candidate that violates this fact."""

    @abstractmethod
    def relation(self, key: K) -> Relation: ...

    @abstractmethod
    def fact(self, key: K) -> Fact:
        """Return the fact that the row states, in terms of the task."""

    @abstractmethod
    def _derive(self, key: K) -> Vector:
        """Return the left side of the row as a linear form. The right side is 0."""

    def facts(self, multipliers: Mapping[K, int]) -> Weighted:
        """Return weighted facts with the same sum as these rows' forms times their multipliers."""
        return ((self.fact(key), y) for key, y in multipliers.items())

    def lead(self, key: K) -> Fraction:
        """Return the multiple of the margin by which this strict row must hold."""
        return ONE

    def essential(self, key: K) -> bool:
        """Return whether a search must always hold this row, because no cut would bring it back."""
        return False

    def weights(self, point: Point) -> Weights:
        """Return the reward's weights for a solution of the rows."""
        return point[: self.instance.space.size]

    def form(self, key: K) -> Vector:
        """Return the left side of the row, deriving it only once."""
        if key not in self._forms:
            checkpoint()
            self._forms[key] = self._derive(key)
        return self._forms[key]

    def row(self, key: K, margin: Margin | None = None) -> Row:
        """Return the row in integers, under the instance's margin unless another is given."""
        margin = margin or self.instance.margin
        terms, denominator = self.form(key)
        relation = self.relation(key)
        if relation != ">" or not margin.size:
            return Row(terms, relation)
        needed = margin.size * self.lead(key)
        scaled = {j: coefficient * needed.denominator for j, coefficient in terms.items()}
        return Row(scaled, margin.relation, needed.numerator * denominator)

    def farkas_certificate(
        self, keys: Sequence[K], rows: Sequence[Row], multipliers: Mapping[int, int]
    ) -> FarkasCertificate:
        """Return the Farkas certificate given by multipliers on `rows`, ignoring any rows past those of `keys`."""
        on_forms = {keys[i]: y * self._scale(keys[i], rows[i]) for i, y in sorted(multipliers.items()) if i < len(keys)}
        return merged(self.facts(on_forms))

    def _scale(self, key: K, row: Row) -> int:
        """Return the factor by which the row is a multiple of the key's form."""
        terms, denominator = self.form(key)
        return next((row.terms[j] // coefficient * denominator for j, coefficient in terms.items()), denominator)
