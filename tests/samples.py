"""Seeded problems with their true results, forgeries of those, and rewards near the edge. Each is made once."""

import random
from contextlib import suppress
from copy import deepcopy
from fractions import Fraction
from functools import cache

import pytest
from oracle import Oracle
from support import drawn, saved, with_floats

from rewardsmith import Environment, InputError, design, repair
from rewardsmith.testing import problems

KINDS = ["equal", "range", "allowed", "optimal_for", "policy_order", "trajectory_order", "goal", "only"]
by_kind = pytest.mark.parametrize("kind", KINDS)


@cache
def answers(kind):
    """Problems, each with the results of every job that it takes."""
    found = []
    for problem in (
        drawn(problems([kind]), 15) + drawn(problems([kind], finite=True), 5) + drawn(problems([kind], loops=True), 6)
    ):
        zero = {"of": problem.reward.of, "table": {}}
        jobs = [{}, {"memory": True}, {"drop_conflicts": True}]
        jobs += [{"objective": objective} for objective in ("margin", "action-gap", "sparse")]
        results = [saved(repair(problem, zero, norm="max"))]
        for options in jobs:
            with suppress(InputError):  # Not every task takes every option.
                results.append(saved(design(problem, **options)))
        with with_floats():  # These bring circuits, detours and bounds.
            results.append(saved(repair(problem, zero, tolerance="1/100")))
            for options in ({}, {"objective": "margin", "tolerance": "1e-6"}):
                with suppress(InputError):
                    results.append(saved(design(problem, **options)))
        found.append((problem, results))
    return found


def places(item):
    """Each container in a result, with each of its keys."""
    for key in item if isinstance(item, dict) else range(len(item)) if isinstance(item, list) else ():
        if key not in ("format", "notes", "explanation", "backend"):
            yield item, key
            yield from places(item[key])


def forged(result, others, rng):
    """One number moved, one part left out, or one part taken from another result."""
    forgery = deepcopy(result)
    holder, key = rng.choice(list(places(forgery)))
    donors = [other[key] for each in others for other, there in places(each) if there == key]
    try:
        number = Fraction(holder[key])
        holder[key] = str(rng.choice([number + 1, number - 1, -number, 2 * number, number + Fraction(1, 10**30)]))
    except (TypeError, ValueError):
        holder[key] = rng.choice(donors)
    if rng.random() < 0.2:
        del holder[key]
    return forgery


@cache
def forgeries(kind):
    rng = random.Random(0)
    everyone = [result for _, results in answers(kind) for result in results]
    return [
        (problem, forged(rng.choice(results), results + rng.sample(everyone, 3), rng))
        for problem, results in answers(kind)
        for _ in range(6)
    ]


@cache
def rewards(kind):
    """Rewards near a realizing one, with the margin to try and what the definitions say."""
    rng = random.Random(0)
    found = []
    for problem, results in answers(kind):
        space = problem._space
        oracle = Oracle(problem._normalized_dict())
        known = [space.locate(result.reward)[1] for result in [design(problem)] if result.reward]
        for _ in range(4):
            weights = list(known[0]) if known else [Fraction(rng.randint(-1, 1)) for _ in range(space.size)]
            weights[rng.randrange(space.size)] += rng.choice([0, 1, -1, Fraction(1, 10**40), -50])
            reward = space.reward(weights).to_dict()
            by_start = any(result.get("margin_kind") == "value" for result in results)
            margin = rng.choice([0, Fraction(1, 2), 1]) if by_start else 0
            holds = (
                problem._instance.admits(weights)
                and oracle.realizes(reward, margin)
                and oracle.loops_lose(reward, margin)
            )
            found.append((problem, reward, margin, holds, oracle.realizes(reward)))
    return found


def sparse_world(rng, discount=None):
    """A world of up to 14 states with loops, exact ties and near ties, and the labels `goal` and `hole`."""
    states = [f"s{i}" for i in range(rng.randint(5, 14))]
    chances = [
        Fraction(1, 2),
        Fraction(1, 2),
        Fraction(1, 10),
        Fraction(1, 2) + Fraction(1, 10**20),
        Fraction(1, 10**18),
    ]
    chances = chances[: rng.choice([3, 3, 5])]

    def row():
        one, other = rng.sample(states, 2)
        return one if rng.random() < 0.3 else {one: (chance := rng.choice(chances)), other: 1 - chance}

    ending = states[-rng.randint(1, 3) :]
    moves = {s: {} if s in ending else {f"a{k}": row() for k in range(rng.randint(1, 3))} for s in states}
    labels = {"goal": [states[-1]], "hole": [states[-2]]}
    return Environment(moves, states[0], discount or rng.choice(["0.9", "0.999", "0.5"]), labels=labels)
