"""The exact steps of a simulator, by trying every action down every branch of its draws, in every state that it meets.

A key need not be a state. So a key is explored again where the simulator's attributes are new for it, long episodes are
played at the end, and any step that comes out differently is a refusal.
"""

import random
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium.utils import seeding

from rewardsmith.core.deadline import checkpoint
from rewardsmith.core.names import plain
from rewardsmith.core.numbers import ZERO, exact
from rewardsmith.formats.branching import Branching, Refused, TooWide
from rewardsmith.formats.episodes import Step
from rewardsmith.formats.snapshots import Snapshots

_VARIANTS = 3  # Values of one attribute for which a key is explored.
_EPISODES = (
    1_100,
    1_100,
    250,
    250,
    *[60] * 8,
)  # Their steps. The first go past the limits that simulators tend to have.

Outcome = tuple[str, tuple[Fraction, ...], bool]  # The next state, the rewards, and whether the episode ends.


class Simulator(NamedTuple):
    """`key` is given the observation, and the `labels` nothing. With no seeds, `reset` is explored like a step."""

    env: Any
    rng: Branching
    snapshots: Snapshots
    actions: Sequence[int]
    key: Callable[[Any], Hashable]
    labels: Mapping[str, Callable[[], object]]
    seeds: Sequence[int]


class Stale(Exception):
    """A snapshot shared something that changed, so the exploration must begin again."""


@lru_cache(maxsize=4096, typed=True)
def _exact(reward: Any) -> Fraction:
    return exact(int(reward) if isinstance(reward, bool | np.bool_) else reward, "a reward")


