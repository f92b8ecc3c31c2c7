"""Orders: one row for each comparison, the difference of two items' values."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

from rewardsmith.core.exact.domain import Relation
from rewardsmith.core.exact.vector import Vector
from rewardsmith.proofs.certificates import Breach, Fact, Ordered, Weighting
from rewardsmith.reductions.orders.cycles import cycle
from rewardsmith.reductions.reduction import Reduction
from rewardsmith.tasks.orders.order import Order

if TYPE_CHECKING:
    from scipy.sparse import csr_array

R = TypeVar("R", bound=Order, covariant=True)

MANY = 200  # Comparisons of trajectories. With fewer, exact rows cost less than importing SciPy.


class OrderReduction(Reduction[R, Ordered]):
    seeds_are_all = True

    @abstractmethod
    def _is_worth_sketching(self, count: int) -> bool:
        """Whether this many exact rows would cost much more than rows in floats."""

    @abstractmethod
    def _float_values(self, environment: int, items: Sequence[str]) -> "csr_array":
        """Each item's value, as a form in the unknowns."""

    def shortcut(self) -> Weighting | None:
        if not self._is_worth_sketching(len(self.model.comparisons)):
            return None
        return next(filter(None, (cycle(self.model, e) for e in self._environments())), None)

    def _environments(self) -> Sequence[int]:
        """Those that give different rows."""
        return range(self.rule.environments)

    def seeds(self) -> list[Ordered]:
        return list({Ordered(e, *each[:3]): None for e in self._environments() for each in self.model.comparisons})

    def cuts(self, breach: Breach) -> list[Ordered]:
        return [breach.fact] if isinstance(breach.fact, Ordered) else []

    def relation(self, key: Ordered) -> Relation:
        return key.relation

    def fact(self, key: Ordered) -> Fact:
        return key

    def _derive(self, key: Ordered) -> Vector:
        return self.rule.form(key.environment, key.better).minus(self.rule.form(key.environment, key.worse))

    def sketch(self, keys: Sequence[Ordered]) -> "csr_array | None":
        if not self._is_worth_sketching(len(keys)):
            return None
        from scipy.sparse import csr_array, vstack

        blocks = []
        place: dict[tuple[int, str], int] = {}
        for e in range(self.rule.environments):
            items = list({item: None for key in keys if key.environment == e for item in (key.better, key.worse)})
            place |= {(e, item): at for at, item in enumerate(items, len(place))}
            blocks.append(self._float_values(e, items))
        values = csr_array(vstack(blocks, format="csr"))
        better = values[[place[key.environment, key.better] for key in keys]]
        return csr_array(better - values[[place[key.environment, key.worse] for key in keys]])
