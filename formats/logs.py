"""Logged steps and preferences, from files, data frames and arrays. Columns that have names go by them."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from rewardsmith.core.errors import InputError, excerpt, listing, unknown
from rewardsmith.core.names import listed, name, named
from rewardsmith.core.numbers import exact
from rewardsmith.formats.counters import Column, is_nameless, without_counters
from rewardsmith.formats.files import label
from rewardsmith.formats.spreadsheets import chosen_columns, read_columns, read_steps

_OWNER = "trajectory"
_SIDES = ("better", "worse")


class Log(NamedTuple):
    """For each trajectory, an array [step, term]."""

    terms: list[str]
    steps: dict[str, Any]


def read_log(steps: Any, terms: Iterable[Any] | None, notes: list[str]) -> Log:
    chosen = None if terms is None else [name(term, "terms") for term in terms]
    if isinstance(steps, str | os.PathLike):
        chosen, steps = read_steps(steps, chosen, notes)
    elif _is_frame(steps):
        chosen, steps = _split_frame(steps, chosen, notes)
    if not isinstance(steps, Mapping):
        steps = dict(enumerate(listed(steps, "steps", "trajectories")))
    parts = named(steps, "steps", "names to trajectories")
    if any(map(_is_frame, parts.values())):
        chosen, parts = _aligned_frames(parts, chosen, notes)
    tables = {key: _table(part, f"steps.{key}") for key, part in parts.items()}
    widths = {table.shape[1] for table in tables.values() if table.size}
    if len(widths) != 1:
        raise InputError("steps: every step needs the same terms, and at least one")
    width = widths.pop()
    names = list(map(str, range(width))) if chosen is None else chosen
    if len(set(names)) != width or len(names) != width:
        raise InputError(f"terms: expected {width} different names, one for each column")
    return Log(names, tables)


def _table(steps: Any, where: str) -> Any:
    """Lists stay objects, so that NumPy does not round their numbers or turn them into text."""
    try:
        table = np.asarray(steps) if hasattr(steps, "__array__") else np.array(steps, dtype=object)
    except ValueError:
        table = np.zeros(1)
    if table.ndim != 2 and table.size:
        raise InputError(f"{where}: expected a row for each step, with a number for each term")
    return table.astype(int) if table.dtype.kind == "b" else table


def _is_frame(value: object) -> bool:
    return hasattr(value, "columns") and hasattr(value, "to_numpy")


def _columns(frame: Any, where: str) -> dict[str, Any]:
    keys = [name(key, where).strip() for key in frame.columns]
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise InputError(f"{where}: the column {excerpt(twice[0])} is there twice; rename one")
    return {key: frame[own].to_numpy() for key, own in zip(keys, frame.columns)}


def _stacked(columns: Sequence[Any]) -> Any:
    """Columns side by side. A short float means its own digits, so it is never widened."""
    kinds = {column.dtype for column in columns}
    if len(kinds) == 1 or all(kind.kind in "biu" or kind == np.float64 for kind in kinds):
        return np.column_stack(columns)
    cells = [list(column.astype(int) if column.dtype.kind == "b" else column) for column in columns]
    return np.array(cells, dtype=object).T


def _split_frame(frame: Any, terms: list[str] | None, notes: list[str]) -> tuple[list[str], dict[str, Any]]:
    """One table of all the steps, by its column of trajectories."""
    columns = _columns(frame, "steps")
    owner = next((key for key in columns if key.casefold() == _OWNER), None)
    if owner is None:
        raise InputError(f"steps: there is no column `{_OWNER}` among {listing(columns)}")
    rows: dict[str, list[int]] = {}
    for row, key in enumerate(columns.pop(owner).tolist()):
        if key != key:
            raise InputError(f"steps, row {row}: the trajectory's name is missing; write it on every row")
        rows.setdefault(name(key, f"steps.{owner}"), []).append(row)
    parts = {key: {term: column[own] for term, column in columns.items()} for key, own in rows.items()}
    return _by_name(parts, list(columns), terms, notes)


def _aligned_frames(
    frames: Mapping[str, Any], terms: list[str] | None, notes: list[str]
) -> tuple[list[str], dict[str, Any]]:
    """A table for each trajectory, with the columns in one order."""
    if others := [key for key, frame in frames.items() if not _is_frame(frame) and len(frame)]:
        raise InputError(f"steps.{others[0]}: this has no column names, and other trajectories do; use one form")
    parts = {key: _columns(frame, f"steps.{key}") for key, frame in frames.items() if len(frame)}
    present = list({column: None for columns in parts.values() for column in columns})
    if terms is not None and len(terms) == len(present) and not set(terms) & set(present):
        renamed = terms
        tables = _by_name(parts, present, present, notes)[1]
    else:
        renamed, tables = _by_name(parts, [key for key in present if key.casefold() != _OWNER], terms, notes)
    return renamed, {key: tables.get(key, []) for key in frames}


def _by_name(
    parts: Mapping[str, Mapping[str, Any]], present: list[str], terms: list[str] | None, notes: list[str]
) -> tuple[list[str], dict[str, Any]]:
    wanted = [key for key in present if not is_nameless(key)] if terms is None else terms
    wanted = [present[at] for at in chosen_columns(present, wanted, "steps")]
    for key, columns in parts.items():
        if missing := [term for term in wanted if term not in columns]:
            raise InputError(f"steps.{key}: it lacks the column {excerpt(missing[0])}, which others have")

    def numbers(term: str) -> Column:
        runs = [columns[term] for columns in parts.values()]
        if all(run.dtype.kind in "iuf" for run in runs):
            return [run.tolist() for run in runs]
        return [[exact(x, f"steps.{term}") for x in run] for run in runs if run.dtype.kind != "b"]

    if terms is None:
        wanted = without_counters(wanted, numbers, "steps", notes)
    if not wanted:
        raise InputError("steps: every step needs the same terms, and at least one")
    return wanted, {key: _stacked([columns[term] for term in wanted]) for key, columns in parts.items()}


def read_preferences(preferences: Any, known: Collection[str], notes: list[str]) -> list[tuple[str, str]]:
    """Pairs of trajectories, the better one first."""
    places: Sequence[str] | None = None
    if isinstance(preferences, str | os.PathLike):
        places, columns = read_columns(preferences, _SIDES)
        if not places:
            raise InputError(f"{label(preferences)}: there are no preferences below the header")
        rows = _sides(columns, label(preferences), notes)
    elif _is_frame(preferences):
        columns = [(key, column.tolist()) for key, column in _columns(preferences, "preferences").items()]
        rows = _sides(columns, "preferences", notes)
    else:
        rows = preferences.tolist() if hasattr(preferences, "tolist") else listed(preferences, "preferences", "pairs")
    pairs = []
    for at, row in enumerate(rows):
        where = f"preferences[{at}]" if places is None else places[at]
        items = row if type(row) is list else listed(row, where, "two trajectories")
        names = [str(item) if type(item) is int else name(item, where) for item in items]
        if len(names) != 2:
            raise InputError(f"{where}: expected two trajectories, the better one first")
        for key in names:
            if key not in known:
                raise unknown(where, "trajectory", key, known)
        pairs.append((names[0], names[1]))
    return pairs


def _sides(columns: Sequence[tuple[str, list[Any]]], where: str, notes: list[str]) -> list[Any]:
    """The rows of `better` and `worse`, once no other column is seen to say how much better, or which really is."""
    sides = {key.casefold(): cells for key, cells in columns if key.casefold() in _SIDES}
    if len(sides) < len(_SIDES):
        raise InputError(
            f"{where}: expected the columns `better` and `worse`, not {listing(key for key, _ in columns)}"
        )
    ignored = []
    for key, cells in columns:
        numbers = None if key.casefold() in _SIDES else _numbers(cells)
        if key.casefold() in _SIDES or (is_nameless(key) and numbers in ([], [*map(Fraction, range(len(cells)))])):
            continue
        grades = set(numbers or ())
        if len(grades) > 1 and (all(0 <= grade <= 1 for grade in grades) or grades <= {-1, 0, 1}):
            raise InputError(
                f"{where}: the column {excerpt(key)} seems to grade the preferences, but each row counts as a firm "
                "one; put the better trajectory under `better`, delete the undecided rows, and delete the column"
            )
        ignored.append(excerpt(key))
    if ignored:
        notes.append(f"{where}: ignored the column{'s' * (len(ignored) > 1)} {listing(ignored)}")
    return list(zip(*(sides[side] for side in _SIDES)))


def _numbers(cells: Iterable[Any]) -> list[Fraction] | None:
    """The cells that are filled, with true and false as 1 and 0; None if one is no number."""
    spelled = (str(cell).strip().casefold().replace(",", ".") for cell in cells)
    filled = [cell for cell in spelled if cell not in ("", "nan", "na", "n/a", "<na>", "none", "null")]
    with suppress(InputError):
        return [exact({"true": "1", "false": "0"}.get(cell, cell), "") for cell in filled]
    return None
