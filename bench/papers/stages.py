"""Goals in stages, in the Office world: what a reward for success attains, what needs memory, and what is learned."""

from fractions import Fraction
from statistics import median
from typing import Any

import rewardsmith
from rewardsmith import Environment, Problem, RewardClass
from rewardsmith.bench.instances.office import TASKS, office
from rewardsmith.bench.papers.qlearning import q_learning
from rewardsmith.bench.running import Record, Run, Summary, timed_work

_SLIP = Fraction(1, 20)
_TERMS = RewardClass(features={"win": "success", "lose": "failure", "wait": "pending"})
_SUCCESS_ONLY = {"weights": {"win": 1}}
_MARKOV = RewardClass("state_action")
_SECONDS = 10  # For each design.
_LEARNED = "coffee, then the office"
_EPISODES, _STEPS = 5_000, 100  # Of Q-learning: the most episodes, and the steps of each.


def main(run: Run) -> Summary:
    tasks = list(TASKS)[:: 3 if run.quick else 1]
    records = [_cell(task, slip) for slip in (Fraction(0), _SLIP) for task in tasks]
    run.save_table(records)
    lines = [", ".join(f"{key} {value}" for key, value in record.items()) for record in records]
    run.save_figure(rewardsmith.plot_audit(Problem(office(_SLIP), TASKS[_LEARNED], _TERMS), _SUCCESS_ONLY))
    problem = Problem(office(), TASKS[_LEARNED], _TERMS)
    machine = rewardsmith.design(problem, memory=True)
    seeds = range(run.seed, run.seed + (1 if run.quick else 20))
    steps = [steps_to_learn(problem.environments[0], machine, seed) for seed in seeds]
    learned = sorted(each for each in steps if each is not None)
    lines.append(f"Q-learning learns '{_LEARNED}' in {len(learned)} of {len(steps)} runs.")
    if learned:
        lines.append(
            f"That takes from {learned[0]:,} to {learned[-1]:,} steps, with a median of {median(learned):,.0f}."
        )
    return Summary(lines, [])


def _cell(task: str, slip: Fraction) -> Record:
    """Audit a reward of 1 for success, design weights for the goal's terms, and design a Markov table."""
    world, goal = office(slip), TASKS[task]
    found, auditing = timed_work(lambda: rewardsmith.audit(Problem(world, goal, _TERMS), _SUCCESS_ONLY, tolerance=1e-6))
    terms, designing = timed_work(lambda: rewardsmith.design(Problem(world, goal, _TERMS), time_limit=_SECONDS))
    table, tabling = timed_work(lambda: rewardsmith.design(Problem(world, goal, _MARKOV), time_limit=_SECONDS))
    weights = " ".join(map(str, (terms.reward.weights or {}).values())) if terms.reward else terms.status
    return {
        "task": task,
        "slip": str(slip),
        "chance": round(float(found.chance or 0), 4),
        "fastest_steps": round(found.fastest_steps or 0, 1),
        "audit_seconds": auditing,
        "weights": weights,
        "design_seconds": designing,
        "markov_table": str(table.status),
        "table_seconds": tabling,
    }


def steps_to_learn(world: Environment, machine: rewardsmith.Result, seed: int) -> int | None:
    """Return the steps of Q-learning, through the wrapper, until its greedy policy is first paid for success."""
    from rewardsmith.gym import DesignedReward, TabularEnv

    training, trial = (DesignedReward(TabularEnv(world), machine, flat=True) for _ in range(2))
    for episode, policy in enumerate(q_learning(training, float(world.discount), _EPISODES, _STEPS, seed), 1):
        if _succeeds(trial, policy):
            return episode * _STEPS
    return None


def _succeeds(env: Any, policy: list[int]) -> bool:
    state, _ = env.reset(seed=0)
    for _ in range(_STEPS):
        state, paid, *_ = env.step(policy[state])
        if paid:
            return bool(paid > 0)
    return False
