"""Local search and branch and bound in turns.

Work is counted, not timed, so that the answer does not depend on the machine.
"""

from collections.abc import Generator
from typing import TypeVar

from rewardsmith.solvers.integer.branch_and_bound import A, Accepted, BranchAndBound, Judge, Proved, R
from rewardsmith.solvers.integer.local_search import ENTRIES, Walker
from rewardsmith.solvers.integer.value_grid import Lattice, Neighbourhood, Ranks

T = TypeVar("T")
Task = Generator[int, None, T]  # It yields the work that it has done, in entries of a matrix.

_HEAD_START = 1_000_000
_TREE_SHARE = 3  # The walk mostly succeeds early or not at all.


def within_budget(task: Task[T], work: float) -> T | None:
    """Its result, or None if it needs more. It can then be taken up again."""
    try:
        while work > 0:
            work -= next(task)
    except StopIteration as end:
        result: T = end.value
        return result
    return None


def walk(judge: Judge[A, R], lattice: Lattice, start: Ranks | None = None) -> Task[Accepted[A] | None]:
    """It ends with nothing if floats cannot see what the judge objects to."""
    while 0 < judge.rows.matrix.shape[0] * judge.rows.matrix.shape[1] <= ENTRIES:
        rows = judge.rows
        walker = Walker(rows, lattice)
        for step in walker.walk(lattice.nearest(walker.centre(judge.origin)) if start is None else start):
            if isinstance(step, int):
                yield step
            elif isinstance(verdict := judge.of_point(start := step), Accepted):
                return verdict
        if judge.rows is rows:
            break
    return None


def first_program(judge: Judge[A, R]) -> int:
    """About the work of the tree's first linear program, which cannot be paused."""
    return 3 * _HEAD_START + judge.rows.matrix.nnz * min(judge.rows.matrix.shape)


def race(
    judge: Judge[A, R], lattice: Lattice, walking: Task[Accepted[A] | None] | None, near: Neighbourhood | None = None
) -> Task[Accepted[A] | Proved[R]]:
    tree = BranchAndBound(judge, lattice, near).search()
    while (found := within_budget(tree, _TREE_SHARE * _HEAD_START)) is None:
        yield _TREE_SHARE * _HEAD_START
        if walking is not None and (accepted := within_budget(walking, _HEAD_START)) is not None:
            return accepted
    return found
