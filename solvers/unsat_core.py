"""A small unsatisfiable core of a finite system is found by deletion, though it need not be minimal.

Groups of rows are deleted in halving chunks while the rest stays infeasible. The work is counted in terms and
conflicts, not seconds, so that the answer does not depend on the machine.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

from rewardsmith.core.exact.domain import Domain
from rewardsmith.core.runtime.deadline import current
from rewardsmith.solvers.backends.sat import Sat
from rewardsmith.solvers.system import Infeasible, Row, System

G = TypeVar("G", bound=Hashable)

_LARGEST = 100_000  # Terms in the largest system that is tried. A long coefficient counts as several.


def small_conflict(domains: Sequence[Domain], groups: Mapping[G, Sequence[Row]]) -> list[G] | None:
    """Return the keys of a few groups that are infeasible together, given that all of `groups` are.

    Return None if even the whole is too large or too hard to refute again within the budget.
    """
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
