"""The public brute force, with what else the tests ask of the definitions: audits, margins and distances."""

from fractions import Fraction
from itertools import product

from rewardsmith.testing._definitions import Definitions, World, lookup, worth
from rewardsmith.testing._textbook import maximize

__all__ = ["Oracle", "World", "lookup", "maximize", "worth"]


class Oracle(Definitions):
    def broken_lines(self, reward, margin=0):
        reward = self.table(reward)
        broken = []
        for better, relation, worse, line in self.demands:
            gap = worth(better, reward) - worth(worse, reward)
            broken += [] if {">": gap > 0 and gap >= margin, ">=": gap >= 0, "=": gap == 0}[relation] else [line]
        return broken

    def realizes(self, reward, margin=0):
        return not self.broken_lines(reward, margin)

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
            rows = self.rows()
            total = sum if norm == "l1" else max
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
