"""A set of acceptable policies, or SOAP, from Abel et al., "On the Expressivity of Markov Reward"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from rewardsmith.core.errors import InputError, listing
from rewardsmith.core.names import Frozen, keyword, named, names
from rewardsmith.mdp.loops import endless_loop
from rewardsmith.mdp.numbering import Choices, Numbering, Policy
from rewardsmith.mdp.optimal import optimal_pairs
from rewardsmith.mdp.process import Mdp
from rewardsmith.tasks.acceptable import Acceptable
from rewardsmith.tasks.policies import NamedPolicy, deterministic, followed, index_policy, read_policies
from rewardsmith.tasks.rewards import Reward
from rewardsmith.tasks.rule import MarginKind, MdpRule, Setting, Task
from rewardsmith.tasks.space import RewardSpace


@dataclass(frozen=True, init=False)
class Soap(Task):
    """A set of acceptable policies, given in one of three ways.

    `policies` lists them by name. They must beat every other deterministic policy, and under the `equal`
    criterion also tie. With `ignore_unreached`, only what a policy does in the states it reaches counts.
    `allowed` maps states to their acceptable actions. `optimal_for` allows the optimal actions of a reward,
    or with "native" those of an imported environment's own.
    """

    policies: Mapping[str, NamedPolicy] | None
    criterion: str
    ignore_unreached: bool
    allowed: Mapping[str, tuple[str, ...]] | None
    optimal_for: Reward | Literal["native"] | None

    def __init__(
        self,
        policies: Mapping[Any, Mapping[Any, Any]] | None = None,
        *,
        criterion: str = "equal",
        ignore_unreached: bool = False,
        allowed: Mapping[Any, Any] | None = None,
        optimal_for: Reward | str | None = None,
    ) -> None:
        if sum(given is not None for given in (policies, allowed, optimal_for)) != 1:
            raise InputError("task: a SOAP takes exactly one of `policies`, `allowed` and `optimal_for`")
        criterion = keyword(criterion, "task.criterion", ("equal", "range"))
        if criterion == "range" and policies is None:
            raise InputError("task.criterion: `range` needs listed `policies`; allowed actions always tie")
        if policies is not None:
            policies = read_policies(policies)
        if allowed is not None:
            states = named(allowed, "task.allowed", "states to lists of actions")
            allowed = Frozen({state: names(actions, f"task.allowed.{state}") for state, actions in states.items()})
        if optimal_for is not None and not isinstance(optimal_for, Reward):
            optimal_for = keyword(optimal_for, "task.optimal_for", ("native",))
        vars(self).update(
            policies=policies,
            criterion=criterion,
            ignore_unreached=bool(ignore_unreached),
            allowed=allowed,
            optimal_for=optimal_for,
        )

    def _rule(self, setting: Setting) -> "SoapRule":
        return SoapRule(setting, self)


class SoapRule(MdpRule):
    """`sets` has the good policies of each environment; `sources`, for `optimal_for`, the reward that defines them."""

    def __init__(self, setting: Setting, task: Soap) -> None:
        self.space = setting.space
        self.equal = task.criterion == "equal"
        self.literal = task.policies is not None and not task.ignore_unreached
        self.sources = _sources(task, setting.natives)
        for mdp in self.mdps:
            if mdp.discount == 1 and (loop := endless_loop(mdp, mdp.reachable)):
                raise InputError(
                    f"environment.discount: a SOAP weighs every policy, and some never end ({loop}); "
                    "use a discount below 1"
                )
        listed = {
            key: _listed(setting.home, policy, f"task.policies.{key}", self.literal)
            for key, policy in (task.policies or {}).items()
        }
        allowed: Sequence[Choices | None] = [None] * len(self.mdps)
        if task.allowed is not None:
            allowed = [_allowed(self.numbering, task.allowed)] * len(self.mdps)
        if self.sources:
            allowed = [_optimal(setting.home, mdp, source) for mdp, source in zip(self.mdps, self.sources)]
        self.sets = [Acceptable(mdp, listed, pairs, self.literal) for mdp, pairs in zip(self.mdps, allowed)]

    @cached_property
    def tied(self) -> bool:
        """Whether the good policies must all be optimal. With one behaviour, range asks no less than equal."""
        return self.equal or all(len(good.distinct) == 1 for good in self.sets)

    @property
    def demands_ties(self) -> bool:
        return self.equal

    @property
    def margin_kinds(self) -> Sequence[MarginKind]:
        if not self.sets[0].listed:
            return ("action",)
        if not self.tied:
            return ("value",)
        # Where good policies tie and unreached states are ignored, a gap between start values is a longest path.
        return ("action", "value") if self.equal and not self.literal else ("value", "action")


def _sources(task: Soap, natives: Sequence[Reward | None]) -> list[Reward]:
    if task.optimal_for is None:
        return []
    if isinstance(task.optimal_for, Reward):
        return [task.optimal_for] * len(natives)
    if None in natives:
        raise InputError(
            "task.optimal_for: only an imported environment has a native reward; give {of: ..., table: ...}"
        )
    return list(filter(None, natives))


def _optimal(home: RewardSpace, mdp: Mdp, source: Reward) -> Choices:
    own, weights = home.locate(source, "task.optimal_for")
    home.notes += [note for note in own.notes if note not in home.notes]
    return optimal_pairs(mdp, own.pay(mdp, own.entries(weights)), mdp.reachable)


def _listed(space: RewardSpace, policy: NamedPolicy, where: str, literal: bool) -> Policy:
    numbering = space.numbering
    pure = deterministic(index_policy(policy, numbering, where, space.notes), numbering, where)
    if not literal:
        for mdp in space.mdps:
            followed(mdp, pure, where, must_end=False)
        return pure
    for s, options in enumerate(numbering.options):
        if options and s not in pure:
            if len(options) > 1:
                raise InputError(
                    f"{where}: it has no action for '{numbering.states[s]}'; choose from "
                    f"{listing(numbering.pairs[s])}, or set `ignore_unreached: true` if it never gets there"
                )
            pure[s] = options[0]
    return pure


def _allowed(numbering: Numbering, allowed: Mapping[str, Sequence[str]]) -> Choices:
    choices = {}
    for state, actions in allowed.items():
        s = numbering.state(state, "task.allowed")
        where = f"task.allowed.{state}"
        if not actions and numbering.options[s]:
            raise InputError(
                f"{where}: no action is allowed; to keep out of a state, leave out the actions that lead to it"
            )
        choices[s] = sorted({numbering.pair(s, action, where) for action in actions})
    return choices
