"""An environment for the brute force: every policy, and what each does, straight from the definitions."""

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

from rewardsmith.testing._textbook import solve

Document = Mapping[str, Any]
Policy = Mapping[Any, Any]
Counts = dict[tuple[Any, ...], Fraction]  # The discounted count of each step (s, a, s').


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
        self.rewards = {**section.get("terms", {}), "native": section.get("native_reward", {})}
        self.labels = section.get("labels", {})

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

    def onward(self, policy: Policy, origins: Collection[Any], stops: Collection[Any] = ()) -> list[Any]:
        """Every state that a deterministic policy comes to, whatever the discount."""
        order = list(origins)
        for s in order:
            order += [
                t for t in (self.moves[s][policy[s]] if self.moves[s] and s not in stops else ()) if t not in order
            ]
        return order

    def loops(self, policy: Policy) -> list[Counts]:
        """Each class of states that the policy reaches and never leaves, as the share of its time on each step."""
        ahead = {s: self.onward(policy, [s]) for s in self.onward(policy, self.start) if self.moves[s]}
        found = []
        for states in {tuple(sorted(own)) for s, own in ahead.items() if all(s in ahead.get(t, ()) for t in own)}:
            balance = [[(s == t) - self.moves[s][policy[s]].get(t, 0) for s in states] for t in states[1:]]
            shares = solve([[1] * len(states), *balance], [1] + [0] * len(balance))
            rows = ((s, share, self.moves[s][policy[s]]) for s, share in zip(states, shares))
            found.append({(s, policy[s], t): share * p for s, share, row in rows for t, p in row.items()})
        return found

    def valued_policies(self) -> list[Policy]:
        """At discount 1, those that end."""
        return [policy for policy in self.policies() if self.discount < 1 or not self.loops(policy)]

    def totals(self, policy: Policy, states: Sequence[Any], gains: Sequence[Any]) -> dict[Any, Fraction]:
        """The undiscounted sum of a gain for each state, until the policy leaves these states, as it surely does."""
        matrix = [[(s == t) - self.moves[s][policy[s]].get(t, 0) for t in states] for s in states]
        return dict(zip(states, solve(matrix, gains)))
