"""Transition probabilities from NumPy and SciPy."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array, sparray, spmatrix, vstack

from rewardsmith.core.errors import InputError
from rewardsmith.core.names import keyword, name


def read_arrays(
    transitions: Any,
    start: Any,
    first_axis: str,
    available: Any,
    states: Sequence[Any] | None,
    actions: Sequence[Any] | None,
) -> tuple[dict[str, dict[str, dict[str, Any]]], Any]:
    """The transitions and the start, by name."""
    by_state = keyword(first_axis, "first_axis", ("state", "action")) == "state"
    rows, shape = _rows(transitions, by_state)
    state_names = _names(states, shape[0], "states")
    action_names = _names(actions, shape[1], "actions")
    mask = np.ones(shape, dtype=bool) if available is None else np.asarray(available, dtype=bool)
    if mask.shape != shape:
        raise InputError(f"available: expected the shape (states, actions) = {shape}, not {mask.shape}")
    table: dict[str, dict[str, dict[str, Any]]] = {state: {} for state in state_names}
    for s, a in np.argwhere(mask).tolist():
        if row := rows[s * shape[1] + a if by_state else a * shape[0] + s]:
            table[state_names[s]][action_names[a]] = {state_names[t]: p for t, p in row}
    if isinstance(start, list | np.ndarray) and np.ndim(start):
        if np.shape(start) != shape[:1]:
            raise InputError(f"start: expected {shape[0]} probabilities, not the shape {np.shape(start)}")
        return table, dict(zip(state_names, start))
    is_index = isinstance(start, int | np.integer) and str(start) not in table and 0 <= start < shape[0]
    return table, state_names[start] if is_index else start


def _rows(transitions: Any, by_state: bool) -> tuple[list[list[tuple[int, Any]]], tuple[int, int]]:
    """The nonzero entries of each row, and the numbers of states and actions."""
    matrix: Any
    try:
        if _is_sparse(transitions) and transitions.ndim == 2:
            matrix = csr_array(transitions, copy=True)
            others = matrix.shape[0] // max(matrix.shape[1], 1)
            shape = (matrix.shape[1], others, matrix.shape[1]) if by_state else (others, *matrix.shape[1:] * 2)
        elif isinstance(transitions, list | tuple) and any(map(_is_sparse, transitions)):
            matrix = csr_array(vstack(list(map(csr_array, transitions)), format="csr"))
            shape = (len(transitions), *transitions[0].shape)
        else:
            dense = transitions.toarray() if _is_sparse(transitions) else np.asarray(transitions)
            matrix = dense.reshape(-1, dense.shape[-1])
            shape = dense.shape
    except (ValueError, IndexError):
        raise InputError("transitions: the rows differ in length; expected [state, action, next state]") from None
    if len(shape) != 3 or shape[0 if by_state else 1] != shape[2] or shape[0] * shape[1] != matrix.shape[0]:
        axes = "(states, actions, states)" if by_state else "(actions, states, states)"
        raise InputError(f"transitions: expected the shape {axes}, not {shape}; see `first_axis`")
    if isinstance(matrix, np.ndarray):
        rows = [[(t, row[t]) for t in np.flatnonzero(row).tolist()] for row in matrix]
    else:
        matrix.sum_duplicates()
        entries = list(zip(matrix.indices.tolist(), matrix.data))
        starts = matrix.indptr.tolist()
        rows = [[entry for entry in entries[a:b] if entry[1]] for a, b in pairwise(starts)]
    return rows, (shape[2], shape[1 if by_state else 0])


def _is_sparse(matrix: object) -> bool:
    return isinstance(matrix, sparray | spmatrix)


def _names(given: Sequence[Any] | None, count: int, where: str) -> list[str]:
    names = [name(item, where) for item in (range(count) if given is None else given)]
    if len(set(names)) != count or len(names) != count:
        raise InputError(f"{where}: expected {count} different names, not {len(set(names))}")
    return names
