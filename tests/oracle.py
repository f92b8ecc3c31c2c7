"""The definitions, by brute force over all policies. Works on the dict of a problem file, and shares no code with
the product: it has its own elimination and its own simplex method, in plain fractions."""

from fractions import Fraction
from itertools import product


def solve(matrix, right):
    rows = [[*map(Fraction, row), Fraction(b)] for row, b in zip(matrix, right)]
    for i in range(len(rows)):
        pivot = next(k for k in range(i, len(rows)) if rows[k][i])
        rows[i], rows[pivot] = rows[pivot], rows[i]
        eliminate(rows, i, i)
    return [row[-1] for row in rows]


def eliminate(rows, i, j):
    rows[i] = [x / rows[i][j] for x in rows[i]]
    for k, row in enumerate(rows):
        if k != i and row[j]:
            rows[k] = [x - row[j] * y if y else x for x, y in zip(row, rows[i])]


def maximize(objective, rows):
    """The most of objective . x over free x with a . x >= b for each (a, b); None if there is no such x.

    Solves the dual, min -b . y over y >= 0 with sum y a = -objective, in two phases by Bland's rule.
    """
    count, width = len(rows), len(objective)
    table = []
    for j, c in enumerate(objective):
        sign = -1 if c > 0 else 1
        table.append([Fraction(x) for x in [*(sign * a[j] for a, _ in rows), *(k == j for k in range(width)), abs(c)]])
    basis = list(range(count, count + width))
    for costs in ([0] * count + [1] * width, [-b for _, b in rows] + [0] * width):
        while True:
            prices = [(costs[b], row) for b, row in zip(basis, table) if costs[b]]
            j = next((j for j in range(count) if costs[j] < sum(c * row[j] for c, row in prices)), None)
            if j is None:
                break
            ratios = [(row[-1] / row[j], basis[i], i) for i, row in enumerate(table) if row[j] > 0]
            if not ratios:
                return None
            eliminate(table, i := min(ratios)[2], j)
            basis[i] = j
        for i, row in enumerate(table):
            if basis[i] >= count:
                assert not row[-1], "unbounded"
                if (j := next((j for j in range(count) if row[j]), None)) is not None:
                    eliminate(table, i, j)
                    basis[i] = j
    return sum(costs[b] * row[-1] for b, row in zip(basis, table))


def chances(row):
    return {row: Fraction(1)} if isinstance(row, str) else {key: Fraction(p) for key, p in row.items() if Fraction(p)}


def lookup(of, table, s, a, t):
    for key in {"state": [s], "next_state": [t], "state_action": [s, a], "transition": [s, a, t]}[of]:
        table = table.get(key, {})
    return Fraction(table or 0)


class World:
    def __init__(self, section):
        self.discount, self.start = Fraction(section.get("discount", 1)), chances(section["start"])
        self.moves = {s: {a: chances(row) for a, row in rows.items()} for s, rows in section["transitions"].items()}
        self.live = [s for s in self.moves if self.moves[s]]

    def every_step(self):
        return [(s, a, t) for s in self.live for a in self.moves[s] for t in self.moves[s][a]]

    def policies(self):
        return [dict(zip(self.live, choice)) for choice in product(*(self.moves[s] for s in self.live))]

    def choice(self, policy, s):
        return chances(policy.get(s, next(iter(self.moves[s]))))

    def reached(self, policy):
        order = [s for s in self.start if self.moves[s]]
        for s in order if self.discount else ():
            for a in self.choice(policy, s):
                order += [t for t in self.moves[s][a] if self.moves[t] and t not in order]
        return order

    def steps(self, policy):
        """The discounted count of each step (s, a, s')."""
        states = self.reached(policy)
        odds = {
            (s, a, t): q * p
            for s in states
            for a, q in self.choice(policy, s).items()
            for t, p in self.moves[s][a].items()
        }
        flow = [
            [(s == t) - self.discount * sum(p for k, p in odds.items() if k[::2] == (s, t)) for s in states]
            for t in states
        ]
        visits = dict(zip(states, solve(flow, [self.start.get(s, 0) for s in states])))
        return {step: visits[step[0]] * p for step, p in odds.items()}

    def walked(self, walk):
        counts = {}
        for time, step in enumerate(zip(walk[::2], walk[1::2], [*walk[2::2], None])):
            counts[step] = counts.get(step, 0) + self.discount**time
        return counts


def worth(steps, reward):
    return sum(count * lookup(reward["of"], reward["table"], *step) for step, count in steps.items())


