"""Training on a designed reward: a wrapper that pays it, and our environments as Gymnasium's."""

from collections.abc import Mapping
from typing import Any, SupportsFloat

from rewardsmith._environment import Environment
from rewardsmith._objectives import Objectives
from rewardsmith._origin import origin_of
from rewardsmith._result import Result, RewardLike, as_reward
from rewardsmith.core.errors import InputError, require, unknown
from rewardsmith.core.names import folded
from rewardsmith.core.numbers import Number
from rewardsmith.formats.gymnasium import ended, from_table, has_table
from rewardsmith.mdp.distribution import Distribution
from rewardsmith.tasks.cells import Cells, is_array
from rewardsmith.tasks.machine import RewardMachine
from rewardsmith.tasks.rewards import Reward, RewardClass, flattened
from rewardsmith.tasks.space import RewardSpace

__all__ = ["DesignedReward", "TabularEnv"]

require("gymnasium", "gym")

import gymnasium  # noqa: E402
import numpy as np  # noqa: E402
from gymnasium import spaces  # noqa: E402


class TabularEnv(gymnasium.Env[int, int]):
    """An `Environment` to step through. Observations index its `states`, and actions its `actions`.

    It pays the environment's native reward, or 0. An action that a state does not offer stands for the first one that
    it does, so the policies are the same as before; `info` has the `action` taken and an `action_mask`.
    """

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self._mdp = environment._mdp
        self.states = environment.states
        self.actions = environment.actions
        self.observation_space = spaces.Discrete(len(self.states))  # type: ignore[assignment]
        self.action_space = spaces.Discrete(max(len(self.actions), 1))  # type: ignore[assignment]
        self._state: int | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._state = self._draw(self._mdp.start)
        return self._state, self._info(self._state)

    def step(self, action: int) -> tuple[int, SupportsFloat, bool, bool, dict[str, Any]]:
        if (s := self._state) is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        if not 0 <= action < self.action_space.n:  # type: ignore[attr-defined]
            raise InputError(f"action: expected an index below {len(self.actions)}, not {action}")
        numbering = self._mdp.numbering
        native = self.environment.native_reward
        if not numbering.options[s]:
            return s, 0.0, True, False, self._info(s) | {"action": None}
        pair = numbering.pairs[s].get(self.actions[action], numbering.options[s][0])
        self._state = t = self._draw(self._mdp.moves[pair])
        reward = float(native(self.states[s], numbering.action_of[pair], self.states[t])) if native else 0.0
        return t, reward, not numbering.options[t], False, self._info(t) | {"action": numbering.action_of[pair]}

    def _draw(self, row: Distribution) -> int:
        left = int(self.np_random.integers(1 << 62)) * row.total >> 62
        return next(outcome for outcome, weight in zip(row.outcomes, row.weights) if (left := left - weight) < 0)

    def _info(self, s: int) -> dict[str, Any]:
        offered = self._mdp.numbering.pairs[s]
        return {"action_mask": np.array([action in offered for action in self.actions], dtype=np.int8)}


class DesignedReward(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Pay a reward, a reward machine or a sum of `Objectives` in place of the environment's own.

    With a machine the observation is (state, memory index). With objectives it is (state, running weights), and the
    learner should use `discount`, which defaults to the largest of theirs. `info["native_reward"]` is what the
    environment would have paid. A result or objectives made for another environment are refused.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        reward: RewardLike | RewardMachine | Objectives,
        discount: Number | None = None,
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, reward=reward, discount=discount, _disable_deepcopy=True)
        gymnasium.Wrapper.__init__(self, env)
        if not isinstance(env.observation_space, spaces.Discrete) or not isinstance(env.action_space, spaces.Discrete):
            raise InputError("env: its observations and actions must be Discrete; apply this wrapper before any other")
        core = env.unwrapped
        first = int(env.observation_space.start)
        numbers = range(first, first + int(env.observation_space.n))
        self._own = isinstance(core, TabularEnv)
        self._states = dict(zip(numbers, core.states if isinstance(core, TabularEnv) else map(str, numbers)))
        if isinstance(reward, Mapping) and "status" in map(folded, map(str, reward)):
            reward = Result.from_dict(reward)
        if is_array(reward) or isinstance(reward, str) or isinstance(getattr(reward, "_source", None), Cells):
            reward = _named(as_reward(reward), core)  # type: ignore[arg-type]
        self._payer, self.discount = _payer(reward, discount)
        known = {*self._states.values(), *map(ended, numbers)}
        for state in self._payer.states - known:
            raise unknown("reward", "state", state, self._states.values())
        self._origin = origin_of(reward)
        if self._origin is not None and isinstance(core, TabularEnv):
            self._origin.check_environment(core.environment, same_actions=True)
        elif self._origin is not None and has_table(core):
            self._origin.check_environment(Environment._of(from_table(core, 1, "env")), same_actions=False)
        if self._payer.space is not None:
            self.observation_space = spaces.Tuple((env.observation_space, self._payer.space))
        self._state = ""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._state = self._states[int(observation)]
        self._payer.reset()
        return self._payer.observe(observation), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, native, terminated, truncated, info = self.env.step(action)
        before = self._state
        self._state = self._states[int(observation)]
        arrival = ended(self._state) if terminated and ended(self._state) in self._payer.states else self._state
        taken = info["action"] if self._own else str(int(action))
        if self._origin is not None and taken is not None:
            self._origin.check_step(before, self._state)
        paid = 0.0 if taken is None else self._payer.pay(before, taken, arrival)
        return self._payer.observe(observation), paid, terminated, truncated, info | {"native_reward": native}


def _named(reward: Reward, core: gymnasium.Env[Any, Any]) -> Reward:
    """An array has the axes of the environment's model, or where there is none, those of its observations and
    actions."""
    from rewardsmith.tasks.arrays import kind_of

    if isinstance(core, TabularEnv) or has_table(core):
        model = core.environment if isinstance(core, TabularEnv) else Environment._of(from_table(core, 1, "env"))
        return RewardSpace([model._mdp], RewardClass(), [model._vocabulary]).in_names(reward)
    table = reward.table
    return Reward(reward.of or kind_of(Cells(reward._source, "reward"), None, "reward"), table)


class _Table:
    space: spaces.Space[Any] | None = None

    def __init__(self, reward: RewardLike) -> None:
        self._reward = as_reward(reward)
        if self._reward.table is None:
            raise InputError("reward: this has only weights; pass a whole result, which has the table too")
        self.states = {state for path, _ in flattened(self._reward.table) for state in path[::2]}

    def reset(self) -> None:
        """A table remembers nothing."""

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


class _Sum:
    """`RunningWeights` in floats, since exact weights would grow longer with every step of training."""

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


def _payer(
    reward: RewardLike | RewardMachine | Objectives, discount: Number | None
) -> tuple[_Table | _Machine | _Sum, float | None]:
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
