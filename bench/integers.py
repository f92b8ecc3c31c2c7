"""Rewards from -10 to 10: `design` beside the models that a user would write on rows in floats.

The rivals get the rows ready made, and their time leaves that out. Their rewards are audited exactly.
"""

import time
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

import rewardsmith
from rewardsmith.bench import survey
from rewardsmith.bench.instances import workloads
from rewardsmith.bench.instances.workloads import Document
from rewardsmith.bench.running import Job, Record, Run, Summary, grouped, new_figure
from rewardsmith.reductions.selection import reduction_for

_REACH = 10
_EPSILON = 1e-6  # What stands for "above 0": in floats, and as the unit of CP-SAT's coefficients.

Point = Sequence[int] | str  # Or the status, if there is none.


def _planted(world: str, task: str) -> Callable[[int], Document]:
    return lambda seed: survey.posed(world, Job("design", task, "ints states"), seed)[0]


_PROBLEMS: dict[str, Callable[[int], Document]] = {
    "maze 8, allowed": _planted("maze 8", "allowed"),
    "order 30 20": lambda seed: workloads.order(30, 20, seed),
    "order 60 40": lambda seed: workloads.order(60, 40, seed),
    "garnet 200, allowed": _planted("garnet 200", "allowed"),
    "maze 20, allowed": _planted("maze 20", "allowed"),
    "maze 20, order": _planted("maze 20", "order"),
    "paths 20 300": lambda seed: workloads.paths(20, 300, seed),
    "corridor 200": lambda _: workloads.corridor(200),
}


def _by_milp(rows: np.ndarray, relations: np.ndarray, limit: float) -> Point:
    constraint = LinearConstraint(rows, _EPSILON * (relations == ">"), np.where(relations == "=", 0, np.inf))
    whole = np.ones(rows.shape[1], dtype=int)
    found = milp(
        0.0 * whole,
        constraints=constraint,
        integrality=whole,
        bounds=Bounds(-_REACH, _REACH),
        options={"time_limit": limit},
    )
    return ("unrealizable" if found.status == 2 else "unknown") if found.x is None else list(map(round, found.x))


def _by_cpsat(rows: np.ndarray, relations: np.ndarray, limit: float) -> Point:
    from ortools.sat.python import cp_model

    model = cp_model.CpModel()
    unknowns = [model.new_int_var(-_REACH, _REACH, "") for _ in rows.T]
    for row, relation in zip(np.rint(rows / _EPSILON).astype(int).tolist(), relations):
        total = cp_model.LinearExpr.weighted_sum(unknowns, row)
        model.add(total == 0 if relation == "=" else total >= int(relation == ">"))
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = limit
    if (status := solver.solve(model)) in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return list(map(solver.value, unknowns))
    return "unrealizable" if status == cp_model.INFEASIBLE else "unknown"


def _compare(name: str, seed: int, limit: float) -> list[Record]:
    document = _PROBLEMS[name](seed)
    document["reward"] = document.get("reward", {}) | {"values": list(range(-_REACH, _REACH + 1))}
    rewardsmith.design(rewardsmith.Problem.from_dict(document), time_limit=1)  # Loads the package.
    began = time.perf_counter()
    truth = rewardsmith.design(problem := rewardsmith.Problem.from_dict(document), time_limit=limit).status
    records = [_record(name, "rewardsmith", began, str(truth))]
    reduction = reduction_for(problem._instance)
    keys = reduction.seeds()
    rows = reduction.floats.matrix(keys).toarray()
    for solver, solve in (("milp", _by_milp), ("CP-SAT", _by_cpsat)):
        began = time.perf_counter()
        found = solve(rows, np.array(list(map(reduction.relation, keys))), limit)
        records.append(_record(name, solver, began, found if isinstance(found, str) else "realizable"))
        if not isinstance(found, str):
            reward = problem._space.reward(list(map(Fraction, found)))
            records[-1]["wrong"] = not rewardsmith.audit(problem, reward).realizes
        else:
            records[-1]["wrong"] = (found, truth) == ("unrealizable", "realizable")
    return records


def _record(name: str, solver: str, began: float, verdict: str) -> Record:
    seconds = round(time.perf_counter() - began, 3)
    return {"problem": name, "solver": solver, "seconds": seconds, "verdict": verdict, "wrong": False}


def main(run: Run, time_limit: float) -> Summary:
    names = list(_PROBLEMS)[: 2 if run.quick else None]
    records = [record for name in names for record in _compare(name, run.seed, 1 if run.quick else time_limit)]
    run.save_table(records)
    run.save_figure(_figure(records, names))
    return Summary([f"{name}: {'; '.join(map(_told, own))}" for (name,), own in grouped(records, "problem").items()])


def _told(record: Record) -> str:
    return f"{record['solver']} {record['seconds']:.3g} s, {record['verdict']}{', WRONG' * record['wrong']}"


def _figure(records: Sequence[Record], names: Sequence[str]) -> Any:
    figure = new_figure(7.5, 1.6 + 0.35 * len(names))
    axes = figure.subplots()

    def draw(some: Sequence[Record], label: str, **style: Any) -> None:
        if some:
            axes.scatter([r["seconds"] for r in some], [names.index(r["problem"]) for r in some], label=label, **style)

    for ((solver,), own), marker in zip(grouped(records, "solver").items(), "osD"):
        draw(own, solver, marker=marker)
    ring = {"s": 170, "facecolors": "none", "edgecolors": "black"}
    draw([r for r in records if r["wrong"]], "wrong", **ring)
    draw([r for r in records if r["verdict"] == "unknown"], "no verdict", linestyles="dotted", **ring)
    axes.set(xscale="log", xlabel="seconds", yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.5, -0.5))
    figure.legend(loc="outside upper center", ncols=5)
    return figure
