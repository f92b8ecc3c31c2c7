"""The checker of each kind of task."""

from collections.abc import Callable
from typing import Any

from rewardsmith.core.errors import InternalError
from rewardsmith.proofs.checker import Checker
from rewardsmith.proofs.loops import LoopChecker
from rewardsmith.proofs.policy_order import PolicyOrderChecker
from rewardsmith.proofs.preferences import PreferenceChecker
from rewardsmith.proofs.soap import SoapChecker
from rewardsmith.proofs.standards import AnchoredChecker, OnlyChecker
from rewardsmith.proofs.trajectory_order import TrajectoryOrderChecker
from rewardsmith.tasks.goal import GoalRule
from rewardsmith.tasks.model import Model
from rewardsmith.tasks.policy_order import PolicyRanking
from rewardsmith.tasks.preferences import LogRanking
from rewardsmith.tasks.rule import Rule
from rewardsmith.tasks.soap import SoapOnlyRule, SoapRule
from rewardsmith.tasks.standards import Anchored
from rewardsmith.tasks.trajectory_order import TrajectoryRanking

_CHECKERS: dict[type[Rule], Callable[[Model[Any]], Checker[Rule]]] = {
    SoapRule: SoapChecker,
    PolicyRanking: PolicyOrderChecker,
    TrajectoryRanking: TrajectoryOrderChecker,
    LogRanking: PreferenceChecker,
    GoalRule: OnlyChecker,
    SoapOnlyRule: OnlyChecker,
    Anchored: AnchoredChecker,
}


def checker_for(model: Model[Any]) -> Checker[Rule]:
    """Of the task, and of any demand that the class makes on loops."""
    return LoopChecker(model, task_checker_for(model)) if model.space.loops_lose else task_checker_for(model)


def task_checker_for(model: Model[Rule]) -> Checker[Rule]:
    """By the exact type, since a subclass of a rule may ask for anything."""
    if type(model.rule) not in _CHECKERS:
        raise InternalError(f"there is no checker for {type(model.rule).__name__}")
    return _CHECKERS[type(model.rule)](model)
