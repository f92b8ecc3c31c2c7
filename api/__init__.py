"""Exact reward design: a reward that realizes your task, or a checkable proof that none does.

The names in `__all__`, `rewardsmith.gym` and `rewardsmith.testing` are public; all else is private. Each is imported
on first use, so that `verify` loads no solver and the command starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from rewardsmith._audit import Audit, Violation, audit
    from rewardsmith._batch import design_many
    from rewardsmith._design.conversion import Conversion, convert, shape
    from rewardsmith._design.design import design
    from rewardsmith._design.repair import repair
    from rewardsmith._environment import Environment
    from rewardsmith._export import RoundingWarning, to_csv, to_numpy, with_memory
    from rewardsmith._formats.dimacs import load_cnf
    from rewardsmith._formats.sections import problem_schema
    from rewardsmith._hardness import FormulaTask, reduce
    from rewardsmith._logs.fit import fit
    from rewardsmith._plans.aggregation import Aggregation, aggregate
    from rewardsmith._plans.objectives import Objective, Objectives, Plan, RunningWeights, load_objectives
    from rewardsmith._plot import plot
    from rewardsmith._problem import Problem, load
    from rewardsmith._result import Result, Status, load_result
    from rewardsmith._verify import verify
    from rewardsmith.core.deadline import Deadline
    from rewardsmith.core.domain import Domain
    from rewardsmith.core.errors import InputError, InternalError
    from rewardsmith.reductions.formula import Formula
    from rewardsmith.solvers.cpsat import CpSat
    from rewardsmith.solvers.exact import Exact
    from rewardsmith.solvers.mip import Mip
    from rewardsmith.solvers.registry import backends
    from rewardsmith.solvers.sat import Sat
    from rewardsmith.solvers.system import Backend, Feasible, Infeasible, Row, System, Unknown
    from rewardsmith.tasks.machine import RewardMachine
    from rewardsmith.tasks.rewards import Reward, RewardClass
    from rewardsmith.tasks.task import PolicyOrder, Soap, TrajectoryOrder

_HOMES = {
    "_audit": "Audit Violation audit",
    "_batch": "design_many",
    "_design.conversion": "Conversion convert shape",
    "_design.design": "design",
    "_design.repair": "repair",
    "_environment": "Environment",
    "_export": "RoundingWarning to_csv to_numpy with_memory",
    "_formats.dimacs": "load_cnf",
    "_formats.sections": "problem_schema",
    "_hardness": "FormulaTask reduce",
    "_logs.fit": "fit",
    "_plans.aggregation": "Aggregation aggregate",
    "_plans.objectives": "Objective Objectives Plan RunningWeights load_objectives",
    "_plot": "plot",
    "_problem": "Problem load",
    "_result": "Result Status load_result",
    "_verify": "verify",
    "core.deadline": "Deadline",
    "core.domain": "Domain",
    "core.errors": "InputError InternalError",
    "reductions.formula": "Formula",
    "solvers.cpsat": "CpSat",
    "solvers.exact": "Exact",
    "solvers.mip": "Mip",
    "solvers.registry": "backends",
    "solvers.sat": "Sat",
    "solvers.system": "Backend Feasible Infeasible Row System Unknown",
    "tasks.machine": "RewardMachine",
    "tasks.rewards": "Reward RewardClass",
    "tasks.task": "PolicyOrder Soap TrajectoryOrder",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}

__all__ = [
    "Aggregation",
    "Audit",
    "Backend",
    "Conversion",
    "CpSat",
    "Deadline",
    "Domain",
    "Environment",
    "Exact",
    "Feasible",
    "Formula",
    "FormulaTask",
    "Infeasible",
    "InputError",
    "InternalError",
    "Mip",
    "Objective",
    "Objectives",
    "Plan",
    "PolicyOrder",
    "Problem",
    "Result",
    "Reward",
    "RewardClass",
    "RewardMachine",
    "RoundingWarning",
    "Row",
    "RunningWeights",
    "Sat",
    "Soap",
    "Status",
    "System",
    "TrajectoryOrder",
    "Unknown",
    "Violation",
    "aggregate",
    "audit",
    "backends",
    "convert",
    "design",
    "design_many",
    "fit",
    "load",
    "load_cnf",
    "load_objectives",
    "load_result",
    "plot",
    "problem_schema",
    "reduce",
    "repair",
    "shape",
    "to_csv",
    "to_numpy",
    "verify",
    "with_memory",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOME_OF:
            raise AttributeError(f"module 'rewardsmith' has no attribute '{name}'")
        globals()[name] = found = getattr(import_module(f"rewardsmith.{_HOME_OF[name]}"), name)
        return found

    def __dir__() -> list[str]:
        return __all__
