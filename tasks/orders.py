"""Orders on policies and on trajectories, by index."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from rewardsmith.core.domain import Relation
from rewardsmith.core.errors import InputError, excerpt, unknown
from rewardsmith.core.vector import Vector, without_zeros
from rewardsmith.tasks.evaluation import MixedPolicy
from rewardsmith.tasks.space import RewardSpace

_OPERATORS: dict[str, tuple[Relation, bool]] = {
    ">": (">", False),
    "<": (">", True),
    ">=": (">=", False),
    "<=": (">=", True),
    "\N{GREATER-THAN OR EQUAL TO}": (">=", False),
    "\N{LESS-THAN OR EQUAL TO}": (">=", True),
    "=": ("=", False),
    "==": ("=", False),
}
_SPLIT = re.compile(rf"(?<=\s)({'|'.join(_OPERATORS)})(?=\s)")


class Comparison(NamedTuple):
    """One link of an order line, turned so that the better side comes first."""

    better: str
    relation: Relation
    worse: str
    line: int

    def __str__(self) -> str:
        return f"{self.better} {self.relation} {self.worse}"


@dataclass(frozen=True)
class Order:
    lines: Sequence[str]
    comparisons: Sequence[Comparison]

    def first_lines(self) -> dict[tuple[str, Relation, str], int]:
        """Where each comparison is first stated."""
        return {comparison[:3]: comparison.line for comparison in reversed(self.comparisons)}


@dataclass(frozen=True)
class PolicyRanking(Order):
    policies: Sequence[Mapping[str, MixedPolicy]]  # In each environment, on the states reached there.


@dataclass(frozen=True)
class TrajectoryRanking(Order):
    steps: Mapping[str, Sequence[int]]  # The reward entry that each step pays.


def read_comparisons(lines: Sequence[str], names: Collection[str], kind: str) -> list[Comparison]:
    comparisons = []
    for i, line in enumerate(lines):
        parts = [part.strip() for part in _SPLIT.split(line)]
        if len(parts) < 3:
            raise InputError(
                f"task.order[{i}]: {excerpt(line)} compares nothing; write names and >, <, =, >= or <= "
                "with spaces between, as in 'a > b = c'"
            )
        for item in parts[::2]:
            if item not in names:
                raise unknown(f"task.order[{i}]", kind, item, names)
        for at in range(1, len(parts), 2):
            relation, turned = _OPERATORS[parts[at]]
            left, right = parts[at - 1], parts[at + 1]
            comparisons.append(Comparison(right, relation, left, i) if turned else Comparison(left, relation, right, i))
    return comparisons


def read_steps(walk: Sequence[str], space: RewardSpace, where: str) -> list[tuple[int, int]]:
    """Each step's pair and next state; that is -1 for a last step that does not say."""
    layout, moves, others = space.layout, space.mdps[0].moves, space.mdps[1:]
    if not walk:
        raise InputError(f"{where}: the trajectory is empty; write [s0, a0, s1, ...]")
    try:
        states = [layout.index[state] for state in walk[::2]]
        pairs = [layout.pairs[s][action] for s, action in zip(states, walk[1::2])]
    except KeyError:
        for at in range(0, len(walk), 2):
            s = layout.state(walk[at], f"{where}[{at}]")
            if at + 1 < len(walk):
                layout.pair(s, walk[at + 1], f"{where}[{at + 1}]")
        raise
    steps = list(zip(pairs, states[1:]))
    for at, (pair, t) in enumerate(steps):
        if t not in moves[pair].outcomes and not any(t in mdp.moves[pair].outcomes for mdp in others):
            raise InputError(
                f"{where}[{2 * at + 2}]: {layout.label(pair)} never leads to '{layout.states[t]}'; "
                "correct the step or the transitions"
            )
    if len(pairs) > len(steps):
        if space.on_arrival:
            raise InputError(
                f"{where}: a reward of `{space.of}` depends on where the last step leads; end with a state"
            )
        steps.append((pairs[-1], -1))
    return steps


@lru_cache(maxsize=256)
def powers(discount: Fraction, length: int) -> tuple[list[int], int]:
    """discount**t for each t below `length`, over one denominator."""
    p, q = discount.as_integer_ratio()
    weights = [top := q ** max(length - 1, 0)]
    for _ in range(length - 1):
        weights.append(weights[-1] // q * p)
    return weights, top


def discounted_counts(steps: Sequence[int], discount: Fraction, length: int = 0) -> Vector:
    """How much of each entry a trajectory collects. A common `length` gives several a common denominator."""
    weights, denominator = powers(discount, max(length, len(steps)))
    counts: dict[int, int] = {}
    for entry, weight in zip(steps, weights):
        counts[entry] = counts[entry] + weight if entry in counts else weight
    return Vector(without_zeros(counts), denominator)
