"""What all orders share: lines that compare named items, whose values are linear in the unknowns."""

import re
from abc import abstractmethod
from collections.abc import Collection, Hashable, Sequence

from rewardsmith.core.errors import InputError, excerpt, unknown
from rewardsmith.core.exact.domain import Relation
from rewardsmith.core.exact.vector import Vector
from rewardsmith.core.parsing import listed
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.tasks.task import Comparison, Rule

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
    """A rule made of lines that compare named items, which are policies or trajectories."""

    droppable = True

    def __init__(self, lines: Sequence[str], comparisons: Sequence[Comparison]) -> None:
        self.lines = lines
        self.comparisons = comparisons
        self._forms: dict[tuple[int, str], Vector] = {}
        self._representatives: dict[tuple[int, str], str] = {}
        self._by_essence: dict[Hashable, str] = {}

    def form(self, environment: int, item: str) -> Vector:
        """Return an item's exact value, as a linear form in the unknowns."""
        if (environment, item) not in self._forms:
            checkpoint()
            self._forms[environment, item] = self._derive(environment, item)
        return self._forms[environment, item]

    def has_form(self, environment: int, item: str) -> bool:
        """Return whether the item's form has been computed already."""
        return (environment, item) in self._forms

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
    for i, line in enumerate(lines):
        if not isinstance(line, str):
            raise InputError(f"task.order[{i}]: expected a line such as 'a > b', not {excerpt(line)}")
    return tuple(lines)


def read_link(left: str, operator: str, right: str, line: int, where: str) -> Comparison:
    """Return the comparison `left operator right`, turned so that the better side comes first."""
    if operator not in _OPERATORS:
        raise InputError(f"{where}: expected one of >, <, =, >= and <= in the middle, not {excerpt(operator)}")
    relation, turned = _OPERATORS[operator]
    return Comparison(right, relation, left, line) if turned else Comparison(left, relation, right, line)


def read_comparisons(lines: Sequence[str], names: Collection[str], kind: str) -> list[Comparison]:
    """Parse lines such as "a > b = c" into comparisons. `kind` is what an error calls an item not in `names`."""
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
