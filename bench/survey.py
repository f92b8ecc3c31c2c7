"""Every ordinary job on every kind of world, to find the ones that are slow.

A cell passes if it is decided within the limit, from the problem's dict to the result's, with the planted verdict and a
checked proof. With real rewards an optimum must be exact, or proved to within one part in a million.
"""

import multiprocessing
import time
from collections.abc import Callable, Sequence
from fractions import Fraction
from importlib.util import find_spec
from multiprocessing.connection import Connection
from typing import Any

import rewardsmith
from rewardsmith.bench import goal_cells
from rewardsmith.bench.baselines.exact_solvers import peak_megabytes
from rewardsmith.bench.instances import workloads
from rewardsmith.bench.instances.planted import FROM_GYMNASIUM, WORLDS, World
from rewardsmith.bench.instances.workloads import Document
from rewardsmith.bench.running import Job, Record, Run, Summary, new_figure
from rewardsmith.core.tuning import Tuning, tuned

_TOLERANCE = Fraction(1, 10**6)
_GRACE_SECONDS = 2
_LIBRARIES = ["scipy.sparse.linalg", "scipy.sparse.csgraph", "scipy.optimize", "highspy", "flint"]


JOBS = [
    *(Job("design", "allowed", kind) for kind in ("states", "positive", "terms")),
    Job("design", "goal-only", "pairs"),
    Job("design", "range", "pairs"),
    *(Job("design", task, "states") for task in ("order", "tie", "cycle", "long-conflict", "paths")),
    Job("design", "conflict", "terms"),
    Job("audit", "allowed", "states"),
    *(Job("repair", "allowed", kind) for kind in ("states", "terms")),
    Job("margin", "literal", "pairs"),
    Job("margin", "order", "states"),
    *(Job(objective, "allowed", "states") for objective in ("action-gap", "sparse")),
    Job("repair", "allowed", "ints terms"),
    *(Job("design", "allowed", kind) for kind in ("ints states", "ints terms", "ints ternary pairs")),
    *(Job("design", "order", kind) for kind in ("ints states", "ints binary states")),
    Job("design", "paths", "ints ternary pairs"),
]


def cells(words: Sequence[str]) -> list[tuple[str, Job]]:
    """Those whose names hold each of the words. A word that begins with ~ must be absent."""
    worlds = [world for world in WORLDS if world not in FROM_GYMNASIUM or find_spec("gymnasium")]
    planted = [
        (world, job)
        for world in worlds
        for job in JOBS
        if job.task != "long-conflict" or world.startswith(("garnet", "dense"))
    ]
    return [
        (world, job)
        for world, job in [*planted, *goal_cells.CELLS]
        if all((word.removeprefix("~") in f"{world}: {job}") != word.startswith("~") for word in words)
    ]


def _part(world: str, job: Job) -> str:
    return "goals" if world.startswith(goal_cells.PREFIX) else "finite values" if job.is_finite else "real rewards"


def main(run: Run, only: Sequence[str], time_limit: float, without: Sequence[str] = ()) -> Summary:
    from tqdm import tqdm

    Tuning().without(*without)  # This refuses a misspelt name at once.
    if not (chosen := cells(only or ["maze 8", "allowed"] * run.quick)):
        raise rewardsmith.InputError(
            "--only: no cell's name holds all of these; one is 'maze 20: design order, states'"
        )
    records: list[Record] = []
    for world, job in tqdm(chosen, disable=None, leave=False):
        outcome, seconds, megabytes = _apart(world, job, run.seed, time_limit, without)
        found = {"outcome": outcome, "seconds": round(seconds, 3), "peak_mb": megabytes}
        records.append({"world": world, "job": str(job)} | found)
        run.save_table(records)
    parts = [_part(*cell) for cell in chosen]
    if of_policies := [record for record, part in zip(records, parts) if part != "goals"]:
        run.save_figure(_figure(of_policies, JOBS, time_limit))
    if of_goals := [record for record, part in zip(records, parts) if part == "goals"]:
        run.save_figure(_figure(of_goals, goal_cells.JOBS, time_limit), "-goals")
    misses = [record for record in records if record["outcome"] != "pass"]
    lines = [f"{each['world']}: {each['job']}: {each['outcome']} after {each['seconds']:.1f} s" for each in misses]
    for kind in dict.fromkeys(parts):
        own = [record["outcome"] for record, part in zip(records, parts) if part == kind]
        lines.append(f"With {kind}, {own.count('pass')} of {len(own)} pass.")
    return Summary(lines, [f"{each['world']}: {each['job']}" for each in misses if each["outcome"] == "wrong"])


