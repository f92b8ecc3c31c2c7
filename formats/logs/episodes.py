"""Where the episodes of a log of transitions begin. No column need say so, since each step follows the one before."""

from typing import Any

import numpy as np

from rewardsmith.mdp.array_indexing import Flags, Indices


def episode_starts(
    before: Any, after: Any, is_last: Flags, members: Any, episodes: Any, notes: list[str]
) -> tuple[Flags, Flags]:
    """Return the rows with which episodes begin, and those that are steps at all. Doubts are added to `notes`.

    `members` and `episodes` are the columns, if any, that tell which environment and episode each row belongs to.
    """
    groups = [_comparable(column) for column in (episodes, members) if column is not None]
    order = np.arange(len(before))
    if any((group[1:] < group[:-1]).any() for group in groups):  # The members of a vector environment take turns.
        order = np.lexsort(groups)
        before, after, is_last, *groups = (own[order] for own in (before, after, is_last, *groups))
    is_new = np.zeros(len(before) - 1, dtype=bool)
    for group in groups:
        is_new |= group[1:] != group[:-1]
    follows = np.all([before[1:, d] == after[:-1, d] for d in range(before.shape[1])], axis=0)
    is_start = np.append(True, is_last[:-1] | is_new)
    is_step = np.ones(len(before), dtype=bool)
    gaps = int(np.count_nonzero(~is_start[1:] & ~follows))
    if 2 * gaps > np.count_nonzero(~is_start):
        notes.append("the rows are not in the order of their episodes, so the model may start at any of them")
        return is_step, is_step
    if len(resets := _automatic_resets(before, is_last, follows)):
        is_step[resets] = False
        is_start[1:] |= ~is_step[:-1]
        notes.append(
            f"{len(resets):,} rows begin where an episode has just ended, so they are taken for the automatic reset of "
            "a vector environment, and left out"
        )
    if gaps and episodes is None and not is_last.any():
        is_start[1:] |= ~follows
        notes.append(f"no row ends an episode, so one is taken to begin at each of the {gaps:,} that follow no other")
    elif gaps:
        notes.append(
            f"{gaps:,} rows do not follow the one before, and count as gaps in an episode; if episodes begin there, "
            "add a column `truncated` or `episode`"
        )
    back = np.argsort(order, kind="stable")
    return is_start[back], is_step[back]


def _comparable(column: Any) -> Any:
    return column.astype(str) if column.dtype.kind == "O" else column.reshape(len(column), -1)[:, 0]


def _automatic_resets(before: Any, is_last: Flags, follows: Flags) -> Indices:
    """Return the rows that begin at the last observation of an episode, if three ends in four have such a row.

    That is no coincidence, unless episodes end where they start. The other ends are the last rows of their members.
    """
    resets = np.flatnonzero(is_last[:-1] & follows) + 1
    are_usual = len(resets) > 1 and 4 * len(resets) >= 3 * np.count_nonzero(is_last[:-1])
    return resets if are_usual and (before[resets] != before[0]).any() else resets[:0]
