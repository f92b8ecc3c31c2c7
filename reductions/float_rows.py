"""The float half of a reduction only guides a search. Both its candidates and its conflicts go to the checker."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from rewardsmith.core.errors import FLOAT_FAILURES
from rewardsmith.core.exact.vector import Vector, primitive
from rewardsmith.proofs.certificates import Circuit, Fact, FarkasCertificate
from rewardsmith.rewards.unknowns import Weights
from rewardsmith.solvers.system import Point

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from rewardsmith.mdp.floats.linear_solvers import Floats

K = TypeVar("K", bound=Hashable)
Weighted = Iterable[tuple[Fact, int | Fraction]]


class Cost(Enum):
    """A cost says how expensive a reduction's exact rows are, and so when floats take their place."""

    CHEAP = auto()  # They are derived and solved exactly.
    LARGE = auto()  # Each is cheap, but together they are solved in floats first.
    EXPENSIVE = auto()  # Each takes a linear solve, so it is derived only for a conflict.


class FloatRows(Generic[K]):
    """These are the rows of the reduction `exact` in floats. By default they are its exact rows, rounded."""

    has_weak_rows = False  # Whether so many rows are tight that the system has no interior to look for.

    def __init__(self, exact: Any) -> None:
        self.exact = exact

    @property
    def cost(self) -> Cost:
        return Cost.CHEAP

    def replace_exact_rows(self, keys: Sequence[K]) -> bool:
        """Return whether exact rows are expensive, and floats can hold these."""
        with suppress(*FLOAT_FAILURES):
            return self.cost is Cost.EXPENSIVE and bool(keys) and self.matrix(keys[:1]) is not None
        return False

    def matrix(self, keys: Sequence[K]) -> "csr_array":
        """Return the left sides of these rows. Raises one of `FLOAT_FAILURES` if floats cannot hold them."""
        from rewardsmith.reductions.float_forms import matrix

        if keys and self.cost is not Cost.CHEAP:
            return self._computed(keys)
        return matrix(list(map(self.exact.form, keys)), len(self.exact.domains))

    def _computed(self, keys: Sequence[K]) -> "csr_array":
        """Return the rows, made with no exact arithmetic. A subclass whose cost can exceed CHEAP must define this."""
        raise NotImplementedError

    def leads(self, keys: Sequence[K]) -> "Floats | float":
        """Return the multiple of the margin by which each of these strict rows must hold."""
        return 1.0

    def has_ties(self, keys: Sequence[K]) -> bool:
        """Return whether any equality asks something of the reward, and does not only define an added variable."""
        return any(self.exact.relation(key) == "=" for key in keys)

    def penalized_unknowns(self) -> list[int]:
        """Return the unknowns that are best set as low as they go, since only bad policies collect them."""
        return []

    def weights(self, point: Point) -> Weights:
        """Return the reward of a point that was found in floats, or one near it that has shorter numbers."""
        weights: Weights = self.exact.weights(point)
        return weights

    def facts(self, multipliers: Mapping[K, int]) -> Weighted:
        """Return facts that nearly add up to these rows, with no exact solve."""
        facts: Weighted = self.exact.facts(multipliers)
        return facts

    def farkas_certificate(self, multipliers: Mapping[K, int]) -> FarkasCertificate:
        """Return the certificate of rounded multipliers on the forms. Added variables need not cancel in it."""
        return merged(self.facts(multipliers))

    def circuit(self, keys: Sequence[K]) -> Circuit | None:
        """Return a certificate without multipliers for rows that seem to conflict, if exact ones would be long."""
        return None


def merged(facts: Weighted) -> FarkasCertificate:
    """Return the Farkas certificate that sums each fact's multipliers, scaled to the smallest integers."""
    total: dict[Fact, int | Fraction] = {}
    for fact, weight in facts:
        total[fact] = total[fact] + weight if fact in total else weight
    whole = primitive(Vector.of(enumerate(total.values())).entries)
    return FarkasCertificate({fact: whole[at] for at, fact in enumerate(total) if at in whole})
