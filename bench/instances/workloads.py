"""Seeded problems for benchmarks, as the dicts that problem files hold."""

import random
from collections import deque
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

Document = dict[str, Any]
Cell = tuple[int, int]

MOVES = {"up": (0, 1), "right": (1, 0), "down": (0, -1), "left": (-1, 0)}
_ACTIONS = ["a", "b", "c", "d"]


def maze(side: int, rng: random.Random) -> tuple[Document, dict[str, list[str]]]:
    """A grid with one cell in ten walled off, where one move in five slips sideways; and its shortest moves."""
    goal = (side - 1, side - 1)
    free = {(x, y) for x in range(side) for y in range(side) if rng.random() > 0.1 or x == 0 or y == side - 1}
    distance = {goal: 0}
    queue = deque([goal])
    while queue:
        x, y = cell = queue.popleft()
        for dx, dy in MOVES.values():
            if (near := (x + dx, y + dy)) in free and near not in distance:
                distance[near] = distance[cell] + 1
                queue.append(near)

    def step(cell: Cell, dx: int, dy: int) -> Cell:
        near = (cell[0] + dx, cell[1] + dy)
        return near if near in distance else cell

    def row(cell: Cell, dx: int, dy: int) -> dict[str, str]:
        tenths: dict[Cell, int] = {}
        for move, share in (((dx, dy), 8), ((dy, dx), 1), ((-dy, -dx), 1)):
            near = step(cell, *move)
            tenths[near] = tenths.get(near, 0) + share
        return {names[near]: f"{share}/10" for near, share in tenths.items()}

    names = {cell: f"c{cell[0]}_{cell[1]}" for cell in distance}
    cells = sorted(distance.keys() - {goal})
    transitions: Document = {names[goal]: {}}
    transitions |= {names[cell]: {action: row(cell, *move) for action, move in MOVES.items()} for cell in cells}
    shortest = {
        names[cell]: [min((distance[step(cell, *MOVES[a])], i, a) for i, a in enumerate(MOVES))[2]] for cell in cells
    }
    return {"discount": "0.95", "start": "c0_0", "transitions": transitions}, shortest


def grid(side: int, seed: int = 0, of: str = "next_state") -> Document:
    environment, shortest = maze(side, random.Random(seed))
    return {"environment": environment, "task": {"type": "soap", "allowed": shortest}, "reward": {"of": of}}


def grid_sa(side: int, seed: int = 0) -> Document:
    return grid(side, seed, "state_action")


def corridor(length: int) -> Document:
    """Floats cannot see its far end."""
    transitions: Document = {f"s{i}": {"go": f"s{i + 1}", "stay": f"s{i}"} for i in range(length)}
    return {
        "environment": {"discount": "0.9", "start": "s0", "transitions": transitions | {f"s{length}": {}}},
        "task": {"type": "soap", "policies": {"walk": dict.fromkeys(transitions, "go")}},
    }


def _tangle(states: int, rng: random.Random, actions: int = 4) -> Document:
    """Each action leads to four random states."""
    names = [f"s{i}" for i in range(states)]

    def row() -> dict[str, str]:
        cuts = [0, *sorted(rng.sample(range(1, 100), 3)), 100]
        return {t: str(Fraction(high - low, 100)) for t, (low, high) in zip(rng.sample(names, 4), pairwise(cuts))}

    return {
        "discount": "0.95",
        "start": "s0",
        "transitions": {s: {a: row() for a in _ACTIONS[:actions]} for s in names},
    }


def _chances(environment: Document) -> np.ndarray:
    table = environment["transitions"]
    index = {s: i for i, s in enumerate(table)}
    chances = np.zeros((len(table), len(_ACTIONS), len(table)))
    for s, rows in table.items():
        for a, row in enumerate(rows.values()):
            chances[index[s], a, [index[t] for t in row]] = [float(Fraction(p)) for p in row.values()]
    return chances


def _values(chances: np.ndarray, rewards: np.ndarray, policy: Any) -> np.ndarray:
    states = np.arange(len(chances))
    return np.linalg.solve(np.eye(len(chances)) - 0.95 * chances[states, policy], rewards[states, policy])


def order(states: int, policies: int, seed: int = 0, planted: bool = True) -> Document:
    """A ranking of random policies: by a hidden reward of the state, or else at random."""
    rng = random.Random(seed)
    environment = _tangle(states, rng)
    ranked = {f"p{i}": {s: rng.choice(_ACTIONS) for s in environment["transitions"]} for i in range(policies)}
    rewards = np.array([[rng.uniform(-1, 1)] * 4 for _ in range(states)])
    chances = _chances(environment)
    worth = {
        key: _values(chances, rewards, list(map(_ACTIONS.index, each.values())))[0] for key, each in ranked.items()
    }
    ranking = sorted(ranked, key=worth.__getitem__, reverse=True) if planted else list(ranked)
    task = {"type": "policy_order", "policies": ranked, "order": [" > ".join(ranking)]}
    return {"environment": environment, "task": task, "reward": {"of": "state"}}


