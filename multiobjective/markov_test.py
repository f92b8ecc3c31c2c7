"""This module tests whether a weighted sum has a Markov form: one reward and one state-action discount (Theorem 4).

Take the differences between two plans' values after a step, with one coordinate for each stream. The sum has a Markov
form if each step scales the total of every such difference by one factor: that is its discount. It has none if the
preference between two plans reverses as time passes. Floats look for such plans, and exact values confirm them.
"""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from math import prod
from typing import NamedTuple

from rewardsmith.core.errors import FLOAT_FAILURES
from rewardsmith.core.exact.rationals import ZERO
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.mdp.distribution import Distribution
from rewardsmith.mdp.indexing import Policy
from rewardsmith.mdp.mdp import Mdp
from rewardsmith.multiobjective.objectives import Stream

Steps = tuple[list[Policy], Policy]  # A plan: one policy for each early step, and then a stationary tail.
Span = list[list[Fraction]]  # A basis in echelon form.

_PLANS = 24  # Random plans drawn for each tail in the search for a flip, and also the most restarts tried.
_WALKS = 40  # Random histories along which those plans are compared.
_LENGTH = 300  # The most steps in each of those histories.


class Flip(NamedTuple):
    """A flip is a preference reversal between two plans from `state`, which the `history` of pairs leads to.

    Discounted from the start, `early` is the better plan. Valued afresh from `state`, `late` is.
    """

    history: list[int]
    state: int
    early: Steps
    late: Steps


def markov_form(streams: Sequence[Stream], reference: Policy) -> Stream | None:
    """Return a single stream that gives every plan the same value as the sum, or None if none is found."""
    if len(streams) == 1:
        return streams[0]
    world = streams[0].world
    spans = _spans(streams, reference)
    pay = [ZERO] * len(world.moves)
    discounts = [ZERO] * len(world.moves)
    felt = [stream for i, stream in enumerate(streams) if any(d[i] for span in spans.values() for d in span)]
    for pair in (pair for pairs in world.reachable.values() for pair in pairs):
        move = world.moves[pair]
        own = [stream.discounts[pair] for stream in streams]
        scaled = [(sum(d, ZERO), _dot(own, d)) for t in move.outcomes for d in spans.get(t, ())]
        discount = next((after / before for before, after in scaled if before), (felt or streams)[0].discounts[pair])
        if not 0 <= discount <= 1 or any(after != discount * before for before, after in scaled):
            return None
        ahead = [stream.values(reference).expected(move).low for stream in streams]
        pay[pair] = sum((stream.pay[pair] for stream in streams), _dot([g - discount for g in own], ahead))
        discounts[pair] = discount
    form = Stream(world, pay, discounts)
    return None if form.endless_loop() else form


def _dot(left: Sequence[Fraction], right: Sequence[Fraction]) -> Fraction:
    return sum((a * b for a, b in zip(left, right)), ZERO)


def _spans(streams: Sequence[Stream], reference: Policy) -> dict[int, Span]:
    """Return, for each state, a basis of the differences between plans' values, with one coordinate for each stream.

    They are spanned by single deviations from the reference policy, made now or after some steps.
    """
    world = streams[0].world
    gaps = [stream.gaps(reference) for stream in streams]
    spans: dict[int, Span] = {s: [] for s in world.reachable}
    entering: dict[int, list[int]] = {}
    for pair in gaps[0]:
        for t in world.successors[pair]:
            entering.setdefault(t, []).append(pair)
    waiting = [(world.numbering.state_of[pair], [each[pair] for each in gaps]) for pair in gaps[0]]
    while waiting:
        checkpoint()
        s, vector = waiting.pop()
        if len(spans[s]) == len(streams):
            continue
        for known in spans[s]:
            factor = vector[next(i for i, x in enumerate(known) if x)]
            vector = [x - factor * y for x, y in zip(vector, known)]
        if lead := next((x for x in vector if x), None):
            spans[s].append(vector := [x / lead for x in vector])
            for pair in entering.get(s, ()):
                waiting.append(
                    (world.numbering.state_of[pair], [x * each.discounts[pair] for x, each in zip(vector, streams)])
                )
    return spans


