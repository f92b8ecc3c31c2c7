"""An order on policies, by their expected discounted returns from the start."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from rewardsmith.core.vector import Vector
from rewardsmith.mdp.evaluation import Chain
from rewardsmith.tasks.orders import Order, read_comparisons, read_lines
from rewardsmith.tasks.policies import NamedPolicy, followed, index_policy, read_policies
from rewardsmith.tasks.rule import MdpRule, Setting, Task
from rewardsmith.tasks.space import RewardSpace


@dataclass(frozen=True, init=False)
class PolicyOrder(Task):
    """Policies whose values must obey lines such as "a > b = c". A choice may be a distribution over actions."""

    policies: Mapping[str, NamedPolicy]
    order: tuple[str, ...]

    def __init__(self, policies: Mapping[Any, Mapping[Any, Any]], order: Iterable[str]) -> None:
        vars(self).update(policies=read_policies(policies), order=read_lines(order))

    def _rule(self, setting: Setting) -> "PolicyRanking":
        return PolicyRanking(setting.space, self)


class PolicyRanking(Order, MdpRule):
    """`policies[e][name]` is a policy on the states that it reaches in environment e."""

    space: RewardSpace

    def __init__(self, space: RewardSpace, task: PolicyOrder) -> None:
        super().__init__(task.order, read_comparisons(task.order, task.policies, "policy"))
        self.space = space
        places = {key: f"task.policies.{key}" for key in task.policies}
        whole = {
            key: index_policy(each, space.numbering, places[key], space.notes) for key, each in task.policies.items()
        }
        compared = {key for comparison in self.comparisons for key in (comparison.better, comparison.worse)}
        self.policies = [
            {key: followed(mdp, policy, places[key], must_end=key in compared) for key, policy in whole.items()}
            for mdp in space.mdps
        ]

    def _derive(self, environment: int, item: str) -> Vector:
        mdp = self.mdps[environment]
        return self.space.form(mdp, Chain(mdp, self.policies[environment][item]).occupancy())
