"""Reach-avoid goals, which say what should happen and not which policy does it."""

import itertools
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from rewardsmith.core import limits
from rewardsmith.core.errors import InputError
from rewardsmith.core.exact.rationals import Number, brief, exact, whole
from rewardsmith.core.logic.formula import Expression, parse
from rewardsmith.core.parsing import keyword, listed, name, names
from rewardsmith.core.tuning import tuning
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.rewards.label_machine import LabelMachine, Machine
from rewardsmith.tasks.goals.exact_goal import GoalKeys, GoalSpecification
from rewardsmith.tasks.goals.roles import TERM_ROLES, Role, roles
from rewardsmith.tasks.specification import SpecificationRule
from rewardsmith.tasks.stages.automaton import Automaton, Paid, of_stages
from rewardsmith.tasks.stages.places import Place, expression_of, letters_of, place_text, states_of, states_of_atom
from rewardsmith.tasks.stages.product import Product, product_of
from rewardsmith.tasks.stages.product_space import MachineOnProduct, ProductSpace, TableOnProduct
from rewardsmith.tasks.stages.to_machine import machine_of
from rewardsmith.tasks.stages.translation import of_formula
from rewardsmith.tasks.task import Setting, Task


@dataclass(frozen=True, init=False)
class Goal(Task):
    """Reach some states without first being in others. `reach` and `avoid` are labels, or lists of states.

    In place of `reach` there may be `stages` to meet in order, perhaps with `repeat`, or a `formula` of LTLf. With only
    `avoid`, a run succeeds if it is never in those states. Text that names no label or state is a Boolean expression.

    A policy is acceptable if its chance of success is the best there is, or at least `chance`, or at most `regret`
    below the best. With `prefer="fastest"` it must also take the fewest steps on average. With `within`, only so many
    steps count. A reward realizes the goal if every optimal policy is acceptable.
    """

    reach: Place | None
    avoid: Place | None
    chance: Fraction | None
    prefer: str | None
    within: int | None
    regret: Fraction | None
    stages: tuple[Place, ...] | None
    formula: str | None
    repeat: bool

    _weighs_endless_policies = True
    _terms = Paid._fields

    def __init__(
        self,
        reach: str | Iterable[Any] | None = None,
        avoid: str | Iterable[Any] | None = None,
        *,
        chance: Number | None = None,
        prefer: str | None = None,
        within: int | str | None = None,
        regret: Number | None = None,
        stages: Iterable[Any] | None = None,
        formula: str | None = None,
        repeat: bool = False,
    ) -> None:
        given = None if stages is None else enumerate(listed(stages, "task.stages", "labels, as in [key, door]"))
        vars(self).update(
            reach=None if reach is None else _place(reach, "task.reach"),
            avoid=None if avoid is None else _place(avoid, "task.avoid"),
            chance=None if chance is None else _probability(chance, "task.chance", "0.9"),
            prefer=None if prefer is None else keyword(prefer, "task.prefer", ("fastest",)),
            within=None if within is None else whole(within, "task.within"),
            regret=None if regret is None else _probability(regret, "task.regret", "0.02"),
            stages=None if given is None else tuple(_place(stage, f"task.stages[{at}]") for at, stage in given),
            formula=None if formula is None else name(formula, "task.formula"),
            repeat=keyword(str(repeat), "task.repeat", ("true", "false")) == "true",
        )
        self._check_aim()
        self._check_keys()

    def _check_aim(self) -> None:
        aims = [key for key in ("reach", "stages", "formula") if getattr(self, key) is not None]
        if not aims and self.avoid is None:
            raise InputError("task: the key 'reach' is missing; a goal needs `reach`, `stages`, `formula` or `avoid`")
        if len(aims) > 1:
            raise InputError(f"task.{aims[1]}: a goal has only one of `reach`, `stages` and `formula`")
        if self.stages is not None and not 0 < len(self.stages) <= limits.STAGES:
            raise InputError(f"task.stages: give from one stage to the limit of {limits.STAGES}")
        if self.formula is not None:
            parse(self.formula, "task.formula", temporal=True)
            if self.avoid is not None:
                raise InputError("task.avoid: a formula says that itself, as in G !plant & F office; leave this out")
        if self.repeat and self.stages is None:
            raise InputError("task.repeat: this goes only with `stages`")
        if self.repeat and (self.prefer or self.within is not None):
            raise InputError(f"task.{'prefer' if self.prefer else 'within'}: a goal that repeats has no end to hasten")
        if self.prefer and not aims:
            raise InputError("task.prefer: `fastest` needs something to `reach`")

    def _check_keys(self) -> None:
        lenient = [key for key in ("chance", "regret") if getattr(self, key) is not None]
        if len(lenient) > 1:
            raise InputError("task.regret: give either the `chance` itself, or a `regret` below the best; not both")
        if self.prefer and lenient:
            raise InputError(
                f"task.prefer: `fastest` is among the policies with the best chance; leave `{lenient[0]}` out"
            )
        if self.within is not None and not lenient:
            raise InputError("task.within: this needs a `chance` or a `regret`, as in chance: 0.9")
        if self.within is not None and not 0 <= self.within <= limits.GOAL_STEPS:
            raise InputError(f"task.within: must be from 0 to the limit of {limits.GOAL_STEPS:,} steps")

    def _rule(self, setting: Setting) -> "GoalRule":
        return GoalRule(setting, self)

    @property
    def _words(self) -> set[str]:
        texts = {each for each in (self.reach, self.avoid, self.formula, *(self.stages or ())) if isinstance(each, str)}
        words = set(texts)
        for text in texts:
            with suppress(InputError):  # It may be the name of a label, however odd.
                words |= {atom.name for atom in parse(text, "task", temporal=text is self.formula).atoms()}
        return words


