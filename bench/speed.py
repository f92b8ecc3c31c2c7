"""rewardsmith beside the float recipe and other exact solvers.

Our time runs from the problem's dict to the checked result. Ours and the recipe's runs alternate in one process
after a warm-up, and the median counts. Peak memory comes from a run alone in a fresh process.
"""

import gc
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from statistics import median_low
from typing import Any, NamedTuple

import rewardsmith
from rewardsmith._jobs import Failure, run_batch
from rewardsmith.bench.baselines import exact_solvers as peers
from rewardsmith.bench.baselines import float_lp as recipe
from rewardsmith.bench.baselines.exact_solvers import Timing
from rewardsmith.bench.baselines.float_goal import float_audit
from rewardsmith.bench.instances import workloads
from rewardsmith.bench.instances.goal_worlds import HASTY, GoalWorld
from rewardsmith.bench.running import Record, Run, Summary, grouped, new_figure
from rewardsmith.core.tuning import Tuning, tuned

OURS = "rewardsmith"
RECIPE = "float recipe"
SWEEPS = "value iteration"
SCRIPT = "SciPy script"
_REPEATS = 5
_ENOUGH_SECONDS = 15


def _design(documents: Sequence[Any]) -> list[str]:
    return [str(rewardsmith.design(rewardsmith.Problem.from_dict(document)).status) for document in documents]


def _recipe(documents: Sequence[Any]) -> list[str]:
    return ["realizable" if recipe.realizable(document) else "unrealizable" for document in documents]


def _among(document: Any, values: Sequence[int]) -> Any:
    return document | {"reward": document["reward"] | {"values": list(values)}}


def _unsatisfiable(seed: int) -> rewardsmith.Formula:
    """At 4.5 clauses a variable, nearly every random formula is."""
    rng = random.Random(seed)
    return rewardsmith.Formula([[v * rng.choice((1, -1)) for v in rng.sample(range(1, 201), 3)] for _ in range(900)])


def _reduced(formula: rewardsmith.Formula, prove: bool) -> list[str]:
    return [str(rewardsmith.design(rewardsmith.reduce(formula).problem, prove=prove).status)]


def _load(environment: Any) -> list[str]:
    return [f"{len(rewardsmith.Problem.from_dict({'environment': environment}).environments[0].states)} states"]


def _from_arrays(world: workloads.ArrayWorld) -> rewardsmith.Problem:
    environment = rewardsmith.Environment.from_arrays(world.chances, 0, 0.9)
    return rewardsmith.Problem(environment, rewardsmith.Soap(allowed=world.allowed))


def _audit_arrays(world: workloads.ArrayWorld) -> list[str]:
    return ["realizes" if rewardsmith.audit(_from_arrays(world), world.rewards).realizes else "fails"]


def _design_arrays(world: workloads.ArrayWorld) -> list[str]:
    result = rewardsmith.design(problem := _from_arrays(world))
    return [f"{result.status}, shape {rewardsmith.to_numpy(problem, result).shape}"]


def _audit_goal(world: GoalWorld) -> list[str]:
    found = rewardsmith.audit(world.problem(world.task("best"), "three weights"), HASTY, tolerance="1e-6")
    return [f"chance {float(found.chance or 0):.3f} of {float(found.best_chance or 0):.3f}"]


def _audit_in_floats(world: GoalWorld) -> list[str]:
    least, best = float_audit(world, *map(float, HASTY["weights"].values()))
    return [f"chance {abs(least):.3f} of {best:.3f}"]


def _sweeps(world: workloads.ArrayWorld) -> list[str]:
    workloads.value_iteration(world.chances, world.rewards)
    return ["250 sweeps"]


def _fit(logs: Sequence[Any]) -> list[str]:
    return [str(rewardsmith.fit(*logs).status)]


def _fit_dropping(logs: Sequence[Any]) -> list[str]:
    steps, preferences = logs
    return [f"{len(rewardsmith.fit(steps, preferences, drop_conflicts=True, time_limit=5).dropped or ())} dropped"]


def _unproved(document: Any) -> list[str]:
    return [str(rewardsmith.design(rewardsmith.Problem.from_dict(document), time_limit=20, prove=False).status)]


def _plan(document: Any) -> list[str]:
    found = rewardsmith.aggregate(rewardsmith.Objectives.from_dict(document))
    return [f"{len(found.plan.prefix)} early steps{', inexact' if found.error else ''}"]


def _command(arguments: Sequence[str]) -> list[str]:
    done = subprocess.run([sys.executable, "-m", "rewardsmith", *arguments], capture_output=True, check=False)
    return [f"exit {done.returncode}"]


class _Case(NamedTuple):
    make: Callable[[int], Any]
    ours: Callable[[Any], list[str]] = _design
    rival: Callable[[Any], list[str]] | None = None
    rival_name: str = RECIPE
    peers: bool = False


