"""The definitions, by brute force over all policies. Works on the dict of a problem file, and shares no code with
the search or with either checker."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

from rewardsmith.testing._textbook import Inequality, maximize, solve

Document = Mapping[str, Any]
Policy = Mapping[Any, Any]
Counts = dict[tuple[Any, ...], Fraction]  # The discounted count of each step (s, a, s').
Row = tuple[list[Fraction], str]  # A form in the unknowns, and its relation to 0.

_SIGN = re.compile(r"(?<=\s)(>=|<=|==|[<>=\u2265\u2264])(?=\s)")
_RELATIONS = {">": ">", "<": ">", "=": "=", "==": "="}


class Demand(NamedTuple):
    better: Counts
    relation: str
    worse: Counts
    line: int | None = None


def chances(row: str | Mapping[Any, Any]) -> dict[Any, Fraction]:
    return {row: Fraction(1)} if isinstance(row, str) else {key: Fraction(p) for key, p in row.items() if Fraction(p)}


def lookup(of: str, table: Any, s: Any, a: Any, t: Any) -> Fraction:
    for key in {"state": [s], "next_state": [t], "state_action": [s, a], "transition": [s, a, t]}[of]:
        table = table.get(key, {})
    return Fraction(table or 0)


def worth(steps: Counts, reward: Document) -> Fraction:
    return sum((count * lookup(reward["of"], reward["table"], *step) for step, count in steps.items()), Fraction(0))


class World:
    def __init__(self, section: Document) -> None:
        self.discount = Fraction(section.get("discount", 1))
        self.start = chances(section["start"])
        self.moves = {s: {a: chances(row) for a, row in rows.items()} for s, rows in section["transitions"].items()}
        self.live = [s for s in self.moves if self.moves[s]]
        self.native = section.get("native_reward", {})

    def every_step(self) -> list[tuple[Any, Any, Any]]:
        return [(s, a, t) for s in self.live for a in self.moves[s] for t in self.moves[s][a]]

    def policies(self) -> list[Policy]:
        return [dict(zip(self.live, choice)) for choice in product(*(self.moves[s] for s in self.live))]

    def choice(self, policy: Policy, s: Any) -> dict[Any, Fraction]:
        return chances(policy.get(s, next(iter(self.moves[s]))))

    def reached(self, policy: Policy) -> list[Any]:
        order = [s for s in self.start if self.moves[s]]
        for s in order if self.discount else ():
            for a in self.choice(policy, s):
                order += [t for t in self.moves[s][a] if self.moves[t] and t not in order]
        return order

    def steps(self, policy: Policy) -> Counts:
        states = self.reached(policy)
        odds = {
            (s, a, t): q * p
            for s in states
            for a, q in self.choice(policy, s).items()
            for t, p in self.moves[s][a].items()
        }
        flow = {t: {s: Fraction(s == t) for s in states} for t in states}
        for (s, _, t), p in odds.items():
            if t in flow:
                flow[t][s] -= self.discount * p
        visits = solve([list(row.values()) for row in flow.values()], [self.start.get(s, 0) for s in states])
        return {step: visits[states.index(step[0])] * p for step, p in odds.items()}

    def walked(self, walk: Sequence[Any]) -> Counts:
        counts: Counts = {}
        for time, step in enumerate(zip(walk[::2], walk[1::2], [*walk[2::2], None])):
            counts[step] = counts.get(step, 0) + self.discount**time
        return counts


class Definitions:
    def __init__(self, problem: Document) -> None:
        self.task = problem["task"]
        self.rewards = {"of": "state_action", **problem.get("reward", {})}
        self.worlds = [World(section) for section in problem.get("environments") or [problem["environment"]]]
        self.of = self.rewards["of"]
        self.basis = self.rewards.get("features") or self._units()  # A table for each unknown.
        demands_in = self._soap_demands if self.task["type"] == "soap" else self._order_demands
        self.demands = [demand for world in self.worlds for demand in demands_in(world)]

    def _units(self) -> dict[str, Any]:
        units = {}
        for world in self.worlds:
            for s, a, t in world.every_step():
                tables = {
                    "state": {s: 1},
                    "next_state": {t: 1},
                    "state_action": {s: {a: 1}},
                    "transition": {s: {a: {t: 1}}},
                }
                units[str(tables[self.of])] = tables[self.of]
        return units

    def table(self, reward: Document) -> Document:
        """The reward, with a table even if it came as weights."""
        if "table" in reward:
            return reward
        table: dict[Any, Any] = {}
        for s, a, t in {step for world in self.worlds for step in world.every_step()}:
            terms = (Fraction(w) * lookup(self.of, self.basis[k], s, a, t) for k, w in reward["weights"].items())
            table.setdefault(s, {}).setdefault(a, {})[t] = sum(terms)
        return {"of": "transition", "table": table}

    def optimal(self, world: World, reward: Document | str) -> list[Policy]:
        table = self.table(world.native if isinstance(reward, str) else reward)
        values = [(worth(world.steps(policy), table), policy) for policy in world.policies()]
        best = max(value for value, _ in values)
        return [policy for value, policy in values if value == best]

    def is_good(self, world: World, policy: Policy) -> bool:
        task = self.task
        if "allowed" in task:
            return all(policy[s] in task["allowed"].get(s, world.moves[s]) for s in world.reached(policy))
        if "optimal_for" in task:
            return policy in self.optimal(world, task["optimal_for"])
        judged = world.reached(policy) if task.get("ignore_unreached") else world.live
        return any(all(policy[s] in world.choice(good, s) for s in judged) for good in task["policies"].values())

    def _soap_demands(self, world: World) -> Iterator[Demand]:
        best = self.optimal(world, self.task["optimal_for"]) if "optimal_for" in self.task else None
        sides: dict[bool, dict[object, Counts]] = {True: {}, False: {}}
        for policy in world.policies():
            steps = world.steps(policy)
            sides[self.is_good(world, policy) if best is None else policy in best][frozenset(steps)] = steps
        good = list(sides[True].values())
        if self.task.get("criterion", "equal") == "equal":
            yield from (Demand(good[0], "=", other) for other in good[1:])
            good = good[:1]
        yield from (Demand(one, ">", bad) for one in good for bad in sides[False].values())

    def _order_demands(self, world: World) -> Iterator[Demand]:
        def counts(name: str) -> Counts:
            if "policies" in self.task:
                return world.steps(self.task["policies"][name.strip()])
            return world.walked(self.task["trajectories"][name.strip()])

        for at, line in enumerate(self.task["order"]):
            words = _SIGN.split(line)
            for left, sign, right in zip(words[::2], words[1::2], words[2::2]):
                better, worse = (right, left) if sign[0] in "<\u2264" else (left, right)
                yield Demand(counts(better), _RELATIONS.get(sign, ">="), counts(worse), at)

    def rows(self, skip: Collection[int] = ()) -> list[Row]:
        """The demands, but for those of the skipped lines."""
        units = [{"of": self.of, "table": table} for table in self.basis.values()]
        kept = (demand for demand in self.demands if demand.line not in skip)
        return [([worth(d.better, unit) - worth(d.worse, unit) for unit in units], d.relation) for d in kept]

    def bounds(self) -> list[list[Fraction | None]]:
        given = self.rewards.get("bounds") or [None, None]
        pairs = [given.get(key, [None, None]) if isinstance(given, dict) else given for key in self.basis]
        return [[None if end is None else Fraction(end) for end in pair] for pair in pairs]

    def points(self) -> Iterator[tuple[Fraction, ...]]:
        values = list(map(Fraction, self.rewards["values"]))
        return product(
            *([v for v in values if (a is None or a <= v) and (b is None or v <= b)] for a, b in self.bounds())
        )

    def constraints(self, skip: Collection[int] = (), unit: bool = False) -> list[Inequality]:
        """Rows over the unknowns and one more variable, the margin. With `unit`, the unknowns lie within [-1, 1]."""
        rows: list[Inequality] = []
        for form, relation in self.rows(skip):
            rows.append(([*form, -(relation == ">")], 0))
            if relation == "=":
                rows.append(([*(-x for x in form), 0], 0))
        for j, (low, high) in enumerate(self.bounds()):
            for sign, end in [(1, low), (-1, high), *([(1, -1), (-1, 1)] if unit else [])]:
                if end is not None:
                    rows.append(([sign * (k == j) for k in range(len(self.basis) + 1)], sign * end))
        return rows

    def margin_at(self, point: Sequence[Fraction], rows: Sequence[Row]) -> Fraction | int:
        """The least lead in a strict row: 1 if there is none, and 0 if a row fails."""
        leads = []
        for form, relation in rows:
            lead = sum(c * x for c, x in zip(form, point))
            if lead < 0 or (lead and relation == "="):
                return 0
            leads += [lead] if relation == ">" else []
        return min(leads, default=1)

    def realizable(self, skip: Collection[int] = ()) -> bool:
        if "values" in self.rewards:
            rows = self.rows(skip)
            return any(self.margin_at(point, rows) > 0 for point in self.points())
        zeros = [0] * len(self.basis)
        return (maximize([*zeros, 1], [*self.constraints(skip), ([*zeros, -1], -1)]) or 0) > 0
