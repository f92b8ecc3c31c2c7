"""A finite system is refuted by a list of clauses, each of which follows from the rows or from earlier clauses."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from rewardsmith.core import limits

R = TypeVar("R")

TOO_LARGE = f"the proof would pass the limit of {limits.CERTIFICATE_NUMBERS:,} numbers"


class TooLarge(Exception):
    """The proof would pass the limit on a certificate's size."""


class Lemma(NamedTuple, Generic[R]):
    """A lemma is a clause with its justification.

    One of the `literals` holds, either for a `reason` in the rows or by unit propagation over the earlier lemmas whose
    indices are `hints`.
    """

    literals: Sequence[int]
    reason: R | None = None
    hints: Sequence[int] = ()


class Derivation(Generic[R]):
    """A derivation is a growing list of lemmas, with the meaning of their literals.

    Literal n says that variable j is at least its value number k, where `thresholds[n - 1]` is (j, k). Literal -n is
    its negation.
    """

    def __init__(self) -> None:
        self.thresholds: list[tuple[int, int]] = []
        self.lemmas: list[Lemma[R]] = []
        self._numbers: dict[tuple[int, int], int] = {}
        self._size = 0

    def at_least(self, j: int, k: int) -> int:
        """Return the literal that says that variable j is at least its value number k, creating it if it is new."""
        if (j, k) not in self._numbers:
            self.thresholds.append((j, k))
            self._numbers[j, k] = len(self.thresholds)
        return self._numbers[j, k]

    def add(self, lemma: Lemma[R], reason_size: int = 0) -> int:
        """Append the lemma and return its index, or raise `TooLarge`. Its reason counts as `reason_size` numbers."""
        self._size += len(lemma.literals) + len(lemma.hints) + reason_size
        if self._size > limits.CERTIFICATE_NUMBERS:
            raise TooLarge
        self.lemmas.append(lemma)
        return len(self.lemmas) - 1

    def trimmed(self, last: int) -> list[Lemma[R]]:
        """Return the lemmas that lemma `last` depends on, ending with itself, with their hints renumbered."""
        needed = {last}
        for at in range(last, -1, -1):
            if at in needed:
                needed.update(self.lemmas[at].hints)
        place = {at: new for new, at in enumerate(sorted(needed))}
        kept = (self.lemmas[at] for at in place)
        return [Lemma(each.literals, each.reason, list(map(place.__getitem__, each.hints))) for each in kept]
