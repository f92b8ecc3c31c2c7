"""A whole problem by index: environments, reward space and task, checked against each other once."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

from rewardsmith.core.domain import Domain
from rewardsmith.core.errors import InputError, listing
from rewardsmith.core.numbers import ONE
from rewardsmith.tasks.acceptable import Acceptable, SoapRule
from rewardsmith.tasks.distribution import Distribution, shares
from rewardsmith.tasks.evaluation import MixedPolicy
from rewardsmith.tasks.mdp import Choices, Layout, Mdp, Policy
from rewardsmith.tasks.optimal import optimal_pairs
from rewardsmith.tasks.orders import Order, PolicyRanking, TrajectoryRanking, read_comparisons, read_steps
from rewardsmith.tasks.rewards import Reward
from rewardsmith.tasks.space import RewardSpace
from rewardsmith.tasks.task import NamedPolicy, PolicyOrder, Soap, Task, TrajectoryOrder
from rewardsmith.tasks.transitions import mended_note

Rule = SoapRule | PolicyRanking | TrajectoryRanking


@dataclass(frozen=True)
class Model:
    space: RewardSpace
    rule: Rule
    sources: Sequence[Reward] = ()  # For `optimal_for`, the reward that defines the task in each environment.

    @property
    def mdps(self) -> Sequence[Mdp]:
        return self.space.mdps

    @property
    def layout(self) -> Layout:
        return self.space.layout

    def confined(self, domains: Sequence[Domain]) -> Self:
        """The same task, with other domains for the unknowns."""
        space = copy(self.space)
        space.domains, space.finite = list(domains), any(domain.values is not None for domain in domains)
        return replace(self, space=space)

    def pinned(self, values: Mapping[int, Fraction]) -> Self:
        domains = [d.within(values[j], values[j]) if j in values else d for j, d in enumerate(self.space.domains)]
        if outside := [j for j in values if domains[j].empty]:
            raise InputError(f"{self.space.label(outside[0])}: it is pinned outside its bounds or values; unpin it")
        return self.confined(domains)

    def within_unit_box(self) -> Self:
        domains = [domain.within(-ONE, ONE) for domain in self.space.domains]
        if any(domain.empty for domain in domains):
            raise InputError("reward.bounds: a margin is measured within [-1, 1], which they exclude; scale them down")
        return self.confined(domains)

    def relaxed(self) -> Self:
        """The same task, with any real number within the bounds for each unknown."""
        return self.confined([Domain(domain.low, domain.high) for domain in self.space.domains])

    def without(self, lines: set[int]) -> Self:
        """The same order, less these lines."""
        if not isinstance(self.rule, Order):
            raise InputError("task: only an order has lines to give up; this is a SOAP")
        kept = [comparison for comparison in self.rule.comparisons if comparison.line not in lines]
        return replace(self, rule=replace(self.rule, comparisons=kept))


def build_model(space: RewardSpace, task: Task, natives: Sequence[Reward | None], home: RewardSpace) -> Model:
    """`home` is the space whose features the task may name, which an audit does not search."""
    match task:
        case Soap(optimal_for=None):
            return Model(space, _soap(home, task, ()))
        case Soap(optimal_for=source):
            sources = [r for native in natives if (r := source if isinstance(source, Reward) else native) is not None]
            if len(sources) < len(natives):
                raise InputError(
                    "task.optimal_for: only an imported environment has a native reward; give {of: ..., table: ...}"
                )
            return Model(space, _soap(home, task, sources), sources)
        case PolicyOrder():
            comparisons = read_comparisons(task.order, task.policies, "policy")
            places = {key: f"task.policies.{key}" for key in task.policies}
            policies = {k: index_policy(p, space.layout, places[k], space.notes) for k, p in task.policies.items()}
            compared = {key for comparison in comparisons for key in (comparison.better, comparison.worse)}
            reached = [
                {k: _followed(mdp, p, places[k], must_end=k in compared) for k, p in policies.items()}
                for mdp in space.mdps
            ]
            return Model(space, PolicyRanking(task.order, comparisons, reached))
        case TrajectoryOrder():
            steps = {
                key: [space.entry(pair, t) for pair, t in read_steps(walk, space, f"task.trajectories.{key}")]
                for key, walk in task.trajectories.items()
            }
            return Model(space, TrajectoryRanking(task.order, read_comparisons(task.order, steps, "trajectory"), steps))
    raise InputError("task: expected a Soap, a PolicyOrder or a TrajectoryOrder")


def index_policy(policy: NamedPolicy, layout: Layout, where: str, notes: list[str]) -> MixedPolicy:
    choices: dict[int, int | Distribution] = {}
    index, pairs = layout.index, layout.pairs
    for state, choice in policy.items():
        s = index[state] if state in index else layout.state(state, where)
        if isinstance(choice, str):
            choices[s] = pairs[s][choice] if choice in pairs[s] else layout.pair(s, choice, f"{where}.{state}")
            continue
        row = shares(choice, f"{where}.{state}")
        mixed = row.over(tuple(layout.pair(s, action, f"{where}.{state}") for action in choice))
        choices[s] = mixed if len(mixed.outcomes) > 1 else mixed.outcomes[0]
        if row.mended:
            notes.append(mended_note([f"{where}.{state}"]))
    return choices


def deterministic(policy: MixedPolicy, layout: Layout, where: str) -> dict[int, int]:
    pure = {s: choice for s, choice in policy.items() if isinstance(choice, int)}
    if mixed := policy.keys() - pure.keys():
        raise InputError(f"{where}.{layout.states[min(mixed)]}: this policy must be deterministic; name one action")
    return pure


def _followed(mdp: Mdp, policy: MixedPolicy, where: str, must_end: bool) -> MixedPolicy:
    """The policy on the states that it reaches, all of which it must cover."""
    options = mdp.layout.options

    def pairs_in(s: int) -> Sequence[int]:
        choice = policy.get(s, options[s][0])
        return (choice,) if isinstance(choice, int) else choice.outcomes

    reached = mdp.walk(pairs_in)
    for s in reached:
        if s not in policy and len(options[s]) > 1:
            raise InputError(
                f"{where}: it reaches '{mdp.layout.states[s]}' but has no action there; "
                f"choose from {listing(mdp.layout.pairs[s])}"
            )
    if must_end and mdp.discount == 1 and (loop := mdp.endless_loop({s: pairs_in(s) for s in reached}, together=True)):
        raise InputError(f"{where}: it never ends ({loop}), so discount 1 gives it no value; lower the discount")
    return {s: policy.get(s, options[s][0]) for s in reached}


def _soap(space: RewardSpace, task: Soap, sources: Sequence[Reward]) -> SoapRule:
    layout, literal = space.layout, task.policies is not None and not task.ignore_unreached
    for mdp in space.mdps:
        if mdp.discount == 1 and (loop := mdp.endless_loop(mdp.reachable)):
            raise InputError(
                f"environment.discount: a SOAP weighs every policy, and some never end ({loop}); use a discount below 1"
            )
    listed = {
        key: _listed(space, policy, f"task.policies.{key}", literal) for key, policy in (task.policies or {}).items()
    }
    allowed: list[Choices | None] = [None if task.allowed is None else _allowed(layout, task.allowed)] * len(space.mdps)
    for e, (mdp, source) in enumerate(zip(space.mdps, sources)):
        own, weights = space.locate(source, "task.optimal_for")
        space.notes += [note for note in own.notes if note not in space.notes]
        allowed[e] = optimal_pairs(mdp, own.pay(mdp, own.entries(weights)), mdp.reachable)
    sets = [Acceptable(mdp, listed, pairs, literal) for mdp, pairs in zip(space.mdps, allowed)]
    return SoapRule(sets, task.criterion == "equal")


def _listed(space: RewardSpace, policy: NamedPolicy, where: str, literal: bool) -> Policy:
    layout = space.layout
    pure = deterministic(index_policy(policy, layout, where, space.notes), layout, where)
    if not literal:
        for mdp in space.mdps:
            _followed(mdp, pure, where, must_end=False)
        return pure
    for s, options in enumerate(layout.options):
        if options and s not in pure:
            if len(options) > 1:
                raise InputError(
                    f"{where}: it has no action for '{layout.states[s]}'; choose from {listing(layout.pairs[s])}, "
                    "or set `ignore_unreached: true` if it never gets there"
                )
            pure[s] = options[0]
    return pure


def _allowed(layout: Layout, allowed: Mapping[str, Sequence[str]]) -> Choices:
    choices = {}
    for state, actions in allowed.items():
        s, where = layout.state(state, "task.allowed"), f"task.allowed.{state}"
        if not actions and layout.options[s]:
            raise InputError(
                f"{where}: no action is allowed; to keep out of a state, leave out the actions that lead to it"
            )
        choices[s] = sorted({layout.pair(s, action, where) for action in actions})
    return choices
