"""Imports every registered MiniGrid, BabyAI and MO-Gymnasium id, and plays plans of each model in a fresh simulator.

Usage: registered_worlds.py [WORD ...], where each word is part of an id. It exits 1 if any plan differs.
The replay here shares no code with the importer's. It reads the model through its public tables alone.
"""

import contextlib
import io
import itertools
import math
import multiprocessing
import random
import re
import signal
import sys
import time
import warnings
from collections import Counter, deque

import gymnasium
import minigrid  # noqa: F401
import mo_gymnasium  # noqa: F401
import numpy as np

from rewardsmith import Environment, InputError
from rewardsmith.importers.simulator import minigrid as minigrids

SEEDS = (0, 1)
MOST_STATES = 5_000
MOST_SECONDS = 60  # Of processor time.
PLANS = 100
FINITE = ("breakable-bottles", "deep-sea-treasure", "fishwood", "four-room", "fruit-tree", "resource-gathering")
REASONS = {
    "estimated": "too many states, by an early estimate",
    "past the limit of": "too many states",
    "draws again": "too many ways to draw again",
    "branches": "too many branches in one step",
    "hides state|no state": "hidden state",
}


class OutOfTime(BaseException):
    pass


def ids():
    return sorted(name for name in gymnasium.registry if name.startswith(("MiniGrid-", "BabyAI-", *FINITE)))


def paid(model, state, action, target):
    rewards = [model.native_reward] if model.native_reward else [model.terms[key] for key in sorted(model.terms)]
    return np.array([float(reward(state, action, target)) for reward in rewards])


def plans(model, rng):
    """The shortest win, and then the shortest ways to random endings and other states, each with a random tail."""
    route = {state: [] for state in model.start}
    waiting = deque(route)
    wins = []
    while waiting:
        state = waiting.popleft()
        for action, row in model.transitions[state].items():
            for target in row:
                if not wins and not model.transitions[target] and paid(model, state, action, target).max() > 0:
                    wins = [[*route[state], action]]
                if target not in route:
                    route[target] = [*route[state], action]
                    waiting.append(target)
    endings = [state for state in route if not model.transitions[state]] or list(route)
    targets = rng.choices(endings, k=PLANS // 2) + rng.choices(list(route), k=PLANS // 2)
    return wins + [route[target] + rng.choices(model.actions, k=20) for target in targets]


def shows(state, env, observation):
    """Whether the name of a state agrees with where the simulator is."""
    numbers = [float(number) for number in re.findall(r"-?\d+\.?\d*", state)]
    if hasattr(env, "agent_dir"):
        return numbers[:2] == list(env.agent_pos) and ("east", "south", "west", "north")[env.agent_dir] in state
    values = observation.values() if isinstance(observation, dict) else [observation]
    return numbers == [float(number) for value in values for number in np.ravel(value)]


def difference(model, name, seed, plan):
    """Where the simulator leaves the set of states that the model allows, if it does."""
    env = gymnasium.make(name, disable_env_checker=True).unwrapped
    observation, _ = env.reset(seed=seed)
    possible = {state for state in model.start if shows(state, env, observation)}
    is_averaged = any("expected one" in note for note in model.notes)
    for count, action in enumerate(plan, 1):
        observation, reward, ended, cut, _ = env.step(int(action))
        if cut:
            return None if count == model.time_limit else f"cut at step {count}, not {model.time_limit}"
        if hasattr(env, "agent_dir") and reward > 0:
            reward += 0.9 * count / env.max_steps
        possible = {
            target
            for state in possible
            for target in model.transitions[state][action]
            if shows(target, env, observation)
            and ended == (not model.transitions[target])
            and (is_averaged or np.allclose(paid(model, state, action, target), reward, atol=1e-6))
            and (not hasattr(env, "agent_dir") or (reward > 0) == (target in model.labels["goal"]))
        }
        if not possible:
            return f"step {count} of {' '.join(plan)}"
        if ended:
            break
    return None


def tried(name, seed):
    try:
        model = Environment.from_simulator(name, 0.99, seed=seed, max_states=MOST_STATES)
    except InputError as error:
        if "cannot make" in str(error):
            return "cannot be made here", str(error)
        return "refused: " + next(
            (why for words, why in REASONS.items() if re.search(words, str(error))), "other"
        ), error
    signal.setitimer(signal.ITIMER_PROF, 0)
    found = (difference(model, name, seed, plan) for plan in plans(model, random.Random(seed)))
    where = next(filter(None, found), None)
    return ("DIFFERS", where) if where else ("imported", f"{len(model.states):,} states")


def attempt(job):
    def stop(*_):
        raise OutOfTime

    warnings.simplefilter("ignore")
    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
    began = time.process_time()
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            outcome, detail = tried(*job)
            seconds = time.process_time() - began
            if "estimate" in outcome:  # The estimate must not refuse a world that is within the limit.
                minigrids._FAR_TOO_MANY = math.inf
                if not tried(*job)[0].startswith("refused"):
                    outcome = "DIFFERS"
    except OutOfTime:
        outcome, detail, seconds = "out of time", "", MOST_SECONDS
    return job, outcome, str(detail), seconds


def main(words):
    names = [name for name in ids() if not words or any(word in name for word in words)]
    counts = Counter()
    with multiprocessing.Pool(maxtasksperchild=1) as pool:
        for (name, seed), outcome, detail, seconds in pool.imap(attempt, itertools.product(names, SEEDS)):
            counts[outcome] += 1
            print(f"{name:48} {seed} {seconds:5.1f} s  {outcome}  {detail[-160:]}", flush=True)
    print(*(f"{count:4} {outcome}" for outcome, count in counts.most_common()), sep="\n")
    return int("DIFFERS" in counts)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
