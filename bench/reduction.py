"""Formulas as reward design: each backend against CaDiCaL, and the same tasks with real rewards."""

import random
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import rewardsmith
from rewardsmith import Formula, InputError, Problem, RewardClass
from rewardsmith.bench.running import Record, Run, Summary, grouped, new_figure
from rewardsmith.core.errors import unknown
from rewardsmith.core.numbers import ONE, ZERO
from rewardsmith.solvers.registry import resolve

REFERENCE = "CaDiCaL"
MONOTONE = "CaDiCaL, monotone"
REAL = "real rewards"
THRESHOLD = 4.26


def random_formula(variables: int, ratio: float, seed: int, planted: bool = False) -> Formula:
    """Uniform 3-SAT; if `planted`, only clauses that a hidden assignment satisfies."""
    rng = random.Random(f"{variables} {ratio} {seed} {planted}")
    hidden = {rng.choice((v, -v)) for v in range(1, variables + 1)}
    clauses: list[list[int]] = []
    while len(clauses) < round(ratio * variables):
        clause = [rng.choice((v, -v)) for v in rng.sample(range(1, variables + 1), 3)]
        if not planted or hidden.intersection(clause):
            clauses.append(clause)
    return Formula(clauses, variables)


def main(run: Run, cnf: str | None, backends: Sequence[str], time_limit: float) -> Summary:
    binary = rewardsmith.System([rewardsmith.Domain(values=(ZERO, ONE))], [])
    able = [info.name for info in rewardsmith.backends() if not info.missing and not resolve(info.name).refuses(binary)]
    for name in set(backends) - {"auto", *able}:
        raise unknown("--backend", "backend for binary rewards", name, ["auto", *able])
    rewardsmith.Deadline.after(time_limit)
    chosen = list(backends) or ["auto", *able]
    jobs = [(source, chosen, time_limit) for source in (_files(Path(cnf)) if cnf else _generated(run))]
    records, failures = run.sweep(_contest, jobs)
    for (formula,), own in grouped(records, "formula").items():
        verdicts = {r["solver"]: r["verdict"] for r in own if r["solver"] != REAL and r["verdict"] != "unknown"}
        if len(set(verdicts.values())) > 1:
            failures.append(f"{formula}: the verdicts disagree: {verdicts}")
    run.save_table(records)
    if records:
        run.save_figure(_scaling([r for r in records if r["sweep"] != "ratio"], time_limit))
    if by_ratio := [r for r in records if r["sweep"] == "ratio"]:
        run.save_figure(_transition(by_ratio), "-transition")
    return Summary(_lines(records), failures)


def _generated(run: Run) -> list[Record]:
    sizes, seeds = ((8, 12, 16), 1) if run.quick else ((20, 35, 50, 100, 150, 200), 7)
    ratios, size, samples = ((3, 4.5, 6), 10, 2) if run.quick else ((3, 3.5, 4, 4.25, 4.5, 4.75, 5, 5.5, 6), 30, 20)
    points = [
        ("size", n, THRESHOLD, seed, kind) for kind in ("random", "planted") for n in sizes for seed in range(seeds)
    ]
    points += [("ratio", size, ratio, seed, "random") for ratio in ratios for seed in range(samples)]
    return [
        {"sweep": sweep, "kind": kind, "variables": n, "ratio": ratio, "seed": 1000 * run.seed + seed}
        for sweep, n, ratio, seed, kind in points
    ]


def _files(folder: Path) -> list[Record]:
    """The clauses travel with the job, since a worker may be on another machine."""
    paths = sorted(path for path in folder.glob("*") if path.name.lower().endswith((".cnf", ".cnf.gz")))
    if not paths:
        raise InputError(f"--cnf: found no .cnf or .cnf.gz file in {folder}")
    formulas = {path.name: rewardsmith.load_cnf(path) for path in paths}
    return [
        {"sweep": "files", "kind": "files", "formula": name, "variables": each.variables, "clauses": each.clauses}
        for name, each in formulas.items()
    ]


def _contest(source: Record, backends: Sequence[str], limit: float) -> list[Record]:
    _warm_up(tuple(backends))
    if "clauses" in source:
        formula = Formula(source["clauses"], source["variables"])
        label = {key: value for key, value in source.items() if key != "clauses"}
    else:
        formula = random_formula(source["variables"], source["ratio"], source["seed"], source["kind"] == "planted")
        label = source | {"formula": "-".join(map(str, source.values()))}
    task = rewardsmith.reduce(formula)
    contenders: dict[str, Callable[[], str]] = {
        REFERENCE: partial(_cadical, formula, limit),
        MONOTONE: partial(_cadical, task.monotone, limit),
        **{backend: partial(_reduced, formula, backend, limit) for backend in backends},
        REAL: partial(_real, formula, limit),
    }
    records = []
    for solver, solve in contenders.items():
        began = time.perf_counter()
        verdict = solve()
        records.append(label | {"solver": solver, "verdict": verdict, "seconds": round(time.perf_counter() - began, 5)})
    return records


