"""The survey's cells for goals: every job on a goal, on every kind of world, from arrays to the checked result."""

from collections.abc import Callable

import rewardsmith
from rewardsmith.bench.instances.goal_worlds import CLASSES, HASTY, GoalWorld
from rewardsmith.bench.running import Job

JOBS = [
    *(Job("audit", task, "three weights") for task in ("best", "fastest", "within")),
    *(Job("design", "chance", rewards) for rewards in CLASSES),
    Job("design", "within", "three weights"),
    *(Job("design", "best", rewards) for rewards in ("three weights", "pairs")),
    *(Job(verb, "chance", "three weights") for verb in ("repair", "ranges", "sweep")),
]
_WORLDS = ["lake 10", "lake 32", "lake 100", "floor 32", "floor 100", "garnet 100", "garnet 1000", "garnet 10000"]
_LARGEST = ["lake 316", "garnet 100000"]  # These get only an audit and a design.
PREFIX = "goal "
CELLS = [
    *((PREFIX + world, job) for world in _WORLDS for job in JOBS),
    *((PREFIX + world, job) for world in _LARGEST for job in (JOBS[0], JOBS[3])),
]


def prepared(name: str, job: Job, seed: int, limit: float) -> Callable[[], str | None]:
    """Make the world, and return the work to time. That returns what went wrong, or None."""
    world = GoalWorld(name.removeprefix(PREFIX), seed)
    goal = world.task(job.task)

    def work() -> str | None:
        try:
            return _fault(job, world.problem(goal, job.rewards), limit)
        except TimeoutError:
            return "unknown"

    return work


def _fault(job: Job, problem: rewardsmith.Problem, limit: float) -> str | None:
    if job.verb == "audit":
        str(rewardsmith.audit(problem, HASTY, time_limit=limit))
        return None
    if job.verb == "sweep":
        str(rewardsmith.sweep(problem, HASTY, {"fall": range(-9, 1)}, time_limit=limit))
        return None
    if job.verb == "repair":
        result = rewardsmith.repair(problem, HASTY, time_limit=limit)
    else:
        result = rewardsmith.design(problem, time_limit=limit, ranges=job.verb == "ranges")
    if result.status == "unknown":
        return "unknown"
    if job.task != "best" and result.status != "realizable":
        return "wrong"
    if result.proof != "checked":
        return "unproved"
    return "no ranges" if job.verb == "ranges" and not result.ranges else None
