"""Conversions between arrays, indexed by an environment's `states` and `actions`, and entries, pairs and policies."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rewardsmith.core.errors import InputError, listing
from rewardsmith.core.exact.float_backed import from_array
from rewardsmith.core.exact.rationals import exact
from rewardsmith.mdp.array_indexing import Flags, Indices, action_places, require_plain_axis, state_places
from rewardsmith.mdp.indexing import Numbering
from rewardsmith.rewards.given_array import Cells, nothing_allowed

_AXES = {
    "state": ("states",),
    "next_state": ("states",),
    "state_action": ("states", "actions"),
    "transition": ("states", "actions", "states"),
}


def shape_of(numbering: Numbering, of: str) -> tuple[int, ...]:
    """Return the shape of the array that holds a reward of this kind."""
    return tuple(numbering.count if axis == "states" else len(numbering.actions) for axis in _AXES[of])


def places(numbering: Numbering, of: str, keys: Sequence[Any]) -> tuple[Indices, ...]:
    """Return the entries' positions in such an array, as one array of indices for each axis."""
    if of in ("state", "next_state"):
        return (np.array(keys, dtype=np.intp),)
    if of == "state_action":
        return state_places(numbering), action_places(numbering)
    pairs, targets = np.array(keys, dtype=np.intp).reshape(-1, 2).T
    return state_places(numbering)[pairs], action_places(numbering)[pairs], targets


def kind_of(cells: Cells, expected: str | None, where: str) -> str:
    """Return the `of` of a bare array. Its number of axes decides, and `expected` does if there is only one axis."""
    fitting = [of for of, axes in _AXES.items() if len(axes) == cells.array.ndim]
    if not fitting:
        raise InputError(f"{where}: expected an array with 1 to 3 axes, not {cells.array.ndim}")
    if len(fitting) > 1 and expected not in fitting:
        raise InputError(
            f"{where}: an array by state may pay on leaving or on arriving; "
            'write Reward("state", array) or Reward("next_state", array)'
        )
    return str(expected) if expected in fitting else fitting[0]


def _shaped(cells: Cells, numbering: Numbering, of: str, where: str) -> NDArray[Any]:
    if "actions" in _AXES[of]:
        require_plain_axis(numbering, where)
    if cells.array.shape != (shape := shape_of(numbering, of)):
        raise InputError(f"{where}: expected the shape ({', '.join(_AXES[of])}) = {shape}, not {cells.array.shape}")
    return np.asarray(cells.array)


def read_entries(cells: Cells, numbering: Numbering, of: str, keys: Sequence[Any], where: str) -> Sequence[Fraction]:
    """Return the array's exact number for each key. Cells that no step can pay are ignored."""
    own = places(numbering, of, keys)
    paid = _shaped(cells, numbering, of, where)[own]
    if paid.dtype == object:
        return [exact(number, where) for number in paid]
    for at in np.flatnonzero(~np.isfinite(paid))[:1]:
        exact(paid[at], f"{where}[{', '.join(str(axis[at]) for axis in own)}]")
    return from_array(paid.astype(np.int8) if paid.dtype == bool else paid)


def allowed_flags(cells: Cells, numbering: Numbering, where: str) -> Flags:
    """Return a flag for each pair, from a Boolean array [state, action]. Each nonterminal state must allow a pair."""
    if cells.array.dtype != bool:
        raise InputError(
            f"{where}: expected a Boolean array [state, action]; for one action in each state, "
            "write np.eye(actions, dtype=bool)[policy]"
        )
    states = state_places(numbering)
    flags: Flags = _shaped(cells, numbering, "state_action", where)[states, action_places(numbering)]
    stuck = np.bincount(states[flags], minlength=numbering.count) == 0
    for s in np.flatnonzero(stuck & (np.asarray(numbering.widths()) > 0))[:1]:
        raise nothing_allowed(f"{where}.{numbering.states[s]}")
    return flags


def policy_pairs(cells: Cells, numbering: Numbering, where: str) -> dict[int, int]:
    """Return the pair that an array of action indices chooses in each nonterminal state."""
    if cells.array.dtype.kind not in "iu":
        raise InputError(f"{where}: expected an array of action indices, not of {cells.array.dtype}")
    require_plain_axis(numbering, where)
    states = state_places(numbering)
    pairs = np.flatnonzero(_shaped(cells, numbering, "state", where)[states] == action_places(numbering))
    covered = np.bincount(states[pairs], minlength=numbering.count) > 0
    for s in np.flatnonzero(~covered & (np.asarray(numbering.widths()) > 0))[:1]:
        offered = listing(f"{numbering.actions.index(action)} ({action})" for action in numbering.pairs[s])
        raise InputError(f"{where}[{s}]: '{numbering.states[s]}' has no action {cells.array[s]}; choose from {offered}")
    return dict(zip(states[pairs].tolist(), pairs.tolist()))