def _probability(given: Number, where: str, example: str) -> Fraction:
    if not 0 <= (number := exact(given, where)) <= 1:
        raise InputError(f"{where}: must be between 0 and 1, as in {example}, not {brief(number)}")
    return number


def _place(given: object, where: str) -> Place:
    return name(given, where) if isinstance(given, str | int) else names(given, where)


class GoalRule(SpecificationRule):
    """A `Goal` by index, with one specification for each environment.

    If the goal or the reward has memory, the rule is posed on a `product`, where the goal is a plain one. `home` is the
    class of rewards in the user's environments. With a `machine`, the only reward is that machine's.
    """

    def __init__(self, setting: Setting, task: Goal, machine: Machine | None = None) -> None:
        self.space = self.home = setting.space
        self.task = task
        self._at_home = setting.at_home if isinstance(setting.at_home, GoalRule) else None
        self._notes = setting.home.notes if self._at_home is None else []
        self.product: Product | None = None
        self._specifications: list[GoalSpecification] = []
        if machine is not None or self.home.memory_terms or task.stages is not None or task.formula is not None:
            self._pose_on_product(machine)
        else:
            self._pose_plainly()

    def _expression(self, place: Place, where: str) -> Expression:
        return expression_of(place, self.home.vocabularies, self.home.numbering, where)

    def _pose_plainly(self) -> None:
        if self._at_home is not None and self._at_home.product is None:
            self._specifications = self._at_home.specifications
            return
        places = {"task.reach": self.task.reach, "task.avoid": self.task.avoid}
        expressions = {where: self._expression(() if own is None else own, where) for where, own in places.items()}
        for mdp, vocabulary in zip(self.mdps, self.home.vocabularies):
            reach, avoid = (states_of(own, vocabulary, self.numbering, where) for where, own in expressions.items())
            if avoid and avoid <= reach:
                self._notes.append("every state to avoid is also one to reach, and so counts as reached")
            self._add(mdp, reach, avoid)

    @cached_property
    def automaton(self) -> Automaton:
        task = self.task
        if self._at_home is not None:
            return self._at_home.automaton
        if task.formula is not None:
            return of_formula(parse(task.formula, "task.formula", temporal=True), "task.formula")
        places = {f"task.stages[{at}]": stage for at, stage in enumerate(task.stages or ())}
        places |= {} if task.reach is None else {"task.reach": task.reach}
        places |= {"task.avoid": task.avoid or ()}
        *stages, (_, avoid) = [(place_text(own), self._known(own, where)) for where, own in places.items()]
        return of_stages(stages, avoid, task.repeat, "task")

    def _known(self, place: Place, where: str) -> Expression:
        """Return the place's expression, once each environment is seen to have all that it names."""
        expression = self._expression(place, where)
        for vocabulary, atom in itertools.product(self.home.vocabularies, expression.atoms()):
            states_of_atom(atom, vocabulary, self.home.numbering, where)
        return expression

    def _pose_on_product(self, machine: Machine | None) -> None:
        home = self.home
        only_terms = 0 < len(home.memory_terms) == home.size
        stops = machine is None and only_terms and not home.loops_lose and all(mdp.discount < 1 for mdp in home.mdps)
        self.product = product = product_of(home, self.automaton, machine, stops)
        kind = MachineOnProduct if machine is not None else ProductSpace if home.columns else TableOnProduct
        self.space = kind(product, home)
        won, lost, laps = product.won, product.lost, product.laps
        for mdp in product.mdps:
            self._add(mdp, won, lost, laps)
        if self.task.formula is not None and any(won.issuperset(mdp.origins) for mdp in product.mdps):
            self._notes.append(
                "the start alone satisfies the formula, so every run succeeds at once; to stay out of some states for "
                "ever, give them as `avoid`"
            )

    def _add(self, mdp: Mdp, reach: frozenset[int], avoid: frozenset[int], laps: frozenset[int] = frozenset()) -> None:
        task = self.task
        specification = _kind_for(mdp, task.repeat)(mdp, reach, avoid, GoalKeys(*astuple(task)), laps)
        self._specifications.append(specification)
        specification.require_an_ending()
        if not specification.is_possible and not (specification.is_safety and task.within is not None):
            what = "every run comes to a state to avoid" if specification.is_safety else "the goal cannot be reached"
            place = f" in environment {len(self._specifications)}" if len(self.mdps) > 1 else ""
            self._notes.append(what + place + ("" if task.chance else ", so every policy is as good as any"))

    def machine(self, weights: Mapping[str, Fraction], each_step: Fraction) -> LabelMachine:
        """Return the machine that pays these weights of the goal's terms, and `each_step` besides."""
        numbering = self.home.numbering
        atoms = self.automaton.diagrams.atoms
        seen = {letter for own in self.home.vocabularies for letter in letters_of(atoms, own, numbering, "task")}
        return machine_of(self.automaton, weights, each_step, numbering.choosers < numbering.count, seen)

    def with_machine(self, machine: Machine) -> "GoalRule":
        """Return the same goal, for the reward that this machine pays."""
        return GoalRule(Setting(self.home, self.home, self), self.task, machine)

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
        found = roles(self.space, self._specifications[0])
        return [TERM_ROLES.get(self.home.memory_terms.get(j, ""), role) for j, role in enumerate(found)]


def _kind_for(mdp: Mdp, repeats: bool) -> type[GoalSpecification]:
    states = mdp.numbering.count
    is_small = states < tuning().chance_bounds_from and mdp.is_affordable(states)
    if repeats:
        from rewardsmith.tasks.goals.laps import BoundedRepeatedGoal, RepeatedGoal

        return RepeatedGoal if is_small else BoundedRepeatedGoal
    if is_small:
        return GoalSpecification
    from rewardsmith.tasks.goals.bounded_goal import BoundedGoal

    return BoundedGoal
