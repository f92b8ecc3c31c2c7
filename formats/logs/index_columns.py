"""Columns of a log that count rows, steps or episodes, and so are no reward terms. They are known by their values."""

import re
from collections.abc import Callable, Sequence
from itertools import chain, pairwise
from typing import Any

from rewardsmith.core.errors import InputError, excerpt

Column = Sequence[Sequence[Any]]  # Each trajectory's numbers, in the order of its steps.

_INDEX_NAMES = re.compile(r"index(\.[0-9]+)?|level_[0-9]+")  # What pandas calls an index that becomes a column.
_STEP_NAMES = ("step", "t", "time", "timestep")
_NAMELESS = re.compile(r"(unnamed: [0-9]+)?", re.IGNORECASE)  # How pandas reads back a header that was empty.


def is_nameless(header: str) -> bool:
    """Return whether a column's header is empty, or is what pandas makes of an empty one."""
    return _NAMELESS.fullmatch(header) is not None


def without_counters(names: Sequence[str], column: Callable[[str], Column], where: str, notes: list[str]) -> list[str]:
    """Return the names of the columns that are terms.

    A saved index is left out, with a note. Any other counter may be meant as a term, so it is refused.
    """
    terms = []
    for name in names:
        runs = [run for run in column(name) if len(run)]
        if len(names) > 1 and _is_index(name, runs):
            notes.append(f"{where}: {excerpt(name)} numbers the rows, so it is no term")
        elif counted := _counted(name, runs):
            raise InputError(
                f"{where}: {excerpt(name)} counts {counted}; delete the column, or name the terms with --terms "
                "(`terms` in Python), this one too if it is a term"
            )
        else:
            terms.append(name)
    return terms


def _is_index(name: str, runs: Column) -> bool:
    """Return whether the column numbers the rows of the table."""
    if _INDEX_NAMES.fullmatch(name.casefold()):  # Sorting, filtering or joining tables leaves an index in any order.
        whole = all(x >= 0 and x == int(x) for run in runs for x in run if x == x and abs(x) < 1e18)
        return whole and _rows(runs) > 1 and (_distinct(runs) or (_moves(runs) > 0 and _rises(runs)))
    if len(runs) < 2 or _moves(runs) < 2 or not _rises(runs):
        return False
    numbers = sorted(chain.from_iterable(runs))
    return numbers[0] in (0, 1) and all(b - a == 1 for a, b in pairwise(numbers))


def _counted(name: str, runs: Column) -> str | None:
    """Return "steps", "episodes" or "time" if the column counts those for too long to be a coincidence, or None."""
    moves = _moves(runs)
    firsts = [float(run[0]) if abs(run[0]) < 1e300 else 0.0 for run in runs]
    stride = _stride(runs)
    if stride == 1 and name.casefold() in _STEP_NAMES:
        return "steps"
    if stride and moves >= 2 and len(set(firsts)) == 1:
        return "steps"
    if stride and stride > 0 and moves >= 2 and (moves >= 6 or _distinct(runs)):
        return "steps"
    consecutive = all(b - a == 1 for a, b in pairwise(firsts))
    if consecutive and ((stride == 0 and len(runs) >= 3) or (not moves and len(runs) >= 12)):
        return "episodes"
    if moves and _rises([chain.from_iterable(runs)]):  # A clock: it never falls, and may start far from 0.
        is_late = firsts[0] > 10 * (runs[-1][-1] - runs[0][0])
        return "time" if _rows(runs) >= (4 if is_late else 12) else None
    return None


def _rows(runs: Column) -> int:
    return sum(map(len, runs))


def _moves(runs: Column) -> int:
    """Return the number of steps that follow another of their trajectory."""
    return _rows(runs) - len(runs)


def _rises(runs: Sequence[Any]) -> bool:
    return all(a < b for run in runs for a, b in pairwise(run))


def _distinct(runs: Column) -> bool:
    return len(set(chain.from_iterable(runs))) == _rows(runs)


def _stride(runs: Column) -> Any:
    """Return by how much every step exceeds the one before, up to the rounding of floats, or None if that varies."""
    changes = (b - a for run in runs for a, b in pairwise(run))
    first = next(changes, None)
    if first is None or all(1000 * abs(change - first) <= abs(first) for change in changes):
        return first
    return None
