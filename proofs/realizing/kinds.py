"""The checker of each kind of task."""

from collections.abc import Callable
from typing import Any

from rewardsmith.core.errors import InternalError
from rewardsmith.proofs.realizing.checker import Checker
from rewardsmith.proofs.realizing.goals import AnchoredChecker, OnlyChecker
from rewardsmith.proofs.realizing.loops import LoopChecker
from rewardsmith.proofs.realizing.orders import PolicyOrderChecker, PreferenceChecker, TrajectoryOrderChecker
from rewardsmith.proofs.realizing.soap import SoapChecker
from rewardsmith.tasks.goals.reach_avoid import GoalRule
from rewardsmith.tasks.instance import Model
from rewardsmith.tasks.orders.logged_order import LogRanking
from rewardsmith.tasks.orders.policy_order import PolicyRanking
from rewardsmith.tasks.orders.trajectory_order import TrajectoryRanking
from rewardsmith.tasks.soap.soap import SoapOnlyRule, SoapRule
from rewardsmith.tasks.specification import Anchored
from rewardsmith.tasks.task import Rule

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
