"""Rows of probabilities that came as floats. They stay a sparse matrix, and an exact row is made when it is asked for.

An exact row is what `shares` reads from its floats. It differs from them for two reasons: a float stands for any number
that rounds to it, and a row whose sum misses 1 is renormalized, by scaling it or by moving each entry by at most the
miss.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from rewardsmith.core.exact.float_backed import ULP, spacing
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.distribution import Distribution, Shares, shares
from rewardsmith.mdp.indexing import Numbering
from rewardsmith.mdp.mdp import Mdp

_CLEAN = 1e-13  # A probability. If a row's sum misses 1 by less, its floats serve as they are.
# Distinct rows, at four entries each. Up to this many that miss 1 by more are read exactly, for a tighter bound.
_PATTERNS = 20_000
_SAMPLE = 4  # Rows that are read exactly to estimate denominators, or to notice renormalization.
_FLOAT_BITS = 27  # Bits assumed in the denominator of a float that is not a short decimal.


class FloatRows(Sequence[Distribution]):
    """A sequence of exact distributions, read lazily from the rows of the matrix `given`, which stores no zeros.

    The `known` rows are exact already, and their floats were rounded from them.
    """

    def __init__(self, given: csr_array, known: Mapping[int, Distribution] | None = None) -> None:
        self.given = given
        self._rows = dict(known or {})
        self._patterns: dict[bytes, Shares] = {}
        self.lengths = np.diff(given.indptr)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, i: Any) -> Any:
        if (row := self._rows.get(i)) is None:
            first, last = self.given.indptr[i : i + 2]
            row = self._rows[i] = self._shares(i).over(tuple(self.given.indices[first:last].tolist()))
        return row

    def __iter__(self) -> Iterator[Distribution]:
        return map(self.__getitem__, range(len(self)))

    def _shares(self, i: int) -> Shares:
        numbers = self.given.data[self.given.indptr[i] : self.given.indptr[i + 1]]
        if (found := self._patterns.get(key := numbers.tobytes())) is None:
            checkpoint()
            found = self._patterns[key] = shares(dict(enumerate(numbers)), "a row")  # type: ignore[arg-type]
        return found

    @cached_property
    def _misses(self) -> NDArray[np.float64]:
        """The distance from 1 of each row's sum. The floats' leading bits are summed separately, which is exact."""
        floats = self.given.data.astype(float, copy=False)
        leading = floats + 4096.0
        leading -= 4096.0
        starts = self.given.indptr[:-1]
        whole = np.add.reduceat(leading, starts) - 1
        return np.asarray(np.abs(whole + np.add.reduceat(np.subtract(floats, leading, out=leading), starts)))

    def vet(self, place: Callable[[int], str], states: Callable[[], Sequence[str]]) -> list[int]:
        """Raise `InputError` if a row is not a distribution, as `shares` does; return the rows seen to be renormalized.

        `place` and `states` give the names of a row and of the columns, for the message.
        """
        given = self.given
        with np.errstate(all="ignore"):
            suspect = ~(self._misses < 0.8e-6) | (np.minimum.reduceat(given.data, given.indptr[:-1]) < 0)
        accepted = set()
        for i in np.flatnonzero(suspect).tolist():
            span = slice(given.indptr[i], given.indptr[i + 1])
            if (key := given.data[span].tobytes()) not in accepted:
                shares({states()[t]: p for t, p in zip(given.indices[span], given.data[span])}, place(i))
                accepted.add(key)
        is_precise = given.dtype == np.float64
        if len(seen := np.flatnonzero(self._misses > (_CLEAN if is_precise else 2e-7))):
            return list(seen.tolist())
        return [i for i in range(min(len(self), _SAMPLE)) if self.lengths[i] < 1000 and self._shares(i).renormalized]

    @cached_property
    def approximation(self) -> tuple[csr_array, float]:
        """The rows in float64, and a bound on the sum of the absolute errors within any one row."""
        given = self.given
        relative, absolute = spacing(given.dtype)
        meaning = 1.01 * relative + self.lengths * absolute
        errors = meaning + (self.lengths + 1) * (self._misses + meaning) * 1.01
        floats = given.data.astype(float, copy=False)
        coarse = np.flatnonzero(self._misses + meaning > _CLEAN)
        if len(coarse) and (alike := self._alike(coarse)) is not None:
            floats = floats.copy()
            for rows in alike:
                weights, total, _ = self._shares(rows[0])
                floats[given.indptr[rows][:, None] + np.arange(len(weights))] = [weight / total for weight in weights]
            errors[coarse] = ULP
        return csr_array((floats, given.indices, given.indptr), shape=given.shape), float(errors.max(initial=ULP))

    def _alike(self, rows: NDArray[np.intp]) -> list[NDArray[np.intp]] | None:
        """Return these rows in groups that have the same probabilities, or None if there are too many groups."""
        groups: list[NDArray[np.intp]] = []
        for length in np.unique(self.lengths[rows]).tolist():
            own = rows[self.lengths[rows] == length]
            table = self.given.data[self.given.indptr[own][:, None] + np.arange(length)]
            order = np.lexsort(table.T)
            table = table[order]
            borders = np.flatnonzero((table[1:] != table[:-1]).any(axis=1)) + 1
            if (len(groups) + len(borders)) * length > _PATTERNS * 4:
                return None
            groups += np.split(own[order], borders)
        return groups

    def denominator_bits(self) -> int:
        """Estimate the greatest bit length of an exact row's denominator, from a few rows."""
        if (longest := int(self.lengths.max(initial=0))) > 64:
            return longest * _FLOAT_BITS
        return max((self[i].total.bit_length() for i in range(0, len(self), len(self) // _SAMPLE + 1)), default=1)


class FloatBackedMdp(Mdp):
    """An MDP whose probabilities came as floats. `rows` has the transitions, and `first` the start as a single row."""

    rows: FloatRows

    def __init__(self, numbering: Numbering, rows: FloatRows, first: FloatRows, discount: Fraction) -> None:
        self.numbering = numbering
        self.moves = self.rows = rows
        self.first = first
        self.discount = discount

    @cached_property
    def start(self) -> Distribution:  # type: ignore[override]
        row: Distribution = self.first[0]
        return row

    @cached_property
    def origins(self) -> Sequence[int]:
        return list(self.first.given.indices.tolist())

    @cached_property
    def successors(self) -> Sequence[Sequence[int]]:
        columns = self.rows.given.indices.tolist()
        return [tuple(columns[first:last]) for first, last in pairwise(self.rows.given.indptr.tolist())]

    def arrivals(self) -> Iterable[int]:
        return list(np.flatnonzero(np.bincount(self.rows.given.indices)).tolist())

    @cached_property
    def row_size(self) -> tuple[int, int]:
        return int(self.rows.lengths.max(initial=0)), self.rows.denominator_bits()


def stacked(rows: Sequence[Distribution | Mapping[int, float]], states: int) -> FloatRows:
    """Return `FloatRows` made of these rows, each an exact distribution or a mapping from next states to floats."""
    known = {i: row for i, row in enumerate(rows) if isinstance(row, Distribution)}
    columns: list[int] = []
    floats: list[float] = []
    starts = [0]
    for row in rows:
        columns += row.outcomes if isinstance(row, Distribution) else row
        floats += [weight / row.total for weight in row.weights] if isinstance(row, Distribution) else row.values()
        starts.append(len(columns))
    return FloatRows(
        csr_array((np.array(floats), np.array(columns), np.array(starts)), shape=(len(rows), states)), known
    )
