"""What all orders share: lines that compare named items, whose values are linear in the unknowns."""

import re
from abc import abstractmethod
from collections.abc import Collection, Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rewardsmith.core.errors import InputError, excerpt, unknown
from rewardsmith.core.exact.domain import Relation
from rewardsmith.core.exact.vector import Vector
from rewardsmith.core.parsing import listed
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.core.tuning import tuning
from rewardsmith.tasks.task import Comparison, Rule

if TYPE_CHECKING:
    from rewardsmith.tasks.orders.integer_values import IntegerValues

# Each operator's relation, and whether the better item is on its right.
_OPERATORS: dict[str, tuple[Relation, bool]] = {
    ">": (">", False),
    "<": (">", True),
    ">=": (">=", False),
    "<=": (">=", True),
    "\N{GREATER-THAN OR EQUAL TO}": (">=", False),
    "\N{LESS-THAN OR EQUAL TO}": (">=", True),
    "=": ("=", False),
    "==": ("=", False),
}
_SPLIT = re.compile(rf"(?<=\s)({'|'.join(_OPERATORS)})(?=\s)")


class Order(Rule):
    """A rule made of lines that compare named items, which are policies or trajectories.

    If the order is long and the exact values of its `items` are short, `integer_values` has them for each environment.
    """

    droppable = True
    items: Sequence[str] = ()
    integer_values: "Sequence[IntegerValues] | None" = None

    def __init__(self, lines: Sequence[str], comparisons: Sequence[Comparison]) -> None:
        self.lines = lines
        self.comparisons = comparisons
        self._forms: dict[tuple[int, str], Vector] = {}
        self._representatives: dict[tuple[int, str], str] = {}
        self._by_essence: dict[Hashable, str] = {}

    @property
    def is_long(self) -> bool:
        """Whether its comparisons are held as arrays."""
        return not isinstance(self.comparisons, list)

    def comparisons_without(self, lines: Collection[int]) -> Sequence[Comparison]:
        every: Any = self.comparisons
        return every.without(lines) if self.is_long else super().comparisons_without(lines)

    def form(self, environment: int, item: str) -> Vector:
        """Return an item's exact value, as a linear form in the unknowns."""
        if (environment, item) not in self._forms:
            checkpoint()
            if self.integer_values is None:
                self._forms[environment, item] = self._derive(environment, item)
            else:
                forms, denominator = self.integer_values[environment]
                self._forms[environment, item] = Vector(forms.row(self.item_numbers[item]), denominator).reduced()
        return self._forms[environment, item]

    @cached_property
    def item_numbers(self) -> dict[str, int]:
        """The row of each item in `integer_values`."""
        return {item: at for at, item in enumerate(self.items)}

    def has_form(self, environment: int, item: str) -> bool:
        """Return whether the item's form is known already."""
        return self.integer_values is not None or (environment, item) in self._forms

    def essence(self, environment: int, item: str) -> Hashable:
        """Return a key such that items with equal keys have equal values under every reward."""
        return item

    def representative(self, environment: int, item: str) -> str:
        """Return one fixed item from among those that have this item's `essence`."""
        if (environment, item) not in self._representatives:
            first = self._by_essence.setdefault((environment, self.essence(environment, item)), item)
            self._representatives[environment, item] = first
        return self._representatives[environment, item]

    @abstractmethod
    def _derive(self, environment: int, item: str) -> Vector: ...


def read_lines(order: object) -> tuple[str, ...]:
    lines = [order] if isinstance(order, str) else listed(order, "task.order", "lines such as 'a > b'")
    for i, line in () if set(map(type, lines)) <= {str} else enumerate(lines):
        if not isinstance(line, str):
            raise InputError(f"task.order[{i}]: expected a line such as 'a > b', not {excerpt(line)}")
    return tuple(lines)


def read_link(left: str, operator: str, right: str, line: int, where: str) -> Comparison:
    """Return the comparison `left operator right`, turned so that the better side comes first."""
    if operator not in _OPERATORS:
        raise InputError(f"{where}: expected one of >, <, =, >= and <= in the middle, not {excerpt(operator)}")
    relation, turned = _OPERATORS[operator]
    return Comparison(right, relation, left, line) if turned else Comparison(left, relation, right, line)


def read_comparisons(lines: Sequence[str], names: Collection[str], kind: str) -> Sequence[Comparison]:
    """Parse lines such as "a > b = c" into comparisons. `kind` is what an error calls an item not in `names`."""
    if len(lines) >= max(tuning().order_arrays_from, 1):
        from rewardsmith.tasks.orders.comparison_arrays import read_in_bulk

        if (arrays := read_in_bulk(lines, list(names), _OPERATORS)) is not None:
            return arrays
    comparisons = []
    for i, line in enumerate(lines):
        parts = [part.strip() for part in _SPLIT.split(line)]
        if len(parts) < 3:
            raise InputError(
                f"task.order[{i}]: {excerpt(line)} compares nothing; write names and >, <, =, >= or <= "
                "with spaces between, as in 'a > b = c'"
            )
        for item in parts[::2]:
            if item not in names:
                raise unknown(f"task.order[{i}]", kind, item, names)
        for at in range(1, len(parts), 2):
            left, operator, right = parts[at - 1 : at + 2]
            comparisons.append(read_link(left, operator, right, i, f"task.order[{i}]"))
    return comparisons
