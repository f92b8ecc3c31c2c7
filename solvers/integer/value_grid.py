"""Rows in floats over variables with finite values. Nothing here decides anything."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from rewardsmith.core.exact.domain import Domain, value_lists
from rewardsmith.solvers.lp.cone import Floats

Flags = NDArray[np.bool_]
Ranks = NDArray[np.intp]  # For each variable, which of its values.

NOISE = 1e-10  # On a row whose largest entry is 1, times the size of the values.


class ValueGrid:
    """`values[j]` are the values of variable j, in order. `table` has them as floats, with the last repeated."""

    def __init__(self, domains: Sequence[Domain]) -> None:
        ordered = value_lists(domains)
        self.values = [ordered[id(domain)] for domain in domains]
        self.last = np.array([len(values) - 1 for values in self.values], dtype=np.intp)
        longest = int(self.last.max(initial=0)) + 1
        self.scale = max((abs(value) for values in ordered.values() for value in values), default=0) or Fraction(1)
        floats = {key: [float(v / self.scale) for v in own] for key, own in ordered.items()}
        padded = {key: own + own[-1:] * (longest - len(own)) for key, own in floats.items()}
        self.table = np.array([padded[id(domain)] for domain in domains]).reshape(len(domains), longest)
        self._every = np.arange(len(domains))

    def floats(self, ranks: Ranks) -> Floats:
        """In units of `scale`, so that none is larger than 1."""
        return np.asarray(self.table[self._every, ranks])

    def exact(self, ranks: Ranks) -> list[Fraction]:
        return [values[k] for values, k in zip(self.values, ranks.tolist())]

    def nearest(self, point: Floats) -> Ranks:
        return np.asarray(np.abs(self.table - point[:, None]).argmin(axis=1))

    def box(self, lows: Ranks, highs: Ranks) -> list[Domain]:
        return [
            Domain(values[low], values[high]) for values, low, high in zip(self.values, lows.tolist(), highs.tolist())
        ]


class Rows(NamedTuple):
    """matrix @ x is at least `needs`: above it where `strict`, and equal to it where `equal`. Points are in a lattice's
    units, and the largest entry of a row is about 1."""

    matrix: csr_array
    needs: Floats
    strict: Flags
    equal: Flags

    def seemingly_broken(self, point: Floats) -> list[int]:
        """The most broken first."""
        slacks = self.matrix @ point - self.needs
        slacks = np.where(self.equal, NOISE - np.abs(slacks), slacks + np.where(self.strict, -1e-14, NOISE))
        return list(np.argsort(slacks, kind="stable")[: np.count_nonzero(slacks < 0)].tolist())


class Neighbourhood(NamedTuple):
    """The points within this L1 distance of the centre."""

    centre: Floats
    radius: float