def dense(states: int, seed: int = 0) -> Document:
    """An environment as NumPy makes them: every probability is a float of full precision."""
    names = [f"s{i}" for i in range(states)]
    rows = np.random.default_rng(seed).dirichlet(np.ones(states), (states, len(_ACTIONS))).tolist()
    table = {s: {a: dict(zip(names, row)) for a, row in zip(_ACTIONS, own)} for s, own in zip(names, rows)}
    return {"discount": "0.95", "start": "s0", "transitions": table}


class ArrayWorld(NamedTuple):
    """`chances` has a row for each state and action, and `allowed` flags the greedy actions."""

    chances: csr_array
    rewards: np.ndarray
    allowed: np.ndarray


def slippery_grid(side: int, seed: int = 0) -> ArrayWorld:
    """An open grid where one move in five slips sideways, with a random R(s, a), at discount 0.9."""
    x, y = np.divmod(np.arange(side * side, dtype=np.int32), side)
    ways = [way for dx, dy in MOVES.values() for way in ((dx, dy), (dy, dx), (-dy, -dx))]
    targets = np.stack([np.clip(x + dx, 0, side - 1) * side + np.clip(y + dy, 0, side - 1) for dx, dy in ways], axis=1)
    parts = (
        np.tile([0.8, 0.1, 0.1], 4 * side * side),
        targets.ravel(),
        np.arange(0, targets.size + 1, 3, dtype=np.int32),
    )
    chances = csr_array(parts, shape=(4 * side * side, side * side))
    chances.sum_duplicates()
    rewards = np.random.default_rng(seed).normal(size=(side * side, 4))
    return ArrayWorld(chances, rewards, np.eye(4, dtype=bool)[value_iteration(chances, rewards)])


def value_iteration(chances: csr_array, rewards: np.ndarray) -> Any:
    """The greedy actions after 250 sweeps at discount 0.9."""
    values = np.zeros(len(rewards))
    for _ in range(250):
        worth = rewards + 0.9 * (chances @ values).reshape(rewards.shape)
        values = worth.max(axis=1)
    return worth.argmax(axis=1)


def order_conflict(states: int, policies: int, seed: int = 0) -> Document:
    return order(states, policies, seed, planted=False)


