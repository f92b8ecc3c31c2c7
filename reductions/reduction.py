"""What every reduction offers: rows by key, and the ways back to a reward and to a certificate.

Rows are made on demand, so a search can start from a few and add those that its candidates break.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from rewardsmith.core.deadline import checkpoint
from rewardsmith.core.domain import Domain, Relation
from rewardsmith.core.vector import Vector, gcd
from rewardsmith.proofs.certificates import Breach, Fact, Weighting
from rewardsmith.solvers.system import Point, Row
from rewardsmith.tasks.model import Margin, Model, R
from rewardsmith.tasks.unknowns import Weights

if TYPE_CHECKING:
    from scipy.sparse import csr_array

K = TypeVar("K", bound=Hashable)


class Reduction(ABC, Generic[R, K]):
    """The variables are the reward's unknowns, followed by any that the reduction adds."""

    cuts_per_round: int | None = None  # For where each breach is dear to find.
    seeds_are_all = False  # Whether the seeds say all that the task does.

    def __init__(self, model: Model[R]) -> None:
        self.model = model
        self.rule = model.rule
        self.domains: list[Domain] = list(model.domains)
        self._forms: dict[K, Vector] = {}

    @abstractmethod
    def seeds(self) -> list[K]:
        """The rows to begin with."""

    @abstractmethod
    def cuts(self, breach: Breach) -> list[K]:
        """Rows, of which a candidate with this breach breaks one."""

    @abstractmethod
    def relation(self, key: K) -> Relation: ...

    @abstractmethod
    def fact(self, key: K) -> Fact:
        """What the row says, for telling the user."""

    @abstractmethod
    def _derive(self, key: K) -> Vector:
        """The left side of the row. The right side is 0."""

    def _facts(self, weights: Mapping[K, int]) -> Iterable[tuple[Fact, int]]:
        """Facts that add up to these rows, or to a positive multiple of them."""
        return ((self.fact(key), weight) for key, weight in weights.items())

    def essential(self, key: K) -> bool:
        """Whether a search must hold this row from the start, since no cut would bring it."""
        return False

    def sketch(self, keys: Sequence[K]) -> "csr_array | None":
        """The rows in floats, if exact ones would cost much more."""
        return None

    def weights(self, point: Point) -> Weights:
        return point[: self.model.space.size]

    def form(self, key: K) -> Vector:
        if key not in self._forms:
            checkpoint()
            self._forms[key] = self._derive(key)
        return self._forms[key]

    def row(self, key: K, margin: Margin | None = None) -> Row:
        """The row, under the model's margin unless another is being tried."""
        margin = margin or self.model.margin
        terms, denominator = self.form(key)
        relation = self.relation(key)
        if relation != ">" or not margin.size:
            return Row(terms, relation)
        scaled = {j: coefficient * margin.size.denominator for j, coefficient in terms.items()}
        return Row(scaled, margin.relation, margin.size.numerator * denominator)

    def weighting(self, keys: Sequence[K], multipliers: Mapping[int, int]) -> Weighting:
        """The certificate behind multipliers on the rows of these keys. Those on later rows are ignored."""
        scaled = {keys[i]: y * self.form(keys[i]).denominator for i, y in sorted(multipliers.items()) if i < len(keys)}
        total: dict[Fact, int] = {}
        for fact, weight in self._facts(scaled):
            total[fact] = total.get(fact, 0) + weight
        common = gcd(list(total.values())) or 1
        return Weighting({fact: weight // common for fact, weight in total.items() if weight})
