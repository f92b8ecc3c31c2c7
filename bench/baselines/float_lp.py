"""The floating-point script that rewardsmith replaces: Algorithm 1 of Abel et al., in NumPy and SciPy.

It maximizes the margin with rewards in [-1, 1], and says yes above 1e-9. It is written to be quick, with sparse
matrices wherever they pay, and it reads only what the benchmark problems use.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array, eye_array, hstack
from scipy.sparse.linalg import spsolve

_DENSE_UP_TO = 300
_THRESHOLD = 1e-9


@cache
def _number(written: str) -> float:
    return float(Fraction(written))


class _World:
    def __init__(self, environment: Mapping[str, Any], of: str) -> None:
        table = environment["transitions"]
        start = environment["start"]
        self.discount = _number(environment["discount"])
        index = {state: s for s, state in enumerate(table)}
        self.pair = {pair: k for k, pair in enumerate((state, action) for state in table for action in table[state])}
        self.options = {state: [self.pair[state, action] for action in table[state]] for state in table if table[state]}
        rows = [table[state][action] for state, action in self.pair]
        cells = [(k, index[t], _number(p)) for k, row in enumerate(rows) for t, p in _chances(row).items()]
        pairs, targets, chances = map(np.array, zip(*cells))
        live = [index[state] for state in self.options]
        self.dense = len(table) <= _DENSE_UP_TO
        moves: Any = np.zeros((len(rows), len(table))) if len(table) <= 10 else None
        if moves is None:
            moves = csr_array((chances, (pairs, targets)), shape=(len(rows), len(table)))
        else:
            moves[pairs, targets] = chances
        self.ahead: Any = self.discount * moves[:, live]
        if self.dense and not isinstance(self.ahead, np.ndarray):
            self.ahead = self.ahead.toarray()
        self.start = np.array([_number(_chances(start).get(state, "0")) for state in self.options])
        self.basis: Any = moves if of == "next_state" else None
        if of == "state":
            owners = [index[state] for state, _ in self.pair]
            self.basis = csr_array((np.ones(len(rows)), (range(len(rows)), owners)), shape=(len(rows), len(table)))

    def visits(self, policies: Sequence[Sequence[int]]) -> np.ndarray:
        counts = np.zeros((len(policies), len(self.pair)))
        size = len(self.start)
        identity: Any = np.eye(size) if self.dense else eye_array(size, format="csr")
        for row, policy in zip(counts, map(list, policies)):
            matrix = (identity - self.ahead[policy]).T
            row[policy] = np.linalg.solve(matrix, self.start) if self.dense else spsolve(matrix, self.start)
        return counts


def _chances(row: str | Mapping[str, str]) -> Mapping[str, str]:
    return {row: "1"} if isinstance(row, str) else row


def realizable(problem: Mapping[str, Any]) -> bool:
    world = _World(problem["environment"], problem.get("reward", {}).get("of", "state_action"))
    task = problem["task"]
    strict, ties = _soap_rows(world, task) if task["type"] == "soap" else (_order_rows(world, task), None)
    if not strict.shape[0]:
        return True
    if world.basis is not None:
        strict = strict @ world.basis
        ties = None if ties is None else ties @ world.basis
    count, width = strict.shape
    thresholds = len(task["policies"]) if task.get("criterion") == "range" else 0
    margin = np.r_[np.zeros(thresholds), np.ones(count - thresholds)][:, None]
    extra = np.c_[np.where(margin, -1.0, 1.0), margin] if thresholds else margin
    small = isinstance(strict, np.ndarray) and strict.size < 10_000
    upper: Any = np.c_[-strict, extra] if small else hstack([-csr_array(strict), csr_array(extra)])
    answer = linprog(
        np.r_[np.zeros(width + bool(thresholds)), -1.0],
        A_ub=upper,
        b_ub=np.zeros(count),
        A_eq=None if ties is None else np.c_[ties, np.zeros(len(ties))],
        b_eq=None if ties is None else np.zeros(len(ties)),
        bounds=[(-1, 1)] * width + [(None, None)] * extra.shape[1],
    )
    return bool(answer.status == 0 and -(answer.fun or 0) > _THRESHOLD)


def _soap_rows(world: _World, task: Mapping[str, Any]) -> tuple[Any, Any]:
    """For range, the good policies and then the negated fringe, to be held apart by a threshold."""
    named = task["policies"].values() if "policies" in task else [{s: only for s, (only,) in task["allowed"].items()}]
    good = list(dict.fromkeys(tuple(world.pair[s, policy[s]] for s in world.options) for policy in named))
    changed = (
        (*policy[:at], pair, *policy[at + 1 :])
        for policy in good
        for at, pairs in enumerate(world.options.values())
        for pair in pairs
    )
    fringe = [policy for policy in dict.fromkeys(changed) if policy not in good]
    above = world.visits(good)
    below = world.visits(fringe)
    if task.get("criterion") == "range" and fringe:
        return np.r_[above, -below], None
    return above[0] - below, above[1:] - above[0] if len(good) > 1 else None


def _order_rows(world: _World, task: Mapping[str, Any]) -> Any:
    if task["type"] == "policy_order":
        items = task["policies"]
        counts: Any = world.visits([[world.pair[s, policy[s]] for s in world.options] for policy in items.values()])
    else:
        items = task["trajectories"]
        steps = [
            (i, world.pair[step], t)
            for i, walk in enumerate(items.values())
            for t, step in enumerate(zip(walk[::2], walk[1::2]))
        ]
        owners, pairs, times = map(np.array, zip(*steps))
        counts = csr_array((world.discount**times, (owners, pairs)), shape=(len(items), len(world.pair)))
    place = {name: i for i, name in enumerate(items)}
    better, worse = zip(*(link for line in task["order"] for link in pairwise(map(place.get, line.split(" > ")))))
    return counts[list(better)] - counts[list(worse)]
