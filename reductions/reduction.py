"""What every reduction offers: rows by key, and the ways back to a reward and to a certificate.

Rows are made on demand, so a search can start from a few and add those that its candidates break.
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
    """Unless `weights` says otherwise, the variables are the reward's unknowns, followed by any that are added."""

    cuts_per_round: int | None = None  # For where each breach is dear to find.
    seeds_are_all = False  # Whether the seeds say all that the task does.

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
        """The rows to begin with."""

    @abstractmethod
    def cuts(self, violated: ViolatedFact) -> list[K]:
        """Rows, of which a candidate with this breach breaks one."""

    @abstractmethod
    def relation(self, key: K) -> Relation: ...

    @abstractmethod
    def fact(self, key: K) -> Fact:
        """What the row says, for telling the user."""

    @abstractmethod
    def _derive(self, key: K) -> Vector:
        """The left side of the row. The right side is 0."""

    def facts(self, multipliers: Mapping[K, int]) -> Weighted:
        """Facts that add up to these rows."""
        return ((self.fact(key), y) for key, y in multipliers.items())

    def lead(self, key: K) -> Fraction:
        """A strict row must hold by this multiple of the margin."""
        return ONE

    def essential(self, key: K) -> bool:
        """Whether a search must hold this row from the start, since no cut would bring it."""
        return False

    def weights(self, point: Point) -> Weights:
        return point[: self.instance.space.size]

    def form(self, key: K) -> Vector:
        if key not in self._forms:
            checkpoint()
            self._forms[key] = self._derive(key)
        return self._forms[key]

    def row(self, key: K, margin: Margin | None = None) -> Row:
        """The row, under the model's margin unless another is being tried."""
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
        """The certificate behind multipliers on the rows of these keys. Those on later rows are ignored."""
        on_forms = {keys[i]: y * self._scale(keys[i], rows[i]) for i, y in sorted(multipliers.items()) if i < len(keys)}
        return merged(self.facts(on_forms))

    def _scale(self, key: K, row: Row) -> int:
        """The row is this multiple of the key's form."""
        terms, denominator = self.form(key)
        return next((row.terms[j] // coefficient * denominator for j, coefficient in terms.items()), denominator)
