"""Where the episodes of a log of transitions begin. No column need say so, since each step follows the one before."""

from typing import Any

import numpy as np

from rewardsmith.mdp.array_indexing import Flags


def episode_starts(before: Any, after: Any, is_last: Flags, episodes: Any, notes: list[str]) -> tuple[Flags, Flags]:
    """Return the rows with which episodes begin, and those that are steps at all. Doubts are added to `notes`."""
    order = np.arange(len(before))
    is_new = np.zeros(len(before) - 1, dtype=bool)
    if episodes is not None:
        episodes = episodes.astype(str) if episodes.dtype.kind == "O" else episodes.reshape(len(before), -1)[:, 0]
        if (episodes[1:] < episodes[:-1]).any():  # The episodes of a vector environment are logged in turns.
            order = np.argsort(episodes, kind="stable")
            before, after, is_last, episodes = before[order], after[order], is_last[order], episodes[order]
        is_new = episodes[1:] != episodes[:-1]
    follows = np.all([before[1:, d] == after[:-1, d] for d in range(before.shape[1])], axis=0)
    is_start = np.append(True, is_last[:-1] | is_new)
    is_step = np.ones(len(before), dtype=bool)
    gaps = int(np.count_nonzero(~is_start[1:] & ~follows))
    if 2 * gaps > np.count_nonzero(~is_start):
        notes.append("the rows are not in the order of their episodes, so the model may start at any of them")
        return is_step, is_step
    if _only_reset(before, is_last, follows):
        is_step[1:] = ~is_last[:-1]
        is_start = np.append(True, ~is_step[:-1])
        notes.append(
            "each row after the end of an episode begins where that ended, so it is taken for the automatic reset of "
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


def _only_reset(before: Any, is_last: Flags, follows: Flags) -> bool:
    """Return whether every episode's end is followed by a row that begins at its last observation.

    That is no coincidence, unless episodes end where they start.
    """
    ends = np.flatnonzero(is_last[:-1])
    return len(ends) > 1 and bool(follows[ends].all()) and bool((before[ends + 1] != before[0]).any())
