"""Local search and branch and bound take turns on one system.

Work is counted, not timed, so that the answer does not depend on the machine.
"""

from collections.abc import Generator
from typing import TypeVar

from rewardsmith.solvers.integer.branch_and_bound import A, Accepted, BranchAndBound, Oracle, Proved, R
from rewardsmith.solvers.integer.local_search import ENTRIES, LocalSearch
from rewardsmith.solvers.integer.value_grid import Neighbourhood, Ranks, ValueGrid

T = TypeVar("T")
Task = Generator[int, None, T]  # A search that can be paused. It yields the work done, in matrix entries.

_HEAD_START = 1_000_000  # Work in one turn of local search, in matrix entries.
_TREE_SHARE = 3  # Ratio of branch and bound's work to that of local search, which mostly succeeds early or never.


def within_budget(task: Task[T], work: float) -> T | None:
    """Run the task for about this much work, and return its result, or None if it is paused and can be resumed."""
    try:
        while work > 0:
            work -= next(task)
    except StopIteration as end:
        result: T = end.value
        return result
    return None


def walk(oracle: Oracle[A, R], grid: ValueGrid, start: Ranks | None = None) -> Task[Accepted[A] | None]:
    """Run local search until the oracle accepts a point, and return its answer.

    Return None if the matrix is empty or too large, or if the oracle rejects a point without giving new float rows.
    """
    while 0 < oracle.rows.matrix.shape[0] * oracle.rows.matrix.shape[1] <= ENTRIES:
        rows = oracle.rows
        walker = LocalSearch(rows, grid)
        for step in walker.walk(grid.nearest(walker.centre(oracle.origin)) if start is None else start):
            if isinstance(step, int):
                yield step
            elif isinstance(verdict := oracle.of_point(start := step), Accepted):
                return verdict
        if oracle.rows is rows:
            break
    return None


def first_program(oracle: Oracle[A, R]) -> int:
    """Return an estimate of the work of branch and bound's first linear program, which cannot be paused."""
    return 3 * _HEAD_START + oracle.rows.matrix.nnz * min(oracle.rows.matrix.shape)


def race(
    oracle: Oracle[A, R], grid: ValueGrid, walking: Task[Accepted[A] | None] | None, near: Neighbourhood | None = None
) -> Task[Accepted[A] | Proved[R]]:
    """Alternate branch and bound with the local search `walking`, if any, and return the first answer or proof."""
    tree = BranchAndBound(oracle, grid, near).search()
    while (found := within_budget(tree, _TREE_SHARE * _HEAD_START)) is None:
        yield _TREE_SHARE * _HEAD_START
        if walking is not None and (accepted := within_budget(walking, _HEAD_START)) is not None:
            return accepted
    return found
