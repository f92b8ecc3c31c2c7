"""Figure 4 of Abel et al.: Q-learning on the Russell-Norvig grid, under the usual reward and under designed ones."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import rewardsmith
from rewardsmith import Environment, Problem, Reward, Soap
from rewardsmith.bench.instances.workloads import MOVES
from rewardsmith.bench.papers import farming
from rewardsmith.bench.papers.qlearning import curves, learning_figure, q_learning
from rewardsmith.bench.running import Record, Run, Summary
from rewardsmith.gym import DesignedReward, TabularEnv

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


def _train(label: str, reward: Mapping[str, Any], episodes: int, seed: int) -> list[Record]:
    environment = grid_problem().environments[0]
    states = environment.states
    actions = environment.actions
    policies = q_learning(DesignedReward(TabularEnv(environment), reward), _DISCOUNT, episodes, _STEPS, seed)
    matches = [policy_match(environment, {s: actions[a] for s, a in zip(states, greedy)}) for greedy in policies]
    return [{"reward": label, "scores": matches}]


def main(run: Run) -> Summary:
    problem = grid_problem()
    runs, episodes = (4, 40) if run.quick else (50, 250)
    rewards = {
        "designed": rewardsmith.design(problem, objective="margin").reward,
        "action gap": rewardsmith.design(problem, objective="action-gap").reward,
        "+1 and -1": problem.environments[0].native_reward,
    }
    jobs = [(k, r.to_dict(), episodes, 1000 * run.seed + i) for k, r in rewards.items() if r for i in range(runs)]
    trained, failures = run.sweep(_train, jobs)
    records = curves(trained, "match")
    run.save_table(records)
    run.save_figure(learning_figure(records, "match", "policy match", runs))
    run.save_figure(rewardsmith.plot(problem, rewards["designed"] or {}), "-reward")
    last = (f"  {r['reward']}: {r['match']:.3f} +- {r['half_width']:.3f}" for r in records if r["episode"] == episodes)
    loops = farming.main(run)
    lines = [f"Policy match after {episodes} episodes, over {runs} runs:", *last, *loops.lines]
    return Summary(lines, [*failures, *loops.failures])
