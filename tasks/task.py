"""What every kind of task has: a public `Task` in the user's names, and its `Rule` by index."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

from rewardsmith.core.errors import InputError
from rewardsmith.core.exact.domain import Relation
from rewardsmith.mdp.indexing import Numbering
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.rewards.space import RewardSpace
from rewardsmith.rewards.unknowns import Unknowns

MarginKind = Literal["value", "action"]  # A gap between start values, or between the actions of a state.


class Comparison(NamedTuple):
    """One comparison of two items, with the better side first. `line` is the index of the order line that states it."""

    better: str
    relation: Relation
    worse: str
    line: int

    def __str__(self) -> str:
        return f"{self.better} {self.relation} {self.worse}"


class Rule(ABC):
    """A task as the search and the checker see it. The defaults are those of a task without lines."""

    space: Unknowns
    droppable: ClassVar[bool] = False  # Whether it is made of lines, which may be dropped.
    is_convex: ClassVar[bool] = True  # Whether the rewards that realize it are the points of one linear system.
    lines: Sequence[str] = ()
    comparisons: Sequence[Comparison] = ()

    @property
    @abstractmethod
    def size(self) -> int:
        """The rough cost of checking one reward, in pairs."""

    @property
    def environments(self) -> int:
        return 1

    @property
    def numbering(self) -> Numbering:
        raise InputError("this task has no states or actions")

    def comparisons_without(self, lines: Collection[int]) -> Sequence[Comparison]:
        return [each for each in self.comparisons if each.line not in lines]

    def numbering_of(self, environment: int) -> Numbering:
        """Return the numbering of one environment. Only in a family do they differ."""
        return self.numbering

    @property
    def margin_kinds(self) -> Sequence[MarginKind]:
        """The kinds of margin that have a meaning for this task. The first is the one that a repair must meet."""
        return ("value",)

    @property
    def is_equal_soap(self) -> bool:
        """Whether this is a SOAP under `equal`, the only task that can use a reward machine or a widest action gap."""
        return False


class MdpRule(Rule):
    """A rule that is posed in one or more environments, as that of every `Problem` is."""

    space: RewardSpace

    @property
    def mdps(self) -> Sequence[Mdp]:
        return self.space.mdps

    @property
    def numbering(self) -> Numbering:
        return self.space.numbering

    def numbering_of(self, environment: int) -> Numbering:
        return self.mdps[environment].numbering

    @property
    def size(self) -> int:
        return sum(mdp.numbering.size for mdp in self.mdps)

    @property
    def environments(self) -> int:
        return len(self.mdps)

    @cached_property
    def wants_floats(self) -> bool:
        """Whether the task's policies are best valued in floats first."""
        return any(mdp.wants_floats(len(mdp.reachable)) for mdp in self.mdps)


@dataclass(frozen=True)
class Setting:
    """The reward spaces in which a task is posed.

    `space` is the one that is searched or audited, and `home` has the features that the task may name.
    """

    space: RewardSpace
    home: RewardSpace
    at_home: "MdpRule | None" = None  # The same task over `home`, whose work may be shared.


class Task(ABC):
    """What a reward must achieve."""

    # Whether policies that never end are allowed at discount 1, where they count as worse than any that ends.
    _weighs_endless_policies: ClassVar[bool] = False
    _terms: ClassVar[tuple[str, ...]] = ()  # The terms that the task brings, for features to name.

    @property
    def _words(self) -> set[str]:
        """The labels and terms that the task names."""
        return set()

    @abstractmethod
    def _rule(self, setting: Setting) -> MdpRule:
        """Return the task by index, checked against the environments."""

    def _in_names(self, home: RewardSpace) -> "Task":
        """Return the same task, with tables by name in place of any arrays."""
        return self
