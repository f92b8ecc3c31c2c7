"""The three kinds of task of Abel et al., "On the Expressivity of Markov Reward", in the user's names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from rewardsmith.core.errors import InputError, excerpt
from rewardsmith.core.names import Frozen, keyword, listed, name, named
from rewardsmith.tasks.rewards import Reward, read_table

NamedPolicy = Mapping[str, str | Mapping[str, Fraction]]


@dataclass(frozen=True, init=False)
class Soap:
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
            policies = _policies(policies)
        if allowed is not None:
            states = named(allowed, "task.allowed", "states to lists of actions")
            allowed = Frozen({state: _names(actions, f"task.allowed.{state}") for state, actions in states.items()})
        if optimal_for is not None and not isinstance(optimal_for, Reward):
            optimal_for = keyword(optimal_for, "task.optimal_for", ("native",))
        vars(self).update(
            policies=policies,
            criterion=criterion,
            ignore_unreached=bool(ignore_unreached),
            allowed=allowed,
            optimal_for=optimal_for,
        )


@dataclass(frozen=True, init=False)
class PolicyOrder:
    """Policies whose values must obey lines such as "a > b = c". A choice may be a distribution over actions."""

    policies: Mapping[str, NamedPolicy]
    order: tuple[str, ...]

    def __init__(self, policies: Mapping[Any, Mapping[Any, Any]], order: Iterable[str]) -> None:
        vars(self).update(policies=_policies(policies), order=_lines(order))


@dataclass(frozen=True, init=False)
class TrajectoryOrder:
    """Trajectories [s0, a0, s1, a1, ...] whose discounted returns must obey lines such as "a > b = c"."""

    trajectories: Mapping[str, tuple[str, ...]]
    order: tuple[str, ...]

    def __init__(self, trajectories: Mapping[Any, Iterable[Any]], order: Iterable[str]) -> None:
        walks = named(trajectories, "task.trajectories", "names to lists [s0, a0, s1, ...]")
        steps = Frozen({key: _names(walk, f"task.trajectories.{key}") for key, walk in walks.items()})
        vars(self).update(trajectories=steps, order=_lines(order))


Task = Soap | PolicyOrder | TrajectoryOrder


def _names(items: object, where: str) -> tuple[str, ...]:
    """A list of names, where a single name may stand bare."""
    if isinstance(items, str | int):
        return (name(items, where),)
    every = items if type(items) is list else listed(items, where, "names")
    return tuple([item if type(item) is str else name(item, where) for item in every])


def read_policy(policy: object, where: str) -> NamedPolicy:
    return Frozen(
        {
            state: choice
            if type(choice) is str
            else read_table(choice, ("actions",), f"{where}.{state}")
            if isinstance(choice, Mapping)
            else name(choice, f"{where}.{state}")
            for state, choice in named(policy, where, "states to actions").items()
        }
    )


def _policies(policies: object) -> Mapping[str, NamedPolicy]:
    if not (given := named(policies, "task.policies", "names to policies")):
        raise InputError("task.policies: there are none; list at least one, as in hurry: {home: walk}")
    return Frozen({key: read_policy(policy, f"task.policies.{key}") for key, policy in given.items()})


def _lines(order: object) -> tuple[str, ...]:
    lines = [order] if isinstance(order, str) else listed(order, "task.order", "lines such as 'a > b'")
    for i, line in enumerate(lines):
        if not isinstance(line, str):
            raise InputError(f"task.order[{i}]: expected a line such as 'a > b', not {excerpt(line)}")
    return tuple(lines)
