"""Logged transitions: a table with a row for each step, or arrays as a replay buffer holds them."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rewardsmith.core.errors import InputError, excerpt, listing, require
from rewardsmith.core.parsing import folded
from rewardsmith.core.runtime.reading import Source, label, read_bytes
from rewardsmith.formats.logs.buffers import buffer_columns
from rewardsmith.formats.logs.dataframes import columns_of, is_frame, opened
from rewardsmith.formats.logs.episodes import episode_starts
from rewardsmith.formats.logs.index_columns import is_nameless
from rewardsmith.importers.samples.sources import Log
from rewardsmith.mdp.array_indexing import Flags

# The usual names for each part of a step. `done` is set at any end of an episode, where `terminated` is not at a cut.
_NAMES = {
    "action": ("action", "actions", "act"),
    "reward": ("reward", "rewards", "rew"),
    "terminated": ("terminated", "terminations", "terminal", "terminals"),
    "done": ("done", "dones"),
    "truncated": ("truncated", "truncations", "timeout", "timeouts", "timelimit.truncated"),
    "episode": ("episode", "trajectory", "episode_id"),
}
_MEMBERS = ("env", "env_id", "env_index", "worker")  # Names for the member of a vector environment that took a step.
_OF_A_BUFFER = ("observations", "next_observations", *(word for own in _NAMES.values() for word in own))
_NUMBER = re.compile(r"\s*[+-]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?\s*")  # 007 and 1_2 are names.
_FLAGS = {"true": True, "false": False, "1": True, "0": False, "1.0": True, "0.0": False}


def read_log(source: Any, where: str) -> Log:
    """Return the steps of a CSV or Parquet file, a frame, a mapping or tuple of arrays, or a replay buffer."""
    where = label(source) if isinstance(source, str | os.PathLike) else where
    given = _columns(source, where)
    columns = {folded(key): own for key, own in given.items()}
    if len(columns) < len(given):
        raise InputError(f"{where}: two columns differ only in letter case or spacing; rename one")
    if len(lengths := {len(own) if np.ndim(own) else 0 for own in columns.values()}) != 1 or 0 in lengths:
        raise InputError(f"{where}: expected one step or more, and as many in each column")
    keys = {part: next((word for word in words if word in columns), None) for part, words in _NAMES.items()}
    pairs = {
        key: other for key in columns for other in (f"new_{key}", f"{key}_next", f"next_{key}") if other in columns
    }
    pairs = {key: other for key, other in pairs.items() if key not in keys.values()}
    acting = (
        [keys["action"]]
        if keys["action"]
        else [key for key in columns if key.startswith("action_") and key[7:].isdecimal()]
    )
    needed = {"`action`": acting, "`reward`": keys["reward"], "`terminated`": keys["terminated"] or keys["done"]}
    for part, found in ({"for an observation, such as `x` beside `next_x`": pairs} | needed).items():
        if not found:
            raise InputError(f"{where}: there is no column {part} among {listing(columns)}")
    for key in (key for key in columns if key.startswith("next_") and key[5:] not in columns):
        raise InputError(f"{where}: there is a column {excerpt(key)}, but none called {excerpt(key[5:])}")
    before, after = (_side_by_side(columns, list(own), where) for own in (pairs, pairs.values()))
    rewards = _side_by_side(columns, [str(keys["reward"])], where, allows_text=False)
    if rewards.shape[1] != 1:
        raise InputError(
            f"{where}: each step needs one reward; if the arrays are [step, environment], put the environments one "
            "after another, as `numpy.concatenate(array.swapaxes(0, 1))` does"
        )
    if before.shape != after.shape or (before.dtype.kind == "U") != (after.dtype.kind == "U"):
        raise InputError(f"{where}: each step needs a next observation that is like its first")
    flags = {
        part: _flags(columns[word], word, where) for part in ("terminated", "done", "truncated") if (word := keys[part])
    }
    cut = flags.get("truncated", np.zeros(len(before), dtype=bool))
    terminated = flags["terminated"] if "terminated" in flags else flags["done"] & ~cut
    notes = []
    if flags.keys() == {"done"}:
        notes.append("every step that is `done` counts as terminated; if a time limit cut some, add `truncated`")
    if np.array_equal(before, after) and (before != before[0]).any():
        notes.append("no step changes the observation; if the simulator reuses one array, log copies of it")
    is_last = terminated | cut | flags.get("done", cut)
    member = next((word for word in _MEMBERS if word in columns and word not in pairs), "")
    groups = columns.get(member), columns.get(keys["episode"] or "")
    is_start, is_step = episode_starts(before, after, is_last, *groups, notes)
    if not is_step.any():
        raise InputError(f"{where}: expected one step or more")
    used = {*pairs, *pairs.values(), *acting, *keys.values(), member}
    if unused := [key for key in columns if key not in used and not is_nameless(key.replace("_", " "))]:
        notes.append(f"the log's columns {listing(map(excerpt, unused), 4)} play no part")
    shape = np.shape(columns[next(iter(pairs))][0]) if len(pairs) == 1 else before.shape[1:]
    names = list(pairs) if len(pairs) == before.shape[1] else list(map(str, range(before.shape[1])))
    parts = before, _side_by_side(columns, acting, where), rewards[:, 0], after, terminated, is_start
    return Log._make([*(parts if is_step.all() else (own[is_step] for own in parts)), names, shape, notes])


def _columns(source: Any, where: str) -> Mapping[str, Any]:
    source = opened(source)
    if isinstance(source, str | os.PathLike):
        source = _csv_table(source)
    if is_frame(source):
        return columns_of(source, where)
    return buffer_columns(source, _OF_A_BUFFER, where)


def _csv_table(source: Source) -> Any:
    """Return the table of a CSV file, less rows that are empty. With semicolons, numbers may have decimal commas."""
    require("pyarrow", "parquet")
    from pyarrow import ArrowException, compute, csv

    content = read_bytes(source)
    header = content[:65_536].lstrip().partition(b"\n")[0]
    separator = max(",;\t", key=lambda each: header.count(each.encode()))
    mark = "," if separator != "," and b"," in content else "."
    try:
        content.decode()  # PyArrow would print the error of a row that is not text, and not raise it.
        table = csv.read_csv(
            io.BytesIO(content),
            parse_options=csv.ParseOptions(
                delimiter=separator, invalid_row_handler=lambda row: "error" if row.text.strip() else "skip"
            ),
            convert_options=csv.ConvertOptions(decimal_point=mark, null_values=[""], strings_can_be_null=True),
        )
        names = table.column_names
    except (ArrowException, UnicodeDecodeError) as error:
        cause = f" ({str(error)[:200]})" if header.isascii() else ""
        raise InputError(f"{label(source)}: this is not valid CSV in UTF-8{cause}, and not named as Parquet") from None
    table = table.select([at for at, key in enumerate(names) if key.strip()])
    if table.num_columns and all(column.null_count for column in table.columns):
        table = table.filter(np.any([compute.is_valid(column).to_numpy() for column in table.columns], axis=0))
    return table


def _side_by_side(columns: Mapping[str, Any], keys: Sequence[str], where: str, allows_text: bool = True) -> Any:
    """Return these columns as one array with a row for each step: of finite floats, or for one column perhaps text."""
    parts = []
    for key in keys:
        column = columns[key]
        if column.dtype.kind == "O" and None in (missing := [None if x is None else 0 for x in column]):
            raise InputError(f"{where}, row {missing.index(None) + 1}: {excerpt(key)} is empty")
        try:
            part = np.asarray(column.tolist() if column.dtype.kind == "O" else column)
            if part.dtype.kind == "U" and not all(map(_NUMBER.fullmatch, np.unique(part).tolist())):
                return _text(column, key, where, allows_text and len(keys) == 1)
            part = part.astype(float, copy=False).reshape(len(column), -1)
        except InputError:
            raise
        except (ValueError, TypeError):
            raise InputError(f"{where}: {excerpt(key)} should hold numbers, as many in each row") from None
        if not np.isfinite(part).all():
            row = np.argmin(np.isfinite(part).all(axis=1)) + 1
            raise InputError(f"{where}, row {row}: {excerpt(key)} is NaN, infinite or missing; mend or drop that row")
        parts.append(part)
    return parts[0] if len(parts) == 1 else np.concatenate([part.T for part in parts]).T


def _text(column: Any, key: str, where: str, is_allowed: bool) -> Any:
    """Return a column of names. One that also holds fractions is taken for numbers with a mistake among them."""
    cells = column.tolist()
    words = [cell for cell in dict.fromkeys(map(str, cells)) if not _NUMBER.fullmatch(cell)]
    if words and words[0].startswith("[") and "." in words[0]:
        raise InputError(f"{where}: {excerpt(key)} holds vectors as text; give each number a column, or use Parquet")
    has_fractions = any("." in str(cell) for cell in set(map(str, cells)).difference(words))
    if not is_allowed or not all(isinstance(cell, str) for cell in cells) or has_fractions:
        row = list(map(str, cells)).index(words[0]) + 1 if words else 1
        raise InputError(f"{where}, row {row}: {excerpt(key)} should hold numbers, not {excerpt(str(cells[row - 1]))}")
    return np.char.strip(np.array(cells, dtype=str))[:, None]


def _flags(column: Any, key: str, where: str) -> Flags:
    if column.dtype.kind in "biuf" and column.size == len(column) and ((column == 0) | (column == 1)).all():
        return np.asarray(column, dtype=bool).ravel()
    flags = [_FLAGS.get(str(cell).strip().lower()) for cell in column.tolist()]
    if None in flags:
        raise InputError(f"{where}, row {flags.index(None) + 1}: {excerpt(key)} must be true or false, or 1 or 0")
    return np.array(flags, dtype=bool)