@cache
def _warm_up(backends: tuple[str, ...]) -> None:
    """Imports are not what is being timed."""
    for backend in backends:
        _reduced(random_formula(5, 2, 0), backend, 5)
    _real(random_formula(40, 4, 0), 5)


def _cadical(formula: Formula, limit: float) -> str:
    from pysat.solvers import Cadical195

    deadline = rewardsmith.Deadline.after(limit)
    if not all(formula.clauses):
        return "unsatisfiable"
    with Cadical195(bootstrap_with=formula.clauses) as solver:
        while not deadline.expired:
            solver.conf_budget(50_000)
            if (verdict := solver.solve_limited()) is not None:
                return "satisfiable" if verdict else "unsatisfiable"
    return "unknown"


def _reduced(formula: Formula, backend: str, limit: float) -> str:
    task = rewardsmith.reduce(formula)
    result = rewardsmith.design(task.problem, backend, limit)
    if result.status == "realizable":
        task.assignment(result)  # Raises unless it satisfies the formula.
    return {"realizable": "satisfiable", "unrealizable": "unsatisfiable"}.get(result.status, "unknown")


def _real(formula: Formula, limit: float) -> str:
    problem = rewardsmith.reduce(formula).problem
    return str(
        rewardsmith.design(Problem(problem.environments, problem.task, RewardClass("next_state")), "auto", limit).status
    )


def _seconds(records: Sequence[Record]) -> float:
    return float(median(record["seconds"] for record in records))


def _lines(records: list[Record]) -> list[str]:
    sized = [record for record in records if record["sweep"] != "ratio"]
    largest = max((record["variables"] for record in sized), default=0)
    lines = [f"{len(grouped(records, 'formula'))} formulas. Median seconds at {largest} variables:"]
    for (kind, solver), own in grouped([r for r in sized if r["variables"] == largest], "kind", "solver").items():
        late = sum(record["verdict"] == "unknown" for record in own)
        lines.append(
            f"  {kind:<8} {solver:<18} {_seconds(own):8.3f}" + f"  ({late} of {len(own)} unknown)" * bool(late)
        )
    return lines


def _curves(axes: Any, records: list[Record], along: str) -> None:
    for (solver,), own in grouped(records, "solver").items():
        points = sorted((x, _seconds(some)) for (x,), some in grouped(own, along).items())
        style = {REFERENCE: "k.:", MONOTONE: "k.--", REAL: "s-"}.get(solver, "o-")
        axes.plot(*zip(*points), style, label=solver)
    axes.set(yscale="log", ylabel="seconds (median)")
    axes.grid(alpha=0.3)


def _scaling(records: list[Record], limit: float) -> Any:
    kinds = grouped(records, "kind")
    figure = new_figure(2 + 4 * len(kinds), 4)
    panels = figure.subplots(1, len(kinds), sharey=True, squeeze=False)[0]
    for axes, ((kind,), own) in zip(panels, kinds.items()):
        _curves(axes, own, "variables")
        axes.axhline(limit, color="0.5", linewidth=0.8, label="time limit")
        axes.set(xlabel="variables", title="your files" if kind == "files" else f"{kind} 3-SAT, ratio {THRESHOLD}")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def _transition(records: list[Record]) -> Any:
    figure = new_figure(10, 4)
    share, effort = figure.subplots(1, 2)
    decided = [r for r in records if r["solver"] == REFERENCE and r["verdict"] != "unknown"]
    shares = {
        x: sum(r["verdict"] == "satisfiable" for r in own) / len(own) for (x,), own in grouped(decided, "ratio").items()
    }
    share.plot(list(shares), list(shares.values()), "ko-")
    share.set(ylabel="share satisfiable, and so realizable", ylim=(-0.03, 1.03))
    _curves(effort, records, "ratio")
    for axes in (share, effort):
        axes.axvline(THRESHOLD, color="0.5", linewidth=0.8)
        axes.set_xlabel("clauses per variable")
    figure.suptitle(f"Random 3-SAT with {records[0]['variables']} variables; the line is at {THRESHOLD}")
    figure.legend(loc="outside right center")
    return figure
