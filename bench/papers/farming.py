"""Q-learning on a reward with a loop that can be farmed, and on its repairs with and without `loops: lose`."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

import rewardsmith
from rewardsmith import Environment, Goal, Problem, RewardClass
from rewardsmith.bench.instances.workloads import MOVES
from rewardsmith.bench.papers.qlearning import curves, learning_figure, q_learning
from rewardsmith.bench.running import Record, Run, Summary
from rewardsmith.gym import DesignedReward, TabularEnv

_SIDE = 6
_DISCOUNT = 0.95
_STEPS = 60
_EVERY = 10  # Episodes between two looks at the greedy policy.
_GIVEN = {"weights": {"win": 10, "coin": 2, "step": 0}}


def coin_problem(loops: str | None = None) -> Problem:
    """An open room with the goal in the far corner. A coin near the start pays each time that it is entered."""
    cells = {(x, y): f"{x},{y}" for x, y in product(range(_SIDE), repeat=2)}
    goal = cells[_SIDE - 1, _SIDE - 1]
    transitions = {
        name: {action: cells.get((x + dx, y + dy), name) for action, (dx, dy) in MOVES.items() if name != goal}
        for (x, y), name in cells.items()
    }
    layout = {name: cell for cell, name in cells.items()}
    room = Environment(transitions, "0,0", _DISCOUNT, layout=layout, labels={"goal": [goal], "coin": ["1,1"]})
    return Problem(
        room, Goal("goal"), RewardClass("next_state", {"win": "goal", "coin": "coin", "step": 1}, loops=loops)
    )


def _arrives(room: Environment, greedy: Sequence[int]) -> bool:
    policy = {state: room.actions[action] for state, action in zip(room.states, greedy)}
    (state,) = room.start
    for _ in range(_STEPS):
        (state,) = room.transitions[state].get(policy[state], [state])
    return state in room.labels["goal"]


def _train(label: str, reward: Mapping[str, Any], episodes: int, seed: int) -> list[Record]:
    room = coin_problem().environments[0]
    policies = enumerate(q_learning(DesignedReward(TabularEnv(room), reward), _DISCOUNT, episodes, _STEPS, seed), 1)
    return [{"reward": label, "scores": [int(_arrives(room, greedy)) for at, greedy in policies if at % _EVERY == 0]}]


def main(run: Run) -> Summary:
    runs, episodes = (4, 40) if run.quick else (20, 500)
    given = coin_problem()._space.reward([Fraction(weight) for weight in _GIVEN["weights"].values()])
    rewards = {
        "as given": given,
        "repaired": rewardsmith.repair(coin_problem(), _GIVEN).reward or given,
        "repaired, loops lose": rewardsmith.repair(coin_problem("lose"), _GIVEN).reward or given,
        "the same, margin 1/2": rewardsmith.repair(coin_problem("lose"), _GIVEN, margin="1/2").reward or given,
    }
    jobs = [
        (key, reward.to_dict(), episodes, 1000 * run.seed + i) for key, reward in rewards.items() for i in range(runs)
    ]
    trained, failures = run.sweep(_train, jobs)
    records = curves(trained, "arrives", _EVERY)
    run.save_table(records, "-loops")
    run.save_figure(learning_figure(records, "arrives", "greedy policies that reach the goal", runs), "-loops")
    run.save_figure(rewardsmith.plot_audit(coin_problem(), given), "-loops-audit")
    lines = [f"Greedy policies that reach the goal after {episodes} episodes, of {runs}:"]
    for record in (each for each in records if each["episode"] == episodes):
        weights = ", ".join(f"{k} {float(w):g}" for k, w in (rewards[record["reward"]].weights or {}).items())
        lines.append(f"  {record['reward']} ({weights}): {round(record['arrives'] * runs)}")
    return Summary(lines, failures)
