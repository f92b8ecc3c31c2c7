"""How soon designed rewards are learned, plain and shaped. The question is that of Sowerby, Zhou and Littman,
"Designing Rewards for Fast Learning"."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import rewardsmith
from rewardsmith import Curves, Environment, Goal, Problem, RewardClass
from rewardsmith.bench.baselines.plain_q_learning import PlainQLearning
from rewardsmith.bench.instances.goal_worlds import GoalWorld
from rewardsmith.bench.instances.office import TASKS, office
from rewardsmith.bench.running import Record, Run, Summary, timed_work

_RUNS, _STEPS = 20, 2_000_000
_QUICK = {"runs": 3, "steps": 30_000}
_DOOR_KEY = "MiniGrid-DoorKey-8x8-v0"
_FITTED_ON, _TRIED_ON = range(3), range(3, 8)  # Seeds of DoorKey's layouts.
# What a win, a fall and a step pay.
_KINDS = {
    "free steps": (1, -1, 0),
    "a win is 1 step": (1, -100, -1),
    "100": (100, -100, -1),
    "1,000": (1_000, -1_000, -1),
}


@cache
def _imported(name: str, seed: int | None = None, **options: Any) -> Environment:
    return Environment.from_gymnasium(name, 0.99, seed=seed, **options)


def _goal(*environments: Environment, avoid: str | None = None) -> Problem:
    features = {"win": "goal", "step": 1} | ({"fall": avoid} if avoid else {})
    return Problem(environments, Goal("goal", avoid), RewardClass("next_state", features))


def _random_lake(seed: int) -> Problem:
    from gymnasium.envs.toy_text.frozen_lake import generate_random_map

    return _goal(_imported("FrozenLake8x8-v1", desc=tuple(generate_random_map(8, 0.9, seed))), avoid="hole")


def _generated(name: str) -> Problem:
    world = GoalWorld(name, 0)
    return world.problem(world.task("best"), "three weights")


def _in_the_office(task: str) -> Problem:
    return Problem(
        office(), TASKS[task], RewardClass(features={"win": "success", "fall": "failure", "step": "pending"})
    )


# Each world, with the chance of success at which it counts as learned.
_SHAPED: Mapping[str, tuple[Callable[[], Problem], float]] = {
    "Lake 8x8": (lambda: _goal(_imported("FrozenLake8x8-v1"), avoid="hole"), 0.8),
    "Taxi": (lambda: _goal(_imported("Taxi-v4")), 0.95),
    **{f"DoorKey 8x8, layout {k}": (partial(lambda k: _goal(_imported(_DOOR_KEY, k)), k), 0.95) for k in _FITTED_ON},
}
_WEIGHED: Mapping[str, Callable[[], Problem]] = {
    "Taxi": _SHAPED["Taxi"][0],
    "rainy Taxi": lambda: _goal(_imported("Taxi-v4", is_rainy=True)),
    "CliffWalking": lambda: _goal(_imported("CliffWalking-v1")),
    "Lake 4x4": lambda: _goal(_imported("FrozenLake-v1"), avoid="hole"),
    **{f"random lake {seed}": partial(_random_lake, seed) for seed in (1, 2, 3)},
    "DoorKey 6x6": lambda: _goal(_imported("MiniGrid-DoorKey-6x6-v0", 0)),
    "LavaCrossing": lambda: _goal(_imported("MiniGrid-LavaCrossingS9N2-v0", 0), avoid="lava"),
    "FourRooms": lambda: _goal(_imported("MiniGrid-FourRooms-v0", 0)),
    **{name: partial(_generated, name) for name in ("floor 20", "garnet 300")},
    **{f"Office, {task}": partial(_in_the_office, task) for task in list(TASKS)[::2]},
}


def main(run: Run) -> Summary:
    options: dict[str, Any] = {"seed": run.seed} | (_QUICK if run.quick else {"runs": _RUNS, "steps": _STEPS})
    shaped, weighed = [], []
    for name in list(_SHAPED)[: 2 if run.quick else None]:
        make, target = _SHAPED[name]
        problem = make()
        rewards: dict[str, Any] = {"native": "native", "designed": rewardsmith.design(problem)}
        rewards |= {f"shaped by {by}": rewardsmith.design(problem, shaped=by) for by in ("labels", "values")}
        curves = rewardsmith.learn(problem, rewards, target=target, **options)
        shaped.append(_medians(name, curves))
        run.save_figure(curves.plot(), f"-{name.split()[0].lower()}")
    carried = [] if run.quick else _carried_over(options)
    for name in list(_WEIGHED)[: 2 if run.quick else None]:
        problem = _WEIGHED[name]()
        kinds = {kind: _weights(problem, *paid) for kind, paid in _KINDS.items()}
        weighed.append(_medians(name, rewardsmith.learn(problem, kinds, **options | {"steps": options["steps"] // 2})))
    run.save_table(shaped + carried, "-shaping")
    run.save_table(weighed, "-weights")
    return Summary(
        [
            f"Median steps to learn, over {options['runs']} runs:",
            *map(_line, shaped + carried),
            "The same by the kind of weights:",
            *map(_line, weighed),
            _pace(options["steps"] // 10),
        ]
    )


def _weights(problem: Problem, win: int, fall: int, step: int) -> dict[str, Any]:
    paid = {"win": win, "fall": fall, "step": step}
    return {"weights": {key: paid[key] for key in problem.reward.features or ()}}


def _carried_over(options: Mapping[str, Any]) -> list[Record]:
    """Fit weights of labels on some layouts of DoorKey, and train with them on others."""
    fitted = rewardsmith.design(_goal(*(_imported(_DOOR_KEY, seed) for seed in _FITTED_ON)), shaped="labels")
    rewards: dict[str, Any] = {"native": "native", "shaped by labels": fitted}
    return [
        _medians(
            f"DoorKey 8x8, unseen layout {k}", rewardsmith.learn(_goal(_imported(_DOOR_KEY, k)), rewards, **options)
        )
        for k in _TRIED_ON
    ]


def _medians(world: str, curves: Curves) -> Record:
    return {"world": world} | {key: own.median_steps or f"over {own.steps[-1]}" for key, own in curves.items()}


def _line(record: Record) -> str:
    (_, world), *cells = record.items()
    return f"  {world}: " + "; ".join(f"{key} {steps}" for key, steps in cells)


def _pace(steps: int) -> str:
    """Time `learn` on Taxi, with all its scoring, beside a plain loop that scores nothing."""
    problem = _SHAPED["Taxi"][0]()
    (taxi,) = problem.environments
    assert taxi.native_reward is not None
    plain = PlainQLearning(taxi, taxi.native_reward)
    _, ours = timed_work(lambda: rewardsmith.learn(problem, {"native": "native"}, runs=_RUNS, steps=steps))
    _, theirs = timed_work(lambda: [plain.run(steps, seed) for seed in range(_RUNS)])
    return f"{_RUNS} runs of {steps:,} steps on Taxi take {ours} s, and {theirs} s in a plain Python loop."