def _one(make: Callable[..., Any], *sizes: int, **options: Any) -> Callable[[int], Any]:
    return lambda seed: [make(*sizes, seed=seed, **options)]


_QUICK = {
    "grid 8": _Case(_one(workloads.grid, 8), rival=_recipe),
    "order-conflict 8 24": _Case(_one(workloads.order_conflict, 8, 24), rival=_recipe, peers=True),
}
_FULL = {
    "grid 20": _Case(_one(workloads.grid, 20), rival=_recipe, peers=True),
    "grid-sa 20": _Case(_one(workloads.grid_sa, 20), rival=_recipe),
    "corridor 400": _Case(lambda _: [workloads.corridor(400)], rival=_recipe),
    "paths 20 10000": _Case(_one(workloads.paths, 20, 10_000), rival=_recipe),
    "order 60 40": _Case(_one(workloads.order, 60, 40), rival=_recipe, peers=True),
    "order 200 100": _Case(_one(workloads.order, 200, 100), rival=_recipe, peers=True),
    "order-conflict 30 90": _Case(_one(workloads.order_conflict, 30, 90), rival=_recipe, peers=True),
    "order-conflict 60 180": _Case(_one(workloads.order_conflict, 60, 180), rival=_recipe, peers=True),
    "order-conflict 100 300": _Case(_one(workloads.order_conflict, 100, 300), rival=_recipe),
    "1000 small SOAPs, equal": _Case(lambda seed: workloads.small_soaps(1000, seed), rival=_recipe),
    "1000 small SOAPs, range": _Case(lambda seed: workloads.small_soaps(1000, seed, "range"), rival=_recipe),
    **{f"grid {side}": _Case(_one(workloads.grid, side)) for side in (32, 100)},
    **{f"load dense {size}": _Case(partial(workloads.dense, size), _load) for size in (100, 300)},
    "arrays 1000, audit": _Case(partial(workloads.slippery_grid, 1000), _audit_arrays, _sweeps, SWEEPS),
    "arrays 1000, design": _Case(partial(workloads.slippery_grid, 1000), _design_arrays),
    **{f"grid-sa {side}": _Case(_one(workloads.grid_sa, side)) for side in (32, 100, 316)},
    "binary order 30 40": _Case(lambda seed: [_among(workloads.order(30, 40, seed), [0, 1])]),
    "unsatisfiable 200, no proof": _Case(_unsatisfiable, partial(_reduced, prove=False)),
    "unsatisfiable 200, proof": _Case(_unsatisfiable, partial(_reduced, prove=True)),
    "rainy Taxi, state_action": _Case(lambda _: [workloads.rainy_taxi("state_action")]),
    "rainy Taxi, next_state": _Case(lambda _: [workloads.rainy_taxi("next_state")]),
    "range 200 10, state_action": _Case(_one(workloads.best_policies, 200, 10)),
    "range 200 10, state": _Case(_one(workloads.best_policies, 200, 10, of="state")),
    "fit 10000 100 20 100000": _Case(lambda seed: workloads.logs(10_000, 100, 20, 100_000, seed), _fit),
    "noisy fit 2000": _Case(partial(workloads.noisy_logs, 2_000), _fit_dropping),
    "near tie 100": _Case(partial(workloads.near_tie, 100), _audit_arrays),
    "binary tie": _Case(lambda _: workloads.binary_tie(), _unproved),
    **{
        f"goal {name}": _Case(partial(GoalWorld, name), _audit_goal, _audit_in_floats, SCRIPT)
        for name in ("lake 32", "lake 100", "lake 316", "garnet 1000", "garnet 10000", "garnet 100000")
    },
    "aggregate 500": _Case(lambda seed: workloads.objectives(500, seed), _plan),
    "process --help": _Case(lambda _: ["--help"], _command),
    "process design xor": _Case(lambda _: ["design", str(files("rewardsmith.examples") / "xor.yaml")], _command),
}
_CASES = _QUICK | _FULL


def main(run: Run, only: Sequence[str], time_limit: float, without: Sequence[str] = ()) -> Summary:
    from tqdm import tqdm

    Tuning().without(*without)  # This refuses a misspelt name at once.
    repeats = 1 if run.quick else _REPEATS
    names = [name for name in _CASES if name.startswith(tuple(only))] if only else list(_QUICK if run.quick else _FULL)
    if not names:
        raise rewardsmith.InputError(f"--only: no problem's name begins so; they are {', '.join(_FULL)}")
    records: list[Record] = []
    failures = []
    for name in tqdm(
        [name for name in names if "Taxi" not in name or find_spec("gymnasium")], disable=None, leave=False
    ):
        if isinstance(found := _apart(_compare, name, run.seed, time_limit, repeats, without), Failure):
            failures.append(f"{name}: {found.reason}")
            continue
        for record in found:
            if record["solver"] in (OURS, RECIPE, SWEEPS) and _CASES[name].ours is not _command and not run.quick:
                peak = _apart(_peak, name, run.seed, record["solver"])
                record["peak_mb"] = None if isinstance(peak, Failure) else peak
        records += found
        run.save_table(records)
    if records:
        run.save_figure(_figure(records))
    return Summary(_lines(records), failures)


