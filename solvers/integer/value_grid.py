"""Finite values and the rows over them are held in floats, to guide a search. No verdict rests on them."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from rewardsmith.core.exact.domain import Domain, value_lists
from rewardsmith.solvers.lp.cone import Floats

Flags = NDArray[np.bool_]
Ranks = NDArray[np.intp]  # For each variable, an index into its sorted values.

NOISE = 1e-10  # Float tolerance on the slack of a row whose largest entry is 1, relative to the largest value.


class ValueGrid:
    """A value grid holds the finite values of every variable, both exactly and in floats.

    `values[j]` lists those of variable j in order, and `last[j]` is its highest rank. `table` has them as floats
    divided by `scale`, with each row padded by repeating its last value.
    """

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
        """Return the values at these ranks as floats in units of `scale`, so that none exceeds 1 in size."""
        return np.asarray(self.table[self._every, ranks])

    def exact(self, ranks: Ranks) -> list[Fraction]:
        return [values[k] for values, k in zip(self.values, ranks.tolist())]

    def nearest(self, point: Floats) -> Ranks:
        """Return the ranks of the values nearest to a point that is given in units of `scale`."""
        return np.asarray(np.abs(self.table - point[:, None]).argmin(axis=1))

    def box(self, lows: Ranks, highs: Ranks) -> list[Domain]:
        """Return for each variable the real interval between its values at these ranks."""
        return [
            Domain(values[low], values[high]) for values, low, high in zip(self.values, lows.tolist(), highs.tolist())
        ]


class Rows(NamedTuple):
    """These float rows state that matrix @ x >= needs, with > where `strict` and = where `equal`.

    Points are in a value grid's units, and the largest entry of a row is about 1.
    """

    matrix: csr_array
    needs: Floats
    strict: Flags
    equal: Flags

    def seemingly_broken(self, point: Floats) -> list[int]:
        """Return the indices of the rows that the point seems to violate, the most violated first."""
        slacks = self.matrix @ point - self.needs
        slacks = np.where(self.equal, NOISE - np.abs(slacks), slacks + np.where(self.strict, -1e-14, NOISE))
        return list(np.argsort(slacks, kind="stable")[: np.count_nonzero(slacks < 0)].tolist())


class Neighbourhood(NamedTuple):
    """A neighbourhood is the set of points within L1 distance `radius` of `centre`."""

    centre: Floats
    radius: float
