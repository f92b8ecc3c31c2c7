"""An environment's own reward, shaped by the optimal values of a model of it.

Any potential leaves the optimal policies as they are, so a rough estimate costs only speed.
"""

import warnings
from dataclasses import replace
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import iterate

from rewardsmith._environment import Environment
from rewardsmith.core.errors import InputError, excerpt
from rewardsmith.gym._tabular import TabularEnv
from rewardsmith.gym._terms import as_logged
from rewardsmith.importers.cells.estimate import UNEXPLORED
from rewardsmith.importers.environment import EnvironmentParts
from rewardsmith.importers.layers import layers_of
from rewardsmith.importers.samples.observing import Observer
from rewardsmith.importers.state_keys import StateKey
from rewardsmith.learning.values import optimal_values
from rewardsmith.mdp.floats.float_mdp import FloatMdp
from rewardsmith.mdp.graph.end_components import with_endless_policies_set_aside
from rewardsmith.rewards.reward import RewardClass
from rewardsmith.rewards.space import RewardSpace

_NORMALIZERS = (gymnasium.wrappers.NormalizeObservation, gymnasium.wrappers.vector.NormalizeObservation)


class Shaped(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Pay `env`'s own reward plus discount * V(s') - V(s), where V has the optimal values of `native` in a model.

    The model is an `Environment`, usually from `from_samples`, and the learner must use its `discount`. V is 0 after a
    step that terminates, and as usual after one that is only truncated. A cell that the samples never met has the value
    of the nearest that they did. Apply this before any wrapper that changes observations. `env` may also be one of
    Gymnasium's vector environments. `info["native_reward"]` is the unshaped reward.
    """

    def __new__(cls, env: Any = None, environment: Any = None) -> Any:
        return _ShapedVector(env, environment) if isinstance(env, VectorEnv) else super().__new__(cls)

    def __init__(self, env: gymnasium.Env[Any, Any], environment: Environment) -> None:
        if not isinstance(env, gymnasium.Env):
            raise InputError("env: expected one of Gymnasium's; in Stable-Baselines3, wrap each member of a VecEnv")
        gymnasium.utils.RecordConstructorArgs.__init__(self, environment=environment, _disable_deepcopy=True)
        gymnasium.Wrapper.__init__(self, env)
        self._potential = _Values(environment, layers_of(env))
        self.discount = float(environment.discount)
        self._resets_itself = any(isinstance(layer, gymnasium.wrappers.Autoreset) for layer in layers_of(env))
        self._is_over = False
        self._level = 0.0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Begin an episode."""
        observation, info = self.env.reset(seed=seed, options=options)
        self._level, self._is_over = self._potential(observation), False
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Pay the shaped reward. A step that only resets the environment is not shaped."""
        only_resets = self._resets_itself and self._is_over
        observation, native, terminated, truncated, info = self.env.step(action)
        before, self._level = self._level, 0.0 if terminated else self._potential(observation)
        self._is_over = terminated or truncated
        paid = native if only_resets else float(native) + self.discount * self._level - before
        return observation, paid, terminated, truncated, info | {"native_reward": as_logged(native)}


class _ShapedVector(VectorWrapper):
    """`Shaped` around a whole vector environment, in any of its modes of resetting."""

    def __init__(self, env: VectorEnv[Any, Any, Any], environment: Environment) -> None:
        super().__init__(env)
        self._potential = _Values(environment, [env])
        self.discount = float(environment.discount)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._levels = np.zeros(env.num_envs)
        self._only_reset = np.zeros(env.num_envs, dtype=bool)

    def _levels_of(self, observations: Any, has_ended: Any) -> Any:
        each = zip(iterate(self.observation_space, observations), has_ended)
        return np.array([0.0 if ends else self._potential(observation) for observation, ends in each])

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._only_reset &= ~np.asarray((options or {}).get("reset_mask", True))
        observations, info = self.env.reset(seed=seed, options=options)
        if not isinstance(info, dict):
            raise InputError("env: its infos are a list; apply this wrapper before `DictInfoToList`")
        self._levels = self._levels_of(observations, self._only_reset)
        return observations, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, native, terminated, truncated, info = self.env.step(actions)
        is_new = (terminated | truncated) & (self._mode == AutoresetMode.SAME_STEP)
        before, self._levels = self._levels, self._levels_of(observations, terminated & ~is_new)
        after = self._levels.copy()
        for k in np.flatnonzero(is_new):
            after[k] = 0.0 if terminated[k] else self._potential(info["final_obs"][k])
        paid = native + np.where(self._only_reset, 0.0, self.discount * after - before)
        self._only_reset = (terminated | truncated) & (self._mode == AutoresetMode.NEXT_STEP)
        extra = {"native_reward": native, "_native_reward": np.ones(self.num_envs, dtype=bool)}
        return observations, paid, terminated, truncated, info | extra


class _Values:
    """A function from an observation to its optimal value. With an estimate, one that it lacks gets the least."""

    def __init__(self, environment: Environment, layers: list[Any]) -> None:
        if not isinstance(environment, Environment):
            raise InputError(
                f"environment: expected an Environment, as `from_samples` gives, not {excerpt(environment)}"
            )
        if any(isinstance(layer, _NORMALIZERS) for layer in layers):
            raise InputError("env: `NormalizeObservation` keeps changing its scale; apply this wrapper before it")
        self._values = _native_values(environment)
        self._least = min(self._values.values())
        self._names = layers[0].states if isinstance(layers[0], TabularEnv) else None
        self._observer = Observer(_untested(environment._parts)) if environment.estimated and not self._names else None
        self._key = StateKey(layers, None)
        if np.allclose(list(self._values.values()), self._least, rtol=1e-9, atol=0):
            message = "every state of the model has the same value, so shaping by it guides nothing; see its `notes`"
            warnings.warn(message, stacklevel=3)

    def __call__(self, observation: Any) -> float:
        if self._observer is not None:
            return self._values.get(self._observer.state(observation), self._least)
        state = self._names[observation] if self._names else str(self._key(observation))
        if state not in self._values:
            raise InputError(f"environment: it has no state {excerpt(state)}; it must be a model of `env`")
        return self._values[state]


def _untested(parts: EnvironmentParts) -> EnvironmentParts:
    """Return an estimate without the tests of its labels, which shaping does not need and which may not pickle."""
    assert parts.estimate is not None
    return parts._replace(estimate=replace(parts.estimate, tests={}))


def _native_values(environment: Environment) -> dict[str, float]:
    """Return each state's optimal value. The model ends in an unexplored state, but that is no way out of any costs."""
    mdp = with_endless_policies_set_aside(environment._mdp)
    space, weights = RewardSpace([mdp], RewardClass()).locate(environment._vocabulary.reward("native", "environment"))
    pay = np.array(list(map(float, space.paid(0, weights))))
    floor = min(pay.min(initial=0), 0) * (1 / (1 - float(mdp.discount)) if mdp.discount < 1 else mdp.numbering.count)
    unexplored = np.zeros(mdp.numbering.count)
    unexplored[[mdp.numbering.index[state] for state in environment.labels.get(UNEXPLORED, ())]] = floor
    try:
        values = optimal_values(mdp, pay + mdp.derived(FloatMdp).ahead @ unexplored) + unexplored
    except FloatingPointError:
        raise InputError("environment.discount: its values are not finite, or beyond floats; lower it") from None
    return dict(zip(environment.states, values.tolist()))