def _apart(world: str, job: Job, seed: int, limit: float, without: Sequence[str]) -> tuple[str, float, int]:
    """Return a cell's outcome, seconds and peak MB. It has its own process, which is ended a little past the limit."""
    can_fork = "forkserver" in multiprocessing.get_all_start_methods()
    context: Any = multiprocessing.get_context("forkserver" if can_fork else "spawn")
    context.set_forkserver_preload(
        [*_LIBRARIES, __name__, "rewardsmith._solving.design", "rewardsmith.search.loop.float_lp"]
    )
    ours, theirs = context.Pipe()
    process = context.Process(target=_attempt, args=(world, job, seed, limit, without, theirs))
    process.start()
    theirs.close()
    try:
        ours.recv()
        found: tuple[str, float, int] = (
            ours.recv() if ours.poll(limit + _GRACE_SECONDS) else ("overran", limit + _GRACE_SECONDS, 0)
        )
    except EOFError:
        found = "crashed", 0.0, 0
    process.kill()
    process.join()
    return found


def posed(name: str, job: Job, seed: int) -> tuple[Document, Document, str | None]:
    """The problem, a reward to audit or repair, and the verdict if it is known."""
    world = World(name, seed)
    task, verdict = world.task(job.task)
    if job.is_finite and job.rewards != "ints terms":
        verdict = None  # The hidden reward need not lie among these values.
    guess: Document = {"of": "next_state", "table": world.goal}
    if "terms" in job.rewards:
        guess = {"weights": {"goal": 1, "step": 0}}
    return {"environment": world.environment, "task": task, "reward": world.rewards(job.rewards)}, guess, verdict


def answer(job: Job, document: Document, guess: Document, limit: float) -> Document:
    problem = rewardsmith.Problem.from_dict(document)
    options: dict[str, Any] = {"time_limit": limit, "tolerance": _TOLERANCE if job.optimizes else None}
    if job.verb == "audit":
        return rewardsmith.audit(problem, guess).to_dict() | {"status": "realizable", "proof": "checked"}
    if job.verb == "repair":
        return rewardsmith.repair(problem, guess, **options).to_dict()
    return rewardsmith.design(problem, objective=None if job.verb == "design" else job.verb, **options).to_dict()


def _prepared(name: str, job: Job, seed: int, limit: float) -> Callable[[], str | None]:
    document, guess, verdict = posed(name, job, seed)
    return lambda: _fault(job, answer(job, document, guess, limit), verdict)


def _attempt(name: str, job: Job, seed: int, limit: float, without: Sequence[str], pipe: Connection) -> None:
    work = (goal_cells.prepared if _part(name, job) == "goals" else _prepared)(name, job, seed, limit)
    rewardsmith.design(rewardsmith.Problem.from_dict(workloads.grid(6)))  # Loads the package.
    pipe.send(None)
    began = time.perf_counter()
    with tuned(*without):
        fault = work()
    seconds = time.perf_counter() - began
    pipe.send((fault or ("pass" if seconds <= limit else "late"), seconds, round(peak_megabytes() or 0)))


def _fault(job: Job, found: Document, verdict: str | None) -> str | None:
    if found["status"] == "unknown":
        return "unknown"
    if verdict not in (None, found["status"]):
        return "wrong"
    if found["proof"] != "checked":
        return "unproved"
    if job.optimizes and not found.get("optimal", True):
        value = Fraction(found["objective_value"])
        if "bound" not in found or abs(Fraction(found["bound"]) - value) > _TOLERANCE * value:
            return "not best"
    return None


def _figure(records: Sequence[Record], every_job: Sequence[Job], limit: float) -> Any:
    import numpy as np
    from matplotlib.colors import LogNorm

    worlds = list(dict.fromkeys(record["world"] for record in records))
    jobs = [str(job) for job in every_job if any(record["job"] == str(job) for record in records)]
    figure = new_figure(4.2 + 0.62 * len(worlds), 1.4 + 0.27 * len(jobs))
    axes = figure.subplots()
    seconds = np.full((len(jobs), len(worlds)), np.nan)
    for record in records:
        row, column = jobs.index(record["job"]), worlds.index(record["world"])
        style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 7}
        if record["outcome"] == "pass":
            seconds[row, column] = max(record["seconds"], 0.01)
            axes.text(
                column, row, f"{record['seconds']:.2f}", color="white" if record["seconds"] > 1 else "black", **style
            )
        else:
            axes.text(column, row, record["outcome"], color="#b2182b", fontweight="bold", **style)
    image = axes.imshow(seconds, cmap="Blues", norm=LogNorm(0.01, max(limit, 0.1)), aspect="auto")
    figure.colorbar(image, ax=axes, label="seconds to a checked answer", shrink=0.7)
    axes.set_xticks(
        range(len(worlds)), [world.removeprefix(goal_cells.PREFIX).replace(" ", "\n") for world in worlds], fontsize=8
    )
    axes.set_yticks(range(len(jobs)), jobs, fontsize=8)
    axes.xaxis.tick_top()
    return figure
