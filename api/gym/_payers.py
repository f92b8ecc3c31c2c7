"""The sources of each step's reward: a table, a machine, or a sum of objectives.

Each has `pay`, which returns a step's reward, and `observe`, which adds any memory to an observation. `space` is the
space of that memory.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from rewardsmith._objectives import Objectives
from rewardsmith._result import Result, RewardLike, as_reward
from rewardsmith.core.errors import InputError, excerpt
from rewardsmith.core.exact.rationals import Number
from rewardsmith.core.parsing import names
from rewardsmith.rewards.label_machine import ENDED, LabelMachine
from rewardsmith.rewards.machine import RewardMachine
from rewardsmith.rewards.reward import Function, flattened


class _Table:
    space: spaces.Space[Any] | None = None

    def __init__(self, reward: RewardLike) -> None:
        self._reward = as_reward(reward)
        table = {} if isinstance(self._reward._source, Function) else self._reward.table
        if table is None:
            raise InputError(
                "reward: this has only weights. For a goal's own terms, pass to_machine(problem, reward); "
                "for other features, pass a whole result, which has the table too"
            )
        self.states = {state for path, _ in flattened(table) for state in path[::2]}

    def reset(self) -> None:
        """Do nothing, since a table has no memory."""

    def pay(self, state: str, action: str, arrival: str) -> float:
        return float(self._reward(state, action, arrival))

    def observe(self, observation: Any) -> Any:
        return observation


class _Machine:
    def __init__(self, machine: RewardMachine) -> None:
        self._machine = machine
        self._numbers = {memory: at for at, memory in enumerate(machine.steps)}
        self.space = spaces.Discrete(len(machine.steps))
        self.states = {s for row in machine.steps.values() for s in row}
        self.reset()

    def reset(self) -> None:
        self._memory = self._machine.start

    def pay(self, state: str, action: str, _: str) -> float:
        self._memory, reward = self._machine.step(self._memory, state, action)
        return float(reward)

    def observe(self, observation: Any) -> Any:
        return observation, self._numbers[self._memory]


class LabelPayer:
    """This follows a machine over labels. `labels` gives each as its states, or as a test of the simulator as it is."""

    def __init__(self, machine: LabelMachine, labels: Mapping[str, Any], core: object) -> None:
        self._machine = machine
        self._core = core
        self._numbers = {memory: at for at, memory in enumerate(machine.memories)}
        self.space = spaces.Discrete(len(self._numbers))
        for label in machine._labels:
            if label not in labels and label != ENDED:
                raise InputError(f"labels: the machine reads {excerpt(label)}; give its states, or a test of the env")
        used = {label: own for label, own in labels.items() if label in machine._labels}
        self._tests = {label: own for label, own in used.items() if callable(own)}
        self._sets = {key: {*names(own, f"labels.{key}")} for key, own in used.items() if not callable(own)}
        self._sees_the_end = ENDED not in labels
        self.states = set().union(*self._sets.values())
        self._memory = machine.start

    def reset(self) -> None:
        self._memory = self._machine.start

    def arrive(self, state: str, ends: bool) -> float:
        """Take the edge for arriving in the state, and return what it pays."""
        holding = {label for label, own in self._sets.items() if state in own}
        holding |= {label for label, test in self._tests.items() if test(self._core)}
        self._memory, reward = self._machine.step(
            self._memory, holding | {ENDED} if ends and self._sees_the_end else holding
        )
        return float(reward)

    def observe(self, observation: Any) -> Any:
        return observation, self._numbers[self._memory]


class _Sum:
    """This is `RunningWeights` in floats, since exact weights would grow longer with every step of training."""

    def __init__(self, objectives: Objectives, discount: float) -> None:
        self._objectives = list(objectives.objectives.values())
        self._discount = discount
        self._first = np.array([float(each.weight) for each in self._objectives])
        reach = np.abs(self._first).max() or 1.0
        self.states = set(objectives.environment.states)
        self.space = spaces.Box(-reach, reach, self._first.shape, np.float64)
        self.reset()

    def reset(self) -> None:
        self._weights = self._first

    def pay(self, state: str, action: str, arrival: str) -> float:
        paid = self._weights @ [float(each.reward(state, action, arrival)) for each in self._objectives]
        self._weights = self._weights * [
            float(each._discount(state, action)) / self._discount for each in self._objectives
        ]
        return float(paid)

    def observe(self, observation: Any) -> Any:
        return observation, self._weights.copy()


def payer_of(
    reward: RewardLike | RewardMachine | Objectives, discount: Number | None
) -> tuple[_Table | _Machine | _Sum, float | None]:
    """Return the source of each step's reward, and the learner's discount, which is None except for objectives."""
    if isinstance(reward, Objectives):
        largest = max(stream.largest for stream in reward._streams)
        chosen = reward.running_weights((largest or 1) if discount is None else discount)._discount
        if chosen < largest:
            raise InputError(
                f"discount: must be at least the objectives' largest, {largest}, or the weights would grow"
            )
        return _Sum(reward, float(chosen)), float(chosen)
    if discount is not None:
        raise InputError("discount: only Objectives take one")
    if isinstance(reward, Result) and reward.machine is not None:
        reward = reward.machine
    return (_Machine(reward) if isinstance(reward, RewardMachine) else _Table(reward)), None
