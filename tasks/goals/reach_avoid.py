"""Reach-avoid goals, which say what should happen and not which policy does it."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from rewardsmith.core import limits
from rewardsmith.core.errors import InputError, unknown
from rewardsmith.core.exact.rationals import Number, brief, exact, whole
from rewardsmith.core.parsing import keyword, name, names
from rewardsmith.core.tuning import tuning
from rewardsmith.mdp.indexing import Numbering
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.rewards.labels import Vocabulary
from rewardsmith.tasks.goals.exact_goal import GoalKeys, GoalSpecification, Place
from rewardsmith.tasks.goals.roles import Role, roles
from rewardsmith.tasks.specification import SpecificationRule
from rewardsmith.tasks.task import Setting, Task


@dataclass(frozen=True, init=False)
class Goal(Task):
    """Reach some states without first being in others. `reach` and `avoid` are labels, or lists of states.

    With only `avoid`, a run succeeds if it is never in those states. A policy is acceptable if its chance of success is
    the best there is, or at least `chance`, or at most `regret` below the best. With `prefer="fastest"` it must also
    take the fewest steps on average. With `within`, only so many steps count. A reward realizes the goal if every
    optimal policy is acceptable.
    """

    reach: Place | None
    avoid: Place | None
    chance: Fraction | None
    prefer: str | None
    within: int | None
    regret: Fraction | None

    _weighs_endless_policies = True

    def __init__(
        self,
        reach: str | Iterable[Any] | None = None,
        avoid: str | Iterable[Any] | None = None,
        *,
        chance: Number | None = None,
        prefer: str | None = None,
        within: int | str | None = None,
        regret: Number | None = None,
    ) -> None:
        vars(self).update(
            reach=None if reach is None else _place(reach, "task.reach"),
            avoid=None if avoid is None else _place(avoid, "task.avoid"),
            chance=None if chance is None else _probability(chance, "task.chance", "0.9"),
            prefer=None if prefer is None else keyword(prefer, "task.prefer", ("fastest",)),
            within=None if within is None else whole(within, "task.within"),
            regret=None if regret is None else _probability(regret, "task.regret", "0.02"),
        )
        self._check_keys()

    def _check_keys(self) -> None:
        lenient = [key for key in ("chance", "regret") if getattr(self, key) is not None]
        if self.reach is None and self.avoid is None:
            raise InputError("task: the key 'reach' is missing; a goal needs `reach`, `avoid` or both")
        if len(lenient) > 1:
            raise InputError("task.regret: give either the `chance` itself, or a `regret` below the best; not both")
        if self.prefer and lenient:
            raise InputError(
                f"task.prefer: `fastest` is among the policies with the best chance; leave `{lenient[0]}` out"
            )
        if self.prefer and self.reach is None:
            raise InputError("task.prefer: `fastest` needs something to `reach`")
        if self.within is not None and not lenient:
            raise InputError("task.within: this needs a `chance` or a `regret`, as in chance: 0.9")
        if self.within is not None and not 0 <= self.within <= limits.GOAL_STEPS:
            raise InputError(f"task.within: must be from 0 to the limit of {limits.GOAL_STEPS:,} steps")

    def _rule(self, setting: Setting) -> "GoalRule":
        return GoalRule(setting, self)

    @property
    def _words(self) -> set[str]:
        return {place for place in (self.reach, self.avoid) if isinstance(place, str)}


def _probability(given: Number, where: str, example: str) -> Fraction:
    if not 0 <= (number := exact(given, where)) <= 1:
        raise InputError(f"{where}: must be between 0 and 1, as in {example}, not {brief(number)}")
    return number


def _place(given: object, where: str) -> Place:
    return name(given, where) if isinstance(given, str | int) else names(given, where)


def _states(place: Place, vocabulary: Vocabulary, numbering: Numbering, where: str) -> frozenset[int]:
    """Return the indices of a place's states. A single name is read as a label, or else as a state."""
    if isinstance(place, str) and place not in vocabulary.labels and place not in numbering.index:
        raise unknown(where, "label", place, vocabulary.labels or numbering.states)
    states = vocabulary.labels.get(place, (place,)) if isinstance(place, str) else place
    return frozenset(numbering.state(state, where) for state in states)


class GoalRule(SpecificationRule):
    """A `Goal` by index, with one specification for each environment."""

    def __init__(self, setting: Setting, task: Goal) -> None:
        self.space = setting.space
        self.task = task
        self._specifications: list[GoalSpecification] = []
        if isinstance(setting.at_home, GoalRule):
            self._specifications = setting.at_home.specifications
            return
        keys = GoalKeys(*astuple(task))
        for mdp, vocabulary in zip(self.mdps, setting.home.vocabularies):
            reach = _states(() if task.reach is None else task.reach, vocabulary, self.numbering, "task.reach")
            avoid = _states(task.avoid or (), vocabulary, self.numbering, "task.avoid")
            self._specifications.append(specification := _kind_for(mdp)(mdp, reach, avoid, keys))
            specification.require_an_ending()
            if avoid and avoid <= reach:
                setting.home.notes.append("every state to avoid is also one to reach, and so counts as reached")
            if not specification.is_possible and not (specification.is_safety and task.within is not None):
                what = "every run comes to a state to avoid" if task.reach is None else "the goal cannot be reached"
                place = f" in environment {len(self._specifications)}" if len(self.mdps) > 1 else ""
                so = "" if task.chance else ", so every policy is as good as any"
                setting.home.notes.append(what + place + so)

    @property
    def specifications(self) -> list[GoalSpecification]:
        return self._specifications

    @property
    def is_large(self) -> bool:
        """Whether a search should go by checks alone, and make no exact linear program."""
        return any(mdp.is_large for mdp in self.mdps)

    @cached_property
    def roles(self) -> list[Role]:
        """The role of each feature, in the first environment."""
        return roles(self.space, self._specifications[0])


def _kind_for(mdp: Mdp) -> type[GoalSpecification]:
    states = mdp.numbering.count
    if states < tuning().chance_bounds_from and mdp.is_affordable(states):
        return GoalSpecification
    from rewardsmith.tasks.goals.bounded_goal import BoundedGoal

    return BoundedGoal
