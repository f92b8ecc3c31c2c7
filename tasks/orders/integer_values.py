"""The exact values of many policies at once, in integer arrays, if every episode ends within a few steps.

Probability is pushed forward one step at a time, for all the policies together, over one common denominator. That
denominator grows with each step, so loops and long episodes are left to linear solves.
"""

import math
from collections.abc import Collection
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from rewardsmith.core.exact.integer_rows import ENTRY_BITS, IntegerRows, Integers, spans, summed
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.indexing import Numbering
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.rewards.table_entries import Entries

_MOST_STEPS = ENTRY_BITS  # Of an episode. Only where nothing is random or discounted does the denominator allow more.
_MOST_ENTRIES = 20_000_000  # Of the arrays for one step.


class IntegerValues(NamedTuple):
    """Row i of `forms`, over the `denominator`, is the value of item i as a linear form in the entries of a table."""

    forms: IntegerRows
    denominator: int


class PolicyArrays(NamedTuple):
    """So many deterministic policies. Policy p takes `pairs[k]` in state s, where `places[k]` is p * states + s."""

    size: int
    places: Integers
    pairs: Integers


class _Payment(NamedTuple):
    """At one step, policy `owners[k]` is paid entry `columns[k]` with the discounted probability `mass[k]`.

    That probability is over the `denominator`.
    """

    owners: Integers
    columns: Integers
    mass: Integers
    denominator: int


def policy_arrays(policies: Collection[Any], numbering: Numbering) -> PolicyArrays | None:
    """Return the policies by index, or None unless each maps names of states to names of their actions."""
    try:
        states = list(map(numbering.index.__getitem__, chain.from_iterable(policies)))
        actions = chain.from_iterable(map(dict.values, policies))
        pairs = np.fromiter(map(dict.__getitem__, map(numbering.pairs.__getitem__, states), actions), np.int64)
    except (KeyError, TypeError):
        return None
    owners = np.repeat(np.arange(len(policies)), list(map(len, policies)))
    places = owners * numbering.count + np.array(states, np.int64)
    order = np.argsort(places, kind="stable")
    return PolicyArrays(len(policies), places[order], pairs[order])


def may_end_soon(mdp: Mdp) -> bool:
    """Return False if a glance shows that `policy_values` would fail: nothing ends, or the numbers are long."""
    return 0 < mdp.numbering.choosers < mdp.numbering.count and mdp.row_size[1] <= ENTRY_BITS // 2


def policy_values(entries: Entries, mdp: Mdp, policies: PolicyArrays) -> IntegerValues | None:
    """Return the values, or None if some policy leaves a choice open, goes on too long, or needs long numbers."""
    if not (paid := _payments(entries, mdp, policies)):
        return None
    denominator = paid[-1].denominator
    scaled = ((owners, columns, mass * (denominator // own)) for owners, columns, mass, own in paid)
    return IntegerValues(IntegerRows.of(policies.size, *map(np.concatenate, zip(*scaled))), denominator)


def _payments(entries: Entries, mdp: Mdp, policies: PolicyArrays) -> list[_Payment] | None:
    """Return what is paid at each step until all episodes have ended, or None if they cannot be followed so far."""
    numbering = mdp.numbering
    totals = [row.total for row in mdp.moves]
    common = math.lcm(*set(totals))
    top, bottom = mdp.discount.as_integer_ratio()
    if (mdp.start.total * common * bottom).bit_length() > ENTRY_BITS - 6:
        return None
    moves = _moves(mdp, common // np.array(totals, np.int64))
    lengths = moves.lengths
    widths = np.array(numbering.widths(), np.int64)
    first_pair = np.cumsum(widths) - widths
    if policies.size * len(mdp.origins) > _MOST_ENTRIES:
        return None
    places = (np.arange(policies.size)[:, None] * numbering.count + mdp.origins).ravel()
    mass, denominator = np.tile(np.array(mdp.start.weights, np.int64), policies.size), mdp.start.total
    paid: list[_Payment] = []
    for time in range(_MOST_STEPS):
        checkpoint()
        goes_on = (widths[places % numbering.count] > 0) & (mass > 0)
        if not goes_on.any():
            return paid
        places, mass = summed(places[goes_on], mass[goes_on])
        owners, states = np.divmod(places, numbering.count)
        at = np.searchsorted(policies.places, places)
        is_named = np.append(policies.places, -1)[at] == places
        pairs = np.where(is_named, np.append(policies.pairs, 0)[at], first_pair[states])
        denominator *= common * (bottom if time else 1)
        is_too_large = denominator.bit_length() > ENTRY_BITS - 6 or lengths[pairs].sum() > _MOST_ENTRIES
        if is_too_large or (~is_named & (widths[states] > 1)).any():
            return None
        steps = spans(moves.starts[pairs], lengths[pairs])
        owners, pairs, mass = (np.repeat(own, lengths[pairs]) for own in (owners, pairs, mass))
        arrivals, mass = moves.columns[steps], mass * moves.values[steps]
        paid.append(_Payment(owners, _entries_of(entries, first_pair + widths, pairs, arrivals), mass, denominator))
        places, mass = owners * numbering.count + arrivals, mass * top
    return None


def _moves(mdp: Mdp, factors: Integers) -> IntegerRows:
    """Return the weights of each pair's outcomes, times that pair's factor."""
    lengths = np.fromiter(map(len, mdp.successors), np.int64)
    weights = np.fromiter(chain.from_iterable(row.weights for row in mdp.moves), np.int64)
    outcomes = np.fromiter(chain.from_iterable(mdp.successors), np.int64)
    return IntegerRows(np.append(0, np.cumsum(lengths)), outcomes, weights * np.repeat(factors, lengths))


def _entries_of(entries: Entries, pair_ends: Integers, pairs: Integers, arrivals: Integers) -> Integers:
    """Return the entry of the table that each step pays. `pair_ends` has where each state's pairs end."""
    if entries.of == "state_action":
        return pairs
    keys = np.array(entries.keys, np.int64)
    if entries.of == "transition":
        return np.searchsorted(keys @ [len(pair_ends), 1], pairs * len(pair_ends) + arrivals)
    return np.searchsorted(keys, arrivals if entries.on_arrival else np.searchsorted(pair_ends, pairs, side="right"))


def trajectory_values(steps: Collection[Collection[int]], mdp: Mdp) -> IntegerValues | None:
    """Return the returns of trajectories, given as the entry of each step; or None if they need long numbers."""
    lengths = np.fromiter(map(len, steps), np.int64)
    longest = int(lengths.max(initial=1))
    top, bottom = mdp.discount.as_integer_ratio()
    if longest * math.log2(bottom) + math.log2(longest) > ENTRY_BITS:
        return None
    factors = np.array([top**time * bottom ** (longest - 1 - time) for time in range(longest)])
    owners = np.repeat(np.arange(len(lengths)), lengths)
    columns = np.fromiter(chain.from_iterable(steps), np.int64)
    forms = IntegerRows.of(len(lengths), owners, columns, factors[spans(0 * lengths, lengths)])
    return IntegerValues(forms, bottom ** (longest - 1))
