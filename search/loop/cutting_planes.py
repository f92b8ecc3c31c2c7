"""Kelley's cutting planes solve the rows held so far, check the candidate, and add the rows that it violates.

Deciding, optimizing, repairing, dropping lines and finding the ranges of a fit are all this one loop.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from rewardsmith.core.errors import InternalError
from rewardsmith.core.runtime.progress import stage
from rewardsmith.core.runtime.stats import count

K = TypeVar("K", bound=Hashable)
C = TypeVar("C")
A = TypeVar("A")
S = TypeVar("S")


@dataclass(frozen=True)
class Candidates(Generic[C]):
    """Candidates are solutions of the rows held. `items` lists them with the most preferred first."""

    items: Iterable[C]


@dataclass(frozen=True)
class Cuts(Generic[K]):
    """Cuts are rows that a candidate violates, named by their `keys`."""

    keys: Iterable[K]


class Stalled(InternalError):
    """No candidate passed and none gave a new row. That may happen with floats, but never with an exact solver."""


def cutting_planes(held: list[K], solve: Callable[[], Candidates[C] | S], check: Callable[[C], Cuts[K] | A]) -> A | S:
    """Alternate `solve` and `check`, appending the keys of new cuts to `held` in place.

    Return the first result of `solve` that is not `Candidates`, or of `check` that is not `Cuts`.
    """
    turn = 0
    while True:
        turn += 1
        count("rounds")
        with stage(f"solving, round {turn}"):
            solved = solve()
        if not isinstance(solved, Candidates):
            return solved
        for candidate in solved.items:
            with stage(f"checking, round {turn}"):
                found = check(candidate)
            if not isinstance(found, Cuts):
                return found
            known = set(held)
            if fresh := [key for key in dict.fromkeys(found.keys) if key not in known]:
                held += fresh
                break
        else:
            raise Stalled("the checker rejects a solution of the linear system")
