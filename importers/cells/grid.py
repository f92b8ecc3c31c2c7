"""A grid cuts the space of observations into cells, which become the states of an estimate."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rewardsmith.core.errors import InputError
from rewardsmith.core.exact.rationals import exact, is_number, whole
from rewardsmith.core.parsing import listed
from rewardsmith.mdp.array_indexing import Flags, Indices
from rewardsmith.mdp.floats.linear_solvers import Floats

_UNBOUNDED = 1e30  # Environments often write the largest float32, 3e38, for no bound.


@dataclass(frozen=True)
class Grid:
    """`edges` has the rising cut points of each dimension. A value on an edge belongs to the cell above it.

    Below the first edge and above the last there is one more cell each, so every observation has a cell.
    """

    edges: tuple[tuple[float, ...], ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(own) + 1 for own in self.edges)

    def cells(self, observations: Any) -> Indices:
        """Return the number of the cell of each row of observations."""
        places = [np.searchsorted(own, observations[:, d], side="right") for d, own in enumerate(self.edges)]
        return np.asarray(np.ravel_multi_index(places, self.shape))

    def place(self, row: Any) -> tuple[int, ...]:
        """Return the index along each dimension of one observation's cell."""
        return tuple(map(bisect_right, self.edges, row.tolist()))

    def places(self, cells: Any) -> Indices:
        """Return each cell's index along each dimension, as rows."""
        return np.column_stack(np.unravel_index(cells, self.shape))

    def span(self, place: Sequence[int]) -> str:
        """Return the values that a cell covers, in words."""
        return ", ".join(_span(own, at) for own, at in zip(self.edges, place))

    def square(self, place: Sequence[int]) -> tuple[int, int]:
        """Return the column and row of a cell on a map of two dimensions, where the second rises upwards."""
        return place[0], len(self.edges[1]) - place[1]


@dataclass(frozen=True, eq=False)
class Spans(Mapping[str, str]):
    """These are the words for each state of an estimate, which are made only when a message needs them."""

    grid: Grid
    places: Mapping[str, Sequence[int]]

    def __getitem__(self, state: str) -> str:
        return self.grid.span(self.places[state])

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)


def cell_name(place: Iterable[object]) -> str:
    return ",".join(map(str, place))


def _span(edges: Sequence[float], at: int) -> str:
    if not edges:
        return "any"
    if 0 < at < len(edges):
        return f"{edges[at - 1]:.3g} to {edges[at]:.3g}"
    return f"from {edges[-1]:.3g}" if at else f"below {edges[0]:.3g}"


def read_grid(bins: object, low: Floats, high: Floats, is_whole: Flags, most_cells: int, where: str) -> Grid:
    """Return the grid that `bins` asks for, over values from `low` to `high`.

    A dimension whose values are whole numbers below its count gets a cell for each, with that number as its index.
    """
    given: list[Any] = (
        [bins] * len(low) if not isinstance(bins, Iterable) or isinstance(bins, str) else listed(bins, where, "counts")
    )
    if len(low) == 1 < len(given) and all(np.ndim(each) == 0 for each in given):
        given = [given]
    if len(given) != len(low):
        raise InputError(
            f"{where}: an observation has {len(low)} numbers, so give one count for all, or an entry for each"
        )
    asked = [_count_or_edges(each, f"{where}[{d}]") for d, each in enumerate(given)]
    is_unit = [isinstance(own, int) and is_whole[d] and low[d] >= 0 and high[d] < own for d, own in enumerate(asked)]
    sizes = [
        int(high[d]) + 1 if is_unit[d] else own if isinstance(own, int) else len(own) + 1 for d, own in enumerate(asked)
    ]
    if math.prod(sizes) > most_cells:
        raise InputError(
            f"{where}: these make {' x '.join(map(str, sizes[:8]))}{' x ...' * (len(sizes) > 8)} cells, past the limit "
            f"of {most_cells:,}; use fewer bins, or 1 for a dimension that matters little"
        )
    edges = []
    for d, own in enumerate(asked):
        if not isinstance(own, int):
            edges.append(own)
        elif is_unit[d] or own == 1:
            edges.append(tuple(k + 0.5 for k in range(sizes[d] - 1)))
        elif max(-low[d], high[d]) > _UNBOUNDED:
            raise InputError(
                f"{where}: dimension {d} of the observation is unbounded, so it needs a list of edges in place of a "
                "count, as in [-2, -1, 0, 1, 2]"
            )
        else:
            edges.append(_even_edges(low[d], high[d], own))
    return Grid(tuple(edges))


def _even_edges(low: float, high: float, count: int) -> tuple[float, ...]:
    """Return the edges of equal cells, rounded so that one which is meant to be 0.3 or 0 is just that."""
    places = 12 - math.ceil(math.log10(max(abs(low), abs(high)) or 1))
    return tuple(sorted({round(edge, places) + 0.0 for edge in np.linspace(low, high, count + 1)[1:-1].tolist()}))


def _count_or_edges(given: object, where: str) -> int | tuple[float, ...]:
    if not isinstance(given, Iterable) or isinstance(given, str):
        if (count := whole(given, where)) < 1:
            raise InputError(f"{where}: expected a count from 1 up, or a list of edges")
        return count
    return read_edges(given, where)


def as_float(given: object, where: str) -> float:
    if abs(number := exact(given, where)) > 1e300:
        raise InputError(f"{where}: this number is too large for a float")
    return float(number)


def read_edges(given: object, where: str) -> tuple[float, ...]:
    """Return a list of edges, less any that are infinite."""
    finite = [x for x in listed(given, where, "edges") if is_number(str(x)) or str(x).lower().strip("+-.") != "inf"]
    edges = tuple(as_float(x, where) for x in finite)
    if sorted(set(edges)) != list(edges):
        raise InputError(f"{where}: the edges must rise")
    return edges
