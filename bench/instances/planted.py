"""Worlds with a hidden reward of eight terms, from which every task of the survey is planted."""

import random
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from rewardsmith.bench.instances import workloads
from rewardsmith.bench.instances.workloads import Document

_WHOLE = list(range(-10, 11))


def _maze(side: int, rng: random.Random) -> Document:
    return workloads.maze(side, rng)[0]


def _plain(side: int, rng: random.Random) -> Document:
    """The maze with no slips, so that many routes tie."""
    table = _maze(side, rng)["transitions"]
    sure = {s: {a: {_likeliest(row): 1} for a, row in rows.items()} for s, rows in table.items()}
    return {"discount": "0.99", "start": "c0_0", "transitions": sure}


def _likeliest(row: dict[str, str]) -> str:
    return max(row, key=lambda t: Fraction(row[t]))


def _garnet(states: int, rng: random.Random) -> Document:
    environment: Document = workloads.order(states, 1, rng.getrandbits(30), planted=False)["environment"]
    return environment


def _dense(states: int, rng: random.Random) -> Document:
    return workloads.dense(states, rng.getrandbits(30))


def _toy_text(identifier: str, _size: int, _rng: random.Random, **options: Any) -> Document:
    import gymnasium

    env: Any = gymnasium.make(identifier, **options).unwrapped
    starts = np.flatnonzero(env.initial_state_distrib).tolist()
    table: Document = {}
    seen = list(starts)
    for s in seen:
        table[str(s)] = {}
        for a, outcomes in env.P[s].items():
            row = table[str(s)].setdefault(str(a), {})
            for p, t, paid, is_final in outcomes:
                target = ("goal" if paid else "hole") if is_final else str(t)
                row[target] = row.get(target, 0) + Fraction(p).limit_denominator(100)
                if not is_final and t not in seen:
                    seen.append(int(t))
    ends: Document = {t: {} for rows in table.values() for row in rows.values() for t in row if t not in table}
    start = {str(s): Fraction(1, len(starts)) for s in starts}
    return {"discount": "0.99", "start": start, "transitions": table | ends}


WORLDS: dict[str, Callable[[random.Random], Document]] = {
    **{f"maze {side}": partial(_maze, side) for side in (8, 20, 32)},
    "plain 20": partial(_plain, 20),
    **{f"garnet {states}": partial(_garnet, states) for states in (30, 200)},
    **{f"dense {states}": partial(_dense, states) for states in (20, 100)},
    "lake 8": partial(_toy_text, "FrozenLake-v1", 8, map_name="8x8"),
    "cliff 48": partial(_toy_text, "CliffWalking-v1", 48),
    "taxi 500": partial(_toy_text, "Taxi-v4", 500, is_rainy=True),
}
FROM_GYMNASIUM = ("lake 8", "cliff 48", "taxi 500")


