"""An order on policies, by their expected discounted returns from the start."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rewardsmith.core.exact.vector import Vector
from rewardsmith.mdp.values.policy_evaluation import Chain
from rewardsmith.rewards.space import RewardSpace
from rewardsmith.tasks.orders.order import Order, read_comparisons, read_lines
from rewardsmith.tasks.policies import followed, in_names, index_policy, read_policies
from rewardsmith.tasks.task import MdpRule, Setting, Task

if TYPE_CHECKING:
    from rewardsmith.rewards.float_forms import FloatForms


@dataclass(frozen=True, init=False)
class PolicyOrder(Task):
    """Policies whose values must obey lines such as "a > b = c". A choice may be a distribution over actions.

    A policy maps states to choices, or is an array of action indices.
    """

    policies: Mapping[str, Any]
    order: tuple[str, ...]

    def __init__(self, policies: Mapping[Any, Any], order: Iterable[str]) -> None:
        vars(self).update(policies=read_policies(policies), order=read_lines(order))

    def _rule(self, setting: Setting) -> "PolicyRanking":
        return PolicyRanking(setting.space, self)

    def _in_names(self, home: RewardSpace) -> "PolicyOrder":
        return PolicyOrder(in_names(self.policies, home.numbering), self.order)


class PolicyRanking(Order, MdpRule):
    """A `PolicyOrder` by index. `policies[e][name]` is a policy on the states that it reaches in environment e."""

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
        self._row_of = {key: at for at, key in enumerate(key for key in whole if key in compared)}
        self._float_forms: dict[int, FloatForms] = {}

    @cached_property
    def wants_floats(self) -> bool:
        longest = [max(map(len, policies.values())) for policies in self.policies]
        return any(mdp.wants_floats(states) for mdp, states in zip(self.mdps, longest))

    def essence(self, environment: int, item: str) -> Hashable:
        return frozenset(self.policies[environment][item].values())

    def float_forms(self, environment: int, items: Sequence[str]) -> "FloatForms":
        """Return the policies' values as linear forms in floats, with error bounds.

        Raises `FloatingPointError` or `OverflowError` if floats fail.
        """
        from rewardsmith.mdp.floats.occupancy_bounds import occupancies
        from rewardsmith.rewards.float_forms import FloatForms

        if environment not in self._float_forms:
            mdp = self.mdps[environment]
            found = occupancies(mdp, [self.policies[environment][key] for key in self._row_of])
            self._float_forms[environment] = self.space.floats.forms(mdp, *found)
        rows = [self._row_of[item] for item in items]
        return FloatForms(self._float_forms[environment].matrix[rows], self._float_forms[environment].errors[rows])

    def _derive(self, environment: int, item: str) -> Vector:
        mdp = self.mdps[environment]
        policy = self.policies[environment][item]
        return self.space.form(mdp, Chain(mdp, policy).occupancy())
