"""Rewards for other programs: floats, with a warning where rounding breaks the task; a machine as an environment."""

import warnings
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from rewardsmith._environment import Environment
from rewardsmith._problem import Problem, as_problem
from rewardsmith._result import RewardLike, as_reward
from rewardsmith.core.errors import InputError
from rewardsmith.core.numbers import text
from rewardsmith.formats.environments import EnvironmentParts
from rewardsmith.formats.spreadsheets import csv_text
from rewardsmith.proofs.checked import check_reward
from rewardsmith.tasks.machine import RewardMachine, product
from rewardsmith.tasks.rewards import RewardClass
from rewardsmith.tasks.space import RewardSpace

if TYPE_CHECKING:
    from numpy.typing import NDArray

_COLUMNS = {
    "state": ["state"],
    "next_state": ["next_state"],
    "state_action": ["state", "action"],
    "transition": ["state", "action", "next_state"],
}


class RoundingWarning(UserWarning):
    """The exact reward realizes the task, but the same reward in floats does not."""


def to_numpy(problem: Problem, reward: RewardLike, dtype: Any = float) -> "NDArray[Any]":
    """The table as an array whose axes follow `of`, in the order of the environment's `states` and `actions`."""
    import numpy as np

    space, _, floats = _rounded(problem, reward, dtype)
    actions = {action: a for a, action in enumerate(problem.environments[0].actions)}
    axes = [actions if column == "action" else space.numbering.index for column in _COLUMNS[space.of]]
    table = np.zeros([len(axis) for axis in axes], dtype=dtype)
    for path, value in zip(space.paths, floats):
        table[tuple(axis[key] for axis, key in zip(axes, path))] = value
    return table


def to_csv(problem: Problem, reward: RewardLike) -> str:
    """The table as CSV text: a row for each entry, with its float and its exact numerator and denominator."""
    space, entries, floats = _rounded(problem, reward, float)
    rows = ([*path, x, text(r.numerator), text(r.denominator)] for path, x, r in zip(space.paths, floats, entries))
    return csv_text([[*_COLUMNS[space.of], "reward", "numerator", "denominator"], *rows])


def _rounded(problem: Problem, reward: RewardLike, dtype: Any) -> tuple[RewardSpace, Sequence[Fraction], list[float]]:
    import numpy as np

    source, weights = as_problem(problem)._space.locate(as_reward(reward))
    space = RewardSpace(source.mdps, RewardClass(source.of))
    entries = source.entries(weights)
    if max(map(abs, entries), default=0) > Fraction(float(np.finfo(dtype).max)):
        raise InputError("reward: an entry is too large for a float; use the exact numbers of the JSON form")
    floats: list[float] = np.array(list(map(float, entries)), dtype=dtype).tolist()
    if problem.task is not None and (binary := list(map(Fraction, floats))) != list(entries):
        model = problem._model_over(space)
        if not check_reward(model, binary) and check_reward(model, entries):
            message = "rounded to floats, this reward no longer realizes the task: a tie or a narrow lead is lost"
            warnings.warn(message, RoundingWarning, stacklevel=3)
    return space, entries, floats


def with_memory(environment: Environment, machine: RewardMachine) -> Environment:
    """The product, with states named "memory|state", in which the machine's reward is Markov and native."""
    joint, pay, _ = product(environment._mdp, machine)
    native = RewardSpace([joint], RewardClass()).reward(pay)
    return Environment._of(EnvironmentParts(joint, None, native, environment.notes))
