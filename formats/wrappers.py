"""Does a wrapped Gymnasium environment still do what its table `P` says?

The wrappers run on top of a script that stands in for the environment. It plays every entry of the table, and then
long episodes, and each step must come out as it went in. The environment is left as it was found.
"""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import wrappers

from rewardsmith.core.errors import InputError

# Gymnasium's own wrappers that only watch or count. Trying those that render would open windows and write videos.
_RENDERERS = (wrappers.HumanRendering, wrappers.RecordVideo, wrappers.RenderCollection)
_WATCHERS = (wrappers.OrderEnforcing, wrappers.PassiveEnvChecker, wrappers.RecordEpisodeStatistics, wrappers.TimeLimit)
_EPISODES = 10
_EPISODE_STEPS = 1_100  # Past the usual time limits, which some wrappers act upon.


class _Step(NamedTuple):
    state: Any
    action: Any
    target: Any
    reward: Any
    final: bool


class _Changed(BaseException):
    """What a wrapper changed. Not an `Exception`, which wrappers may catch."""


def vet_wrappers(env: Any, where: str) -> list[str]:
    """Refuse by name whatever makes the environment differ from its table. Returns notes on what is let pass."""
    layers = [env]
    while isinstance(layers[0], gymnasium.Wrapper):
        layers.insert(0, layers[0].env)
    if _overrides_toy_step(layers[0]) and (change := _departure(layers[0])):
        raise InputError(f"{where}: {type(layers[0]).__name__}.step {change}; write the change into its table `P`")
    suspects = [at for at, layer in enumerate(layers) if at and _may_change(layer)]
    if not suspects:
        return []
    change, truncates = _trial(layers)
    if change is None:
        return ["a wrapper cuts episodes short, which is not part of the imported environment"] if truncates else []
    culprit = layers[suspects[-1]]
    for at in suspects[:-1]:
        if (inner_change := _trial(layers[: at + 1])[0]) is not None:
            culprit = layers[at]
            change = inner_change
            break
    raise InputError(
        f"{where}: the wrapper {type(culprit).__name__} {change}, so this is not the environment of the table `P`; "
        "import env.unwrapped, and write the change into the reward or the transitions"
    )


def _may_change(wrapper: Any) -> bool:
    methods = {method: getattr(getattr(wrapper, method), "__func__", None) for method in ("step", "reset")}
    owners = [gymnasium.Wrapper, *(kind for kind in (*_RENDERERS, *_WATCHERS) if type(wrapper) is kind)]
    return not all(any(found is getattr(owner, name) for owner in owners) for name, found in methods.items())


def _overrides_toy_step(core: Any) -> bool:
    """Whether this is one of Gymnasium's toy worlds, whose state is `s`, with another `step`."""
    toys = [kind for kind in type(core).__mro__ if kind.__module__.startswith("gymnasium.envs.toy_text")]
    return bool(toys) and getattr(core.step, "__func__", None) is not getattr(toys[0], "step", None)


def _departure(core: Any) -> str | None:
    """How the environment's own `step` departs from its table, if it is seen to."""
    steps = _steps(core)
    with _borrowed([core]):
        core.reset(seed=0)
        for step in (step for own in steps.values() for step in own):
            core.s = step.state
            outcome = core.step(step.action)[:3]
            if not any(all(map(_same, outcome, entry[1:])) for entry in core.P[step.state][step.action]):
                return f"does not follow the table for action {step.action} in state {step.state}"
    return None


def _trial(layers: Sequence[Any]) -> tuple[str | None, bool]:
    """What the outermost layer changes, if anything; and whether episodes were cut short before any time limit."""
    core = layers[0]
    table = core.P
    start = core.initial_state_distrib
    with _borrowed(layers):
        for layer in layers:
            if type(layer) in _RENDERERS:
                vars(layer).update(step=layer.env.step, reset=layer.env.reset)
        script = _Script(core, layers[-1])
        try:
            script.play_all()
        except _Changed as change:
            return str(change), False
        except Exception as error:
            return f"fails when it is tried against the table ({type(error).__name__}: {str(error)[:200]})", False
        if table != core.P or not np.array_equal(start, core.initial_state_distrib):
            return "rewrites the table", False
    limit = getattr(layers[-1].spec, "max_episode_steps", None) or np.inf
    return None, script.earliest_cut < limit


