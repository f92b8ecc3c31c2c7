"""Sampling a simulator whose state cannot be set: keep a copy of it in each cell, and try every action there.

An action is held until the cell changes, or a slow world would never leave its first cell. Every held step is a sample
of its own, so that a step of the model is a step of the simulator. The copies are renewed in every round, from the
arrivals on all sides. The first arrivals alone would all lie on the side of the start, and make the model sluggish.
"""

import math
import random
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rewardsmith.core import limits
from rewardsmith.core.errors import InputError
from rewardsmith.core.parsing import Frozen
from rewardsmith.core.runtime.deadline import checkpoint
from rewardsmith.core.runtime.progress import counting
from rewardsmith.importers.cells.estimate import Registered
from rewardsmith.importers.cells.grid import Grid, read_grid
from rewardsmith.importers.gymnasium_env import made
from rewardsmith.importers.layers import IMPORTING, RENDERERS, WATCHERS, layers_of
from rewardsmith.importers.samples.counting import Samples
from rewardsmith.importers.samples.options import read_actions

Place = tuple[int, ...]

_HELD = 50  # Steps. An action that has not left its cell by then is let go.
_MOST_ROUNDS = 4  # For each sample that is wanted. A cell that is met late needs more rounds to catch up.
_WANDERING = 300  # Steps of a random walk, for each sample that is wanted. Without it, Acrobot never leaves 50 cells.
_FICKLE = 0.25  # The probability that such a walk draws a new action.
_RESETS = 3  # Resets in each round, from which the start is estimated.
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_CONSTANT = (spaces.Space, gymnasium.envs.registration.EnvSpec)


def fresh(source: Any, where: str) -> Any:
    """Return a simulator of our own, less the wrappers that only watch, count, render or reset."""
    if not isinstance(source, Registered | gymnasium.Env):
        raise InputError(f"{where}: expected one Gymnasium environment, not a vector of them")
    env = made(*source, where) if isinstance(source, Registered) else _copy(source, {}, where)
    core, *wrappers = layers_of(env)
    core.render_mode = None
    for wrapper in wrappers:
        if not isinstance(wrapper, (*WATCHERS, *RENDERERS, gymnasium.wrappers.Autoreset)):
            wrapper.env, core = core, wrapper
    return core


def _copy(env: Any, shared: dict[int, Any], where: str) -> Any:
    try:
        return deepcopy(env, dict(shared))
    except Exception as error:
        raise _cannot_be_copied(f"{type(error).__name__}: {error}", where) from None


def _cannot_be_copied(cause: str, where: str) -> InputError:
    return InputError(f"{where}: this simulator cannot be copied ({cause}); log its steps, and estimate from the log")


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed the global generators, which some simulators draw from, and put them back afterwards."""
    with IMPORTING:
        before = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(seed % 2**32)
        try:
            yield
        finally:
            random.setstate(before[0])
            np.random.set_state(before[1])


def grid_of(env: Any, bins: object, most_cells: int, where: str) -> Grid:
    """Return the grid over the simulator's space of observations."""
    space = env.observation_space
    if isinstance(space, spaces.Discrete):
        low, high = np.array([float(space.start)]), np.array([space.start + space.n - 1.0])
        return read_grid(
            int(space.n) if bins is None else bins, low, high, np.array([True]), most_cells, f"{where}.bins"
        )
    if not isinstance(space, spaces.Box):
        raise InputError(f"{where}: its observations must be a Box; flatten them, or see `from_simulator`")
    if bins is None:
        raise InputError(f"{where}.bins: say how many cells each dimension of the observation gets, as in 30")
    low, high = (np.array([float(str(x)) for x in ends.ravel()]) for ends in (space.low, space.high))
    return read_grid(bins, low, high, np.full(len(low), space.dtype.kind in "biu"), most_cells, f"{where}.bins")


def actions_of(env: Any, actions: object, where: str) -> Mapping[str, Any]:
    """Return the actions to try, by name."""
    space = env.action_space
    if actions is None:
        if not isinstance(space, spaces.Discrete):
            raise InputError(f"{where}.actions: its actions are not Discrete, so list those to try, as in [-1, 0, 1]")
        return Frozen({str(a): a for a in range(int(space.start), int(space.start + space.n))})
    read = read_actions(actions, f"{where}.actions")
    for name, action in read.items():
        fits = np.size(action) == math.prod(space.shape or ()) and np.allclose(
            np.ravel(as_taken(action, space)), action
        )
        if not (fits and space.contains(as_taken(action, space))):
            raise InputError(f"{where}.actions: {name} is not in the simulator's {space}")
    return read


def as_taken(action: Any, space: Any) -> Any:
    """Return an action in the form that the simulator takes."""
    return int(action) if isinstance(space, spaces.Discrete) else np.array(action, space.dtype).reshape(space.shape)


def finite_row(observation: Any, where: str) -> Any:
    """Return a copy of the observation as a row of floats."""
    row = np.array(observation, dtype=float).ravel()
    if not math.isfinite(row.sum()):
        raise InputError(f"{where}: an observation holds NaN or infinity, in dimension {np.argmin(np.isfinite(row))}")
    return row