class Oracle:
    def __init__(self, problem):
        self.task, self.rewards = problem["task"], {"of": "state_action", **problem.get("reward", {})}
        self.worlds = [World(section) for section in problem.get("environments") or [problem["environment"]]]
        self.of = self.rewards["of"]
        self.basis = self.rewards.get("features") or self._units()
        self.demands = [demand for world in self.worlds for demand in self._demands(world)]

    def _units(self):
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

    def table(self, reward):
        if "table" in reward:
            return reward
        steps = {step for world in self.worlds for step in world.every_step()}
        table = {}
        for s, a, t in steps:
            terms = (Fraction(w) * lookup(self.of, self.basis[k], s, a, t) for k, w in reward["weights"].items())
            table.setdefault(s, {}).setdefault(a, {})[t] = sum(terms)
        return {"of": "transition", "table": table}

    def is_good(self, world, policy):
        task, reached = self.task, world.reached(policy)
        if "allowed" in task:
            return all(policy[s] in task["allowed"].get(s, world.moves[s]) for s in reached)
        if "optimal_for" in task:
            return policy in self.optimal(world, task["optimal_for"])
        judged = reached if task.get("ignore_unreached") else world.live
        return any(all(policy[s] in world.choice(good, s) for s in judged) for good in task["policies"].values())

    def optimal(self, world, reward):
        reward = self.table(reward)
        values = [(worth(world.steps(policy), reward), policy) for policy in world.policies()]
        return [policy for value, policy in values if value == max(value for value, _ in values)]

    def _demands(self, world):
        """(better steps, relation, worse steps, line)"""
        task = self.task
        if task["type"] == "soap":
            best = self.optimal(world, task["optimal_for"]) if "optimal_for" in task else None
            sides = {True: [], False: []}
            for policy in world.policies():
                side, steps = (
                    sides[self.is_good(world, policy) if best is None else policy in best],
                    world.steps(policy),
                )
                side += [steps] if steps not in side else []
            good, equal = sides[True], task.get("criterion", "equal") == "equal"
            yield from ((good[0], "=", other, None) for other in good[1:] if equal)
            yield from ((one, ">", bad, None) for one in (good[:1] if equal else good) for bad in sides[False])
            return
        for at, line in enumerate(task["order"]):
            words = line.split()
            for left, relation, right in zip(words[::2], words[1::2], words[2::2]):
                sides = [
                    world.steps(task["policies"][key])
                    if "policies" in task
                    else world.walked(task["trajectories"][key])
                    for key in ((right, left) if "<" in relation else (left, right))
                ]
                yield sides[0], relation.replace("<", ">"), sides[1], at

    def broken_lines(self, reward, margin=0):
        reward, broken = self.table(reward), []
        for better, relation, worse, line in self.demands:
            gap = worth(better, reward) - worth(worse, reward)
            broken += [] if {">": gap > 0 and gap >= margin, ">=": gap >= 0, "=": gap == 0}[relation] else [line]
        return broken

    def realizes(self, reward, margin=0):
        return not self.broken_lines(reward, margin)

    def rows(self, skip=()):
        def form(steps):
            return [worth(steps, {"of": self.of, "table": table}) for table in self.basis.values()]

        kept = (demand for demand in self.demands if demand[3] not in skip)
        return [([x - y for x, y in zip(form(better), form(worse))], relation) for better, relation, worse, _ in kept]

    def bounds(self):
        given = self.rewards.get("bounds") or [None, None]
        pairs = [given.get(key, [None, None]) if isinstance(given, dict) else given for key in self.basis]
        return [[end and Fraction(end) for end in pair] for pair in pairs]

    def points(self):
        values = list(map(Fraction, self.rewards["values"]))
        return product(
            *([v for v in values if (a is None or a <= v) and (b is None or v <= b)] for a, b in self.bounds())
        )

    def constraints(self, skip=(), unit=False):
        """Rows over the unknowns and one more variable, the margin."""
        width, rows = len(self.basis), []
        for form, relation in self.rows(skip):
            rows += [([*form, -(relation == ">")], 0)] + [([*(-x for x in form), 0], 0)] * (relation == "=")
        for j, (low, high) in enumerate(self.bounds()):
            ends = [(1, low), (-1, high), *([(1, -1), (-1, 1)] if unit else [])]
            rows += [([sign * (k == j) for k in range(width + 1)], sign * end) for sign, end in ends if end is not None]
        return rows

    def margin_at(self, point, rows):
        gaps = [(sum(c * x for c, x in zip(form, point)), relation) for form, relation in rows]
        weak = all(gap == 0 if relation == "=" else gap >= 0 for gap, relation in gaps)
        return min((gap for gap, relation in gaps if relation == ">"), default=1) if weak else 0

    def realizable(self, skip=()):
        if "values" in self.rewards:
            rows = self.rows(skip)
            return any(self.margin_at(point, rows) > 0 for point in self.points())
        last = [0] * len(self.basis)
        return (maximize([*last, 1], [*self.constraints(skip), ([*last, -1], -1)]) or 0) > 0

    def widest_margin(self):
        if "values" in self.rewards:
            rows = self.rows()
            return max(self.margin_at(point, rows) for point in self.points())
        return maximize([0] * len(self.basis) + [1], self.constraints(unit=True))

    def coordinates(self, reward):
        if "features" in self.rewards:
            return [Fraction(reward["weights"].get(key, 0)) for key in self.basis]

        def at(unit, table):
            ((key, inner),) = unit.items()
            return Fraction(table.get(key, 0)) if inner == 1 else at(inner, table.get(key, {}))

        return [at(unit, reward["table"]) for unit in self.basis.values()]

    def least_distance(self, given, margin, norm):
        width = len(given)
        if "values" in self.rewards:
            rows, total = self.rows(), sum if norm == "l1" else max
            strict = any(relation == ">" for _, relation in rows)
            near = (p for p in self.points() if self.margin_at(p, rows) >= (margin if strict else 1))
            return min((total(abs(x - y) for x, y in zip(point, given)) for point in near), default=None)
        spans = width if norm == "l1" else 1
        rows = [(form[:-1] + [0] * spans, b - form[-1] * margin) for form, b in self.constraints()]
        for j, sign in product(range(width), (1, -1)):
            rows.append(
                ([sign * (k == j) for k in range(width)] + [k == j % spans for k in range(spans)], sign * given[j])
            )
        least = maximize([0] * width + [-1] * spans, rows)
        return None if least is None else -least
