"""Goals in stages, in the Office world: what a reward for success attains, what needs memory, and what is learned."""

from fractions import Fraction

import rewardsmith
from rewardsmith import Problem, RewardClass
from rewardsmith.bench.instances.office import TASKS, office
from rewardsmith.bench.running import Record, Run, Summary, timed_work

_SLIP = Fraction(1, 20)
_TERMS = RewardClass(features={"win": "success", "lose": "failure", "wait": "pending"})
_SUCCESS_ONLY = {"weights": {"win": 1}}
_MARKOV = RewardClass("state_action")
_SECONDS = 10  # For each design.
_LEARNED = "coffee, then the office"


def main(run: Run) -> Summary:
    tasks = list(TASKS)[:: 3 if run.quick else 1]
    records = [_cell(task, slip) for slip in (Fraction(0), _SLIP) for task in tasks]
    run.save_table(records)
    lines = [", ".join(f"{key} {value}" for key, value in record.items()) for record in records]
    run.save_figure(rewardsmith.plot_audit(Problem(office(_SLIP), TASKS[_LEARNED], _TERMS), _SUCCESS_ONLY))
    problem = Problem(office(), TASKS[_LEARNED], _TERMS)
    machine = rewardsmith.design(problem, memory=True)
    rewards = {"machine": machine, "shaped by stages": rewardsmith.design(problem, memory=True, shaped="labels")}
    lines += str(rewardsmith.learn(problem, rewards, runs=2 if run.quick else 20, seed=run.seed)).splitlines()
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