class World:
    def __init__(self, name: str, seed: int) -> None:
        rng = self._rng = random.Random(seed)
        self.environment = WORLDS[name](rng)
        table = self._table = self.environment["transitions"]
        self._live = [s for s in table if table[s]]
        self.goal = {next((s for s in table if not table[s] and s != "hole"), self._live[-1]): 1}
        self._features = {"goal": self.goal, "step": dict.fromkeys(table, 1)}
        self._features |= {f"mud{k}": {s: 1 for s in table if rng.random() < 0.15} for k in range(6)}
        weights = {"goal": 10, "step": -1} | {f"mud{k}": -rng.randint(1, 3) for k in range(6)}
        self._pairs = {pair: k for k, pair in enumerate((s, a) for s in table for a in table[s])}
        self._index = {s: i for i, s in enumerate(table)}
        steps = [
            (float(Fraction(p)), k, self._index[t]) for (s, a), k in self._pairs.items() for t, p in table[s][a].items()
        ]
        chances, rows, columns = zip(*steps)
        self._chances = csr_array((np.array(chances), (rows, columns)), shape=(len(self._pairs), len(table)))
        self._discount = float(Fraction(self.environment["discount"]))
        self._hidden = np.array(
            [sum(w * self._features[f].get(s, 0) for f, w in weights.items()) for s in table], float
        )
        start = self.environment["start"]
        self._starts = [start] if isinstance(start, str) else list(start)

    def _start_value(self, policy: dict[str, str]) -> float:
        live = [self._index[s] for s in self._live]
        steps = self._chances[[self._pairs[pair] for pair in policy.items()]]
        values = np.zeros(len(self._table))
        values[live] = np.linalg.solve(
            np.eye(len(live)) - self._discount * steps.toarray()[:, live], steps @ self._hidden
        )
        return float(sum(values[self._index[s]] for s in self._starts) / len(self._starts))

    @cached_property
    def _allowed(self) -> dict[str, list[str]]:
        values = np.zeros(len(self._table))
        live = [self._index[s] for s in self._live]
        firsts = [self._pairs[s, next(iter(self._table[s]))] for s in self._live]
        for _ in range(4000):
            worth = self._chances @ (self._hidden + self._discount * values)
            values[live] = np.maximum.reduceat(worth, firsts)
        bars = values - 1e-11
        return {s: [a for a in self._table[s] if worth[self._pairs[s, a]] > bars[self._index[s]]] for s in self._live}

    @cached_property
    def _best(self) -> dict[str, str]:
        return {s: actions[0] for s, actions in self._allowed.items()}

    def _policies(self, count: int) -> dict[str, dict[str, str]]:
        """Noisy copies of the best policy, best first, with no two of about one value."""
        rng = self._rng
        ranked = {}
        for _ in range(count):
            policy = {s: rng.choice(list(self._table[s])) if rng.random() < 0.3 else a for s, a in self._best.items()}
            ranked[round(self._start_value(policy), 4)] = policy
        return {f"p{i}": ranked[value] for i, value in enumerate(sorted(ranked, reverse=True))}

    def task(self, kind: str) -> tuple[Document, str | None]:
        """The task, and its verdict for a class that holds the hidden reward, if that is known."""
        if kind == "allowed":
            return {"type": "soap", "allowed": self._allowed}, "realizable"
        if kind == "goal-only":
            return {"type": "soap", "optimal_for": {"of": "next_state", "table": self.goal}}, "realizable"
        if kind in ("literal", "range"):
            return self._listed(kind == "range"), None
        if kind == "paths":
            return self._paths(300), "realizable"
        policies = self._policies({"long-conflict": 3 * len(self._table), "conflict": 40}.get(kind, 20))
        names = list(policies)
        if kind.endswith("conflict"):
            self._rng.shuffle(names)
        order = [" > ".join(names).replace(">", "=", kind == "tie")] + [f"{names[-1]} > {names[0]}"] * (kind == "cycle")
        verdict = {"order": "realizable", "cycle": "unrealizable"}.get(kind)
        return {"type": "policy_order", "policies": policies, "order": order}, verdict

    def _listed(self, is_range: bool) -> Document:
        """It also makes the world start anywhere, or an unreached state would settle the task at once."""
        self.environment["start"] = dict.fromkeys(self._live, Fraction(1, len(self._live)))
        s = self._starts[0]
        others = [a for a in self._table[s] if a != self._best[s]][: 2 * is_range]
        policies = {"best": self._best} | {a: self._best | {s: a} for a in others}
        return {"type": "soap", "policies": policies, "criterion": "range" if others else "equal"}

    def _paths(self, count: int) -> Document:
        rng = self._rng
        walks = {}
        worth = {}
        for i in range(count):
            steps = [rng.choice(self._starts)]
            while len(steps) < 60 and (rows := self._table[steps[-1]]):
                action = rng.choice([self._best[steps[-1]], *rows])
                chances = [float(Fraction(p)) for p in rows[action].values()]
                steps += [action, rng.choices(list(rows[action]), chances)[0]]
            walks[f"t{i}"] = steps
            worth[f"t{i}"] = sum(self._discount**t * self._hidden[self._index[s]] for t, s in enumerate(steps[2::2]))
        pairs = (sorted(rng.sample(list(walks), 2), key=worth.__getitem__, reverse=True) for _ in range(count))
        lines = [f"{a} > {b}" for a, b in pairs if worth[a] - worth[b] > 1e-6]
        return {"type": "trajectory_order", "trajectories": walks, "order": lines}

    def rewards(self, kind: str) -> Document:
        classes: dict[str, Document] = {
            "pairs": {"of": "state_action"},
            "states": {"of": "next_state"},
            "positive": {"of": "next_state", "bounds": [0, 1]},
            "terms": {"of": "next_state", "features": self._features},
            "ints states": {"of": "next_state", "values": _WHOLE},
            "ints terms": {"of": "next_state", "features": self._features, "values": _WHOLE},
            "ints ternary pairs": {"of": "state_action", "values": [-1, 0, 1]},
            "ints binary states": {"of": "next_state", "values": [0, 1]},
        }
        return classes[kind]
