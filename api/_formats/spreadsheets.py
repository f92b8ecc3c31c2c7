"""CSV as spreadsheets save it, and CSV that they will not run."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise

from rewardsmith._formats.files import Source, label, read_text
from rewardsmith.core.errors import InputError, excerpt
from rewardsmith.core.numbers import exact

_COUNTERS = ("step", "t", "time", "timestep")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,'\s])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]+)?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")


class _Sheet:
    """The rows below the first one that holds the wanted column names, under whichever separator shows them."""

    def __init__(self, source: Source, wanted: Sequence[str]) -> None:
        self.where, content = label(source), read_text(source)
        for self.separator in ",;\t":
            self._reader = csv.reader(io.StringIO(content, newline=""), delimiter=self.separator, skipinitialspace=True)
            for _, cells in zip(range(50), self._filled()):
                if set(wanted) <= {cell.casefold() for cell in cells} and sum(map(bool, cells)) > 1:
                    self.header, self.keys = cells, [cell.casefold() for cell in cells]
                    self._refuse_twins(wanted)
                    return
        columns = " and ".join(f"`{column}`" for column in wanted) + (" and the terms" if len(wanted) == 1 else "")
        raise InputError(f"{self.where}: found no header row with the columns {columns}")

    def _refuse_twins(self, wanted: Sequence[str]) -> None:
        for cell, key in zip(self.header, self.keys):
            if cell and (self.keys.count(key) if key in wanted else self.header.count(cell)) > 1:
                raise InputError(f"{self.place}: the column {excerpt(cell)} is there twice; rename one")

    @property
    def place(self) -> str:
        return f"{self.where}, line {self._reader.line_num}"

    def _filled(self) -> Iterator[list[str]]:
        try:
            for row in self._reader:
                if any(cells := [cell.strip() for cell in row]):
                    yield cells
        except csv.Error as error:
            raise InputError(f"{self.place}: not valid CSV ({error})") from None

    def __iter__(self) -> Iterator[list[str]]:
        named = max(at for at, key in enumerate(self.keys) if key) + 1
        for cells in self._filled():
            if any(cells[named:]):
                hint = "; with decimal commas, separate columns by semicolons" if self.separator == "," else ""
                raise InputError(f"{self.place}: more cells than the header has columns{hint}")
            yield cells + [""] * (len(self.header) - len(cells))


def read_steps(source: Source) -> tuple[list[str], dict[str, list[list[Fraction]]]]:
    """The terms, and each trajectory's rows. A column with no name, such as a data frame's index, is no term."""
    sheet = _Sheet(source, ["trajectory"])
    owner = sheet.keys.index("trajectory")
    columns = [at for at, key in enumerate(sheet.keys) if key and at != owner]
    logs: dict[str, list[list[Fraction]]] = {}
    marks: dict[str, tuple[str, str, bool]] = {}  # For each decimal mark: a place, its cell, and whether it is sure.
    for cells in sheet:
        place, row = sheet.place, []
        if not cells[owner]:
            raise InputError(f"{place}: the trajectory's name is missing; write it on every row")
        for at in columns:
            if not (cell := cells[at]):
                raise InputError(f"{place}: the cell for {excerpt(sheet.header[at])} is empty; write 0 if it is 0")
            number, mark = _ungrouped(cell)
            if mark and not marks.get(mark, ("", "", False))[2]:
                marks[mark] = place, cell, not _AMBIGUOUS.fullmatch(cell)
            try:
                row.append(exact(number, f"{place}, {sheet.header[at]}"))
            except InputError as error:
                raise InputError(f"{error}{'' if logs else ', or delete the column if it is no term'}") from None
        logs.setdefault(cells[owner], []).append(row)
    _check_marks(marks, sheet.separator)
    if not logs:
        raise InputError(f"{sheet.where}: there are no steps below the header")
    for at, column in enumerate(columns):
        counts = all(len(rows) < 2 or all(b[at] - a[at] == 1 for a, b in pairwise(rows)) for rows in logs.values())
        if sheet.keys[column] in _COUNTERS and counts and max(map(len, logs.values())) > 1:
            raise InputError(
                f"{sheet.where}: '{sheet.header[column]}' counts steps; delete the column, or rename it if it is a term"
            )
    return [sheet.header[at] for at in columns], logs


def _ungrouped(cell: str) -> tuple[str, str | None]:
    """The number as we write it, and the decimal mark that the cell shows or implies."""
    implied = None
    if (grouped := _THOUSANDS.fullmatch(cell)) and not _AMBIGUOUS.fullmatch(cell):
        cell, implied = cell.replace(grouped[1], ""), {",": ".", ".": ","}.get(grouped[1])
    return cell.replace(",", "."), next((mark for mark in ",." if mark in cell), implied)


def _check_marks(marks: dict[str, tuple[str, str, bool]], separator: str) -> None:
    """1,250 may be a thousand and more, or one and a quarter. Only the rest of the file can say."""
    usual = "," if separator == ";" else "."
    for mark, (place, cell, sure) in marks.items():
        if len(marks) > 1 and mark != usual:
            other = marks[usual][1]
            raise InputError(f"{place}: {excerpt(cell)} and {excerpt(other)} disagree; use one decimal mark")
        if mark != usual and not sure:
            raise InputError(
                f"{place}: the '{mark}' in {excerpt(cell)} may mark decimals or thousands; use '{usual}' for decimals"
            )


def read_preferences(source: Source) -> list[tuple[str, tuple[str, str]]]:
    """Each pair, better first, after its place in the file."""
    sheet = _Sheet(source, ["better", "worse"])
    better, worse = sheet.keys.index("better"), sheet.keys.index("worse")
    if not (pairs := [(sheet.place, (cells[better], cells[worse])) for cells in sheet]):
        raise InputError(f"{sheet.where}: there are no preferences below the header")
    return pairs


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """A cell that a spreadsheet would take for a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n"))
        return f"'{cell}" if risky and not _PLAIN_NUMBER.fullmatch(str(cell)) else cell

    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(inert, row) for row in rows)
    return buffer.getvalue()
