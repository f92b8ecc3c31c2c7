"""A sparse matrix of small integers, in compressed rows. Its arithmetic is exact, since nothing here may overflow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]

ENTRY_BITS = 40  # Bits of the sum of a row's absolute entries. That leaves 22 bits of an int64 for factors.
SAFE = 2**62  # Two numbers below this can be added.


def spans(firsts: Integers, lengths: Integers) -> Integers:
    """Return the ranges that begin at `firsts` and have these lengths, one after another."""
    ends = np.cumsum(lengths)
    return np.asarray(np.repeat(firsts - ends + lengths, lengths) + np.arange(ends[-1] if len(ends) else 0))


def summed(keys: Integers, values: Integers) -> tuple[Integers, Integers]:
    """Return the distinct keys in order, and the sum of the values of each."""
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[firsts], np.add.reduceat(values[order], firsts) if len(firsts) else values


class IntegerRows(NamedTuple):
    """Row i has the nonzero `values` in the `columns`, from `starts[i]` to `starts[i + 1]`."""

    starts: Integers
    columns: Integers
    values: Integers

    @staticmethod
    def of(count: int, rows: Integers, columns: Integers, values: Integers) -> "IntegerRows":
        """Return `count` rows from entries in any order. Those that share a place are added up."""
        width = int(columns.max(initial=0)) + 1
        places, sums = summed(rows * width + columns, values)
        places, sums = places[sums != 0], sums[sums != 0]
        return IntegerRows(np.searchsorted(places, np.arange(count + 1) * width), places % width, sums)

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> Integers:
        return np.diff(self.starts)

    @property
    def rows(self) -> Integers:
        """The row of each entry."""
        return np.repeat(np.arange(self.height), self.lengths)

    @property
    def norm(self) -> int:
        """The greatest sum of a row's absolute entries."""
        return int(self.row_sums(np.abs(self.values)).max(initial=0))

    def row_sums(self, entries: Integers) -> Integers:
        """Return the sum, for each row, of these numbers, of which there is one for each entry."""
        # The running total may wrap around, but differences of it are right wherever the sum itself fits.
        return np.diff(np.append(0, np.cumsum(entries))[self.starts])

    def times(self, point: Integers) -> Integers:
        """Return each row's product with the point. The caller makes sure that `norm` times its size is `SAFE`."""
        return self.row_sums(self.values * point[self.columns])

    def row(self, i: int) -> dict[int, int]:
        span = slice(self.starts[i], self.starts[i + 1])
        return dict(zip(self.columns[span].tolist(), self.values[span].tolist()))

    def take(self, rows: Integers) -> "IntegerRows":
        lengths = self.lengths[rows]
        entries = spans(self.starts[rows], lengths)
        return IntegerRows(np.append(0, np.cumsum(lengths)), self.columns[entries], self.values[entries])

    def differences(self, firsts: Integers, seconds: Integers) -> "IntegerRows":
        """Return row `firsts[i]` minus row `seconds[i]`, for each i."""
        plus, minus = self.take(firsts), self.take(seconds)
        parts = (plus.rows, minus.rows), (plus.columns, minus.columns), (plus.values, -minus.values)
        return IntegerRows.of(len(firsts), *map(np.concatenate, parts))