def paths(side: int, comparisons: int, seed: int = 0) -> Document:
    """Random walks of 30 steps in a maze, compared by a hidden reward."""
    rng = random.Random(seed)
    environment, _ = maze(side, rng)
    table = environment["transitions"]
    reward = {(s, a): rng.uniform(-1, 1) for s in table for a in table[s]}
    walks = {}
    returns = {}
    for i in range(max(2, comparisons // 2)):
        steps = ["c0_0"]
        total = 0.0
        while len(steps) < 60 and table[steps[-1]]:
            state = steps[-1]
            action = rng.choice(["up", "right", *MOVES])
            total += 0.95 ** (len(steps) // 2) * reward[state, action]
            row = table[state][action]
            steps += [action, rng.choices(list(row), [float(Fraction(p)) for p in row.values()])[0]]
        walks[f"t{i}"] = steps
        returns[f"t{i}"] = total
    names = list(walks)
    pairs = (sorted(rng.sample(names, 2), key=returns.__getitem__, reverse=True) for _ in range(comparisons))
    lines = [f"{a} > {b}" for a, b in pairs if returns[a] - returns[b] > 1e-9]
    return {"environment": environment, "task": {"type": "trajectory_order", "trajectories": walks, "order": lines}}


def small_soaps(count: int, seed: int = 0, criterion: str = "equal") -> list[Document]:
    """Each has two random policies, in its own environment of four states and three actions."""
    rng = random.Random(seed)
    documents = []
    for _ in range(count):
        environment = _tangle(4, rng, actions=3)
        numbers = rng.sample(range(3**4), 2)
        policies = {f"p{n}": {f"s{i}": _ACTIONS[n // 3**i % 3] for i in range(4)} for n in numbers}
        documents.append(
            {"environment": environment, "task": {"type": "soap", "criterion": criterion, "policies": policies}}
        )
    return documents


def best_policies(states: int, count: int, seed: int = 0, of: str = "state_action") -> Document:
    """A range SOAP of the best few policies under a hidden reward, from a uniform start."""
    rng = random.Random(seed)
    environment = _tangle(states, rng)
    names = list(environment["transitions"])
    chances = _chances(environment)
    rewards = np.array([[rng.uniform(-1, 1) for _ in range(1 if of == "state" else 4)] for _ in names]) * np.ones(4)
    values = np.zeros(states)
    for _ in range(30):
        values = _values(chances, rewards, best := (rewards + 0.95 * chances @ values).argmax(axis=1))
    chosen = [tuple(best)]
    rivals: dict[tuple[Any, ...], float] = {}
    while len(chosen) < count:  # The next best policy is always one change away from a better one.
        policy = chosen[-1]
        inverse = np.linalg.inv(np.eye(states) - 0.95 * chances[np.arange(states), policy])
        values = _values(chances, rewards, policy)
        visits = inverse.mean(axis=0)[:, None] / (
            inverse.diagonal()[:, None] - 0.95 * np.einsum("sat,ts->sa", chances, inverse)
        )
        worth = values.mean() + visits * (rewards + 0.95 * chances @ values - values[:, None])
        rivals |= {(*policy[:s], a, *policy[s + 1 :]): worth[s, a] for s, a in np.ndindex(worth.shape)}
        chosen.append(max(rivals.keys() - set(chosen), key=rivals.__getitem__))
    policies = {f"p{i}": {s: _ACTIONS[a] for s, a in zip(names, policy)} for i, policy in enumerate(chosen)}
    return {
        "environment": environment | {"start": dict.fromkeys(names, f"1/{states}")},
        "task": {"type": "soap", "criterion": "range", "policies": policies},
        "reward": {"of": of},
    }


def rainy_taxi(of: str) -> Document:
    environment = {"gymnasium": "Taxi-v4", "options": {"is_rainy": True}, "discount": "0.99"}
    return {"environment": environment, "task": {"type": "soap", "optimal_for": "native"}, "reward": {"of": of}}


def objectives(states: int, seed: int = 0) -> Document:
    """Three random rewards, with discounts 0.5, 0.9 and 0.95."""
    rng = random.Random(seed)
    environment = _tangle(states, rng)

    def reward() -> Document:
        return {
            "of": "state_action",
            "table": {s: {a: rng.randint(-9, 9) for a in _ACTIONS} for s in environment["transitions"]},
        }

    return {
        "environment": environment,
        "objectives": {g: {"discount": g, "reward": reward()} for g in ("0.5", "0.9", "0.95")},
    }


def logs(trajectories: int, steps: int, terms: int, preferences: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Normal random terms, and pairs ranked by hidden weights."""
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(trajectories, steps, terms))
    returns = table.sum(axis=1) @ rng.normal(size=terms)
    first = rng.integers(trajectories, size=preferences)
    pairs = np.stack([first, (first + rng.integers(1, trajectories, size=preferences)) % trajectories], axis=1)
    return table, np.where((returns[pairs[:, 0]] > returns[pairs[:, 1]])[:, None], pairs, pairs[:, ::-1])


def noisy_logs(preferences: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Logs of which one preference in twenty is turned round."""
    steps, pairs = logs(preferences // 4, 10, 8, preferences, seed)
    pairs[::20] = pairs[::20, ::-1].copy()
    return steps, pairs


def near_tie(states: int, seed: int = 0) -> ArrayWorld:
    """Full rows of floats, and a reward under which one action loses by less than floats can prove."""
    rng = np.random.default_rng(seed)
    chances = csr_array(rng.dirichlet(np.ones(states), size=2 * states))
    rewards = rng.random((states, 2))
    values = np.zeros(states)
    for _ in range(600):
        worth = rewards + 0.9 * np.asarray(chances.dot(values)).reshape(states, 2)
        values = worth.max(axis=1)
    rewards[0, worth[0].argmin()] += np.ptp(worth[0]) - 2e-13
    return ArrayWorld(chances, rewards, worth == values[:, None])


def binary_tie() -> Document:
    """Four states in which rewards of 0 and 1 cannot make two actions tie, though real ones can."""
    shares: dict[str, dict[str, list[int]]] = {
        "s0": {"a": [2, 3, 4, 1, 2], "b": [3, 3, 4, 2, 4]},
        "s1": {"a": [4, 3, 3, 3, 3]},
        "s2": {"a": [2, 4, 2, 1, 2], "b": [4, 1, 2, 2, 1]},
        "s3": {"a": [3, 4, 1, 4, 3], "b": [4, 4, 2, 3, 2]},
        "end": {},
    }
    transitions = {
        state: {action: {t: f"{x}/{sum(row)}" for t, x in zip(shares, row)} for action, row in rows.items()}
        for state, rows in shares.items()
    }
    return {
        "environment": {"discount": "0.999999999999", "start": "s0", "transitions": transitions},
        "task": {"type": "soap", "allowed": {"s2": ["a"], "s3": ["a"]}},
        "reward": {"of": "transition", "values": [0, 1]},
    }
