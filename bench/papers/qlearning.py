"""Tabular Q-learning, and its learning curves."""

import random
from collections.abc import Iterator, Sequence
from typing import Any

from rewardsmith.bench.running import Record, grouped, mean_interval, new_figure

_EPSILON = 0.2
_RATE = 0.1


def q_learning(env: Any, discount: float, episodes: int, steps: int, seed: int) -> Iterator[list[int]]:
    """The greedy action in each state after each episode. Ties are broken at random."""
    rng = random.Random(seed)
    values = [[0.0] * env.action_space.n for _ in range(env.observation_space.n)]

    def greedy(row: list[float]) -> int:
        most = max(row)
        return rng.choice([action for action, value in enumerate(row) if value == most])

    env.reset(seed=seed)
    for _ in range(episodes):
        state, _ = env.reset()
        for _ in range(steps):
            action = rng.randrange(env.action_space.n) if rng.random() < _EPSILON else greedy(values[state])
            following, reward, ended, cut, _ = env.step(action)
            target = reward + (0 if ended else discount * max(values[following]))
            values[state][action] += _RATE * (target - values[state][action])
            if ended or cut:
                break
            state = following
        yield list(map(greedy, values))


def curves(trained: Sequence[Record], measure: str, every: int = 1) -> list[Record]:
    """For each reward and episode, the mean of the runs' `scores`, and the half-width of its interval."""
    return [
        {"reward": label, "episode": at * every, measure: round(mean, 4), "half_width": round(half, 4)}
        for (label,), own in grouped(trained, "reward").items()
        for at, (mean, half) in enumerate(map(mean_interval, zip(*(each["scores"] for each in own))), 1)
    ]


def learning_figure(records: Sequence[Record], measure: str, title: str, runs: int) -> Any:
    figure = new_figure(7, 4)
    axes = figure.subplots()
    for (label,), own in grouped(records, "reward").items():
        episodes = [r["episode"] for r in own]
        axes.plot(episodes, [r[measure] for r in own], label=label)
        low, high = ([r[measure] + sign * r["half_width"] for r in own] for sign in (-1, 1))
        axes.fill_between(episodes, low, high, alpha=0.25)
    axes.set(xlabel="episode", ylabel=title, ylim=(-0.02, 1.02), title=f"Mean of {runs} runs, with 95% intervals")
    axes.legend(title="reward", loc="lower right", bbox_to_anchor=(1, 0.05))
    axes.grid(alpha=0.3)
    return figure