@contextmanager
def _borrowed(layers: Sequence[Any]) -> Iterator[None]:
    """Inside the block the layers work on copies of their attributes, and do not render."""
    originals = [dict(vars(layer)) for layer in layers]
    shared: dict[int, Any] = {id(layer): layer for layer in layers}
    try:
        for layer in layers:
            for key, value in vars(layer).items():
                with suppress(Exception):  # An open file or a window cannot be copied, and is shared.
                    vars(layer)[key] = deepcopy(value, shared)
        layers[0].render_mode = None
        yield
    finally:
        for layer, attributes in zip(layers, originals):
            vars(layer).clear()
            vars(layer).update(attributes)


def _steps(core: Any) -> dict[Any, list[_Step]]:
    """The possible steps from each state that an episode can be in."""
    steps: dict[Any, list[_Step]] = {}
    waiting = np.flatnonzero(core.initial_state_distrib).tolist()
    for state in waiting:
        if state not in steps:
            rows = core.P[state].items()
            steps[state] = [_Step(state, action, *entry[1:]) for action, row in rows for entry in row if entry[0]]
            waiting += [step.target for step in steps[state] if not step.final]
    return steps


def _same(seen: object, expected: object) -> bool:
    return np.ndim(seen) == 0 and bool(seen == expected)  # type: ignore[arg-type]


class _Script:
    """Takes the place of the environment's `reset` and `step`, and watches both ends of the wrappers."""

    def __init__(self, core: Any, outermost: Any) -> None:
        self._core = core
        self._outermost = outermost
        self._steps = _steps(core)
        self._due: _Step | int | None = None  # The step, or the start state, that the next call must ask for.
        self._seeds: set[int] = set()
        self.earliest_cut = np.inf
        vars(core).update(reset=self._reset, step=self._step)

    def play_all(self) -> None:
        rng = random.Random(0)
        starts = np.flatnonzero(self._core.initial_state_distrib).tolist()
        for step in (step for own in self._steps.values() for step in own):
            self._play(step.state, [step])
        for _ in range(_EPISODES):
            start = rng.choice(starts)
            self._play(start, list(self._long_episode(start, rng)))

    def _long_episode(self, state: int, rng: random.Random) -> Iterator[_Step]:
        for _ in range(_EPISODE_STEPS):
            if not (onward := [step for step in self._steps[state] if not step.final]):
                break
            yield (step := rng.choice(onward))
            state = step.target
        yield from [step for step in self._steps[state] if step.final][:1]

    def _play(self, start: int, steps: Sequence[_Step]) -> None:
        self._due = start
        observation, _ = self._outermost.reset()
        self._expect_state(observation, start, "at the start")
        for count, step in enumerate(steps, 1):
            self._due = step
            observation, reward, final, truncated, _ = self._outermost.step(step.action)
            place = f"for action {step.action} in state {step.state}"
            self._expect_state(observation, step.target, place)
            if not _same(reward, step.reward):
                raise _Changed(f"pays {reward} in place of {step.reward} {place}")
            if bool(final) != bool(step.final):
                raise _Changed(f"changes whether the episode ends {place}")
            if truncated:
                self.earliest_cut = min(self.earliest_cut, count)
                return

    def _expect_state(self, observation: object, state: int, place: str) -> None:
        if self._due is not None or not _same(self._core.s, state):
            raise _Changed(f"changes the state {place}")
        if not _same(observation, state):
            raise _Changed(f"changes the observation {place}")

    def _reset(self, *, seed: int | None = None, options: object = None) -> tuple[int, dict[str, Any]]:
        if self._due is None or isinstance(self._due, _Step) or options or seed in self._seeds:
            raise _Changed("changes how episodes start")
        if seed is not None:
            self._seeds.add(seed)
        self._core.s = self._due
        self._due = None
        return self._core.s, self._info(self._core.s)

    def _step(self, action: object) -> tuple[int, Any, bool, bool, dict[str, Any]]:
        step = self._due
        if not isinstance(step, _Step):
            raise _Changed("takes steps of its own")
        if not _same(action, step.action) or not _same(self._core.s, step.state):
            raise _Changed(f"changes action {step.action} in state {step.state}")
        self._due = None
        self._core.s = step.target
        return step.target, step.reward, step.final, False, self._info(step.target)

    def _info(self, state: int) -> dict[str, Any]:
        """What the toy worlds tell, for wrappers that read it."""
        mask = getattr(self._core, "action_mask", None)
        return {"prob": 1.0} | ({"action_mask": mask(state)} if callable(mask) else {})
