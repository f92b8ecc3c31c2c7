"""What MiniGrid's worlds need: a key, labels, and quick snapshots. Their observations show only what the agent sees."""

import hashlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from rewardsmith.core.names import Frozen
from rewardsmith.formats.environments import EnvironmentParts
from rewardsmith.formats.snapshots import AttributeSnapshots
from rewardsmith.tasks.rewards import Reward

_HEADINGS = ("east", "south", "west", "north")
_FIXED = frozenset(("wall", "floor", "lava", "goal"))
CARRYING = " carrying"  # A label for our own use.


def is_minigrid(core: Any) -> bool:
    return any(kind.__name__ == "MiniGridEnv" for kind in type(core).__mro__)


def minigrid_key(core: Any) -> tuple[Any, ...]:
    """Where the agent is and faces, what it holds, where all else is, and a digest of the walls and the mission."""
    width = core.grid.width
    cells = core.grid.grid
    things = [
        f"{_thing(each)} at {at % width},{at // width}"
        for at, each in enumerate(cells)
        if each is not None and each.type not in _FIXED
    ]
    held = [] if core.carrying is None else [f"holds {_thing(core.carrying)}"]
    x, y = core.agent_pos
    return int(x), int(y), _HEADINGS[core.agent_dir], *held, *things, _digest(_Same(core.grid), core.mission)


def _thing(thing: Any) -> str:
    if thing.type == "door":
        return f"{'open' if thing.is_open else 'locked' if thing.is_locked else 'shut'} {thing.color} door"
    return f"{thing.color} {thing.type}" + ("" if thing.contains is None else f" with {_thing(thing.contains)}")


class _Same:
    """A grid by its identity. Each reset makes a new one, and no step changes its walls."""

    def __init__(self, grid: Any) -> None:
        self.grid = grid

    def __hash__(self) -> int:
        return id(self.grid)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.grid is self.grid


@lru_cache(maxsize=256)
def _digest(same: _Same, mission: str) -> str:
    fixed = [(at, each.type) for at, each in enumerate(same.grid.grid) if each is not None and each.type in _FIXED]
    return hashlib.sha256(repr((fixed, mission)).encode()).hexdigest()[:6]


def _stands_on(kind: str) -> Callable[[Any], bool]:
    return lambda core: getattr(core.grid.get(*core.agent_pos), "type", None) == kind


LABELS = {"goal": _stands_on("goal"), "lava": _stands_on("lava"), CARRYING: lambda core: core.carrying is not None}


class MiniGridSnapshots:
    """The things of the grid are put back in place, since a mission holds on to them. Every step is the first."""

    def __init__(self, core: Any, wrappers: Sequence[Any], others: Sequence[Any]) -> None:
        self._core = core
        self._of_wrappers = AttributeSnapshots(wrappers, others) if wrappers else None
        if not wrappers:  # Nothing looks at the view, which is most of a step's work.
            core.gen_obs = lambda: None

    def take(self) -> Any:
        core = self._core
        core.step_count = -1
        cells = [] if core.grid is None else list(core.grid.grid)
        things = [each for each in (*cells, core.carrying) if each is not None and each.type not in _FIXED]
        return (
            cells,
            [(each, dict(vars(each))) for each in (core, *things)],
            self._of_wrappers and self._of_wrappers.take(),
        )

    def restore(self, snapshot: Any) -> None:
        cells, things, wrappers = snapshot
        for thing, attributes in things:
            vars(thing).update(attributes)
        self._core.grid.grid[:] = cells
        if self._of_wrappers:
            self._of_wrappers.restore(wrappers)

    def traits(self) -> Mapping[str, Hashable]:
        return self._of_wrappers.traits() if self._of_wrappers else {}

    def have_held(self) -> bool:
        return self._of_wrappers is None or self._of_wrappers.have_held()


def with_minigrid_words(core: Any, parts: EnvironmentParts) -> EnvironmentParts:
    """`goal` also has the ends of missions that have no goal square. The term `pickup` pays for picking anything up."""
    mdp = parts.mdp
    numbering = mdp.numbering
    labels = dict(parts.labels)
    carrying = set(labels.pop(CARRYING))
    pickups: dict[str, dict[str, dict[str, int]]] = {}
    wins: dict[str, bool] = {}
    for pair, outcomes in enumerate(mdp.successors):
        state, action = numbering.path(pair)
        for t in outcomes:
            target = numbering.states[t]
            if target in carrying and state not in carrying:
                pickups.setdefault(state, {}).setdefault(action, {})[target] = 1
            if not numbering.options[t] and parts.native_reward is not None:
                wins[target] = wins.get(target, True) and parts.native_reward(state, action, target) > 0
    labels["goal"] = labels["goal"] or tuple(state for state, is_won in wins.items() if is_won)
    numbering.action_words = {str(int(action)): action.name for action in core.actions}
    note = "MiniGrid's own reward shrinks with the step count, which is no part of a state; `native` is as at step 0"
    terms = Frozen({"pickup": Reward("transition", pickups)} if pickups else {})
    return parts._replace(labels=Frozen(labels), terms=terms, notes=(*parts.notes, note))