def find_flip(streams: Sequence[Stream], best: Steps) -> Flip | None:
    """Return an exactly confirmed flip, or None if none is found. `best` is the best plan if known, or any policy."""
    with suppress(*FLOAT_FAILURES):
        for flip in chain(_suspects(streams, best[1]), _restarts(streams[0].world, best)):
            origin = Distribution.certain(flip.state)
            lead = [stream.worth(*flip.early, origin) - stream.worth(*flip.late, origin) for stream in streams]
            carried = [prod((stream.discounts[pair] for pair in flip.history), start=Fraction(1)) for stream in streams]
            if sum(lead) < 0 < _dot(carried, lead):
                return flip
    return None


def _restarts(world: Mdp, best: Steps) -> Iterator[Flip]:
    """Yield candidate flips that compare going on with the best plan after some steps against beginning it again."""
    prefix, tail = best
    history: list[int] = []
    s = world.origins[0]
    for time, policy in enumerate(prefix[:_PLANS], 1):
        if s in policy:
            history.append(policy[s])
            s = world.successors[policy[s]][0]
            yield Flip(list(history), s, (prefix[time:], tail), best)


def _suspects(streams: Sequence[Stream], reference: Policy) -> Iterator[Flip]:
    """Yield flips that seem to hold in floats, among seeded random plans and histories, the simplest first."""
    import numpy as np

    from rewardsmith.mdp.floats.float_mdp import FloatMdp

    world = streams[0].world
    rng = random.Random(0)
    if not (states := list(world.reachable)):
        return
    count = len(world.numbering.states)
    pays = np.array([list(map(float, stream.pay)) for stream in streams]).T
    discounts = np.array([list(map(float, stream.discounts)) for stream in streams]).T

    def drawn() -> Policy:
        return {s: rng.choice(pairs) for s, pairs in world.reachable.items()}

    def backed_up(policy: Policy, values: np.ndarray) -> np.ndarray:
        pairs = [policy[s] for s in states]
        earlier = np.zeros_like(values)
        earlier[states] = pays[pairs] + discounts[pairs] * (world.derived(FloatMdp).ahead[pairs] @ values)
        return earlier

    plans: list[Steps] = []
    tables = []
    for tail in [reference, drawn(), drawn(), drawn()]:
        last = np.zeros((count, len(streams)))
        for i, stream in enumerate(streams):
            last[states, i] = stream.mdp.derived(FloatMdp).factor({s: tail[s] for s in states})(
                pays[[tail[s] for s in states], i], False
            )
        for at in range(_PLANS):
            plans.append(([drawn() for _ in range((at + 3) // 4)], tail))
            tables.append(last)
            for policy in reversed(plans[-1][0]):
                tables[-1] = backed_up(policy, tables[-1])
    worth = np.stack(tables, axis=1)
    noise = 1e-9 * np.abs(worth).max()
    order = np.add.outer(np.arange(len(plans)), np.arange(len(plans)))
    walks = [([], rng.choice(world.origins), np.ones(len(streams))) for _ in range(_WALKS)]  # type: ignore[var-annotated]
    for _ in range(_LENGTH):
        checkpoint()
        steps = [(walk, rng.choice(world.reachable[walk[1]])) for walk in walks if walk[1] in world.reachable]
        walks = [
            ([*h, k], rng.choice(world.successors[k]), w * discounts[k] / (w.max() or 1)) for (h, _, w), k in steps
        ]
        for history, s, weights in walks:
            fresh = worth[s].sum(axis=1)
            carried = worth[s] @ weights
            flipped = (np.subtract.outer(fresh, fresh) < -noise) & (np.subtract.outer(carried, carried) > noise)
            if flipped.any():
                early, late = np.unravel_index(np.where(flipped, order, order.max() + 1).argmin(), flipped.shape)
                yield Flip(history, s, plans[early], plans[late])
