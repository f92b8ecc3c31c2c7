"""An environment, with policy evaluation by Gaussian elimination and with policy iteration, all in fractions."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

Chances = Mapping[Any, Fraction]
Step = tuple[Any, str, Any]  # A state, an action and the next state.
Pay = Callable[[Any, str, Any], Fraction]
Policy = Mapping[Any, str]
Choices = Mapping[Any, Collection[str]]


class Rejected(Exception):
    """The error raised for a claim that is false or makes no sense. The message says which."""


def need(condition: object, otherwise: str) -> None:
    """Raise `Rejected`, with the message `otherwise`, unless the condition holds."""
    if not condition:
        raise Rejected(otherwise)


def number(written: object) -> Fraction:
    """Return a written number as a fraction. It is read through `Decimal`, which has no limit on digits."""
    if isinstance(written, Fraction):
        return written
    parts = str(written).split("/")
    decimal = r"\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,4})?\s*"
    need(len(parts) <= 2 and all(re.fullmatch(decimal, part) for part in parts), "a number cannot be read")
    top, *bottom = (Fraction(Decimal(part)) for part in parts)
    need(all(bottom), "a number divides by zero")
    return top / bottom[0] if bottom else top


def chances(row: str | Mapping[str, str]) -> Chances:
    """Return a written distribution, without its zeros. A bare name has probability 1.

    A policy's row may have been rounded, but the problem's dict then holds it renormalized.
    """
    return {row: Fraction(1)} if isinstance(row, str) else {key: number(p) for key, p in row.items() if number(p)}


def solve(equations: dict[Any, dict[Any, Fraction]]) -> dict[Any, Fraction]:
    """Solve by Gaussian elimination. Equation k says: x[k] = the sum of coefficient * x[j], where x[None] is 1."""
    for k, row in equations.items():
        rest = 1 - row.pop(k, 0)
        for j in row:
            row[j] /= rest
        for other in equations.values():
            if factor := other.pop(k, 0):
                for j, coefficient in row.items():
                    other[j] = other.get(j, 0) + factor * coefficient
    return {k: row.get(None, Fraction(0)) for k, row in equations.items()}


@dataclass(frozen=True)
class World:
    """An MDP without its reward. `moves[s][a][t]` is a probability, and a state with no actions is terminal."""

    moves: Mapping[Any, Mapping[str, Chances]]
    start: Chances
    discount: Fraction

    def reach(self, actions_in: Callable[[Any], Iterable[str]]) -> list[Any]:
        """Return the nonterminal states that these actions reach. At discount 0 only the start states count."""
        order = [s for s in self.start if self.moves[s]]
        seen = set(order)
        for s in order if self.discount else ():
            for t in (t for a in actions_in(s) for t in self.moves[s][a]):
                if self.moves[t] and t not in seen:
                    seen.add(t)
                    order.append(t)
        return order

    def action(self, policy: Mapping[Any, Any], s: Any) -> Any:
        """Return what the policy does in s. In a state that it omits, it takes the first action."""
        return policy.get(s, next(iter(self.moves[s])))

    def behaviour(self, policy: Policy) -> dict[Any, str]:
        """Return a deterministic policy restricted to the states that it reaches."""
        return {s: self.action(policy, s) for s in self.reach(lambda s: [self.action(policy, s)])}

    def visits(self, policy: Mapping[Any, Any]) -> dict[Step, Fraction]:
        """Return the discounted count of each step, under a policy that may mix actions."""
        states = self.reach(lambda s: chances(self.action(policy, s)))
        odds = {
            (s, a, t): share * p
            for s in states
            for a, share in chances(self.action(policy, s)).items()
            for t, p in self.moves[s][a].items()
        }
        arrivals: dict[Any, dict[Any, Fraction]] = {s: {None: self.start.get(s, Fraction(0))} for s in states}
        for (s, _, t), p in odds.items():
            if t in arrivals:
                arrivals[t][s] = arrivals[t].get(s, 0) + self.discount * p
        counts = solve(arrivals)
        return {step: counts[step[0]] * p for step, p in odds.items()}

    def worth(self, s: Any, a: str, pay: Pay, values: Mapping[Any, Fraction]) -> Fraction:
        """Return Q(s, a) for these state values."""
        parts = (p * (pay(s, a, t) + self.discount * values.get(t, 0)) for t, p in self.moves[s][a].items())
        return sum(parts, Fraction(0))

    def offered(self, limits: Choices) -> Choices:
        """Return the actions of each reachable state, when the states in `limits` have only the actions given there."""
        return {s: limits.get(s, self.moves[s]) for s in self.reach(lambda s: limits.get(s, self.moves[s]))}

    def staying(self, choices: Choices) -> Choices:
        """Return the choices by which a run can stay in their states for ever."""
        while True:
            kept = {s: [a for a in own if self.moves[s][a].keys() <= choices.keys()] for s, own in choices.items()}
            if all(kept.values()):
                return kept
            choices = {s: own for s, own in kept.items() if own}

    def valued(self, limits: Choices) -> Choices:
        """Return the actions of `offered` that a policy with a value can take.

        At discount 1 a policy that may never end has no value, so only those actions are left after which an episode
        can end with probability 1 (Prob1E). The first actions of the states then form a policy that does.
        """
        choices = self.offered(limits)
        if self.discount < 1:
            return choices
        while (firsts := self._toward_an_end(choices)).keys() != choices.keys():
            stuck = choices.keys() - firsts.keys()
            choices = {s: [a for a in choices[s] if stuck.isdisjoint(self.moves[s][a])] for s in firsts}
        reached = self.reach(lambda s: choices.get(s, ()))
        return {s: list(dict.fromkeys([firsts[s], *choices[s]])) for s in reached if s in choices}

    def _toward_an_end(self, choices: Choices) -> Policy:
        """Return an action that may lead one step nearer to a terminal state, for each state that has one."""
        firsts: dict[Any, str] = {}
        while True:
            steps = ((s, a, t) for s in choices if s not in firsts for a in choices[s] for t in self.moves[s][a])
            if not (nearer := {s: a for s, a, t in steps if t in firsts or not self.moves[t]}):
                return firsts
            firsts |= nearer

    def has_value(self, policy: Policy) -> bool:
        return self.discount < 1 or not self.staying({s: [a] for s, a in policy.items()})

    def values(self, policy: Policy, pay: Pay) -> dict[Any, Fraction]:
        equations: dict[Any, dict[Any, Fraction]] = defaultdict(dict)
        for s, a in policy.items():
            equations[s] = {t: self.discount * p for t, p in self.moves[s][a].items() if t in policy}
            equations[s][None] = self.worth(s, a, pay, {})
        return solve(equations)

    def best_values(self, pay: Pay, limits: Choices) -> dict[Any, Fraction]:
        """Return the optimal values, by policy iteration.

        At discount 1 it starts from a policy that ends. Only a loop that gains leads to one that does not, and is
        rejected.
        """
        offered = self.valued(limits)
        policy = {s: next(iter(actions)) for s, actions in offered.items()}
        while True:
            need(self.has_value(policy), "a loop does not lose enough")
            values = self.values(policy, pay)
            worths = {s: {a: self.worth(s, a, pay, values) for a in actions} for s, actions in offered.items()}
            better = {s: max(own, key=own.__getitem__) for s, own in worths.items() if max(own.values()) > values[s]}
            if not better:
                return values
            policy |= better

    def best_start_value(self, pay: Pay, limits: Choices) -> Fraction | None:
        """Return the highest start value of a policy within the limits, or None if no such policy has a value."""
        values = self.best_values(pay, limits)
        if any(self.moves[s] and s not in values for s in self.start):
            return None
        return sum((p * values.get(s, 0) for s, p in self.start.items()), Fraction(0))

    @cached_property
    def is_endless(self) -> bool:
        """Whether there is no discount and some policy may never end."""
        return self.discount == 1 and bool(self.staying(self.offered({})))

    @cached_property
    def horizon(self) -> Fraction:
        """An upper bound on the discounted count of steps of any policy, from any state."""
        if self.discount < 1:
            return 1 / (1 - self.discount)
        return max(self.best_values(lambda *_: Fraction(1), {}).values(), default=Fraction(0))

    def gaps(self, pay: Pay) -> dict[Any, dict[str, Fraction]]:
        """Return V(s) - Q(s, a) for the optimal values, wherever a policy can go. An optimal action has 0."""
        values = self.best_values(pay, {})
        return {s: {a: values[s] - self.worth(s, a, pay, values) for a in own} for s, own in self.valued({}).items()}
