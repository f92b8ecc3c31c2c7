"""Transition probabilities from NumPy and SciPy. Floats stay a sparse matrix, and names are made on demand."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, sparray, spmatrix, vstack

from rewardsmith.core.errors import InputError, unknown
from rewardsmith.core.parsing import keyword, name, named
from rewardsmith.core.tuning import tuning
from rewardsmith.importers.environment import EnvironmentParts, from_tables
from rewardsmith.mdp.array_indexing import Flags, GridNumbering
from rewardsmith.mdp.distribution import Distribution, shares
from rewardsmith.mdp.indexing import Numbering
from rewardsmith.mdp.sparse_rows import FloatBackedMdp, FloatRows, stacked
from rewardsmith.mdp.transition_table import read_discount, renormalized_note, vetted
from rewardsmith.rewards.given_array import refuse_masked

_WHERE = "environment"


def read_arrays(
    transitions: Any,
    start: Any,
    discount: object,
    first_axis: str,
    available: Any,
    states: Sequence[Any] | None,
    actions: Sequence[Any] | None,
) -> EnvironmentParts:
    for given, where in ((transitions, "transitions"), (start, "start"), (available, "available")):
        refuse_masked(given, where)
    matrix, shape = _matrix(transitions, keyword(first_axis, "first_axis", ("state", "action")) == "state")
    state_names = None if states is None else _names(states, shape[0], "states")
    action_names = _names(range(shape[1]) if actions is None else actions, shape[1], "actions")
    if (
        available is not None
        and np.asarray(available).dtype.kind in "fO"
        and np.isnan(np.asarray(available, float)).any()
    ):
        raise InputError("available: expected only True and False; a missing value is neither")
    mask = np.ones(shape, dtype=bool) if available is None else np.asarray(available, dtype=bool)
    if mask.shape != shape:
        raise InputError(f"available: expected the shape (states, actions) = {shape}, not {mask.shape}")
    is_sparse = isinstance(matrix, csr_array)
    offered = mask & (np.diff(matrix.indptr) > 0 if is_sparse else (matrix != 0).any(axis=1)).reshape(shape)
    numbering = GridNumbering(offered, state_names, action_names)
    if is_sparse and matrix.nnz >= tuning().float_matrix_from:
        first, renormalized = _start_row(start, numbering)
        rows = FloatRows(matrix if offered.all() else matrix[np.flatnonzero(offered)])
        mdp = FloatBackedMdp(numbering, rows, first, read_discount(discount, f"{_WHERE}.discount"))
        return EnvironmentParts(mdp, notes=(*vetted(mdp, _WHERE), *renormalized))
    table = _table(matrix, offered, numbering.states, action_names)
    parts = from_tables(table, _named_start(start, numbering), discount, None, None, _WHERE)
    parts.mdp.numbering.axis = numbering.axis
    return parts


def _matrix(transitions: Any, by_state: bool) -> tuple[Any, tuple[int, int]]:
    """A row for each state and action, state by state; and their numbers. It is sparse unless it holds objects."""
    matrix: Any
    try:
        if _is_sparse(transitions) and transitions.ndim == 2:
            matrix = csr_array(transitions, copy=True)
            others = matrix.shape[0] // max(matrix.shape[1], 1)
            shape = (matrix.shape[1], others, matrix.shape[1]) if by_state else (others, *matrix.shape[1:] * 2)
        elif isinstance(transitions, list | tuple) and any(map(_is_sparse, transitions)):
            matrix = csr_array(vstack(list(map(csr_array, transitions)), format="csr"), copy=len(transitions) == 1)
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
    if matrix.dtype.kind in "iu" or matrix.dtype in (np.float32, np.float64):
        matrix = csr_array(matrix, dtype=matrix.dtype if matrix.dtype.kind == "f" else float)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    elif _is_sparse(matrix):
        matrix = matrix.toarray()
    if not by_state:
        matrix = matrix[np.arange(matrix.shape[0]).reshape(shape[:2]).T.ravel()]
    return matrix, (shape[2], shape[1 if by_state else 0])


def _table(matrix: Any, offered: Flags, states: Sequence[str], actions: Sequence[str]) -> dict[str, dict[str, Any]]:
    table: dict[str, dict[str, Any]] = {state: {} for state in states}
    for s, a in np.argwhere(offered).tolist():
        at = s * len(actions) + a
        if isinstance(matrix, csr_array):
            span = slice(matrix.indptr[at], matrix.indptr[at + 1])
            row = zip(matrix.indices[span].tolist(), matrix.data[span])
        else:
            row = zip(targets := np.flatnonzero(matrix[at]).tolist(), matrix[at, targets])
        table[states[s]][actions[a]] = {states[t]: p for t, p in row}
    return table


def _is_vector(start: Any, numbering: Numbering) -> bool:
    if not isinstance(start, list | np.ndarray) or not np.ndim(start):
        return False
    if np.shape(start) != (numbering.count,):
        raise InputError(f"start: expected {numbering.count} probabilities, not the shape {np.shape(start)}")
    return True


def _named_start(start: Any, numbering: Numbering) -> Any:
    if _is_vector(start, numbering):
        return dict(zip(numbering.states, start))
    is_index = (
        isinstance(start, int | np.integer) and str(start) not in numbering.index and 0 <= start < numbering.count
    )
    return numbering.states[start] if is_index else start


def _start_row(start: Any, numbering: GridNumbering) -> tuple[FloatRows, list[str]]:
    """And a note, if it was read exactly and had to be mended."""
    where = f"{_WHERE}.start"
    if _is_vector(start, numbering) and np.asarray(start).dtype in (np.float32, np.float64) and np.any(start):
        return FloatRows(csr_array(np.array(start)[None, :])), []
    if isinstance(start, int | np.integer) and not numbering.has_names and 0 <= start < numbering.count:
        return stacked([Distribution.certain(int(start))], numbering.count), []
    start = _named_start(start, numbering)
    entries = named(start, where, "states to probabilities") if hasattr(start, "keys") else {name(start, where): 1}
    for state in entries.keys() - numbering.index.keys():
        raise unknown(where, "state", state, numbering.states)
    found = shares(entries, where)
    row = found.over(tuple(numbering.index[state] for state in entries))
    return stacked([row], numbering.count), [renormalized_note([where])] * found.renormalized


def _is_sparse(matrix: object) -> bool:
    return isinstance(matrix, sparray | spmatrix)


def _names(given: Sequence[Any], count: int, where: str) -> list[str]:
    names = [name(item, where) for item in given]
    if len(set(names)) != count or len(names) != count:
        raise InputError(f"{where}: expected {count} different names, not {len(set(names))}")
    return names
