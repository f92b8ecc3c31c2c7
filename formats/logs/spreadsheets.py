"""Read CSV as spreadsheets save it, and write CSV in which they will run no formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from rewardsmith.core.errors import InputError, excerpt, unknown
from rewardsmith.core.exact.rationals import exact
from rewardsmith.core.runtime.reading import Source, label, read_text
from rewardsmith.formats.logs.index_columns import Column, is_nameless, without_counters

OWNERS = ("trajectory", "episode")  # The usual names for the column that says whose step each row is.
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,'\s])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]+)?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_FORMULA = re.compile(r'^(?= *[-=+@\t\r\n])|(?<=[;\t\r\n])(?=[ "]*[-=+@])')
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")


class _Sighting(NamedTuple):
    """A sighting is a cell that shows a decimal mark. It is `sure` unless the mark could also separate thousands."""

    place: str
    cell: str
    sure: bool


class _Sheet:
    """A sheet yields the rows of a CSV file below its header.

    The header is the first row that holds the wanted column names, under whichever separator shows them.
    """

    def __init__(self, source: Source, *choices: Sequence[str]) -> None:
        """Find the header. Each of the `choices` is a set of column names, and the first that is present is used."""
        self.where = label(source)
        content = read_text(source)
        for self.wanted, self.separator in product(choices, ",;\t"):
            self._reader = csv.reader(io.StringIO(content, newline=""), delimiter=self.separator, skipinitialspace=True)
            for _, cells in zip(range(50), self._filled()):
                if set(self.wanted) <= {cell.casefold() for cell in cells} and sum(map(bool, cells)) > 1:
                    self.header = cells
                    self.keys = [cell.casefold() for cell in cells]
                    self._refuse_duplicates(self.wanted)
                    return
        columns = " and ".join(f"`{column}`" for column in choices[0])
        mend = " and the terms; --trajectory names another" if len(choices[0]) == 1 else ""
        raise InputError(f"{self.where}: found no header row with the columns {columns}{mend}")

    def _refuse_duplicates(self, wanted: Sequence[str]) -> None:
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


def read_steps(
    source: Source, terms: Sequence[str] | None = None, notes: list[str] | None = None, owners: Sequence[str] = OWNERS
) -> tuple[list[str], dict[str, list[list[Fraction]]]]:
    """Return the terms of a CSV log and each trajectory's rows.

    Unless `terms` picks them, the terms are all columns but an index. `owners` are the names to try for the column of
    trajectories.
    """
    sheet = _Sheet(source, *([key.casefold()] for key in owners))
    owner = sheet.keys.index(sheet.wanted[0])
    if terms is None:
        columns = [at for at, key in enumerate(sheet.keys) if at != owner and not is_nameless(key)]
    else:
        columns = chosen_columns(sheet.header, terms, sheet.where)
    logs = _numbers_by_owner(sheet, owner, columns)
    if not logs:
        raise InputError(f"{sheet.where}: there are no steps below the header")
    names = [sheet.header[at] for at in columns]
    if terms is not None:
        return names, logs

    def column(name: str) -> Column:
        at = names.index(name)
        return [[row[at] for row in rows] for rows in logs.values()]

    kept = without_counters(names, column, sheet.where, [] if notes is None else notes)
    places = list(map(names.index, kept))
    return kept, {key: [[row[at] for at in places] for row in rows] for key, rows in logs.items()}


def chosen_columns(header: Sequence[str], terms: Sequence[str], where: str) -> list[int]:
    """Return the position of each term in the header, and raise `InputError` if one is missing."""
    for term in terms:
        if term not in header:
            raise unknown(where, "column", term, filter(None, header))
    return [header.index(term) for term in terms]


def _numbers_by_owner(sheet: _Sheet, owner: int, columns: Sequence[int]) -> dict[str, list[list[Fraction]]]:
    """Return each trajectory's rows of exact numbers, where the column `owner` names the trajectory."""
    logs: dict[str, list[list[Fraction]]] = {}
    marks: dict[str, _Sighting] = {}
    for cells in sheet:
        place = sheet.place
        if not cells[owner]:
            raise InputError(f"{place}: the trajectory's name is missing; write it on every row")
        row = []
        for at in columns:
            if not (cell := cells[at]):
                raise InputError(f"{place}: the cell for {excerpt(sheet.header[at])} is empty; write 0 if it is 0")
            number, mark = _ungrouped(cell)
            if mark and not (mark in marks and marks[mark].sure):
                marks[mark] = _Sighting(place, cell, sure=not _AMBIGUOUS.fullmatch(cell))
            try:
                row.append(exact(number, f"{place}, {sheet.header[at]}"))
            except InputError as error:
                raise InputError(f"{error}{'' if logs else ', or delete the column if it is no term'}") from None
        logs.setdefault(cells[owner], []).append(row)
    _check_marks(marks, sheet.separator)
    return logs


def _ungrouped(cell: str) -> tuple[str, str | None]:
    """Return the number with a decimal point and no thousands marks, and the decimal mark that it shows or implies."""
    implied = None
    if (grouped := _THOUSANDS.fullmatch(cell)) and not _AMBIGUOUS.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
        implied = {",": ".", ".": ","}.get(grouped[1])
    return cell.replace(",", "."), next((mark for mark in ",." if mark in cell), implied)


def _check_marks(marks: dict[str, _Sighting], separator: str) -> None:
    """Raise `InputError` if the file's decimal marks disagree or are ambiguous.

    1,250 may be a thousand and more, or one and a quarter. Only the rest of the file can say.
    """
    usual = "," if separator == ";" else "."
    for mark, (place, cell, sure) in marks.items():
        if len(marks) > 1 and mark != usual:
            other = marks[usual].cell
            raise InputError(f"{place}: {excerpt(cell)} and {excerpt(other)} disagree; use one decimal mark")
        if mark != usual and not sure:
            raise InputError(
                f"{place}: the '{mark}' in {excerpt(cell)} may mark decimals or thousands; use '{usual}' for decimals"
            )


def read_columns(source: Source, wanted: Sequence[str]) -> tuple[list[str], list[tuple[str, list[str]]]]:
    """Return each row's place in the file, and each column's name and cells."""
    sheet = _Sheet(source, wanted)
    rows = [(sheet.place, cells) for cells in sheet]
    columns = [(key, [cells[at] for _, cells in rows]) for at, key in enumerate(sheet.header)]
    return [place for place, _ in rows], columns


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Return the rows as CSV text that is safe to open in a spreadsheet.

    A cell that a spreadsheet would take for a formula gets a leading apostrophe. So does any part of a cell that would
    be one for a spreadsheet that splits at semicolons or tabs.
    """

    def inert(cell: object) -> object:
        return _FORMULA.sub("'", cell) if isinstance(cell, str) and not _PLAIN_NUMBER.fullmatch(cell) else cell

    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(inert, row) for row in rows)
    return buffer.getvalue()
