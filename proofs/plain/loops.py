"""Loops that an agent can reach and stay in, and their mean reward for a step."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

from rewardsmith.proofs.plain.mdp import Chances, Choices, Pay, Policy, Rejected, Step, World, need

_END = ("the end",)  # An added terminal state. Real states are strings, so none has this name.
_QUIT: Any = ("quit",)  # An added action, which leads to `_END`.


def quitting(world: World, choices: Choices) -> World:
    """Return an undiscounted MDP with these choices and, in each of their states, an action that ends the episode."""
    moves: dict[Any, dict[str, Chances]] = {s: {} for s in (*world.moves, _END)}
    for s, own in choices.items():
        moves[s] = {a: world.moves[s][a] for a in own} | ({_QUIT: {_END: Fraction(1)}} if own else {})
    return World(moves, world.start, Fraction(1))


def loops_lose(world: World, pay: Pay, margin: Fraction, exceeded: bool) -> bool:
    """Return whether every loop's mean reward is at most -margin, or with `exceeded`, below it.

    The margin is added to each step's reward. If no loop gains then, one that breaks even takes only optimal actions.
    """
    free = quitting(world, world.moves)
    try:
        gaps = free.gaps(lambda s, a, t: Fraction(0) if t is _END else pay(s, a, t) + margin)
    except Rejected:
        return False
    return not (exceeded and free.staying({s: [a for a, gap in own.items() if not gap] for s, own in gaps.items()}))


def shares(world: World, loop: Policy) -> dict[Step, Fraction]:
    """Return the share of its time that a loop spends on each step, from the counts between two visits to one state."""
    whole = replace(world, discount=Fraction(1))
    need(loop and loop.keys() <= whole.offered({}).keys(), "no policy reaches this loop")
    need(all(world.moves[s][a].keys() <= loop.keys() for s, a in loop.items()), "the loop can be left")
    first = next(iter(loop))
    moves = {s: {a: {_END if t == first else t: p for t, p in world.moves[s][a].items()}} for s, a in loop.items()}
    lap = World(moves | {_END: {}}, {first: Fraction(1)}, Fraction(1))
    need(lap.behaviour(loop) == loop and lap.has_value(loop), "the states of a loop must all lead to each other")
    counts = lap.visits(loop)
    return {(s, a, first if t is _END else t): count / sum(counts.values()) for (s, a, t), count in counts.items()}
