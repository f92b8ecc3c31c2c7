"""Tables with named columns: data frames, and Parquet files."""

import io
import os
from typing import Any

import numpy as np

from rewardsmith.core import limits
from rewardsmith.core.errors import InputError, excerpt, require
from rewardsmith.core.parsing import name
from rewardsmith.core.runtime.reading import label, read_bytes


def opened(source: Any) -> Any:
    """Return the table of a Parquet file, or any other source as it is."""
    if not isinstance(source, str | os.PathLike) or not label(source).lower().endswith((".parquet", ".pq")):
        return source
    require("pyarrow", "parquet")
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    content = io.BytesIO(read_bytes(source))
    try:
        file = ParquetFile(content)
        if file.metadata.num_rows * file.metadata.num_columns > limits.TABLE_CELLS:
            raise InputError(f"{label(source)}: larger than the limit of {limits.TABLE_CELLS:,} cells")
        table = file.read()
        table.validate(full=True)
    except (ArrowException, OSError, UnicodeDecodeError):
        raise InputError(f"{label(source)}: this is no Parquet file, or it is damaged or cut short") from None
    return table.select([key for key in table.column_names if not key.startswith("__index_level_")])


def is_frame(value: object) -> bool:
    """Return whether the value looks like a data frame or an Arrow table, without importing their libraries."""
    return hasattr(value, "columns") and (hasattr(value, "to_numpy") or hasattr(value, "column_names"))


def columns_of(frame: Any, where: str) -> dict[str, Any]:
    """Return the frame's columns as arrays, by name. An index that has a name counts as a column."""
    if hasattr(frame, "reset_index") and any(key is not None and key not in frame.columns for key in frame.index.names):
        frame = frame.reset_index([key for key in frame.index.names if key is not None and key not in frame.columns])
    headers = frame.column_names if type(frame).__module__.startswith("pyarrow") else frame.columns
    keys = [name(key, where).strip() for key in headers]
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise InputError(f"{where}: the column {excerpt(twice[0])} is there twice; rename one")
    return {key: _as_array(frame[own]) for key, own in zip(keys, headers)}


def _as_array(column: Any) -> Any:
    """Return a column with None for each missing value. The libraries' own conversions may put another there."""
    if hasattr(column, "to_pylist") and column.null_count:
        return np.array(column.to_pylist(), dtype=object)
    if hasattr(column, "isna") and column.dtype.kind != "f" and column.isna().any():
        return column.to_numpy(dtype=object, na_value=None)
    return column.to_numpy()
