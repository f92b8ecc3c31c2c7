"""One reward for many maps: which weights serve random lakes, what a design costs, and what carries over."""

from collections.abc import Sequence
from fractions import Fraction

import rewardsmith
from rewardsmith import Environment, Goal, Problem, RewardClass
from rewardsmith.bench.running import Record, Run, Summary, timed_work

FEATURES = RewardClass("next_state", {"win": "goal", "fall": "hole", "step": 1})
_LENIENT = Goal("goal", "hole", regret="0.05")
_FALLS = (0, -2, -5)
# For each kind of level: where the reward is designed, a larger size, and what to avoid.
_LEVELS = [
    ("MiniGrid-LavaCrossingS9N1-v0", "MiniGrid-LavaCrossingS11N5-v0", "lava"),
    ("MiniGrid-DoorKey-5x5-v0", "MiniGrid-DoorKey-6x6-v0", None),
]


def lakes(seeds: Sequence[int]) -> list[Environment]:
    """Return FrozenLakes of 8 by 8 squares, nine in ten of them frozen."""
    from gymnasium.envs.toy_text.frozen_lake import generate_random_map

    return [Environment.from_gymnasium("FrozenLake-v1", "0.99", desc=generate_random_map(8, 0.9, k)) for k in seeds]


def main(run: Run) -> Summary:
    count = 10 if run.quick else 100
    worlds = lakes(range(run.seed, run.seed + (1 if run.quick else 10) * count))
    records = [_regrets(worlds[:count], fall) for fall in _FALLS]
    records += [_designed(worlds[:count], _LENIENT), _designed(worlds[:count], Goal("goal", "hole"))]
    if not run.quick:
        records += [_designed(worlds, _LENIENT), *(_carried_over(*level, run.seed) for level in _LEVELS)]
    keys = dict.fromkeys(key for record in records for key in record)
    run.save_table([keys | record for record in records])
    run.save_figure(
        rewardsmith.plot_audit(Problem(worlds[:count], _LENIENT, FEATURES), {"weights": {"win": 1, "fall": -5}})
    )
    return Summary([", ".join(f"{key} {value}" for key, value in record.items()) for record in records], [])


def _weights(result: rewardsmith.Result) -> str:
    return " ".join(map(str, (result.reward.weights or {}).values())) if result.reward else str(result.status)


def _regrets(worlds: Sequence[Environment], fall: int) -> Record:
    problem = Problem(worlds, _LENIENT, FEATURES)
    found, seconds = timed_work(lambda: rewardsmith.audit(problem, {"weights": {"win": 1, "fall": fall}}))
    regrets = [(each.best_chance or 0) - (each.chance or 0) for each in found.environments or ()]
    return {
        "job": f"audit of {len(worlds)} lakes",
        "weights": f"1 {fall} 0",
        "best": regrets.count(0),
        "near": sum(regret <= Fraction(1, 20) for regret in regrets),
        "worst_regret": round(float(max(regrets)), 3),
        "seconds": seconds,
    }


def _designed(worlds: Sequence[Environment], goal: Goal) -> Record:
    problem = Problem(worlds, goal, FEATURES)
    result, seconds = timed_work(lambda: rewardsmith.design(problem, time_limit=120))
    job = f"design for {len(worlds)} lakes with regret {goal.regret or 0}"
    return {"job": job, "weights": _weights(result), "seconds": seconds}


def _carried_over(level: str, larger: str, avoid: str | None, seed: int) -> Record:
    """Design on 20 seeds, and audit on 100 others and on 20 of a larger size."""
    goal = Goal("goal", avoid, prefer="fastest")
    rewards = RewardClass("next_state", {"win": "goal", **({"fall": avoid} if avoid else {}), "step": 1})

    def family(name: str, count: int) -> Problem:
        return Problem([Environment.from_gymnasium(name, "0.99", seed=seed + k) for k in range(count)], goal, rewards)

    result = rewardsmith.design(family(level, 120), holdout=100)
    served = sum(each.realizes for each in rewardsmith.audit(family(larger, 20), result).environments or ())
    passed = (result.holdout or {})["passed"]
    return {"job": level, "weights": _weights(result), "other_seeds": f"{passed} of 100", "larger": f"{served} of 20"}