class Sampler:
    """In each round, this tries each action once in every cell that it has met and not yet tried often enough."""

    def __init__(self, env: Any, grid: Grid, actions: Mapping[str, Any], seed: int, where: str) -> None:
        self._env, self._grid, self._actions, self._seed, self._where = env, grid, actions, seed, where
        self._tried = list(actions.values())
        self._dice = random.Random(seed)
        self._shared: dict[int, Any] = {}
        self._met: list[Place] = []
        self._kept: dict[Place, tuple[Any, Any]] = {}  # For each cell, a simulator in it, and its observation.
        self._arrivals: Counter[Place] = Counter()  # Since the cell was last tried.
        self._steps: list[tuple[Any, int, float, Any, bool]] = []

    def run(self, samples: int) -> Samples:
        self._require_faithful_copies(self._seed)
        starts = []
        tries: Counter[Place] = Counter()
        with seeded_globals(self._seed), counting("sampling", "steps") as count:
            self._share_generators()
            self._wander(_WANDERING * samples)
            for _ in range(_MOST_ROUNDS * samples):
                starts += [self._start() for _ in range(_RESETS)]
                for place in (place for place in self._met if tries[place] < samples):  # The list grows meanwhile.
                    tries[place] += 1
                    env, row = self._kept[place]
                    self._arrivals[place] = 0
                    for number in range(len(self._tried)):
                        self._hold(_copy(env, self._shared, self._where), row, number)
                    checkpoint()
                    count(len(self._steps))
        before, actions, rewards, after, ends = map(np.array, zip(*self._steps))
        if not np.isfinite(rewards).all():
            raise InputError(f"{self._where}: the simulator paid a reward of NaN or infinity")
        is_scalar = not self._env.observation_space.shape
        return Samples(before, actions, rewards, after, ends, np.array(starts), list(self._actions), is_scalar)

    def _require_faithful_copies(self, seed: int) -> None:
        """Box2D and MuJoCo are made anew by a copy, and so lose their state without a word."""
        env, action = self._env, as_taken(next(iter(self._actions.values())), self._env.action_space)
        with seeded_globals(seed):
            finite_row(env.reset(seed=seed)[0], self._where)
            if env.step(action)[2]:
                env.reset()
        outcomes = []
        for own in (_copy(env, {}, self._where), env):
            with seeded_globals(seed):
                try:
                    outcomes.append(own.step(action)[0])
                except Exception as error:
                    raise _cannot_be_copied(f"a step raised {type(error).__name__}: {error}", self._where) from error
        if not np.array_equal(*(finite_row(each, self._where) for each in outcomes)):
            raise _cannot_be_copied("a copy goes on differently from its original", self._where)

    def _share_generators(self) -> None:
        """Let all copies draw from the same generators, so that no two draw the same numbers."""
        self._env.reset(seed=self._seed)
        parts = (part for layer in layers_of(self._env) for part in vars(layer).values())
        self._shared = {id(part): part for part in parts if isinstance(part, _GENERATORS + _CONSTANT)}

    def _start(self) -> Any:
        row = finite_row(self._env.reset()[0], self._where)
        self._keep(_copy(self._env, self._shared, self._where), row)
        return row

    def _keep(self, env: Any, row: Any) -> None:
        """Keep one of a cell's recent arrivals, each with the same probability."""
        if (place := self._grid.place(row)) not in self._kept:
            self._met.append(place)
        self._arrivals[place] += 1
        if not self._dice.randrange(self._arrivals[place]):
            self._kept[place] = env, row

    def _hold(self, env: Any, row: Any, number: int) -> None:
        place = self._grid.place(row)
        for _ in range(_HELD):
            row, terminated = self._step(env, row, number)
            if terminated:
                return
            if self._grid.place(row) != place:
                break
        self._keep(env, row)

    def _wander(self, steps: int) -> None:
        """Walk at random for a long time. That builds up what a cell is too coarse to show, such as a swing."""
        row, number = None, 0
        for _ in range(steps):
            checkpoint()
            row = finite_row(self._env.reset()[0], self._where) if row is None else row
            number = self._dice.randrange(len(self._actions)) if self._dice.random() < _FICKLE else number
            row, terminated = self._step(self._env, row, number)
            if terminated:
                row = None
            elif self._grid.place(row) not in self._kept:
                self._keep(_copy(self._env, self._shared, self._where), row)

    def _step(self, env: Any, before: Any, number: int) -> tuple[Any, bool]:
        """Take and record one step. Return the next observation, and whether the episode has terminated."""
        observation, reward, terminated, _, _ = env.step(as_taken(self._tried[number], self._env.action_space))
        if np.ndim(reward) and np.size(reward) > 1:
            raise InputError(f"{self._where}: its reward is a vector; wrap it so that it pays one number")
        row = finite_row(observation, self._where)
        self._steps.append((before, number, np.asarray(reward, float).item(), row, bool(terminated)))
        if len(self._steps) > limits.SAMPLED_STEPS:
            raise InputError(
                f"{self._where}: sampling passed the limit of {limits.SAMPLED_STEPS:,} steps, after "
                f"{len(self._kept):,} cells; use fewer `bins` or `samples`"
            )
        return row, bool(terminated)
