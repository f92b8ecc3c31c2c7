"""Figure 4 of Abel et al.: Q-learning on the Russell-Norvig grid, under the usual reward and under designed ones."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import rewardsmith
from rewardsmith import Environment, Problem, Reward, Soap
from rewardsmith.bench.instances.workloads import MOVES
from rewardsmith.bench.papers import farming, fast_learning
from rewardsmith.bench.running import Run, Summary, curve_records

_GOAL = (4, 3)
_FIRE = (4, 2)
_WALL = (2, 2)
_SLIP = Fraction(35, 100)
_DISCOUNT = 0.95
_STEPS = 10

# Beside the fire both face away from it, so that no slip can lead in. They differ in the way round the wall.
_CAUTIOUS = {"1,2": "up", "1,3": "right", "2,3": "right", "3,3": "right", "3,2": "left", "4,1": "down"}
_CAUTIOUS |= {"2,1": "right", "3,1": "up"}
POLICIES = {"over": _CAUTIOUS | {"1,1": "up"}, "under": _CAUTIOUS | {"1,1": "right"}}


def grid_problem() -> Problem:
    cells = {(x, y): f"{x},{y}" for x in range(1, 5) for y in range(1, 4) if (x, y) != _WALL}

    def row(x: int, y: int, dx: int, dy: int) -> dict[str, Fraction]:
        chances: dict[str, Fraction] = {}
        for (mx, my), chance in (((dx, dy), 1 - _SLIP), ((dy, dx), _SLIP / 2), ((-dy, -dx), _SLIP / 2)):
            target = cells.get((x + mx, y + my), cells[x, y])
            chances[target] = chances.get(target, Fraction(0)) + chance
        return chances

    transitions = {
        name: {} if cell in (_GOAL, _FIRE) else {action: row(*cell, *move) for action, move in MOVES.items()}
        for cell, name in cells.items()
    }
    usual = Reward("next_state", {cells[_GOAL]: 1, cells[_FIRE]: -1})
    layout = {name: (x, -y) for (x, y), name in cells.items()}
    return Problem(Environment(transitions, "1,1", _DISCOUNT, layout=layout, native_reward=usual), Soap(POLICIES))


def policy_match(environment: Environment, policy: Mapping[str, str]) -> float:
    """Of the states that the policy can reach, the share where it agrees with the nearest good policy."""
    reached = list(environment.start)
    for state in reached:
        onward = environment.transitions[state][policy[state]]
        reached += [target for target in onward if target not in reached and environment.transitions[target]]
    return max(sum(policy[state] == good[state] for state in reached) for good in POLICIES.values()) / len(reached)


def main(run: Run) -> Summary:
    problem = grid_problem()
    runs, steps = (4, 400) if run.quick else (50, 2_500)
    rewards: dict[str, Any] = {
        "+1 and -1": "native",
        "designed": rewardsmith.design(problem, objective="margin"),
        "action gap": rewardsmith.design(problem, objective="action-gap"),
    }
    match = partial(policy_match, problem.environments[0])
    curves = rewardsmith.learn(
        problem, rewards, steps=steps, runs=runs, seed=run.seed, epsilon=0.2, episode_steps=_STEPS, score=match
    )
    run.save_table(records := curve_records(curves, "match"))
    run.save_figure(replace(curves, score="policy match").plot())
    run.save_figure(rewardsmith.plot(problem, rewards["designed"]), "-reward")
    last = (f"  {r['reward']}: {r['match']:.3f} +- {r['half_width']:.3f}" for r in records if r["steps"] == steps)
    others = [line for part in (farming, fast_learning) for line in part.main(run).lines]
    return Summary([f"Policy match after {steps:,} steps, over {runs} runs:", *last, *others])