def _apart(function: Callable[..., Any], *arguments: Any) -> Any:
    return run_batch(function, {"job": arguments}, None, 1, None)["job"]


def _peak(name: str, seed: int, solver: str) -> int | None:
    case = _CASES[name]
    (case.ours if solver == OURS else case.rival or _recipe)(case.make(seed))
    return round(peak) if (peak := peers.peak_megabytes()) else None


def _compare(name: str, seed: int, limit: float, repeats: int, without: Sequence[str]) -> list[Record]:
    case = _CASES[name]
    verdicts: dict[str, list[str]] = {}
    given = case.make(seed)

    def timed(solver: str, solve: Callable[[Any], list[str]]) -> Timing:
        gc.collect()
        began = time.perf_counter()
        with tuned(*without):
            verdicts[solver] = solve(given)
        return Timing(time.perf_counter() - began, "")

    _recipe(warm_up := [workloads.grid(7), workloads.grid(16), workloads.order_conflict(4, 9)]), _design(warm_up)
    with tempfile.TemporaryDirectory() as folder:
        contenders: dict[str, Callable[[], Timing]] = {OURS: lambda: timed(OURS, case.ours)}
        if case.rival is not None:
            contenders[case.rival_name] = partial(timed, case.rival_name, case.rival)
        if case.peers and (found := peers.installed()):
            peers.write_programs(given[0], Path(folder))
            contenders |= {peer: partial(solve, Path(folder), limit) for peer, solve in found.items()}
        runs: dict[str, list[Timing]] = {solver: [] for solver in contenders}
        for _ in range(repeats):
            for solver, attempt in contenders.items():
                if sum(timing.seconds for timing in runs[solver]) < _ENOUGH_SECONDS * (3 if solver == OURS else 1):
                    runs[solver].append(attempt())
    return [_record(name, solver, timings, verdicts) for solver, timings in runs.items()]


def _record(name: str, solver: str, timings: list[Timing], said: dict[str, list[str]]) -> Record:
    seconds, verdict, megabytes = median_low(timings)
    verdicts = said.get(solver, [verdict])
    return {
        "problem": name,
        "solver": solver,
        "seconds": round(seconds, 4),
        "runs": len(timings),
        "peak_mb": round(megabytes) if megabytes else None,
        "verdict": verdicts[0] if len(verdicts) == 1 else f"{verdicts.count('realizable')} realizable",
        "wrong": sum(word != checked and word.endswith("realizable") for word, checked in zip(verdicts, said[OURS])),
    }


def _lines(records: list[Record]) -> list[str]:
    lines = []
    for (name,), (ours, *others) in grouped(records, "problem").items():
        memory = f", {ours['peak_mb']} MB" if ours["peak_mb"] else ""
        lines.append(f"{name}: {ours['seconds']:.3g} s{memory}, {ours['verdict']}")
        for other in others:
            over = "over " * (other["verdict"] == "time limit")
            ratio = other["seconds"] / ours["seconds"]
            flaw = f", WRONG on {other['wrong']}" if other["wrong"] else ", no verdict" * (other["verdict"] == "failed")
            lines.append(f"  {other['solver']}: {over}{other['seconds']:.3g} s, {over}{ratio:.3g} times ours{flaw}")
    return lines


def _figure(records: list[Record]) -> Any:
    names = [name for (name,) in grouped(records, "problem")]
    figure = new_figure(8.5, 1.8 + 0.3 * len(names))
    axes = figure.subplots()

    def draw(some: Sequence[Record], label: str, **style: Any) -> None:
        if some:
            axes.scatter([r["seconds"] for r in some], [names.index(r["problem"]) for r in some], label=label, **style)

    for ((solver,), own), marker in zip(grouped(records, "solver").items(), "osD^vPX"):
        draw(own, solver, marker=marker, zorder=3 if solver == OURS else 2)
    ring = {"s": 170, "facecolors": "none", "edgecolors": "black"}
    draw([r for r in records if r["wrong"]], "wrong verdict", **ring)
    draw([r for r in records if r["verdict"] in ("time limit", "failed")], "no verdict", linestyles="dotted", **ring)
    axes.set(
        xscale="log",
        xlabel="seconds (median)",
        yticks=range(len(names)),
        yticklabels=names,
        ylim=(len(names) - 0.5, -0.5),
    )
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=4)
    return figure
