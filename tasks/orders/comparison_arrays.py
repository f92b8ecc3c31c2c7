"""The comparisons of a long order, as arrays."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np

from rewardsmith.core.exact.domain import Relation
from rewardsmith.core.exact.integer_rows import Integers
from rewardsmith.tasks.task import Comparison

RELATIONS: tuple[Relation, ...] = (">", ">=", "=")
STRICT, TIE = RELATIONS.index(">"), RELATIONS.index("=")
_BREAK = "\0"  # It stands between two lines.
_PAGE = 10_000  # Lines that are split into words at once, which bounds the memory for them.
_UNKNOWN, _AT_BREAK, _FIRST_OPERATOR = -1, -2, -3  # Codes of words. An item's is its index, from 0 up.


class ComparisonArrays(Sequence[Comparison]):
    """`better` and `worse` index the `items`, and `relation` indexes `RELATIONS`. `line` says where each is stated."""

    def __init__(self, items: Sequence[str], better: Integers, relation: Integers, worse: Integers, line: Integers):
        self.items, self.better, self.relation, self.worse, self.line = items, better, relation, worse, line

    def __len__(self) -> int:
        return len(self.line)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return self._listed[at]
        better, worse = self.items[self.better[at]], self.items[self.worse[at]]
        return Comparison(better, RELATIONS[self.relation[at]], worse, int(self.line[at]))

    def __iter__(self) -> Iterator[Comparison]:
        return iter(self._listed)

    def __reversed__(self) -> Iterator[Comparison]:
        return reversed(self._listed)

    @cached_property
    def _listed(self) -> list[Comparison]:
        better, worse = (map(self.items.__getitem__, own.tolist()) for own in (self.better, self.worse))
        relations = map(RELATIONS.__getitem__, self.relation.tolist())
        return list(map(Comparison, better, relations, worse, self.line.tolist()))

    def without(self, lines: Collection[int]) -> "ComparisonArrays":
        """Return the comparisons of the other lines."""
        kept = ~np.isin(self.line, list(lines))
        return ComparisonArrays(self.items, self.better[kept], self.relation[kept], self.worse[kept], self.line[kept])


def read_in_bulk(
    lines: Sequence[str], items: Sequence[str], operators: Mapping[str, tuple[Relation, bool]]
) -> ComparisonArrays | None:
    """Return the comparisons if each line is items and operators in turn, one word each; and otherwise None.

    `operators` gives each one's relation, and whether the better item is on its right.
    """
    codes = dict(zip(items, range(len(items))))
    if not codes.keys().isdisjoint([_BREAK, *operators]):
        return None
    codes |= {_BREAK: _AT_BREAK} | {word: _FIRST_OPERATOR - at for at, word in enumerate(operators)}
    pages = (f" {_BREAK} ".join(["", *lines[at : at + _PAGE]]).split() for at in range(0, len(lines), _PAGE))
    words = np.fromiter(map(codes.get, chain.from_iterable(pages), repeat(_UNKNOWN)), np.int64)[1:]
    named, between = words[::2], words[1::2]
    breaks = np.flatnonzero(between == _AT_BREAK)
    if len(named) != len(between) + 1 or (named < 0).any() or (between >= _UNKNOWN).any():
        return None
    if len(breaks) != len(lines) - 1 or (np.diff(breaks, prepend=-1, append=len(between)) < 2).any():
        return None
    at = np.flatnonzero(between != _AT_BREAK)
    meanings = np.array([(RELATIONS.index(relation), turned) for relation, turned in operators.values()])
    relation, turned = meanings[_FIRST_OPERATOR - between[at]].T
    return ComparisonArrays(items, named[at + turned], relation, named[at + 1 - turned], np.searchsorted(breaks, at))
