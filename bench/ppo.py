"""PPO on continuous worlds, with their own rewards and with those shaped by an estimate. `make ppo` runs this.

The native reward is given the steps that sampling took as well. Each run samples and trains from its own seed.
"""

import sys
from functools import partial
from statistics import median
from typing import Any

import gymnasium
import numpy as np

from rewardsmith import Environment
from rewardsmith.gym import Shaped

_WORLDS: dict[str, dict[str, Any]] = {
    "MountainCar-v0": {"bins": 30},
    "MountainCarContinuous-v0": {"bins": 30, "actions": [-1, 0, 1]},
    "Acrobot-v1": {"bins": 4, "samples": 10},
}
_STEPS, _RUNS, _EPISODES, _DISCOUNT = 60_000, 5, 20, 0.99


def _made(name: str, model: Environment | None) -> gymnasium.Env[Any, Any]:
    env = gymnasium.make(name)
    env = env if model is None else Shaped(env, model)
    return gymnasium.wrappers.RescaleObservation(env, np.float32(-1), np.float32(1))


def _arrivals(name: str, model: Environment | None, steps: int, seed: int) -> int:
    """Train, and return in how many episodes the greedy policy reaches the end before the time limit."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    envs = make_vec_env(partial(_made, name, model), n_envs=8, seed=seed)
    agent = PPO("MlpPolicy", envs, n_steps=256, batch_size=256, gamma=_DISCOUNT, seed=seed).learn(steps)
    trial = _made(name, None)
    arrivals = 0
    for episode in range(_EPISODES):
        observation, _ = trial.reset(seed=1_000 + episode)
        terminated = truncated = False
        while not (terminated or truncated):
            observation, _, terminated, truncated, _ = trial.step(agent.predict(observation, deterministic=True)[0])
        arrivals += bool(terminated)
    return arrivals


def main(names: list[str]) -> None:
    for name in names or _WORLDS:
        shaped, native, sampled = [], [], []
        for seed in range(_RUNS):
            model = Environment.from_samples(name, _DISCOUNT, seed=seed, **_WORLDS[name])
            assert model.coverage is not None
            sampled.append(model.coverage.steps)
            shaped.append(_arrivals(name, model, _STEPS, seed))
            native.append(_arrivals(name, None, _STEPS + sampled[-1], seed))
        print(f"{name}: sampling took {min(sampled):,} to {max(sampled):,} steps. Of {_EPISODES} episodes,")
        for reward, counts in (("shaped", shaped), ("native", native)):
            print(f"  {reward}: {', '.join(map(str, counts))} (median {median(counts)})", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