class Exploration:
    """`marks` has the labels of each state, apart for where a final step enters it. `place` is what is being tried."""

    def __init__(self, simulator: Simulator, most_states: int) -> None:
        self._simulator = simulator
        self._most_states = most_states
        self.start: dict[str, Fraction] = {}
        self.table: dict[str, dict[str, list[Step]]] = {}
        self.marks: dict[tuple[str, bool], frozenset[str]] = {}
        self.is_vector = False
        self.place = "reset"
        self._names: dict[Hashable, str] = {}
        self._traits: dict[str, dict[str, set[Hashable]]] = {}
        self._waiting: deque[tuple[str, Any, str | None]] = deque()  # With the attribute that is new, on a return.
        self._origins: list[tuple[str, Any]] = []

    def begin(self) -> None:
        env, rng, snapshots, *_, seeds = self._simulator
        before = snapshots.take()

        def reset(seed: int | None) -> str:
            snapshots.restore(before)
            if seed is not None:  # For a simulator that does not pass its seed on.
                env.unwrapped.np_random = seeding.np_random(seed)[0]
            observation, _ = env.reset(seed=seed)
            _rewire(env.unwrapped, rng)
            state = self._arrive(observation, final=False)
            self._origins.append((state, snapshots.take()))
            return state

        def starts() -> dict[str, Fraction]:
            start: dict[str, Fraction] = {}
            seeded = [(Fraction(1, len(seeds)), reset(seed)) for seed in seeds]
            for chance, state in seeded or rng.branches(partial(reset, None)):
                start[state] = start.get(state, ZERO) + chance
            return start

        try:
            self.start = starts()
        except TooWide as width:
            raise Refused(f"{width}; give a `seed`, or a list of them, to fix the start") from None
        if any(starts() != self.start for _ in range(1 if len(self.start) > 10 else 8)):
            raise Refused("starts differently each time, so it has another source of randomness than np_random")
        self._require_whole_snapshots()

    def run(self) -> Iterator[None]:
        """It pauses after each state, for a display of progress."""
        expansions = 0
        while self._waiting:
            checkpoint()
            state, snapshot, novelty = self._waiting.popleft()
            for action in self._simulator.actions:
                self.place = f"action {action} in state {state}"
                row = self._row(snapshot, action)
                if (known := self.table[state].setdefault(str(action), row)) != row and set(known) != set(row):
                    self._require_whole_snapshots()
                    raise Refused(_hidden(novelty))
            expansions += 1
            if not expansions & (expansions - 1):
                self._require_whole_snapshots()
            yield
        self._require_whole_snapshots()

    def _require_whole_snapshots(self) -> None:
        if not self._simulator.snapshots.have_held():
            raise Stale

    def _row(self, snapshot: Any, action: int) -> list[Step]:
        def step() -> Outcome:
            self._simulator.snapshots.restore(snapshot)
            observation, reward, final, _, _ = self._simulator.env.step(action)
            return self._arrive(observation, bool(final)), self._rewards(reward), bool(final)

        branches = list(self._simulator.rng.branches(step))
        if len(branches) == 1:
            return [Step(branches[0][0], *branches[0][1])]
        chances: dict[Outcome, Fraction] = {}
        for chance, outcome in branches:
            chances[outcome] = chances.get(outcome, ZERO) + chance
        return [Step(chance, *outcome) for outcome, chance in chances.items()]

    def _rewards(self, reward: Any) -> tuple[Fraction, ...]:
        if isinstance(reward, int | float | np.generic | Fraction):
            return (_exact(reward),)
        self.is_vector = self.is_vector or np.size(reward) > 1
        return tuple(map(_exact, np.ravel(reward)))

    def _arrive(self, observation: Any, final: bool) -> str:
        """The name of the state that the simulator is in. It waits to be explored if it is new, or new in some way."""
        simulator = self._simulator
        if is_new := (state := self._names.get(key := simulator.key(observation))) is None:
            if len(self._names) == self._most_states:
                raise Refused(
                    f"leads past the limit of {self._most_states:,} states; give a coarser `key`, or raise `max_states`"
                )
            if (state := str(plain(key))) in self.table:
                raise Refused(f"has two different keys that are both written {state}")
            self._names[key] = state
            self.table[state] = {}
        assert state is not None
        novelty = None if final else self._novelty(state)
        is_new = (state, final) not in self.marks
        if is_new or novelty:
            marks = frozenset(word for word, holds in simulator.labels.items() if holds())
            if differing := self.marks.setdefault((state, final), marks) ^ marks:
                raise Refused(f"leads to {state}, where the label '{min(differing)}' depends on more than the key")
            if not final:
                self._waiting.append((state, simulator.snapshots.take(), novelty))
        return state

    def _novelty(self, state: str) -> str | None:
        novel = []
        for trait, value in self._simulator.snapshots.traits().items():
            seen = self._traits.setdefault(state, {}).setdefault(trait, set())
            if value not in seen and len(seen) < _VARIANTS:
                seen.add(value)
                novel.append(trait)
        return " or ".join(novel) or None

    def confirm(self, compares_rewards: bool) -> None:
        """Play long episodes with no snapshots. Each step must be one that was found."""
        env, rng, snapshots, _, key, *_ = self._simulator
        rng.sampler = sampler = random.Random(0)
        for episode, steps in enumerate(_EPISODES):
            state, snapshot = sampler.choice(self._origins)
            snapshots.restore(snapshot)
            action = ""
            for _ in range(steps):
                rows = self.table[state]
                onward = [a for a, row in rows.items() if not any(step.final for step in row)] or [*rows]
                lingers = episode % 2 and action in onward and sampler.random() < 0.98
                action = action if lingers else sampler.choice(onward)
                self.place = f"action {action} in state {state}"
                observation, reward, final, truncated, _ = env.step(int(action))
                state = self._names.get(key(observation), "")
                alike = [step for step in rows[action] if (step.target, step.final) == (state, final)]
                if not any(not compares_rewards or step.rewards == self._rewards(reward) for step in alike):
                    raise Refused(_hidden(None))
                if final or truncated:
                    break
        self._require_whole_snapshots()


def _hidden(novelty: str | None) -> str:
    cause = (
        f"it hides state, such as {novelty}"
        if novelty
        else "it hides state, or there is other randomness than np_random"
    )
    verdict = "goes differently on another visit, so the key (by default, the observation) is no state"
    return f"{verdict}: {cause}; give a `key` that holds it all"


def _rewire(core: Any, rng: Branching) -> None:
    """A seeded reset makes a new generator, which the simulator may keep under other names too."""
    made = core._np_random
    vars(core).update({name: rng for name, value in vars(core).items() if value is made})
