"""A Gymnasium environment with no table, as an exact model."""

import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from rewardsmith.core import limits
from rewardsmith.core.deadline import TimeUp
from rewardsmith.core.errors import InputError, excerpt
from rewardsmith.core.names import listed, named, plain
from rewardsmith.core.numbers import whole
from rewardsmith.core.progress import counting
from rewardsmith.formats import minigrids
from rewardsmith.formats.borrowing import RENDERERS, WATCHERS, borrowed, bypass, layers_of, time_limit
from rewardsmith.formats.branching import Branching, Refused
from rewardsmith.formats.environments import EnvironmentParts
from rewardsmith.formats.episodes import ended, episodic
from rewardsmith.formats.exploring import Exploration, Simulator, Stale
from rewardsmith.formats.snapshots import AttributeSnapshots, Snapshots, forbid_other_generators, global_generators
from rewardsmith.formats.toys import with_toy_words

Key = Callable[[Any], Hashable]
_IDLE = (*RENDERERS, *WATCHERS, gymnasium.wrappers.Autoreset)


def state_key(core: Any, key: Key | None) -> Key:
    """From an observation to the key of the state that the environment is in."""
    if key is None and minigrids.is_minigrid(core):
        return lambda _: minigrids.minigrid_key(core)
    return plain if key is None else lambda _: plain(key(core))


def read_seeds(seed: Any, where: str) -> list[int]:
    given = (
        []
        if seed is None
        else [seed]
        if np.ndim(seed) == 0 and not isinstance(seed, range)
        else listed(seed, where, "seeds")
    )
    seeds = [whole(each, where) for each in given]
    if min(seeds, default=-(seed is not None)) < 0:
        raise InputError(f"{where}: expected a whole number from 0 up, or a list of them")
    return seeds


def simulated(
    env: Any,
    discount: object,
    where: str,
    key: Key | None = None,
    labels: object = None,
    seed: object = None,
    max_states: object = limits.SIMULATED_STATES,
) -> EnvironmentParts:
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"{where}: expected a Gymnasium environment, not {excerpt(env)}")
    core = env.unwrapped
    is_minigrid = minigrids.is_minigrid(core)
    predicates = {**(minigrids.LABELS if is_minigrid else {}), **named(labels, "labels", "names to functions")}
    if not all(map(callable, [key or plain, *predicates.values()])):
        raise InputError("key, labels: each must be a function of env.unwrapped")
    seeds = read_seeds(seed, f"{where}.seed")
    with _simulator(env, key, predicates, seeds, where) as simulator:
        found = _explored(simulator, whole(max_states, "max_states"), where)
    table = found.table
    if all(map(str.isdecimal, table)):
        table = dict(sorted(table.items(), key=lambda item: int(item[0])))
    parts = episodic(table, found.start, discount, found.is_vector, where)
    marked: dict[str, list[str]] = {word: [] for word in predicates}
    for (state, final), words in found.marks.items():
        for word in words:
            marked[word].append(ended(state) if final and ended(state) in parts.mdp.numbering.index else state)
    if key is None and all(map(str.isdecimal, table)):
        parts = with_toy_words(core, parts)
    parts = parts.with_words(marked, None, time_limit(env) or (core.max_steps if is_minigrid else None), where)  # type: ignore[attr-defined]
    return minigrids.with_minigrid_words(core, parts) if is_minigrid else parts


def start_of(env: Any, where: str) -> Mapping[str, Fraction]:
    """Where `reset` puts an environment, by its observation."""
    with _simulator(env, None, {}, [], where) as simulator:
        exploration = Exploration(simulator, limits.SIMULATED_STATES)
        with _refusing(exploration, where):
            exploration.begin()
    return exploration.start


@contextmanager
def _simulator(
    env: Any, key: Key | None, labels: Mapping[str, Any], seeds: Sequence[int], where: str
) -> Iterator[Simulator]:
    space = getattr(env, "action_space", None)
    if not isinstance(space, gymnasium.spaces.Discrete):
        raise InputError(f"{where}: its actions must be Discrete, not {type(space).__name__}")
    layers = layers_of(env)
    core = layers[0]
    rng = Branching()
    with (
        borrowed(layers, {id(core._np_random): rng} if core._np_random is not None else None),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        core._np_random = rng
        for layer in (layer for layer in layers if type(layer) in _IDLE):
            bypass(layer)
        active = [layer for layer in layers if type(layer) not in _IDLE]
        forbid_other_generators(active)
        snapshots: Snapshots
        if minigrids.is_minigrid(core):
            snapshots = minigrids.MiniGridSnapshots(core, active[1:], layers)
        else:
            snapshots = AttributeSnapshots(active, layers)
        actions = range(int(space.start), int(space.start + space.n))
        asked = {word: partial(holds, core) for word, holds in labels.items()}
        keyed = state_key(core, key)
        yield Simulator(active[-1], rng, snapshots, actions, _discrete if keyed is plain else keyed, asked, seeds)


def _discrete(observation: Any) -> Hashable:
    if isinstance(observation, np.ndarray) and observation.dtype.kind == "f" and (observation * 1000 % 1).any():
        raise Refused("gives a continuous observation; give a `key` if the states are finite, or use `fit` on logs")
    key: Hashable = plain(observation)
    return key


def _explored(simulator: Simulator, most_states: int, where: str) -> Exploration:
    fresh = simulator.snapshots.take()
    layers = layers_of(simulator.env)
    while True:
        exploration = Exploration(simulator, most_states)
        generators = global_generators(layers)
        with suppress(Stale), _refusing(exploration, where), counting("exploring", "states") as count:
            simulator.rng.sampler = None
            simulator.snapshots.restore(fresh)
            try:
                exploration.begin()
                for _ in exploration.run():
                    count(len(exploration.table))
                exploration.confirm(compares_rewards=not minigrids.is_minigrid(layers[0]))
            finally:  # Other randomness is the likelier cause of any refusal.
                for name in (
                    name for name, state in global_generators(layers).items() if state != generators.get(name)
                ):
                    exploration.place = "it"
                    raise Refused(f"draws from {name}, another source of randomness; draw from self.np_random")
            return exploration


@contextmanager
def _refusing(exploration: Exploration, where: str) -> Iterator[None]:
    try:
        yield
    except (Stale, TimeUp):
        raise
    except Refused as cause:
        raise InputError(f"{where}: the simulator cannot be made exact: {exploration.place} {cause}") from None
    except Exception as error:
        cause_text = f"{type(error).__name__}: {str(error)[:200]}"
        raise InputError(
            f"{where}: the simulator, its `key` or a label fails at {exploration.place} ({cause_text})"
        ) from None
