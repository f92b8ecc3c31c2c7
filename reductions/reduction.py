"""What every reduction offers: rows by key, and the ways back to a reward and to a certificate.

Rows are made on demand, so a search can start from a few and add those that its candidates break.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import TYPE_CHECKING, Generic, TypeVar

from rewardsmith.core.exact.domain import Domain, Relation
from rewardsmith.core.exact.rationals import ONE
from rewardsmith.core.exact.vector import Vector, primitive
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.proofs.certificates import Breach, Circuit, Fact, Weighting
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.solvers.system import Point, Row
from rewardsmith.tasks.instance import Margin, Model, R

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from rewardsmith.mdp.floats.float_mdp import Floats

K = TypeVar("K", bound=Hashable)
Weighted = Iterable[tuple[Fact, int | Fraction]]


class Reduction(ABC, Generic[R, K]):
    """Unless `weights` says otherwise, the variables are the reward's unknowns, followed by any that are added."""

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

    def _facts(self, multipliers: Mapping[K, int]) -> Weighted:
        """Facts that add up to these rows."""
        return ((self.fact(key), y) for key, y in multipliers.items())

    def _rounded_facts(self, multipliers: Mapping[K, int]) -> Weighted:
        """The same, or nearly, with no exact solve."""
        return self._facts(multipliers)

    def lead(self, key: K) -> Fraction:
        """A strict row must hold by this multiple of the margin."""
        return ONE

    def float_leads(self, keys: Sequence[K]) -> "Floats | float":
        return 1.0

    def has_ties(self, keys: Sequence[K]) -> bool:
        """Whether any equality asks something of the reward, and does not only define an added variable."""
        return any(self.relation(key) == "=" for key in keys)

    @property
    def is_worth_rounding(self) -> bool:
        """Whether there is no `sketch`, and yet `float_rows` is the quick way to a reward."""
        return False

    def shortcut(self) -> Weighting | None:
        """A certificate from the shape of the rows alone, where their numbers would be dear."""
        return None

    def penalized_unknowns(self) -> list[int]:
        """Unknowns that are best set as low as they go, since only bad policies collect them."""
        return []

    def essential(self, key: K) -> bool:
        """Whether a search must hold this row from the start, since no cut would bring it."""
        return False

    def sketch(self, keys: Sequence[K]) -> "csr_array | None":
        """The rows in floats, if exact ones would cost much more."""
        return None

    def has_costly_rows(self, keys: Sequence[K]) -> bool:
        """Whether exact rows would be long and slow to derive."""
        with suppress(FloatingPointError, OverflowError):
            return bool(keys) and self.sketch(keys[:1]) is not None
        return False  # There is no other way.

    def float_rows(self, keys: Sequence[K]) -> "csr_array":
        from rewardsmith.reductions.float_rows import matrix

        sketch = self.sketch(keys) if keys else None
        return matrix(list(map(self.form, keys)), len(self.domains)) if sketch is None else sketch

    def circuit(self, keys: Sequence[K]) -> Circuit | None:
        """A certificate with no weights for rows that seem to conflict, if exact ones would be dear."""
        return None

    def weights(self, point: Point) -> Weights:
        return point[: self.model.space.size]

    def rough_weights(self, point: Point) -> Weights:
        """The same or nearly, for a point of the `sketch`."""
        return self.weights(point)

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
        needed = margin.size * self.lead(key)
        scaled = {j: coefficient * needed.denominator for j, coefficient in terms.items()}
        return Row(scaled, margin.relation, needed.numerator * denominator)

    def weighting(self, keys: Sequence[K], rows: Sequence[Row], multipliers: Mapping[int, int]) -> Weighting:
        """The certificate behind multipliers on the rows of these keys. Those on later rows are ignored."""
        on_forms = {keys[i]: y * self._scale(keys[i], rows[i]) for i, y in sorted(multipliers.items()) if i < len(keys)}
        return _merged(self._facts(on_forms))

    def _scale(self, key: K, row: Row) -> int:
        """The row is this multiple of the key's form."""
        terms, denominator = self.form(key)
        return next((row.terms[j] // coefficient * denominator for j, coefficient in terms.items()), denominator)

    def rounded_weighting(self, multipliers: Mapping[K, int]) -> Weighting:
        """From multipliers on the forms themselves. Added variables need not cancel."""
        return _merged(self._rounded_facts(multipliers))


def _merged(facts: Weighted) -> Weighting:
    total: dict[Fact, int | Fraction] = {}
    for fact, weight in facts:
        total[fact] = total[fact] + weight if fact in total else weight
    whole = primitive(Vector.of(enumerate(total.values())).entries)
    return Weighting({fact: whole[at] for at, fact in enumerate(total) if at in whole})
