"""A few groups of rows that already have no finite solution.

Groups are deleted in halving chunks while the rest stays unsolvable. The work is counted in terms and conflicts,
not seconds, so that the answer does not depend on the machine.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

from rewardsmith.core.exact.domain import Domain
from rewardsmith.core.runtime.deadline import current
from rewardsmith.solvers.backends.sat import Sat
from rewardsmith.solvers.system import Infeasible, Row, System

G = TypeVar("G", bound=Hashable)

_LARGEST = 100_000  # Terms, with a wide one counting as several.


def small_conflict(domains: Sequence[Domain], groups: Mapping[G, Sequence[Row]]) -> list[G] | None:
    """`groups` has no solution as a whole. None if even that is hard to show again."""
    sizes = {g: sum(1 + c.bit_length() // 8 for row in rows for c in row.terms.values()) for g, rows in groups.items()}
    total = sum(sizes.values()) + 1
    if total > _LARGEST:
        return None
    engine = Sat(conflicts=min(20_000, 200 + 8 * _LARGEST // total))
    spent = 0

    def refuted(chosen: list[G]) -> bool:
        nonlocal spent
        spent += len(domains) + 300 + sum(sizes[g] for g in chosen)
        return isinstance(engine.solve(System(domains, [r for g in chosen for r in groups[g]]), current()), Infeasible)

    kept = list(groups)
    if not refuted(kept):
        return None
    chunk = len(kept)
    while chunk > 1:
        chunk = (chunk + 1) // 2
        at = 0
        while at < len(kept) and spent < 40_000 + 8 * total:
            if refuted(rest := kept[:at] + kept[at + chunk :]):
                kept = rest
            else:
                at += chunk
    return kept
