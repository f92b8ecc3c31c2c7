"""Tasks that ask only that every optimal policy be acceptable: goals, and SOAPs with `criterion: only`.

The rewards that realize one are no convex set, since any of the acceptable policies may be the one that wins. A
*behaviour* is what a policy does in the states that count toward its value. It is *safe* if every policy with it is
acceptable.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rewardsmith.core.exact.vector import Vector
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.graph.qualitative import prob_greater0_e, single
from rewardsmith.mdp.indexing import Choices, Policy
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.mdp.values.policy_evaluation import Chain
from rewardsmith.rewards.space import RewardSpace
from rewardsmith.tasks.task import MarginKind, MdpRule


class Specification(ABC):
    """Which policies of one environment are acceptable. Where choices are silent, they allow every action."""

    def __init__(self, mdp: Mdp) -> None:
        self.mdp = mdp
        self._occupancies: dict[frozenset[int], Vector] = {}
        self._safety: dict[frozenset[int], bool] = {}

    def occupancy(self, behaviour: Policy) -> Vector:
        if (key := frozenset(behaviour.values())) not in self._occupancies:
            self._occupancies[key] = Chain(self.mdp, behaviour).occupancy()
        return self._occupancies[key]

    @abstractmethod
    def counterexample(self, choices: Choices) -> Policy | None:
        """A policy among the choices whose behaviour is not safe, if one can be named."""

    def fails(self, choices: Choices) -> bool:
        """Whether an agent that keeps to the choices may yet fall short."""
        return self.counterexample(choices) is not None

    @abstractmethod
    def could_accept(self, choices: Choices) -> bool:
        """False only if no policy among the choices is acceptable."""

    @abstractmethod
    def exemplars(self) -> Iterator[Policy]:
        """A few policies that are likely to be acceptable, and easy to reward."""

    def is_safe(self, policy: Policy) -> bool:
        behaviour = self.mdp.behaviour(policy)
        if (key := frozenset(behaviour.values())) not in self._safety:
            self._safety[key] = not self.fails(single(behaviour))
        return self._safety[key]

    def safe_behaviours(self) -> Iterator[dict[int, int] | None]:
        """Each that has a value, and a None for each dead end, so that a caller can limit the work."""
        mdp = self.mdp
        waiting: list[dict[int, int]] = [{}]
        while waiting:
            checkpoint()
            fixed = waiting.pop()
            reached = mdp.reachable_states(lambda s, own=fixed: [own[s]] if s in own else [])  # type: ignore[misc]
            if not (undecided := [s for s in reached if s not in fixed]):
                yield fixed if has_value(mdp, fixed) and self.is_safe(fixed) else None
            elif forced := {s: mdp.reachable[s][0] for s in undecided if len(mdp.reachable[s]) == 1}:
                waiting.append(fixed | forced)
            elif self.could_accept(single(fixed)):
                waiting += [fixed | {undecided[0]: pair} for pair in reversed(mdp.reachable[undecided[0]])]
            else:
                yield None


def has_value(mdp: Mdp, behaviour: Policy) -> bool:
    """At discount 1, a policy that may never end has none."""
    return not mdp.is_endless or len(prob_greater0_e(mdp, single(behaviour))) == len(behaviour)


class SpecificationRule(MdpRule):
    """Under a margin, an action that loses less than the margin counts as optimal."""

    is_convex = False

    @property
    @abstractmethod
    def specifications(self) -> Sequence[Specification]: ...

    @property
    def margin_kinds(self) -> Sequence[MarginKind]:
        return ("action",)


@dataclass(frozen=True, eq=False)
class Anchored(MdpRule):
    """One case of such a task: in each environment, this behaviour must beat every one that is not safe."""

    space: RewardSpace
    specifications: Sequence[Specification]
    anchors: Sequence[Policy]
    counterexamples: Sequence[
        tuple[int, frozenset[int]]
    ] = ()  # Behaviours that are not safe, for a search to begin with.
