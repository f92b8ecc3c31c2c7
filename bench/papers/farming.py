"""Q-learning on a reward with a loop that can be farmed, and on its repairs with and without `loops: lose`."""

from itertools import product

import rewardsmith
from rewardsmith import Environment, Goal, Problem, Reward, RewardClass
from rewardsmith.bench.instances.workloads import MOVES
from rewardsmith.bench.running import Run, Summary, curve_records

_SIDE = 6
_DISCOUNT = 0.95
_STEPS = 60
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


def main(run: Run) -> Summary:
    runs, steps = (4, 2_000) if run.quick else (20, 30_000)
    given = Reward(weights=_GIVEN["weights"])
    rewards = {
        "as given": given,
        "repaired": rewardsmith.repair(coin_problem(), given).reward or given,
        "repaired, loops lose": rewardsmith.repair(coin_problem("lose"), given).reward or given,
        "the same, margin 1/2": rewardsmith.repair(coin_problem("lose"), given, margin="1/2").reward or given,
    }
    curves = rewardsmith.learn(
        coin_problem(), rewards, steps=steps, runs=runs, seed=run.seed, epsilon=0.2, episode_steps=_STEPS
    )
    run.save_table(curve_records(curves, "arrives"), "-loops")
    run.save_figure(curves.plot(), "-loops")
    run.save_figure(rewardsmith.plot_audit(coin_problem(), given), "-loops-audit")
    lines = [f"Greedy policies that reach the goal after {steps:,} steps, of {runs}:"]
    for key, curve in curves.items():
        weights = ", ".join(f"{k} {float(w):g}" for k, w in (rewards[key].weights or {}).items())
        lines.append(f"  {key} ({weights}): {round(sum(scores[-1] for scores in curve.scores))}")
    return Summary(lines)
